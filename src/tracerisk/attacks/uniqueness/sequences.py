"""People as sequences of symbols, with the inverted list of each symbol."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tracerisk.core.arrays import Floats, Ints, offsets_of, ranges
from tracerisk.core.runs import changes_in, run_offsets


class Sequences(NamedTuple):
    """People with equal sequences share one. Sequence ``i`` has the items ``offsets[i]:offsets[i + 1]``."""

    sequence_of: Ints
    """For each person, their sequence."""
    offsets: Ints
    people: Ints
    """For each sequence, the number of people who have it."""
    distinct: Ints
    """For each sequence, the number of different symbols in it."""
    owner: Ints
    """For each item, its sequence."""
    symbol: Ints
    amount: Floats
    """Items match only if their amounts are in the same ratio to those of the first that matched."""
    is_sorted: bool
    list_offsets: Ints
    lists: Ints
    """For each symbol, its first item in each sequence that has it."""


def ordered(person: Ints, symbol: Ints, most_repeats: int) -> Sequences:
    """Sequences in the order given. More than ``most_repeats`` of a symbol in a row could not be known."""
    kept = _cap_runs(person, symbol, most_repeats)
    return _indexed(person[kept], symbol[kept], np.ones(len(kept)), is_sorted=False)


def bags(person: Ints, symbol: Ints, most_repeats: int, amount: Ints | None = None) -> Sequences:
    """Sorted sequences, rarest symbol first: that is where a search is likeliest to single someone out."""
    holders = np.bincount(symbol)
    rank = np.empty(len(holders), np.int64)
    rank[np.argsort(holders, kind="stable")] = np.arange(len(holders))
    symbol = rank[symbol]
    order = np.argsort(person * np.int64(len(rank)) + symbol)
    kept = _cap_runs(person, symbol[order], most_repeats)
    amounts = np.ones(len(kept)) if amount is None else amount[order[kept]].astype(float)
    return _indexed(person[kept], symbol[order[kept]], amounts, is_sorted=True)


def _cap_runs(person: Ints, symbol: Ints, most: int) -> Ints:
    """The rows that are among the first ``most`` of their run."""
    runs = run_offsets(changes_in(person, symbol))
    return ranges(runs[:-1], np.minimum(np.diff(runs), min(most, len(symbol))))


def _indexed(person: Ints, symbol: Ints, amount: Floats, *, is_sorted: bool) -> Sequences:
    starts = run_offsets(changes_in(person))
    position = np.arange(len(person)) - starts[person]
    digests = np.add.reduceat(pl.DataFrame([position, symbol, amount]).hash_rows().to_numpy(), starts[:-1])
    _, first, sequence_of, people = np.unique(
        digests, return_index=True, return_inverse=True, return_counts=True
    )
    lengths = np.diff(starts)[first]
    rows = ranges(starts[first], lengths)
    owner, symbol = np.repeat(np.arange(len(first)), lengths), symbol[rows]

    sorted_symbol, items = np.divmod(np.sort(symbol * len(rows) + np.arange(len(rows))), len(rows))
    lists = items[changes_in(sorted_symbol, owner[items])]
    return Sequences(
        sequence_of,
        offsets_of(lengths),
        people,
        np.bincount(owner[lists]),
        owner,
        symbol,
        amount[rows],
        is_sorted,
        run_offsets(changes_in(symbol[lists])),
        lists,
    )
