"""Files and frames to Traces."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.core.reading import Reading
from tracerisk.core.traces import Traces
from tracerisk.io.options import ReadOptions, Source
from tracerisk.io.tables import load, times

NAMES = {
    "user": ("user", "user_id", "uid", "vehicle_id", "id"),
    "time": ("time", "timestamp", "datetime"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "longitude"),
}


def read_traces(
    source: Source, *, extra: bool | Sequence[str] = False, **reading: Unpack[ReadOptions]
) -> Traces:
    if isinstance(source, Traces):
        return source
    frame = load(source)
    roles = {role: next((n for n in names if n in frame), "") for role, names in NAMES.items()}
    if not all(roles.values()):
        raise InputError("No column user, time, lat or lon. Use --columns.")
    others = [name for name in frame.columns if name not in roles.values()]
    kept = others if extra is True else list(extra or ())
    table = frame.select(
        *kept,
        user=pl.col(roles["user"]).cast(pl.String),
        time=times(frame[roles["time"]]).to_physical(),
        lat=pl.col(roles["lat"]).cast(pl.Float64),
        lon=pl.col(roles["lon"]).cast(pl.Float64),
    ).drop_nulls(list(NAMES))
    table = table.filter((pl.col("lat") != 0) | (pl.col("lon") != 0)).unique(list(NAMES))
    ids = table["user"].unique().sort()
    person = table["user"].cast(pl.Enum(ids)).to_physical().cast(pl.Int32).to_numpy()
    arrays = (table[name].to_numpy() for name in ("time", "lat", "lon"))
    traces = Traces.from_arrays(ids, person, *arrays, table.select(kept) if kept else None)
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    return replace(traces, reading=Reading(path, "table", roles, "UTC", tuple(others)))


def read_several(
    sources: Sequence[Source | None], *, extra: Collection[int] = (), **reading: Unpack[ReadOptions]
) -> list[Traces | None]:
    return [None if s is None else read_traces(s, extra=i in extra, **reading) for i, s in enumerate(sources)]
