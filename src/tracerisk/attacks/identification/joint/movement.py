"""Where a person is between their records, learnt from the steps between the release's own records."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracerisk.attacks.identification.joint.lookup import first_at_least
from tracerisk.attacks.identification.joint.spread import (
    BATCH,
    DENSITY,
    LAT,
    LEVEL,
    LON,
    Plane,
    Points,
    Spread,
    offset_m,
    weigh,
)
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.geometry import wrap_lon
from tracerisk.core.jit import formula, kernel
from tracerisk.core.traces import Traces
from tracerisk.core.units import HOUR_US, SECOND_US

_SAMPLE = 100_000
_GAPS = 32
_SCALES_M = 2.0 ** np.arange(2, 24)
_BINS_PER_DOUBLING = 4
_SQUARES = 2.0 ** ((np.arange(50 * _BINS_PER_DOUBLING) + 0.5) / _BINS_PER_DOUBLING)
_LEAST_STEPS = 30
_ROUNDS = 40
# Distance grows with time to a power between that of a random walk and that of a straight line.
_GROWTH = 0.75
_NEIGHBOURS = 3
_RECENT = 5
_AROUND_M = 100.0, 4000.0
_BYSTANDERS = 256
_MOST_APPEAL = 100.0


class Drift(NamedTuple):
    """The density of the offset from a record to a sighting, by the gap between them and by its square."""

    table: Floats
    """Without the steps that the noise hides."""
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
        steps = np.zeros((_GAPS, len(_SQUARES)))
        bins = _gap_bin(gap_us / SECOND_US).astype(int), _square_bin(east_m**2 + north_m**2).astype(int)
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
        gap = int(_gap_bin(gap_us / SECOND_US))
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
    density: Floats = np.exp(-_SQUARES / (2 * variances[..., None])) / (2 * np.pi * variances[..., None])
    return density


@formula
def _gap_bin(gap_s: Floats | float) -> Floats:
    bins: Floats = np.minimum(np.log2(gap_s + 1.0), _GAPS - 1.0)
    return bins


@formula
def _square_bin(square: Floats | float) -> Floats:
    bins: Floats = np.minimum(np.log2(square + 1.0) * _BINS_PER_DOUBLING, len(_SQUARES) - 1.0)
    return bins


@kernel
def _appeal(
    bystanders: Floats, lat: float, lon: float, cosine: float, crowd: float, typical: float, appeal: Floats
) -> None:
    """How much denser the ``crowd`` is at a point than within each distance of it.

    People keep to streets and venues, so a step ends at a busy spot more often than its length alone says.
    """
    for square in range(len(appeal)):
        appeal[square] = 0.0
    for b in range(bystanders.shape[1]):
        east_m, north_m = offset_m(lat, lon, cosine, bystanders[0, b], bystanders[1, b])
        appeal[int(_square_bin((east_m**2 + north_m**2) / 2))] += 1 / bystanders.shape[1]
    within = 0.0
    for square in range(len(appeal)):
        within, area = within + appeal[square], 2 * np.pi * _SQUARES[square]
        # Where the sample is too thin to show it, the crowd is taken to lie along a line.
        share = max(within, crowd * np.sqrt(area / typical))
        appeal[square] = min(max(crowd * area / (share + 1e-300), 1.0), _MOST_APPEAL)


@kernel
def between_records(
    offsets: Ints,
    time_us: Ints,
    lat: Floats,
    lon: Floats,
    level: Ints,
    rarity: Floats,
    drift: Drift,
    spread: Spread,
    points: Points,
    crowd: Floats,
    traces: Ints,
) -> Floats:
    """For each point and each of its ``traces``: the density of its time at two scales, and of its place.

    The place is explained by the record before, by the record after, or by the line between them.
    """
    parts = np.zeros((4, traces.shape[0], traces.shape[1]))
    batch, still = np.zeros((len(BATCH), 3 * traces.shape[1])), np.zeros(3 * traces.shape[1])
    appeal = np.zeros(len(_SQUARES))
    for q in range(traces.shape[0]):
        _appeal(
            drift.bystanders, points.lat[q], points.lon[q], points.cosine[q], crowd[q], spread.typical, appeal
        )
        when_us = points.time_us[q] + drift.shift_us
        for k in range(traces.shape[1]):
            start, stop = offsets[traces[q, k]], offsets[traces[q, k] + 1]
            at = first_at_least(time_us, when_us, start, stop)
            for j in range(max(at - _NEIGHBOURS, start), min(at + _NEIGHBOURS, stop)):
                gap_s = abs(time_us[j] - when_us) / SECOND_US
                parts[0, q, k] += drift.soon_s / (2 * (drift.soon_s + gap_s) ** 2 * (stop - start))
                parts[1, q, k] += drift.near_s / (2 * (drift.near_s + gap_s) ** 2 * (stop - start))
            first, last = max(at - _RECENT, start), min(at + _RECENT, stop)
            for j in range(first, last):
                east_m, north_m = offset_m(points.lat[q], points.lon[q], points.cosine[q], lat[j], lon[j])
                square = int(_square_bin(east_m**2 + north_m**2))
                thinner = (points.crowd[q] * rarity[j]) ** drift.noisy[-1] if len(rarity) else 1.0
                parts[3, q, k] += drift.table[-1, square] * appeal[square] * thinner / (last - first)
            before, after = max(at - 1, start), min(at, stop - 1)
            since_s = abs(when_us - time_us[before]) / SECOND_US + drift.unsure_s
            until_s = abs(time_us[after] - when_us) / SECOND_US + drift.unsure_s
            along, on_line = since_s / (since_s + until_s), 0.0
            for anchor in range(3):
                j = after if anchor == 2 else before
                at_lat, at_lon = lat[j], lon[j]
                gap = int(
                    _gap_bin(since_s * (1 - along) if anchor == 0 else until_s if anchor == 2 else since_s)
                )
                if anchor == 0:
                    at_lat += along * (lat[after] - at_lat)
                    at_lon += along * wrap_lon(lon[after] - at_lon)
                    share = on_line = 0.5 if len(rarity) == 0 else (1 - drift.still[gap]) ** 2 / 2
                else:
                    share = (1 - on_line) * (along if anchor == 2 else 1 - along)
                thinner = points.crowd[q] * rarity[j] if len(rarity) else 1.0
                east_m, north_m = offset_m(points.lat[q], points.lon[q], points.cosine[q], at_lat, at_lon)
                square = int(_square_bin(east_m**2 + north_m**2))
                moved = drift.table[gap, square] * appeal[square]
                if thinner != 1:
                    moved *= thinner ** drift.noisy[gap]
                parts[2, q, k] += share * moved
                i = 3 * k + anchor
                batch[LAT, i], batch[LON, i], batch[LEVEL, i] = at_lat, at_lon, level[j]
                still[i] = share * drift.still[gap] * thinner
        weigh(spread, points, q, batch, len(still))
        for i in range(len(still)):
            parts[2, q, i // 3] += still[i] * batch[DENSITY, i]
    return parts
