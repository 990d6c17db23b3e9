"""The evidence on a pair of accounts, as one row of numbers."""

from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence import space, timing
from tracerisk.attacks.linkage.evidence.accounts import MOST_PLACES
from tracerisk.attacks.linkage.evidence.scales import SCALES
from tracerisk.attacks.linkage.evidence.sides import TRAITS, Side
from tracerisk.attacks.linkage.evidence.space import overlap, weigh_places, weigh_routine
from tracerisk.attacks.linkage.evidence.timing import weigh_habits, weigh_moments, weigh_period
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.jit import fast_kernel

# A row holds the columns of a's account, the same for b's, and then those of the pair.
PERIOD = space.SPACE_COLUMNS
TRAIT = PERIOD + timing.PERIOD_COLUMNS
SIDE_COLUMNS = TRAIT + TRAITS
MOMENT = 2 * SIDE_COLUMNS
HABIT = MOMENT + timing.MOMENT_COLUMNS
LIKENESS = HABIT + timing.HABIT_COLUMNS
BLUR = LIKENESS + TRAITS
COLUMNS = BLUR + 2
_ROUTINE = space.ROUTINE

SWAPPED = np.r_[SIDE_COLUMNS:MOMENT, :SIDE_COLUMNS, MOMENT:COLUMNS]
"""The columns in the order that they have where a and b change places."""


class Comparison(NamedTuple):
    """Two services, ready to be compared."""

    a: Side
    b: Side
    table: Floats
    trust: Floats
    slack_s: float
    noise_m: float

    def features(self, u: Ints, v: Ints) -> Floats:
        """A row for each pair of an account ``u`` of a and an account ``v`` of b."""
        rows = np.zeros((len(u), COLUMNS), np.float32)
        near = np.zeros((2, MOST_PLACES, SCALES), np.float32)
        _compare(u.astype(np.int64), v.astype(np.int64), *self, near[0], near[1], rows)
        rows[:, BLUR:] = np.log1p(self.noise_m / 10), np.log(self.slack_s)
        return rows


@fast_kernel
def _compare(
    us: Ints,
    vs: Ints,
    a: Side,
    b: Side,
    table: Floats,
    trust: Floats,
    slack_s: float,
    noise_m: float,
    near_a: Floats,
    near_b: Floats,
    rows: Floats,
) -> None:
    for pair in range(len(us)):
        u, v, row = us[pair], vs[pair], rows[pair]
        overlap(a, u, b, v, table, near_a, near_b)
        weigh_places(a, u, near_a, trust[0], row)
        weigh_places(b, v, near_b, trust[1], row[SIDE_COLUMNS:])
        row[_ROUTINE] = weigh_routine(a, u, b, v, table, np.int64(4))
        row[SIDE_COLUMNS + _ROUTINE] = weigh_routine(b, v, a, u, table, np.int64(4))
        weigh_period(a, u, b, v, row[PERIOD:])
        weigh_period(b, v, a, u, row[SIDE_COLUMNS + PERIOD :])
        if a.records[u + 1] - a.records[u] <= b.records[v + 1] - b.records[v]:
            weigh_moments(a, u, b, v, near_a, slack_s, noise_m, row[MOMENT:])
        else:
            weigh_moments(b, v, a, u, near_b, slack_s, noise_m, row[MOMENT:])
        weigh_habits(a.habits[u], b.habits[v], row[HABIT:])
        for trait in range(TRAITS):
            row[TRAIT + trait], row[SIDE_COLUMNS + TRAIT + trait] = a.traits[u, trait], b.traits[v, trait]
            row[LIKENESS + trait] = abs(a.traits[u, trait] - b.traits[v, trait])
        # Long traces give large sums, which the network should not take at face value.
        for column in range(COLUMNS):
            row[column] = np.copysign(
                np.sqrt(abs(row[column]) + np.float32(0.25)) - np.float32(0.5), row[column]
            )
