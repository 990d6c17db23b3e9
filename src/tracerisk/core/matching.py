"""One-to-one matching: two people cannot be one trace."""

import numpy as np

from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.jit import kernel

_ROUNDS = 60
# "No match" never drops further than this below a row's best, which keeps every message finite.
_LOG_RANGE = 200.0


def one_to_one(offsets: Ints, column: Ints, log_odds: Floats, rounds: int = _ROUNDS) -> Floats:
    """The chance of each candidate pair where every row and every column is matched at most once.

    Row ``i`` owns the pairs ``offsets[i]:offsets[i + 1]``. ``log_odds`` weighs a pair against leaving both
    of its ends unmatched. The marginals come from belief propagation (Williams and Lau, 2014), which is
    exact where the pairs form no cycle.
    """
    if not len(column):
        return np.zeros(0)
    return _propagate(
        np.array(offsets, np.int64),
        np.array(column, np.int64),
        np.array(log_odds, float),
        int(column.max()) + 1,
        rounds,
    )


@kernel
def _propagate(offsets: Ints, column: Ints, log_odds: Floats, columns: int, rounds: int) -> Floats:
    rows = len(offsets) - 1
    weight, free, claim = np.empty(len(column)), np.empty(len(column)), np.empty(len(column))
    unmatched, before, after = np.empty(rows), np.empty(columns), np.empty(columns)
    for i in range(rows):
        best = 0.0
        for e in range(offsets[i], offsets[i + 1]):
            best = max(best, log_odds[e])
        unmatched[i] = np.exp(-min(best, _LOG_RANGE))
        for e in range(offsets[i], offsets[i + 1]):
            weight[e], free[e] = np.exp(log_odds[e] - best), 1.0
    # Sums that leave one term out run from both ends: subtracting a huge term would cancel the rest.
    for step in range(rounds + 1):
        for i in range(rows):
            total = unmatched[i]
            for e in range(offsets[i], offsets[i + 1]):
                claim[e] = total
                total += weight[e] * free[e]
            later = 0.0
            for e in range(offsets[i + 1] - 1, offsets[i] - 1, -1):
                claim[e] = weight[e] * free[e] / total if step == rounds else weight[e] / (claim[e] + later)
                later += weight[e] * free[e]
        for j in range(columns):
            before[j], after[j] = 1.0, 0.0
        for e in range(len(column)):
            free[e] = before[column[e]]
            before[column[e]] += claim[e]
        for e in range(len(column) - 1, -1, -1):
            free[e] = 1.0 / (free[e] + after[column[e]])
            after[column[e]] += claim[e]
    return claim
