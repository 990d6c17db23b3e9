"""``refine`` on the synthetic city's check-ins, a third of them cloaked and a tenth without a place."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import tracerisk
from benchmarks.harness import TRACERISK, report, time_call, time_process
from tracerisk.attacks.identification.meetings import find_meetings


def checkins(people: int) -> pl.DataFrame:
    city, rng = tracerisk.datasets.city(people), np.random.default_rng(0)
    met = find_meetings(city, np.arange(people), 10, rng)
    time = pl.Series(met.time_us).cast(pl.Datetime("us", "UTC"))
    named = pl.DataFrame(
        {"user": city.ids.gather(met.user), "time": time, "with": city.ids.gather(met.other)}
    )
    half = pl.Series(rng.choice([0, 0.05, np.nan], city.records, p=[0.57, 0.33, 0.1]), nan_to_null=True)
    lat, lon = pl.col("lat"), pl.col("lon")
    return (
        city.to_frame()
        .select("user", "time", south=lat - half, west=lon - half, north=lat + half, east=lon + half)
        .join(named.group_by("user", "time").agg(pl.col("with").str.join(";")), ["user", "time"], "left")
    )


def measure(people: int, folder: Path) -> None:
    table, path = checkins(people), folder / "checkins.parquet"
    table.write_parquet(path)
    report(
        f"tracerisk.refine, {len(table):,} check-ins", time_call(lambda: tracerisk.refine(table), repeats=2)
    )
    report("  the command", time_process(TRACERISK, "refine", path, "--out", folder / "out.parquet"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for people in 1000, 100_000:
            measure(people, Path(folder))


if __name__ == "__main__":
    main()
