"""Files and frames to Traces."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from tracerisk.core.arrays import Bools
from tracerisk.core.errors import InputError
from tracerisk.core.traces import Traces
from tracerisk.io.batch import refusing
from tracerisk.io.kinds import TRACES
from tracerisk.io.options import Options, ReadOptions, Source, parse_options
from tracerisk.io.places import places_of
from tracerisk.io.records import EXTRA, TableReader
from tracerisk.io.sharing import options_for_traces
from tracerisk.io.sources import name_of
from tracerisk.io.tally import DUPLICATE


def read_traces(
    source: Source, *, extra: bool | Sequence[str] = False, **reading: Unpack[ReadOptions]
) -> Traces:
    """Read traces, with people sorted by id. ``extra`` keeps all further columns, or the named ones.

    Traces come back as they are.
    """
    options = parse_options(reading)
    if isinstance(source, Traces):
        return _with_extra(source, extra)
    return _read(source, options_for_traces([source], options)[0], extra)


def read_several(
    sources: Sequence[Source | None], *, extra: Collection[int] = (), **reading: Unpack[ReadOptions]
) -> list[Traces | None]:
    """Read the traces of one command, each with the options that fit it. None stays None.

    ``extra`` holds the positions of the sources whose further columns are kept.
    """
    unread = {i: s for i, s in enumerate(sources) if s is not None and not isinstance(s, Traces)}
    given = parse_options(reading)
    options = dict(
        zip(unread, options_for_traces(list(unread.values()), given) if unread else [], strict=True)
    )
    return [_read(s, options[i], i in extra) if i in unread else s for i, s in enumerate(sources)]


def _with_extra(traces: Traces, extra: bool | Sequence[str]) -> Traces:
    if isinstance(extra, bool) or not extra:
        return traces
    held = traces.extra if traces.extra is not None else pl.DataFrame()
    if missing := [name for name in extra if name not in held]:
        raise InputError(f"The traces have no further column {missing[0]!r}. Pass the file or frame itself.")
    return replace(traces, extra=pl.DataFrame([held[name] for name in dict.fromkeys(extra)]))


def _read(source: Source, options: Options, extra: bool | Sequence[str]) -> Traces:
    reader = TableReader(source, TRACES, options, places_of(options), extra)
    with refusing(name_of(source)):
        traces = _sorted(reader)
    repeats = _repeats(traces)
    if count := int(repeats.sum()):
        reader.tally.counts[DUPLICATE] = count
        traces = traces.keep(~repeats)
    return replace(traces, reading=reader.report())


def _sorted(reader: TableReader) -> Traces:
    # Ids become codes batch by batch, so that their text is never held for all records at once.
    people = pl.Categories.random()
    coded = pl.col("user").cast(pl.Categorical(people))
    table = pl.concat([part.with_columns(coded) for part in reader.parts()], how="diagonal_relaxed")
    codes = table.drop_in_place("user").to_physical().to_numpy()
    ids = reader.unguarded(people.to_series().to_frame("user"))["user"]
    order = ids.arg_sort().to_numpy()
    rank = np.empty(len(ids), np.int32)
    rank[order] = np.arange(len(ids))
    person = rank[codes]
    del codes
    time_us, lat, lon = (table.drop_in_place(name).to_numpy() for name in ("time", "lat", "lon"))
    extra = _named(reader.unguarded(table)) if table.width else None
    return Traces.from_arrays(ids.gather(order), person, time_us, lat, lon, extra)


def _named(extra: pl.DataFrame) -> pl.DataFrame:
    """Further columns under their own names, unless a role has taken the name."""
    names = [name.removeprefix(EXTRA) for name in extra.columns]
    free = [f"{name} (as read)" if name in TRACES.own_headers else name for name in names]
    return extra.rename(dict(zip(extra.columns, free, strict=True)))


def _repeats(traces: Traces) -> Bools:
    """The records that are the same as the one before."""
    repeats = np.zeros(traces.records, bool)
    repeats[1:] = traces.time_us[1:] == traces.time_us[:-1]
    repeats[traces.offsets[:-1]] = False
    rows = np.flatnonzero(repeats)
    repeats[rows] = (traces.lat[rows] == traces.lat[rows - 1]) & (traces.lon[rows] == traces.lon[rows - 1])
    return repeats
