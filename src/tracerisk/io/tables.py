"""The tables that are not traces."""

import os
from pathlib import Path
from typing import Unpack

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.io.options import ReadOptions, Source


def load(source: Source) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame):
        return source
    if not isinstance(source, str | os.PathLike):
        return pl.from_pandas(source)
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    if ".tsv" in path.suffixes:
        return pl.read_csv(
            path,
            infer_schema=False,
            separator="\t",
            has_header=False,
            new_columns=["user", "time", "lat", "lon", "venue"],
        )
    return pl.read_csv(path, infer_schema=False)


def times(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String:
        values = values.str.to_datetime(time_zone="UTC", time_unit="us")
    return values.cast(pl.Datetime("us", "UTC"))


def read_pairs(source: Source, **reading: Unpack[ReadOptions]) -> pl.DataFrame:
    return load(source).select(pl.col("a", "b").cast(pl.String))


def read_key(source: Source, **reading: Unpack[ReadOptions]) -> pl.DataFrame:
    return load(source).select(pl.col("pseudonym", "user").cast(pl.String))


def read_colocations(source: Source, **reading: Unpack[ReadOptions]) -> pl.DataFrame:
    frame = load(source)
    return frame.select(pl.col("user", "with").cast(pl.String), times(frame["time"]))


def read_checkins(source: Source, **reading: Unpack[ReadOptions]) -> pl.DataFrame:
    frame = load(source)
    names = ("lat", "lon", "south", "west", "north", "east", "with")
    frame = frame.with_columns(pl.lit(None, pl.String).alias(n) for n in names if n not in frame)
    edges = {"south": "lat", "west": "lon", "north": "lat", "east": "lon"}
    return frame.select(
        pl.col("user").cast(pl.String),
        times(frame["time"]),
        *(
            pl.coalesce(pl.col(p).cast(pl.Float64), pl.col(e).cast(pl.Float64)).alias(e)
            for e, p in edges.items()
        ),
        pl.col("with").cast(pl.String).str.split(";").fill_null([]),
    )
