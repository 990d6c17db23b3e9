"""From likelihood ratios to chances: two people cannot be one trace, and some are in none."""

import numpy as np

from tracerisk.attacks.identification.joint.shortlists import Shortlists
from tracerisk.core.arrays import Floats, offsets_of
from tracerisk.core.candidates import Candidates
from tracerisk.core.matching import one_to_one

_SUREST = 0.99
_ESTIMATES = 6
_QUICK_ROUNDS = 8
_ROUNDS = 30
# Candidates this far below a person's best, in log ratio, take no part in the matching.
_HOPELESS = 16.0
# Rounding hides the order of the sums, so that traces which cannot be told apart tie.
_DECIMALS = 7


def log_chances(
    lists: Shortlists, traces: int, share: float, rounds: int = _QUICK_ROUNDS
) -> tuple[Floats, float]:
    """The log chance of each candidate if ``share`` of the people are present, and the share then found.

    A further match among ``m`` has the prior odds share / (1 - share) / (traces - m).
    """
    people = len(lists.index)
    share = min(max(share, 1e-6), _SUREST * min(traces / people, 1))
    each = np.log(share / (traces - share * people + 1))
    unlisted = np.logaddexp(np.log1p(-share), each + lists.rest)
    log_odds = lists.score + (each - unlisted)[:, None]
    best = log_odds.max(1, keepdims=True)
    hopeful = log_odds > best - _HOPELESS
    chance = np.zeros(log_odds.shape)
    chance[hopeful] = one_to_one(offsets_of(hopeful.sum(1)), lists.index[hopeful], log_odds[hopeful], rounds)
    listed = chance.sum(1)
    found = listed + (1 - listed) * np.exp(each + lists.rest - unlisted)
    below_best = log_odds - best + np.log(chance.max(1, keepdims=True) + 1e-300)
    return np.where(hopeful, np.log(chance + 1e-300), below_best), float((found.sum() + 1) / (people + 2))


def share_present(lists: Shortlists, traces: int, share: float = 0.8) -> float:
    """Estimate by EM the share of the people who are in the release."""
    for _ in range(_ESTIMATES):
        before, share = share, log_chances(lists, traces, share)[1]
        if abs(share - before) < 0.005:
            break
    return share


def decide(lists: Shortlists, traces: int, top: int, present: float | None) -> Candidates:
    """Each person's ``top`` traces, scored by the log of their chance."""
    share = share_present(lists, traces) if present is None else present
    score = log_chances(lists, traces, share, _ROUNDS)[0].round(_DECIMALS)
    order = np.lexsort((lists.index, -score))[:, :top]
    best = Candidates.empty(len(score), top)
    best.index[:, : order.shape[1]] = np.take_along_axis(lists.index, order, 1)
    best.score[:, : order.shape[1]] = np.take_along_axis(score, order, 1)
    return Candidates(best.index, best.score, np.exp(best.score))
