"""The layouts of research data sets that have no header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tracerisk.io.batch import FILE, Batch
from tracerisk.io.formats.delimited import read_rows
from tracerisk.io.formats.dialect import Dialect
from tracerisk.io.names import ROLES
from tracerisk.io.options import Options
from tracerisk.io.streams import text_chunks


@dataclass(frozen=True)
class Layout:
    name: str
    dialect: Dialect
    signature: str
    """How such a file starts."""
    timezone: str | None = None

    def read(self, path: Path, options: Options) -> Iterator[Batch]:
        roles = {name: str(i) for i, name in enumerate(self.dialect.headers) if name in ROLES}
        chunks = text_chunks(path, options.encoding)
        for batch in read_rows(chunks, self.dialect, self.name, roles=roles, timezone=self.timezone):
            if "user" in roles:
                yield batch
            else:
                rows = batch.rows.with_columns(pl.lit(_owner(path)).alias(FILE))
                yield replace(batch, rows=rows, roles={"user": FILE, **roles})


def _owner(path: Path) -> str:
    """GeoLife has ``ID/Trajectory/*.plt``, and Cabspotting ``new_ID.txt``."""
    if path.parent.name.lower() == "trajectory":
        return path.parent.parent.name
    return path.name.partition(".")[0].removeprefix("new_")


_NUMBER, _TIME = r"-?[\d.]+", r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d"
LAYOUTS = {
    layout.name: layout
    for layout in [
        Layout(
            "snap",
            Dialect("\t", ("user", "time", "lat", "lon", "venue")),
            rf"\d+\t{_TIME}Z\t{_NUMBER}\t{_NUMBER}\t\w+\s*$",
        ),
        Layout("rome", Dialect(";", ("user", "time", "latlon")), rf"\d+;{_TIME}\S*;POINT\("),
        Layout(
            "cabspotting",
            Dialect(" ", ("lat", "lon", "occupied", "time")),
            r"3\d\.\d+ -12\d\.\d+ [01] \d{10}\s*$",
        ),
        Layout(
            "tdrive",
            Dialect(",", ("user", "time", "lon", "lat")),
            rf"\d+,{_TIME},{_NUMBER},{_NUMBER}\s*$",
            "Asia/Shanghai",
        ),
        Layout(
            "geolife",
            Dialect(",", ("lat", "lon", "zero", "feet", "days", "date", "time"), skipped_lines=6),
            "Geolife trajectory",
            "UTC",
        ),
    ]
}
CERTAIN = ("snap", "cabspotting", "geolife")
"""Any database could write rows like Rome's or T-Drive's, with the other axis first or in another zone."""


def layout_like(start: bytes) -> str | None:
    """The layout that a file's first line looks like."""
    line = start.decode(errors="replace").lstrip("\ufeff").partition("\n")[0]
    return next((name for name, layout in LAYOUTS.items() if re.match(layout.signature, line)), None)
