"""Fit the network to one input by the pairs that are known."""

import numpy as np

from tracerisk.attacks.linkage.evidence.case import Case
from tracerisk.attacks.linkage.evidence.network import Network
from tracerisk.core.arrays import Bools, Floats, Ints

_MOST_KNOWN, _ROUNDS = 1_500, 4
_RIDGE = 60.0


def tuned(network: Network, case: Case) -> Network:
    """The network plus a linear term under which the known pairs beat the rivals in their rows by more."""
    if not len(case.known.u):
        return network
    rows = np.unique(case.known.u)[:_MOST_KNOWN]
    pairs = case.pairs.take(np.isin(case.pairs.u, rows))
    features, right = case.comparison.features(*pairs), pairs.among(case.known)
    slopes = _conditional_logit(features, network(features), right, np.searchsorted(rows, pairs.u))
    # The known pairs keep their mean score, on which the calibration rests.
    return network.plus(slopes, -float(features[right].mean(axis=0) @ slopes))


def _conditional_logit(features: Floats, scores: Floats, right: Bools, row: Ints) -> Floats:
    """Newton's method on the ridge-penalised likelihood of the right pair in each row."""
    scale = features.std(axis=0) + 0.1
    table = ((features - features.mean(axis=0)) / scale).astype(float)
    starts = np.flatnonzero(np.diff(row, prepend=-1))
    target = right / np.bincount(row, right)[row]
    slopes = np.zeros(table.shape[1])
    for _ in range(_ROUNDS):
        shifted = scores + table @ slopes
        chance = np.exp(shifted - np.maximum.reduceat(shifted, starts)[row])
        chance /= np.bincount(row, chance)[row]
        # Counting the right pair in bounds the curvature where the network is sure and wrong.
        weight = (chance + target) / 2
        centred = table - np.add.reduceat(table * weight[:, None], starts)[row]
        curvature = (centred.T * weight) @ centred + _RIDGE * np.eye(len(slopes))
        slopes += np.linalg.solve(curvature, (target - chance) @ table - _RIDGE * slopes)
    fitted: Floats = slopes / scale
    return fitted
