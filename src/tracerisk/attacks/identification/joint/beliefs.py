"""From likelihood ratios to chances: two people cannot be one trace, and some are in none."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.shortlists import Shortlists
from tracerisk.core.arrays import Floats, offsets_of
from tracerisk.core.candidates import Candidates
from tracerisk.core.matching import one_to_one

_SUREST = 0.995
_FIRST_GUESS = 0.8
_GUESS_PEOPLE = 4
# Weak evidence moves the estimate slowly, so a few steps keep it near the guess.
_ESTIMATES = 5
_QUICK_ROUNDS = 6
_ROUNDS = 30
# Candidates this far below a person's best, in log ratio, take no part in the matching.
_HOPELESS = 14.0
# Rounding hides the order of the sums, so that traces which cannot be told apart tie.
_DECIMALS = 7


@dataclass(frozen=True, eq=False)
class Beliefs:
    """One-to-one marginals over shortlists."""

    log_chance: Floats
    log_odds: Floats
    """Of each candidate against none of the list, less what others' claims on it take away."""
    share: float
    """The share of the people whom these beliefs place in the release."""

    @classmethod
    def of(
        cls, lists: Shortlists, traces: int, share: float | None, rounds: int = _QUICK_ROUNDS
    ) -> "Beliefs":
        """The beliefs if ``share`` of the people are present.

        With ``m`` people matched, one more match has the prior odds share / (1 - share) / (traces - m).
        """
        people, rest = len(lists.index), lists.rest
        share = min(max(_FIRST_GUESS if share is None else share, 1e-6), _SUREST * min(traces / people, 1))
        each = np.log(share / (traces - share * people + 1))
        unlisted = np.logaddexp(np.log1p(-share), each + rest)
        log_odds = lists.score + (each - unlisted)[:, None]
        hopeful = log_odds > log_odds.max(1, keepdims=True) - _HOPELESS
        offsets = offsets_of(hopeful.sum(1))
        chance = one_to_one(offsets, lists.index[hopeful], log_odds[hopeful], rounds)
        listed = np.add.reduceat(chance, offsets[:-1])
        found = listed + (1 - listed) * np.exp(each + rest - unlisted)
        free = np.log(chance + 1e-300) - log_odds[hopeful]
        freest = np.maximum.reduceat(free, offsets[:-1])
        log_odds[hopeful] += free - np.repeat(freest, np.diff(offsets))
        share = float(found.sum() + _GUESS_PEOPLE * _FIRST_GUESS) / (people + _GUESS_PEOPLE)
        return cls(log_odds + freest[:, None], log_odds, share)


def share_present(lists: Shortlists, traces: int) -> float:
    """Estimate by EM the share of the people who are in the release."""
    share = _FIRST_GUESS
    for _ in range(_ESTIMATES):
        before, share = share, Beliefs.of(lists, traces, share).share
        if abs(share - before) < 0.002:
            break
    return share


def decide(lists: Shortlists, traces: int, top: int, present: float | None) -> Candidates:
    """Each person's ``top`` traces, scored by the log of their chance."""
    share = share_present(lists, traces) if present is None else present
    score = Beliefs.of(lists, traces, share, _ROUNDS).log_chance.round(_DECIMALS)
    order = np.lexsort((lists.index, -score))[:, :top]
    best = Candidates.empty(len(score), top)
    best.index[:, : order.shape[1]] = np.take_along_axis(lists.index, order, 1)
    best.score[:, : order.shape[1]] = np.take_along_axis(score, order, 1)
    return Candidates(best.index, best.score, np.exp(np.minimum(best.score, 0)))
