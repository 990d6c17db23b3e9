"""From two sets of traces to the pairs of accounts to compare, and the means to compare them."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.linkage.evidence import clock, search
from tracerisk.attacks.linkage.evidence.accounts import Accounts, content_order, summarise
from tracerisk.attacks.linkage.evidence.crowd import Tree, grow_tree
from tracerisk.attacks.linkage.evidence.curve import level_of
from tracerisk.attacks.linkage.evidence.features import Comparison
from tracerisk.attacks.linkage.evidence.scales import SCALES, SCALES_M, nearness_table
from tracerisk.attacks.linkage.evidence.shortlist import Pairs, pooled
from tracerisk.attacks.linkage.evidence.sides import side_of
from tracerisk.attacks.linkage.thinning import thin
from tracerisk.core.arrays import Ints
from tracerisk.core.blur import Blur
from tracerisk.core.candidates import Candidates
from tracerisk.core.noise import Grid
from tracerisk.core.traces import Traces
from tracerisk.core.units import DAY_US, HOUR_US, SECOND_US

# Up to this many accounts of a, all compete with the rows that were asked for.
_ALL_RIVALS = 20_000
_PAIRS = 400_000
_LEAST_WIDTH, _MOST_WIDTH = 16, 64
_LEAST_SLACK_US = 30 * SECOND_US


@dataclass(frozen=True, eq=False)
class Case:
    """The pairs count accounts among ``a_people`` and ``b_people``, the people whom they involve."""

    comparison: Comparison
    pairs: Pairs
    a_people: Ints
    b_people: Ints
    searched: Ints
    """The accounts of a whose candidates were looked for in the whole of b."""
    sizes: tuple[int, int]
    """The number of people in a and in b."""
    clock_offset_us: int


def prepare(a: Traces, b: Traces, rows: Ints | None, known: Pairs, blur: Blur, top: int) -> Case:
    """Index both services, set their clocks alike, and shortlist pairs for ``rows`` and their rivals."""
    a, b, noise_m = _alike(thin(a), thin(b), blur)
    order_a, order_b = content_order(a), content_order(b)
    at_a, at_b = np.argsort(order_a), np.argsort(order_b)
    one, two = (summarise(*side, level_of(noise_m / 4)) for side in ((a, order_a), (b, order_b)))
    known = Pairs(at_a[known.u], at_b[known.v])

    ticks_us = clock.tick_us(one.time_us), max(clock.tick_us(two.time_us), blur.early_us + blur.late_us)
    slack_us = max(*(tick // 2 for tick in ticks_us), _LEAST_SLACK_US)
    if abs(ticks_us[1] - ticks_us[0]) > 2 * _LEAST_SLACK_US:
        two = two.delayed((ticks_us[1] - ticks_us[0]) // 2 - blur.late_us)
    concurrent = clock.periods_overlap(one.time_us, two.time_us, slack_us)
    slots_us = sorted({max(slot, 4 * slack_us) for slot in (HOUR_US // 2, 3 * DAY_US)}) if concurrent else []

    level = level_of(4 * noise_m)
    searched = np.arange(one.people)
    if rows is not None and one.people > _ALL_RIVALS:
        searched = _with_rivals(one, two, np.unique(at_a[rows]), level)
    width = _width(one, two, len(searched))
    forward = _candidates(one.take(searched), two, level, slots_us, max(width, top))
    parts = [known, Pairs.of(searched, forward.index)]
    if len(searched) == one.people and two.people <= max(_ALL_RIVALS, 4 * one.people):
        backward = _candidates(two, one, level, slots_us, _width(one, two, two.people) // 2)
        parts.append(Pairs.of(np.arange(two.people), backward.index).swapped())
    pairs = Pairs.union(*parts)

    used_a, used_b = np.union1d(searched, pairs.u), np.union1d([0], pairs.v)
    trees = [grow_tree(side, float(np.hypot(SCALES_M[0], noise_m))) for side in (one, two)]
    one, two = one.take(used_a), two.take(used_b)
    return Case(
        _comparison(one, two, trees, slack_us, noise_m),
        Pairs(np.searchsorted(used_a, pairs.u), np.searchsorted(used_b, pairs.v)),
        order_a[used_a],
        order_b[used_b],
        np.searchsorted(used_a, searched),
        (a.people, b.people),
        0,
    )


def _alike(a: Traces, b: Traces, blur: Blur) -> tuple[Traces, Traces, float]:
    """Put a on b's grid where that is all that happened to b. Also gives the noise that remains."""
    if not all(isinstance(noise, Grid) for noise in blur.noises):
        return a, b, blur.sigma_m
    for grid in blur.noises:
        a = a.moved(*grid.sample(a.lat, a.lon, np.random.default_rng(0)))
    return a, b, 0.0


def _width(a: Accounts, b: Accounts, queries: int) -> int:
    """How many candidates each query gets: more where there are few queries or comparisons are cheap."""
    cost = max(len(a.key) / a.people * len(b.key) / b.people / 1000, 1)
    return int(np.clip(_PAIRS / queries / cost, _LEAST_WIDTH, _MOST_WIDTH))


def _candidates(queries: Accounts, among: Accounts, level: int, slots_us: list[int], top: int) -> Candidates:
    moments = [search.by_moment(queries, among, level, slot_us, top) for slot_us in slots_us]
    return pooled([*search.by_place(queries, among, level, top), *moments], top)


def _with_rivals(a: Accounts, b: Accounts, rows: Ints, level: int) -> Ints:
    """``rows``, and the accounts of a that best fit their best candidates."""
    best = np.union1d([0], _candidates(a.take(rows), b, level, [], 8).index[:, :3].clip(0))
    rivals = _candidates(b.take(best), a, level, [], 8).index[:, :2]
    return np.union1d(rows, rivals[rivals >= 0])


def _comparison(a: Accounts, b: Accounts, trees: list[Tree], slack_us: int, noise_m: float) -> Comparison:
    table = nearness_table(noise_m)
    sides = side_of(a, trees[0], trees[1], table), side_of(b, trees[1], trees[0], table)
    return Comparison(*sides, table, np.full((2, SCALES), 0.35, np.float32), slack_us / SECOND_US, noise_m)
