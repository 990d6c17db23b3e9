"""What an experiment is given: data, a seed, and a place for its totals and plots."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import polars as pl
from matplotlib.figure import Figure

from tracerisk import Traces, datasets
from tracerisk.io.tables import read_pairs
from tracerisk.io.traces import read_traces
from tracerisk.io.writing import whole_file

_CITY_PEOPLE, _CITY_DAYS = 60, 9


class LinkTask(NamedTuple):
    a: Traces
    b: Traces
    pairs: pl.DataFrame


@dataclass(frozen=True)
class Study:
    """The research data in ``data``, or a user's own files, or with neither a small synthetic city."""

    out: Path
    data: Path | None = None
    own_traces: Path | None = None
    own_friends: Path | None = None
    own_link: tuple[Path, Path, Path] | None = None
    seed: int = 0

    @property
    def quick(self) -> bool:
        """Whether this is a run on the synthetic city, which only shows that the experiments work."""
        return not (self.data or self.own_traces or self.own_link)

    @cached_property
    def fleets(self) -> dict[str, Traces]:
        """The traces in which the co-location attacks look for people, by name."""
        if self.data and not self.own_traces:
            files = {"cabs": "sf-cabs.parquet", "buses": "austin-buses.csv.gz"}
            return {name: read_traces(self.data / "fleets" / file) for name, file in files.items()}
        if self.own_traces:
            return {"own data": read_traces(self.own_traces)}
        return {"city": datasets.city(_CITY_PEOPLE, _CITY_DAYS, self.seed)}

    @cached_property
    def checkins(self) -> tuple[str, Traces, pl.DataFrame | None]:
        """A name, check-ins, and the friendships (``a``, ``b``) where they are known."""
        if self.data and not self.own_traces:
            folder = self.data / "checkins"
            traces = read_traces(folder / "gowalla-nyc.tsv.gz")
            pairs = pl.read_csv(folder / "gowalla-nyc-friends.csv", new_columns=["a", "b"])
            return "Gowalla", traces, pairs
        [(name, traces)] = self.fleets.items()
        return name, traces, self.own_friends and read_pairs(self.own_friends)

    def links(self, *names: str) -> dict[str, LinkTask]:
        """The named folders of ``data/link``; without research data, the one task that there is."""
        if self.quick:
            return {"city": LinkTask(*datasets.services(_CITY_PEOPLE, 3 * _CITY_DAYS, self.seed))}
        if self.own_link:
            return {"own data": _read_task(*self.own_link)}
        files = "a.parquet", "b.parquet", "pairs.csv"
        return {name: _read_task(*(self.data / "link" / name / file for file in files)) for name in names}

    def save(self, name: str, totals: pl.DataFrame, figure: Figure | None = None) -> None:
        """Write ``name.csv``, which holds totals and never records, and the plot as ``name.png``."""
        self.out.mkdir(parents=True, exist_ok=True)
        with whole_file(self.out / f"{name}.csv") as path:
            totals.write_csv(path, float_precision=4)
        if figure is not None:
            with whole_file(self.out / f"{name}.png") as path:
                figure.savefig(path, format="png", metadata={"Software": None}, pil_kwargs={"optimize": True})


def _read_task(a: Path, b: Path, pairs: Path) -> LinkTask:
    return LinkTask(read_traces(a), read_traces(b), read_pairs(pairs))
