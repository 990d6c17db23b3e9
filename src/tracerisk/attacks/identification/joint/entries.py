"""Records filed by bucket of time, then by row and column of a grid."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.blocks import Span, run_blocks, spans
from tracerisk.core.geometry import cell_of, cell_width_deg
from tracerisk.core.jit import kernel
from tracerisk.core.traces import Traces
from tracerisk.core.units import DEGREE_M, SECOND_US

FRACTIONS = 256

_LEAST_CELL_M = 20.0
_BLOCK_RECORDS = 1_000_000


class Layout(NamedTuple):
    """How a key is made of a bucket of time, a row and a column."""

    origin_us: int
    bucket_us: int
    buckets: int
    height_deg: float
    first_row: int
    rows: int
    columns: int


class Entries(NamedTuple):
    """Records in the order of their keys. Those of one person, time and cell are merged."""

    key: Ints
    person: Ints
    weight: Floats
    delay_us: Floats
    """The time since the start of the bucket."""
    small: Ints
    """The fractions of the cell north and east, and the level of error."""


def file_records(
    traces: Traces, weight: Floats, level: Ints, cell_m: float, bucket_us: int | None
) -> tuple[Layout, Entries]:
    """Sort weighted records by their keys. Without ``bucket_us`` all of them count as made at time zero."""
    height = max(cell_m, _LEAST_CELL_M) / DEGREE_M
    first_row = int(traces.lat.min() // height) - 1
    rows, columns = int(traces.lat.max() // height) + 2 - first_row, int(360 / height) + 2
    time_us = traces.time_us if bucket_us else np.broadcast_to(np.int64(0), traces.records)
    origin_us, span_us = int(time_us.min()), int(np.ptp(time_us))
    bucket_us = max(bucket_us or SECOND_US, span_us // (2**62 // (rows * columns)) + 1)
    layout = Layout(origin_us, bucket_us, span_us // bucket_us + 1, height, first_row, rows, columns)

    count, blocks = traces.records, spans(traces.records, _BLOCK_RECORDS)
    entries = Entries(
        np.empty(count, np.int64),
        traces.person,
        weight,
        np.empty(count, np.float32),
        np.empty((count, 3), np.uint8),
    )
    entries.small[:, 2] = level
    run_blocks(_file, blocks, traces, time_us, layout, entries, label="Indexing", local=True)
    order = pl.Series(entries.key).arg_sort().to_numpy()
    arrays: list[Any] = list(entries)
    del entries
    # One column at a time, so that the index is never in memory twice.
    for at in range(len(arrays)):
        ordered = np.empty_like(arrays[at])
        run_blocks(_gather, blocks, arrays[at], order, ordered, label="Indexing", local=True)
        arrays[at] = ordered
    left = _merge(Entries(*arrays))
    return layout, Entries._make(
        array[:left].copy() if left < count // 2 else array[:left] for array in arrays
    )


def _file(block: Span, traces: Traces, time_us: Ints, layout: Layout, entries: Entries) -> None:
    at, height = slice(*block), layout.height_deg
    lat, lon = traces.lat[at], traces.lon[at]
    row, column = cell_of(lat, lon, height, False)
    bucket, entries.delay_us[at] = np.divmod(time_us[at] - layout.origin_us, layout.bucket_us)
    line = bucket * layout.rows + row.astype(np.int64) - layout.first_row
    entries.key[at] = line * layout.columns + column.astype(np.int64)
    east = np.where(lon < 0, lon + 360, lon) / cell_width_deg(row, height, False)
    for axis, fraction in enumerate([lat / height - row, east - column]):
        entries.small[at, axis] = np.clip(fraction * FRACTIONS, 0, FRACTIONS - 1)


def _gather(block: Span, source: Any, order: Ints, target: Any) -> None:
    target[slice(*block)] = source.take(order[slice(*block)], axis=0)


@kernel
def _merge(entries: Entries) -> int:
    """Merge runs of one person, time, level and cell at their mean position. Return how many are left."""
    key, person, weight, delay_us, small = entries
    count = start = 0
    while start < len(key):
        stop, total, north, east = start, 0.0, 0.0, 0.0
        while (
            stop < len(key)
            and key[stop] == key[start]
            and person[stop] == person[start]
            and delay_us[stop] == delay_us[start]
            and small[stop, 2] == small[start, 2]
        ):
            total += weight[stop]
            north += weight[stop] * small[stop, 0]
            east += weight[stop] * small[stop, 1]
            stop += 1
        key[count], person[count], weight[count] = key[start], person[start], total
        delay_us[count], small[count, 2] = delay_us[start], small[start, 2]
        small[count, 0], small[count, 1] = int(north / total + 0.5), int(east / total + 0.5)
        count, start = count + 1, stop
    return count
