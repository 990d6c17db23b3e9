"""How widely to search: for everyone, or hard for a few rows and lightly for their rivals."""

from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence import search
from tracerisk.attacks.linkage.evidence.accounts import Accounts
from tracerisk.attacks.linkage.evidence.alignment import Aligned
from tracerisk.attacks.linkage.evidence.clock import shared_period_us
from tracerisk.attacks.linkage.evidence.curve import level_of
from tracerisk.attacks.linkage.evidence.shortlist import Pairs, pooled
from tracerisk.core.arrays import Ints
from tracerisk.core.candidates import Candidates
from tracerisk.core.units import DAY_US, HOUR_US

# Up to this many pairs, all are compared.
_ALL_PAIRS = 150_000
# Otherwise about this many candidates are, within bounds for each account.
_PAIRS = 400_000
_LEAST_WIDTH, _MOST_WIDTH = 16, 64
# Up to the first number of accounts, every row gets a wide search. Up to the second, all count as rivals.
_ALL_ALIKE, _ALL_RIVALS = 4_000, 20_000
_SLOTS_US = HOUR_US // 2, 3 * DAY_US


class Searched(NamedTuple):
    """Accounts of a, the candidates that their places give, and how many of them each may keep."""

    rows: Ints
    found: Candidates
    widths: Ints


def search_places(both: Aligned, rows: Ints | None) -> Searched:
    """Candidates for ``rows``, or for all of a, and for as many rivals as is cheap."""
    everyone: Ints = np.arange(both.a.people)
    if rows is None or not len(rows) or both.a.people <= _ALL_ALIKE:
        width = _width(both.a.people)
        return Searched(everyone, _by_place(both.a, both.b, both, width), np.full(both.a.people, width))
    width = 2 * _width(len(rows))
    # Under noise a trace has neighbours in proportion to the crowd, and few rows can afford to see them.
    effort = 1.5 * max(both.b.people / _ALL_RIVALS, 1) ** 0.6
    found = [_by_place(both.a.take(rows), both.b, both, width, effort)]
    if both.a.people > _ALL_RIVALS:
        wanted = both.b.take(np.unique(found[0].index[:, :3].clip(0)))
        everyone = _by_place(wanted, both.a, both, 8).index[:, :2]
    rivals = np.setdiff1d(everyone[everyone >= 0], rows)
    if len(rivals):
        found.append(_by_place(both.a.take(rivals), both.b, both, width))
    widths = np.repeat([width, _LEAST_WIDTH], [len(rows), len(rivals)])
    return Searched(np.append(rows, rivals), Candidates.stack(found), widths)


def shortlisted(both: Aligned, searched: Searched) -> Pairs:
    """The pairs to compare: the candidates by place and by moment, from a's side and if cheap from b's."""
    a, b = both.a, both.b
    if a.people * b.people <= _ALL_PAIRS:
        return Pairs(*np.divmod(np.arange(a.people * b.people), b.people))
    index = _with_moments(searched.found, a.take(searched.rows), b, both).index
    forward = Pairs.of(
        searched.rows, np.where(np.arange(index.shape[1]) < searched.widths[:, None], index, -1)
    )
    if len(searched.rows) < a.people or b.people > max(_ALL_RIVALS, 4 * a.people):
        return forward
    backward = _with_moments(_by_place(b, a, both, _width(b.people) // 2), b, a, both)
    return Pairs.union(forward, Pairs.of(np.arange(b.people), backward.index).swapped())


def _width(queries: int) -> int:
    return min(max(_PAIRS // queries, _LEAST_WIDTH), _MOST_WIDTH)


def _by_place(queries: Accounts, among: Accounts, both: Aligned, top: int, effort: float = 1.0) -> Candidates:
    return pooled(search.by_place(queries, among, level_of(3 * both.noise_m), top, effort), top)


def _with_moments(by_place: Candidates, queries: Accounts, among: Accounts, both: Aligned) -> Candidates:
    """Add the accounts that were at the same places at the same times, if the services overlap in time."""
    if shared_period_us(both.a.time_us, both.b.time_us) < -both.slack_us:
        return by_place
    level, top = level_of(3 * both.noise_m), by_place.index.shape[1]
    slots_us = sorted({max(slot_us, 4 * both.slack_us) for slot_us in _SLOTS_US})
    return pooled([by_place, *(search.by_moment(queries, among, level, slot, top) for slot in slots_us)], top)
