"""How each pair stands against the other pairs that claim one of its accounts."""

import numpy as np

from tracerisk.attacks.linkage.evidence.shortlist import Pairs
from tracerisk.core.arrays import Floats, Ints, offsets_of
from tracerisk.core.blocks import run_blocks
from tracerisk.core.matching import one_to_one

_SHARE_ROUNDS, _BELIEF_ROUNDS = 8, 20
_FIRST_SHARE, _MOST_SHARE = 0.3, 0.9
# The share of the matches that leave no evidence at all.
_UNSEEN = 0.3
_NEGLIGIBLE_LOG_ODDS, _GENEROUS_LOG_ODDS, _SURE_LOG_ODDS = -8.0, 2.0, 15.0
_FITTED_SIZES = 200, 20_000


def standing(pairs: Pairs, log_odds: Floats, rows: int, sizes: tuple[int, int], depth: float) -> Floats:
    """A row for each pair: how it fares among its rivals, and then what the input as a whole is like.

    The pairs are sorted, and cover ``rows`` of the ``sizes[0]`` accounts of a. ``log_odds`` is a pair's log
    likelihood ratio, less the logarithm of the number of accounts in b, and ``depth`` is that of
    ``Comparison``.
    """
    plausible = log_odds > _NEGLIGIBLE_LOG_ODDS
    prior = _prior(pairs.take(plausible), log_odds[plausible], rows, sizes)
    even = float(np.log(sizes[1] / max(sizes)))
    shifts = [prior, even + _GENEROUS_LOG_ODDS]
    estimated, generous = run_blocks(_beliefs, shifts, pairs, log_odds, label="Matching one to one")
    margins = run_blocks(_margin, pairs, log_odds, label="Comparing rivals")
    own = (log_odds + even).clip(max=_SURE_LOG_ODDS)
    table = np.empty((len(log_odds), 8), np.float32)
    for at, column in enumerate([estimated, generous, own, np.minimum(*margins), np.maximum(*margins)]):
        table[:, at] = np.arcsinh(column.astype(np.float32) / 3)
    accounts = min(rows, sizes[1])
    lookalikes = logistic(own[plausible & (table[:, 3] < 0)]).sum() / accounts
    table[:, 5:] = np.log(lookalikes + 0.01), depth, np.log(np.clip(min(sizes), *_FITTED_SIZES))
    return table


def logistic(log_odds: Floats) -> Floats:
    """The chance that has these log odds."""
    chance: Floats = 1 / (1 + np.exp(-log_odds.clip(min=-700)))
    return chance


def _beliefs(shift: float, pairs: Pairs, log_odds: Floats) -> Floats:
    """The log odds of each pair where no account is matched twice."""
    chance = one_to_one(offsets_of(np.bincount(pairs.u)), pairs.v, log_odds + shift, _BELIEF_ROUNDS)
    beliefs: Floats = np.log((chance + 1e-300) / (1 - chance + 1e-9))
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


def _margin(group: Ints, log_odds: Floats) -> Floats:
    """The log ratio of a pair's odds to those of the others in its group together."""
    odds = np.exp(log_odds.clip(-300, 300))
    total = np.bincount(group, odds)[group]
    margin: Floats = np.log(odds / (total - odds + 1e-9 * total + 1e-3))
    return margin
