"""How much each family of habits says, fitted on people's own earlier and later halves."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.habits import FAMILIES
from tracerisk.core.arrays import Floats
from tracerisk.core.traces import Traces

_GUESS = 2.0
_MOST = 25.0
_RIDGE = 0.04
_STEPS = 40
# Whole traces say more than their halves do.
_WHOLE = 1.25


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
        """Maximum likelihood of a choice among all later halves or none, with no weight below zero.

        ``cosines[i, i]`` are one person's. Each person is asked for twice: with their own half, and without.
        """
        from scipy.optimize import minimize

        people = len(cosines)
        flat, own = cosines.reshape(-1, FAMILIES).astype(np.float32), np.diagonal(cosines).sum(1)
        # The optimiser needs far fewer steps where all families have one scale.
        scale = flat.std(0) + 0.01

        def cost(values: Floats) -> tuple[float, Floats]:
            weights = values[:-1] / scale
            odds = np.exp((flat @ weights.astype(np.float32)).reshape(people, -1) + values[-1], dtype=float)
            right = np.diagonal(odds).copy()
            np.fill_diagonal(odds, 0)
            without = 1 + odds.sum(1)
            loss = np.log(without * (without + right)).sum() - own @ weights - people * values[-1]
            chance = odds * (1 / without + 1 / (without + right))[:, None]
            np.fill_diagonal(chance, right / (without + right))
            slope = chance.ravel().astype(np.float32) @ flat - own + _RIDGE * (weights - _GUESS)
            penalty = _RIDGE * ((weights - _GUESS) ** 2).sum() / 2
            return float(loss + penalty), np.append(slope / scale, chance.sum() - people)

        start = np.append(_GUESS * scale, -np.log(people))
        bounds = [*((0, _MOST * each) for each in scale), (-100, 0)]
        fitted = minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": _STEPS, "ftol": 1e-5}).x
        return cls(_WHOLE * fitted[:-1] / scale, _WHOLE**2 * float(fitted[-1] + np.log(people)))
