"""Evidence from when, and how much, two accounts were used, learnt from the input itself.

On one pair of services a person's accounts run side by side, and on another one follows the other. No fitted
coefficient can know which. The matches that the other evidence finds do: count how their periods lie, against
how those of their rivals do.
"""

import numpy as np

from tracerisk.attacks.linkage.evidence.shortlist import Pairs
from tracerisk.attacks.linkage.evidence.sides import Side
from tracerisk.core.arrays import Floats, Ints

# Lags as shares of the time that the two accounts span together, and log ratios of their records.
_GAPS = np.array([-0.5, -0.15, -0.03, -0.003, -1e-12, 0, 0.003, 0.03, 0.15, 0.5])
_LAGS = np.array([-0.6, -0.2, -0.03, -1e-12, 0, 0.03, 0.2, 0.6])
_RATIOS = np.array([-2.5, -1.5, -0.8, -0.35, -0.1, 0.1, 0.35, 0.8, 1.5, 2.5])
_CLASSES = len(_GAPS) + 1

_MOST_PAIRS, _ROUNDS = 200_000, 6
_RIVALRY, _LEAST_CHANCE, _PRIOR_MATCHES = 0.15, 0.1, 10.0
_STRONG_NATS = 2.0


def relations(a: Side, b: Side, pairs: Pairs) -> Ints:
    """Four classes for each pair: by the gap between the accounts, their starts, ends and sizes."""
    first_a, last_a = a.time_us[a.records[pairs.u]], a.time_us[a.records[pairs.u + 1] - 1]
    first_b, last_b = b.time_us[b.records[pairs.v]], b.time_us[b.records[pairs.v + 1] - 1]
    span_us = np.maximum(last_a, last_b) - np.minimum(first_a, first_b) + 1.0
    gap_us = np.maximum(first_b - last_a, 0) - np.maximum(first_a - last_b, 0)
    ratio = (a.records[pairs.u + 1] - a.records[pairs.u]) / (b.records[pairs.v + 1] - b.records[pairs.v])
    classes = [
        np.searchsorted(_GAPS, gap_us / span_us),
        np.searchsorted(_LAGS, (first_b - first_a) / span_us),
        np.searchsorted(_LAGS, (last_b - last_a) / span_us),
        np.searchsorted(_RATIOS, np.log(ratio)),
    ]
    return np.array(classes, np.uint8)


def period_evidence(classes: Ints, u: Ints, log_odds: Floats) -> Floats:
    """The log ratio that ``classes`` add to each pair, given its ``log_odds`` against having no match."""
    some = np.flatnonzero(u % (len(u) // _MOST_PAIRS + 1) == 0)
    if not len(some):
        return np.zeros(len(u))
    row, odds = u[some], np.exp(log_odds[some].clip(-50, 50) - 1)
    # Rivals that are about as near weigh more, so that what the places say is not counted twice.
    rivalry = odds.clip(max=20) ** _RIVALRY
    rivalry /= np.bincount(row, rivalry)[row]
    tables, factor = np.ones((len(classes), _CLASSES)), np.ones(len(some))
    for _ in range(_ROUNDS):
        chance = odds * factor / np.bincount(row, rivalry * factor)[row]
        chance /= 1 + np.bincount(row, chance)[row]
        chance[chance < _LEAST_CHANCE] = 0
        matches = np.bincount(row, chance)[row]
        for table, kind in zip(tables, classes[:, some].astype(np.intp), strict=True):
            expected = rivalry * factor
            expected *= matches / np.bincount(row, expected)[row]
            before = table.copy()
            table[:] = np.bincount(kind, chance, _CLASSES) + _PRIOR_MATCHES
            table /= np.bincount(kind, expected, _CLASSES) / before + _PRIOR_MATCHES
            factor *= (table / before)[kind]
    weight = (np.bincount(row, rivalry * factor)[row] * chance).sum()
    evidence: Floats = np.take_along_axis(np.log(tables), classes, axis=1).sum(axis=0)
    evidence -= np.log((weight + 1) / (chance.sum() + 1))
    # A weak pattern is mostly an echo of what the network has already weighed.
    strength = max((chance * evidence[some]).sum() / (chance.sum() + 1), 0)
    evidence *= min(strength / _STRONG_NATS, 1) ** 2
    return evidence
