"""How each pair stands against the other pairs that claim one of its accounts."""

import numpy as np

from tracerisk.attacks.linkage.evidence.shortlist import Pairs
from tracerisk.core.arrays import Floats, offsets_of
from tracerisk.core.blocks import run_blocks
from tracerisk.core.matching import one_to_one

_SHARE_ROUNDS, _BELIEF_ROUNDS = 8, 20
_FIRST_SHARE, _MOST_SHARE = 0.3, 0.9
# The share of the matches that leave no evidence at all.
_UNSEEN = 0.3
_NEGLIGIBLE_LOG_ODDS, _GENEROUS_LOG_ODDS = -8.0, 2.0
# The calibration is not stretched beyond the inputs that it was fitted on.
_FITTED_SIZES, _FITTED_DEPTH = (200, 20_000), 6.0


def standing(pairs: Pairs, log_odds: Floats, rows: int, sizes: tuple[int, int], depth: float) -> Floats:
    """A row for each pair: its odds under an estimated and a generous prior, and what the input is like.

    The pairs are sorted, and cover ``rows`` of the ``sizes[0]`` accounts of a. ``log_odds`` is a pair's log
    likelihood ratio, less the logarithm of the number of accounts in b, and ``depth`` is that of
    ``Comparison``.
    """
    plausible = log_odds > _NEGLIGIBLE_LOG_ODDS
    prior = _prior(pairs.take(plausible), log_odds[plausible], rows, sizes)
    even = float(np.log(sizes[1] / max(sizes)))
    shifts = [prior, even + _GENEROUS_LOG_ODDS]
    table = np.empty((len(log_odds), 5), np.float32)
    table[:, 0], table[:, 1] = run_blocks(_beliefs, shifts, pairs, log_odds, label="Matching one to one")
    lookalikes = _lookalikes(pairs.take(plausible), log_odds[plausible] + even) / min(rows, sizes[1])
    table[:, 2:] = (
        np.log(lookalikes + 0.01),
        min(depth, _FITTED_DEPTH),
        np.log(np.clip(min(sizes), *_FITTED_SIZES)),
    )
    return table


def logistic(log_odds: Floats) -> Floats:
    """The chance that has these log odds."""
    chance: Floats = 1 / (1 + np.exp(-log_odds.clip(min=-700)))
    return chance


def _beliefs(shift: float, pairs: Pairs, log_odds: Floats) -> Floats:
    """The log odds of each pair where no account is matched twice, with the extremes drawn in."""
    chance = one_to_one(offsets_of(np.bincount(pairs.u)), pairs.v, log_odds + shift, _BELIEF_ROUNDS)
    beliefs: Floats = np.arcsinh(np.log((chance + 1e-300) / (1 - chance + 1e-9)) / 3)
    return beliefs


def _prior(pairs: Pairs, log_odds: Floats, rows: int, sizes: tuple[int, int]) -> float:
    """The log prior odds of a match. The share of accounts that have one is found by iterating (EM)."""
    offsets, share = offsets_of(np.bincount(pairs.u)), _FIRST_SHARE
    for _ in range(_SHARE_ROUNDS):
        matches = share * min(sizes)
        free_a, free_b = (size - matches * (1 - _UNSEEN) for size in sizes)
        prior = float(np.log(matches * sizes[1] / (free_a * free_b)))
        found = one_to_one(offsets, pairs.v, log_odds + prior, _BELIEF_ROUNDS // 3).sum() * sizes[0] / rows
        found += (min(sizes) - found) * _UNSEEN * matches / min(free_a, free_b)
        share = min((found + _FIRST_SHARE) / (min(sizes) + 1), _MOST_SHARE)
    return prior


def _lookalikes(pairs: Pairs, log_odds: Floats) -> float:
    """How many pairs would pass for matches, of those that their rivals outweigh."""
    odds = np.exp(log_odds)
    outweighed = 2 * odds < np.maximum(*(np.bincount(group, odds)[group] for group in pairs))
    return float(logistic(log_odds[outweighed]).sum())
