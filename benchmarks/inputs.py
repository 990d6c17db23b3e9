"""Inputs of awkward shapes."""

from pathlib import Path

import numpy as np
import polars as pl

from tracerisk.datasets import city


def awkward_inputs(folder: Path) -> dict[str, Path]:
    rng, count = np.random.default_rng(0), 1_000_000
    town = city(1000).to_frame()
    wandering = np.cumsum(rng.normal(0, 5e-5, (2, count)), axis=1)
    restless = pl.select(
        user=pl.lit("restless"),
        time=pl.lit(town["time"].min()) + pl.duration(seconds=2 * pl.int_range(count)),
        lat=pl.Series(48 + wandering[0]),
        lon=pl.Series(5 + wandering[1]),
    )
    frames = {
        "one person with a million records": pl.concat([town, restless]),
        "10,000 people in one cell": city(10_000).to_frame().with_columns(lat=48.0, lon=5.0),
    }
    for number, frame in enumerate(frames.values()):
        frame.write_parquet(folder / f"awkward-{number}.parquet")
    return {name: folder / f"awkward-{number}.parquet" for number, name in enumerate(frames)}
