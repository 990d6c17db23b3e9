"""Tables to files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.io.options import Source


def check_output(
    path: str | os.PathLike[str], *, inputs: Iterable[Source | None] = (), replace: bool = True
) -> Path:
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist.")
    for source in inputs:
        if isinstance(source, str | os.PathLike) and Path(source).resolve() == path.resolve():
            raise InputError(f"{path} is an input. Name another file.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists. Name another file, or pass --force.")
    return path


@contextmanager
def whole_file(path: str | os.PathLike[str], *, private: bool = False) -> Iterator[Path]:
    path = Path(path)
    partial = path.with_name(f".{secrets.token_hex(6)}.partial{path.suffix}")
    partial.touch(0o600 if private else 0o666, exist_ok=False)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str], *, private: bool = False) -> None:
    with whole_file(path, private=private) as partial:
        if partial.suffix.lower() == ".parquet":
            frame.write_parquet(partial)
        else:
            frame.write_csv(partial, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
