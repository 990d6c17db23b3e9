"""What the readers take."""

from os import PathLike
from typing import Any, TypeAlias, TypedDict

Source: TypeAlias = Any


class ReadOptions(TypedDict, total=False):
    columns: str | None
    format: str | None
    timezone: str | None
    time_format: str | None
    encoding: str | None
    places: str | PathLike[str] | None
