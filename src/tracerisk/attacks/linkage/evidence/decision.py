"""From evidence to chances, and from chances to links."""

import numpy as np

from tracerisk.attacks.linkage.evidence.rivals import logistic
from tracerisk.attacks.linkage.evidence.shortlist import Pairs
from tracerisk.core.arrays import Bools, Floats

# F1 gains from any link whose chance is above half the F1 reached. This is somewhat stricter than that,
# so that little is linked where nobody matches.
LINKED_FROM = 1 / 3
# Two candidates whose log odds are closer than this cannot be told apart.
_LEAD = 0.1


def final_log_odds(pairs: Pairs, standing: Floats, calibration: Floats) -> Floats:
    """The calibrated log odds of each pair. The chances of one account's pairs add up to 1 at most."""
    log_odds = np.full(len(standing), calibration[-1])
    for column, coefficient in zip(standing.T, calibration[:-1], strict=True):
        log_odds += coefficient * column
    chance = logistic(log_odds)
    total = np.maximum(*(np.bincount(group, chance)[group] for group in pairs)).clip(min=1)
    log_odds += np.log((1 - chance + 1e-15) / (total - chance + 1e-15))
    # Accounts with the same records must tie, whatever the order of the sums was.
    return log_odds.round(5)


def links(pairs: Pairs, log_odds: Floats) -> Bools:
    """The likely pairs that clearly lead the other pairs of both their accounts."""
    linked = logistic(log_odds) >= LINKED_FROM
    likely = np.flatnonzero(linked)
    for group in pairs.take(likely):
        best = np.full(group.max(initial=0) + 1, -np.inf)
        np.maximum.at(best, group, log_odds[likely])
        leads = log_odds[likely] > best[group] - _LEAD
        linked[likely] &= leads & (np.bincount(group, leads)[group] == 1)
    return linked
