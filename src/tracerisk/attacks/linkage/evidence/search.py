"""Candidates from an index: each place or record votes for the accounts that are next to it in sorted order.

The cell around a place grows until it holds as many entries as the place may look at, so the work does not
depend on how crowded it is there, and a vote is worth more the emptier the cell that it first came from.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.accounts import Accounts, owners
from tracerisk.attacks.linkage.evidence.curve import KEY_BITS, shifted
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.blocks import Span, run_blocks, spans
from tracerisk.core.candidates import Candidates, offer
from tracerisk.core.jit import kernel

# The entries that one search may look at, and the bounds for one account.
_ALL_ENTRIES = 100_000_000
_LEAST_ENTRIES, _MOST_ENTRIES = 2_000, 400_000
_BLOCK_ENTRIES = 10_000_000
# A key of a record is its time slot, then its position without the last bits.
_COARSE_BITS = 8
_SLOT_BITS = 62 - (KEY_BITS - _COARSE_BITS)


class Entries(NamedTuple):
    """Account ``i`` owns the keys and weights ``offsets[i]:offsets[i + 1]``."""

    offsets: Ints
    key: Ints
    weight: Floats


class Index(NamedTuple):
    key: Ints
    account: Ints
    weight: Floats


def by_place(queries: Accounts, among: Accounts, level: int, top: int, effort: float) -> Iterator[Candidates]:
    """For each of two curves, the accounts that share the rarest places with each query."""
    for curve in np.asarray, shifted:
        asked, held = (Entries(side.places, curve(side.key), side.share) for side in (queries, among))
        yield search(asked, held, (2 * level, KEY_BITS), top, effort)


def by_moment(queries: Accounts, among: Accounts, level: int, slot_us: int, top: int) -> Candidates:
    """The accounts that were nearest to each query within the same slots of time."""
    asked, held = (_moments(side, slot_us) for side in (queries, among))
    return search(asked, held, (max(2 * level - _COARSE_BITS, 0), KEY_BITS - _COARSE_BITS), top, effort=0.3)


def _moments(accounts: Accounts, slot_us: int) -> Entries:
    slot = accounts.time_us // slot_us % 2**_SLOT_BITS
    key = slot << (KEY_BITS - _COARSE_BITS) | accounts.key[accounts.record_places()] >> _COARSE_BITS
    counts = np.diff(accounts.records)
    return Entries(accounts.records, key, np.repeat((1 / counts).astype(np.float32), counts))


def search(asked: Entries, held: Entries, bits: Span, top: int, effort: float) -> Candidates:
    """The best of ``held`` for each of ``asked``, in cells of keys equal but for a range of ``bits``."""
    order = np.argsort(held.key)
    people = len(held.offsets) - 1
    index = Index(held.key[order], owners(held.offsets)[order], held.weight[order])
    del order
    queries = len(asked.offsets) - 1
    budget = int(effort * np.clip(_ALL_ENTRIES / queries, _LEAST_ENTRIES, _MOST_ENTRIES))
    blocks = spans(queries, min(_BLOCK_ENTRIES // budget + 1, 500))
    shared = asked, index, people, bits, budget, top
    return Candidates.stack(run_blocks(_search_block, blocks, *shared, label="Finding candidates"))


def _search_block(
    block: Span, asked: Entries, index: Index, people: int, bits: Span, budget: int, top: int
) -> Candidates:
    offsets = asked.offsets[block[0] : block[1] + 1]
    keys, weight = asked.key[offsets[0] : offsets[-1]], asked.weight[offsets[0] : offsets[-1]]
    cell = keys >> bits[0] << bits[0]
    start, stop = np.searchsorted(index.key, cell), np.searchsorted(index.key, cell + (1 << bits[0]))
    found = Candidates.empty(len(offsets) - 1, top)
    scratch = np.zeros((2, people)), np.empty((2, people + 1), np.int32)
    _vote(
        offsets - offsets[0],
        keys,
        weight,
        start,
        stop,
        *index,
        *bits,
        budget,
        *scratch,
        found.index,
        found.score,
    )
    return found


@kernel
def _vote(
    offsets: Ints,
    keys: Ints,
    weight: Floats,
    start: Ints,
    stop: Ints,
    held_key: Ints,
    held_account: Ints,
    held_weight: Floats,
    least_bits: int,
    most_bits: int,
    budget: int,
    sums: Floats,
    touched: Ints,
    index: Ints,
    score: Floats,
) -> None:
    """Row 0 of ``sums`` and ``touched`` is for one key of a query, and row 1 for the whole query."""
    size = len(held_key)
    for query in range(len(offsets) - 1):
        first, last = offsets[query], offsets[query + 1]
        # Where even the smallest cells are crowded, the budget goes to the least crowded of them.
        largest, cost = 2 * budget, budget + 1
        while cost > budget and largest > 1:
            largest, cost = largest // 2, 0
            for k in range(first, last):
                cost += stop[k] - start[k] if stop[k] - start[k] <= largest else 0
        room, voted = budget // (last - first) + 1, 0
        for k in range(first, last):
            if stop[k] - start[k] > largest:
                continue
            low, high, seen = start[k], start[k], 0
            for bits in range(least_bits, most_bits + 1):
                limit, cell = max(room, stop[k] - start[k]), keys[k] >> bits
                new_low, new_high = low, high
                while new_low > 0 and high - new_low <= limit and held_key[new_low - 1] >> bits == cell:
                    new_low -= 1
                while new_high < size and new_high - new_low <= limit and held_key[new_high] >> bits == cell:
                    new_high += 1
                if new_high - new_low > limit:
                    break
                rarity = size / (new_high - new_low + 1.0)
                for step in range(new_low, new_high - (high - low)):
                    entry = step if step < low else step + high - low
                    account = held_account[entry]
                    touched[0, seen] = account
                    seen += sums[0, account] == 0
                    sums[0, account] += rarity * held_weight[entry]
                low, high = new_low, new_high
            say = np.sqrt(weight[k])
            for n in range(seen):
                account = touched[0, n]
                touched[1, voted] = account
                voted += sums[1, account] == 0
                sums[1, account] += say * np.log(np.float32(1.001 + 0.3 * sums[0, account]))
                sums[0, account] = 0.0
        best, best_score = index[query], score[query]
        for n in range(voted):
            account = touched[1, n]
            if sums[1, account] >= best_score[-1]:
                offer(best, best_score, int(account), sums[1, account])
            sums[1, account] = 0.0
