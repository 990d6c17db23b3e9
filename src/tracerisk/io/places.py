"""The coordinates of stops and stations."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, is_zipfile

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.io import limits
from tracerisk.io.batch import damaged, refusing
from tracerisk.io.kinds import PLACES
from tracerisk.io.options import Options, Source, is_path
from tracerisk.io.records import TableReader
from tracerisk.io.roles import find_column
from tracerisk.io.sources import batches, name_of


def places_of(options: Options) -> Callable[[str], pl.DataFrame] | None:
    """Reads ``--places`` when a table first needs it, given the header of that table's stops."""
    return None if options.places is None else cache(partial(_read_places, options))


def _read_places(options: Options, header: str) -> pl.DataFrame:
    """The table place, lat, lon from ``--places``: any table, or a GTFS feed as a folder or a zip."""
    source: Source = options.places
    with refusing(f"--places {name_of(source)}"), TemporaryDirectory() as scratch:
        if is_path(source) and Path(source, "stops.txt").is_file():
            source = Path(source, "stops.txt")
        elif is_path(source) and Path(source).is_file() and is_zipfile(source):
            source = _unpack_stops(Path(source), Path(scratch))
        own = Options(encoding=options.encoding)
        first = next(batches(source, own), None)
        if first and not header.isdecimal() and find_column(first, header):
            own = replace(own, columns={"place": header})
        places = TableReader(source, PLACES, own).table().unique(maintain_order=True)
        if len(twice := places.filter(pl.col("place").is_duplicated())):
            raise InputError(f"The stop {twice['place'][0]!r} has more than one position. Keep one.")
        return places


def _unpack_stops(feed: Path, folder: Path) -> Path:
    try:
        with ZipFile(feed) as archive:
            for member in archive.infolist():
                if Path(member.filename).name == "stops.txt":
                    limits.check_inflation(member.compress_size, member.file_size)
                    limits.check_document(member.file_size)
                    return Path(archive.extract(member, folder))
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise damaged("it as a zip archive", error) from None
    return feed
