"""How much each family of habits says, fitted on people's own earlier and later halves."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.habits import FAMILIES
from tracerisk.core.arrays import Floats
from tracerisk.core.traces import Traces

_GUESS = 2.0
_RIDGE = 0.1
_STEPS = 12


def halves(traces: Traces) -> tuple[Traces, Traces]:
    """The records of each person before and from their middle time, for those who have both."""
    middle_us = traces.time_us[traces.offsets[:-1] + traces.counts // 2]
    early = traces.time_us < middle_us[traces.person]
    return traces.keep(early), traces.keep(~early & early[traces.offsets[:-1]][traces.person])


@dataclass(frozen=True, eq=False)
class Weights:
    """A log-linear model of the likelihood ratio."""

    families: Floats
    constant: float

    @classmethod
    def guess(cls) -> "Weights":
        """The weights that a fit starts from and is drawn toward."""
        return cls(np.full(FAMILIES, _GUESS), 0.0)

    def log_ratio(self, cosines: Floats) -> Floats:
        # Not a matrix product, whose rounding may differ between equal rows.
        ratio: Floats = np.einsum("ukf,f->uk", cosines, self.families) + self.constant
        return ratio

    @classmethod
    def fit(cls, cosines: Floats) -> "Weights":
        """Newton's method on a choice among all later halves or none, with no weight below zero.

        ``cosines[i, i]`` are one person's. Each person is asked for twice: with their own half, and without.
        """
        people = len(cosines)
        features = np.dstack([cosines, np.ones((people, people))])
        own, guess = np.diagonal(features).sum(1), np.append(cls.guess().families, -np.log(people))

        def cost(weights: Floats) -> tuple[float, Floats]:
            score = features @ weights
            score = np.array([score, np.where(np.eye(people, dtype=bool), -np.inf, score)])
            most = np.maximum(score.max(2, keepdims=True), 0)
            odds = np.exp(score - most)
            total = odds.sum(2, keepdims=True) + np.exp(-most)
            penalty = _RIDGE * (weights - guess) @ (weights - guess) / 2
            return float((np.log(total) + most).sum() - own @ weights + penalty), odds / total

        weights, flat = guess, features.reshape(-1, FAMILIES + 1)
        loss, chance = cost(weights)
        for _ in range(_STEPS):
            means = (chance[:, :, None] @ features).reshape(-1, FAMILIES + 1)
            slope = means.sum(0) - own + _RIDGE * (weights - guess)
            curve = (
                (flat * chance.sum(0).reshape(-1, 1)).T @ flat - means.T @ means + _RIDGE * np.eye(len(guess))
            )
            free = np.append((weights[:-1] > 0) | (slope[:-1] < 0), True)
            step = np.zeros(len(guess))
            step[free] = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
            before = loss
            for length in 0.5 ** np.arange(8):
                tried = np.maximum(weights - length * step, np.append(np.zeros(FAMILIES), -np.inf))
                if (result := cost(tried))[0] < loss:
                    weights, (loss, chance) = tried, result
                    break
            if before - loss < 0.1:
                break
        return cls(weights[:-1], float(weights[-1] + np.log(people)))
