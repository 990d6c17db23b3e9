"""Where a person is between their records, learnt from the steps between the release's own records."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracerisk.attacks.identification.joint.spread import (
    Plane,
    offset_m,
)
from tracerisk.core.arrays import Floats
from tracerisk.core.jit import formula
from tracerisk.core.traces import Traces
from tracerisk.core.units import HOUR_US, SECOND_US

_SAMPLE = 100_000
_GAPS = 32
_SCALES_M = 2.0 ** np.arange(2, 24)
_BINS_PER_DOUBLING = 4
SQUARES = 2.0 ** ((np.arange(50 * _BINS_PER_DOUBLING) + 0.5) / _BINS_PER_DOUBLING)
_LEAST_STEPS = 30
_ROUNDS = 40
# Distance grows with time to a power between that of a random walk and that of a straight line.
_GROWTH = 0.75
_AROUND_M = 100.0, 4000.0
_BYSTANDERS = 256


class Drift(NamedTuple):
    """The density of the offset from a record to a sighting, by the gap between them and by its square."""

    table: Floats
    """Without the steps that the noise hides. The last row is for any place around a recent record."""
    still: Floats
    """The share of those, by gap."""
    noisy: Floats
    """The share of the other steps' offsets that is the release's noise, by gap."""
    shift_us: int
    """From the start of a sighting's period to the time that a record made at its middle would bear."""
    unsure_s: float
    """The usual error of a gap."""
    soon_s: float
    near_s: float
    bystanders: Floats
    """The latitudes and longitudes of some records, which show how the crowd thins out around a point."""


@dataclass(frozen=True, eq=False)
class Movement:
    """For each gap, a doubling of seconds, true steps as a mixture of normal distributions."""

    weights: Floats
    scales_m: Floats
    gap_us: int
    """The median gap between a person's distinct times."""
    bystanders: Floats

    @classmethod
    def of(cls, release: Traces, noise_m: float, plane: Plane) -> "Movement":
        """Fit the mixtures by EM, with the noise of both ends of a step taken out."""
        at = np.arange(0, release.records - 1, max(release.records // _SAMPLE, 1))
        at = at[
            (release.person[at] == release.person[at + 1]) & (release.time_us[at] < release.time_us[at + 1])
        ]
        gap_us, lat, lon = release.time_us[at + 1] - release.time_us[at], release.lat, release.lon
        east_m, north_m = offset_m(lat[at], lon[at], plane.cosines(lat[at]), lat[at + 1], lon[at + 1])
        steps = np.zeros((_GAPS, len(SQUARES)))
        bins = gap_bin(gap_us / SECOND_US).astype(int), square_bin(east_m**2 + north_m**2).astype(int)
        np.add.at(steps, bins, 1)
        likelihood = _normal(_SCALES_M**2 + 2 * noise_m**2)
        weights = np.full((_GAPS, len(_SCALES_M)), 1 / len(_SCALES_M))
        for _ in range(_ROUNDS):
            weights = weights * ((steps / (weights @ likelihood + 1e-300)) @ likelihood.T) + 0.05
            weights /= weights.sum(1, keepdims=True)
        gaps, seen = np.arange(_GAPS), np.flatnonzero(steps.sum(1) >= _LEAST_STEPS)
        like = seen[np.abs(gaps[:, None] - seen).argmin(1)] if len(seen) else gaps
        scales_m = _SCALES_M * 2 ** (_GROWTH * np.minimum(gaps - like, 4))[:, None]
        some = np.linspace(0, release.records - 1, _BYSTANDERS).astype(np.int64)
        return cls(
            weights[like],
            scales_m,
            int(np.median(gap_us)) if len(at) else HOUR_US,
            np.array([lat[some], lon[some]]),
        )

    def usual_step_m(self, gap_us: float) -> float:
        """The scale that three in four steps over this gap stay within."""
        gap = int(gap_bin(gap_us / SECOND_US))
        return float(self.scales_m[gap, np.searchsorted(np.cumsum(self.weights[gap]), 0.75)])

    def drift(self, both_m: float, released_m: float, shift_us: int, unsure_us: float) -> Drift:
        """Add noise to the steps: ``both_m`` in all, of which ``released_m`` is the record's."""
        around = (_AROUND_M[0] <= _SCALES_M) & (_AROUND_M[1] >= _SCALES_M)
        variances = np.vstack([self.scales_m, _SCALES_M]) ** 2 + both_m**2
        moved = np.vstack([self.weights * (self.scales_m > both_m / 2), around / around.sum()])
        table = (moved[..., None] * _normal(variances)).sum(1)
        noisy = (moved * released_m**2 / variances**2).sum(1) / ((moved / variances).sum(1) + 1e-300)
        near_s = max(self.gap_us, unsure_us) / SECOND_US
        soon_s = max(min(near_s / 8, 1200), unsure_us / SECOND_US)
        return Drift(
            table, 1 - moved.sum(1), noisy, shift_us, unsure_us / SECOND_US, soon_s, near_s, self.bystanders
        )


def _normal(variances: Floats) -> Floats:
    density: Floats = np.exp(-SQUARES / (2 * variances[..., None])) / (2 * np.pi * variances[..., None])
    return density


@formula
def gap_bin(gap_s: Floats | float) -> Floats:
    bins: Floats = np.minimum(np.log2(gap_s + 1.0), _GAPS - 1.0)
    return bins


@formula
def square_bin(square: Floats | float) -> Floats:
    bins: Floats = np.minimum(np.log2(square + 1.0) * _BINS_PER_DOUBLING, len(SQUARES) - 1.0)
    return bins
