"""Sort records by person, time and position, in blocks that fit the processor's cache."""

import numpy as np
import polars as pl

from tracerisk.core.arrays import Floats, Ints, offsets_of
from tracerisk.core.blocks import Span, run_blocks, spans_by_cost

_BLOCK_RECORDS = 250_000

Columns = tuple[Ints, Floats, Floats]


def sort_records(person: Ints, counts: Ints, columns: Columns) -> tuple[Ints, Columns]:
    """The stable order of the records, and their times, latitudes and longitudes in that order.

    ``counts`` is the number of records of each person.
    """
    order = _stable_order(person)
    ordered = np.empty(len(order), np.int64), np.empty(len(order)), np.empty(len(order))
    blocks = spans_by_cost(counts, _BLOCK_RECORDS)
    shared = offsets_of(counts), order, columns, ordered
    if len(blocks) == 1:
        _sort_block(blocks[0], *shared)
    else:
        run_blocks(_sort_block, blocks, *shared, label="Sorting", local=True)
    return order, ordered


def _stable_order(keys: Ints) -> Ints:
    # NumPy sorts values several times faster than it finds their order, so each key carries its row along.
    order = np.arange(len(keys))
    if (keys[1:] < keys[:-1]).any():
        order |= np.left_shift(keys, 32, dtype=np.int64)
        order.sort()
        order &= 0xFFFFFFFF
    return order


def _sort_block(people: Span, offsets: Ints, order: Ints, columns: Columns, ordered: Columns) -> None:
    edges = offsets[people[0] : people[1] + 1]
    block = slice(edges[0], edges[-1])
    person = np.repeat(np.arange(len(edges) - 1, dtype=np.int32), np.diff(edges))
    same_person = person[1:] == person[:-1]
    rows = order[block]
    time_us = columns[0][rows]
    if (same_person & (time_us[1:] < time_us[:-1])).any():
        by_time = np.argsort(time_us)
        moves = by_time[_stable_order(person[by_time])]
        rows[:], time_us = rows[moves], time_us[moves]

    as_before = np.zeros(len(rows) + 1, bool)
    as_before[1:-1] = same_person & (time_us[1:] == time_us[:-1])
    if len(tied := np.flatnonzero(as_before[1:] | as_before[:-1])):
        among = rows[tied]
        keys = {"run": np.cumsum(~as_before[tied]), "lat": columns[1][among], "lon": columns[2][among]}
        rows[tied] = pl.DataFrame({**keys, "row": among}).sort(*keys, "row")["row"].to_numpy()
    ordered[0][block], ordered[1][block], ordered[2][block] = time_us, columns[1][rows], columns[2][rows]
