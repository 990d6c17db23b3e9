"""From two sets of traces to the pairs of accounts to compare, and the means to compare them."""

from dataclasses import dataclass, replace

import numpy as np

from tracerisk.attacks.linkage.evidence import clock, search
from tracerisk.attacks.linkage.evidence.accounts import Accounts
from tracerisk.attacks.linkage.evidence.alignment import Aligned, align
from tracerisk.attacks.linkage.evidence.crowd import grow_tree
from tracerisk.attacks.linkage.evidence.curve import level_of
from tracerisk.attacks.linkage.evidence.features import Comparison
from tracerisk.attacks.linkage.evidence.scales import SCALES_M, nearness_table
from tracerisk.attacks.linkage.evidence.shortlist import Pairs, pooled
from tracerisk.attacks.linkage.evidence.sides import side_of
from tracerisk.core.arrays import Ints
from tracerisk.core.blur import Blur
from tracerisk.core.candidates import Candidates
from tracerisk.core.traces import Traces
from tracerisk.core.units import DAY_US, HOUR_US, SECOND_US

# Up to this many accounts of a, all compete with the rows that were asked for.
_ALL_RIVALS = 20_000
# Up to this many pairs, all are compared.
_ALL_PAIRS = 150_000
# Otherwise about this many candidates are, within bounds for each account.
_PAIRS = 400_000
_LEAST_WIDTH, _MOST_WIDTH = 16, 64
_SLOTS_US = HOUR_US // 2, 3 * DAY_US
_CLOCK_PAIRS = 3_000


@dataclass(frozen=True, eq=False)
class Case:
    """Accounts are counted among ``a_people`` and ``b_people``, the people whom the pairs involve."""

    comparison: Comparison
    pairs: Pairs
    known: Pairs
    a_people: Ints
    b_people: Ints
    sizes: tuple[int, int]
    """The number of people in the whole of a and of b."""
    clock_offset_us: int


def prepare(a: Traces, b: Traces, rows: Ints | None, known: Pairs, blur: Blur) -> Case:
    """Index both services, set their clocks alike, and shortlist pairs for ``rows`` and their rivals."""
    both = align(a, b, blur)
    at_a, at_b = np.argsort(both.a_people), np.argsort(both.b_people)
    known = Pairs(at_a[known.u], at_b[known.v])
    searched = np.arange(a.people)
    if rows is not None and a.people > _ALL_RIVALS:
        searched = _with_rivals(both, np.unique(at_a[rows]))
    queries = both.a.take(searched) if len(searched) < a.people else both.a
    by_place = _by_place(queries, both.b, both, _width(len(searched)))
    offset_us = _clock_offset_us(both, searched, by_place, known)
    both = replace(both, b=both.b.delayed(-offset_us))

    if a.people * b.people <= _ALL_PAIRS:
        pairs = Pairs(*np.divmod(np.arange(a.people * b.people), b.people))
    else:
        parts = [known, Pairs.of(searched, _with_moments(by_place, queries, both.b, both).index)]
        if len(searched) == a.people and b.people <= max(_ALL_RIVALS, 4 * a.people):
            backward = _by_place(both.b, both.a, both, _width(b.people) // 2)
            backward = _with_moments(backward, both.b, both.a, both)
            parts.append(Pairs.of(np.arange(b.people), backward.index).swapped())
        pairs = Pairs.union(*parts)

    # Account 0 of b keeps its side from being empty where no pair was found.
    used_a, used_b = np.union1d(searched, known.u), np.flatnonzero(np.bincount(np.append(pairs.v, 0)))
    pairs, known = (Pairs(np.searchsorted(used_a, u), np.searchsorted(used_b, v)) for u, v in (pairs, known))
    people = both.a_people[used_a], both.b_people[used_b]
    return Case(_comparison(both, used_a, used_b), pairs, known, *people, (a.people, b.people), offset_us)


def _width(queries: int) -> int:
    return min(max(_PAIRS // queries, _LEAST_WIDTH), _MOST_WIDTH)


def _by_place(queries: Accounts, among: Accounts, both: Aligned, top: int) -> Candidates:
    return pooled(search.by_place(queries, among, level_of(4 * both.noise_m), top), top)


def _with_moments(by_place: Candidates, queries: Accounts, among: Accounts, both: Aligned) -> Candidates:
    """Add the candidates that were at the same places at the same times, if the services overlap in time."""
    if clock.shared_period_us(both.a.time_us, both.b.time_us) < -both.slack_us:
        return by_place
    level, top = level_of(4 * both.noise_m), by_place.index.shape[1]
    slots_us = sorted({max(slot_us, 4 * both.slack_us) for slot_us in _SLOTS_US})
    return pooled([by_place, *(search.by_moment(queries, among, level, slot, top) for slot in slots_us)], top)


def _with_rivals(both: Aligned, rows: Ints) -> Ints:
    """``rows``, and the accounts of a that best fit their best candidates."""
    best = np.unique(_by_place(both.a.take(rows), both.b, both, 8).index[:, :3].clip(0))
    rivals = _by_place(both.b.take(best), both.a, both, 8).index[:, :2]
    return np.union1d(rows, rivals[rivals >= 0])


def _clock_offset_us(both: Aligned, searched: Ints, by_place: Candidates, known: Pairs) -> int:
    """Estimated from the known pairs and those that stand out most by their places alone."""
    if clock.shared_period_us(both.a.time_us, both.b.time_us) <= 2 * both.slack_us:
        return 0
    votes = by_place.score.clip(0)
    lead = (votes[:, :2] - votes[:, 3:4])[by_place.index[:, :2] >= 0]
    likely = Pairs.of(searched, by_place.index[:, :2]).take(np.argsort(-lead, kind="stable")[:_CLOCK_PAIRS])
    pairs = Pairs.union(Pairs.union(known).take(slice(_CLOCK_PAIRS)), likely)
    offset_us = clock.offset_us(clock.lags_of(both.a, both.b, pairs, both.noise_m))
    return offset_us if abs(offset_us) > both.slack_us else 0


def _comparison(both: Aligned, used_a: Ints, used_b: Ints) -> Comparison:
    table, finest_m = nearness_table(both.noise_m), float(np.hypot(SCALES_M[0], both.noise_m))
    crowd_a, crowd_b = grow_tree(both.a, finest_m), grow_tree(both.b, finest_m)
    a, b = (
        side_of(both.a.take(used_a), crowd_a, crowd_b, table),
        side_of(both.b.take(used_b), crowd_b, crowd_a, table),
    )
    return Comparison(a, b, table, both.slack_us / SECOND_US, both.noise_m)
