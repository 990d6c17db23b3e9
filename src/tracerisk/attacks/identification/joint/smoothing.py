"""Average noise away along each trace.

A record is predicted from the person's other records, weighted by nearness in time. The noises are
independent, so the prediction's own error is what remains of the residual after the record's noise. That
chooses the time scale, up to the person's whole trace, and says how far to trust each prediction.
"""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.spread import Chain, Plane, offset_m, sigma_m
from tracerisk.core.arrays import Floats, Ints, offsets_of, ranges
from tracerisk.core.blocks import Span, run_blocks, spans_by_cost
from tracerisk.core.geometry import wrap_lon
from tracerisk.core.jit import kernel
from tracerisk.core.noise import Grid, Laplace
from tracerisk.core.traces import Traces
from tracerisk.core.units import SECOND_US, Length

_SCALES_US = (SECOND_US * 4.0 ** np.arange(14)).tolist()
_SAMPLE_PEOPLE = 1000
_SAMPLE_RECORDS = 40_000
_LEAST_RECORDS = 100
_SUPPORT_EDGES = 2.0 ** np.arange(-6, 9)
_LEVELS = 6
# Averaging gives up the shape of the noise, which only a clear gain in variance pays for.
_WORTHWHILE = 0.6
_JUMP_SIGMAS = 4.0
_BLOCK_RECORDS = 1_000_000


@dataclass(frozen=True, eq=False)
class Smoothed:
    """A release in which record ``i`` has the error ``errors[level[i]]``. Level 0 is the release's own."""

    traces: Traces
    level: Ints
    errors: list[Chain]


def smooth(release: Traces, error: Chain, plane: Plane) -> Smoothed:
    """Replace each record by a local average, where that is clearly nearer to the truth."""
    variance = sigma_m(error) ** 2
    # A grid moves everything at one place alike, so no average undoes it.
    averages = sigma_m(tuple(noise for noise in error if not isinstance(noise, Grid))) ** 2 > variance / 2
    if averages:
        sample = _sample(release)
        fits = [(*_fit(sample, scale_us, variance, plane), scale_us) for scale_us in _SCALES_US]
        left, doubt, scale_us = min(fits, key=lambda fit: fit[0])
        if left < 0.9:
            blocks = spans_by_cost(release.counts, _BLOCK_RECORDS)
            shared = release, scale_us, doubt, variance, plane
            parts = run_blocks(_smooth_block, blocks, *shared, label="Averaging noise", local=True)
            lat, lon, level = map(np.concatenate, zip(*parts, strict=True))
            sigmas = np.sqrt(variance / 2 ** np.arange(1, level.max() + 1))
            # People turn and jump, which gives an average's error longer tails than a normal one.
            narrower: list[Chain] = [(Laplace(Length(s / Laplace.sigma_per_scale)),) for s in sigmas]
            return Smoothed(release.moved(lat, lon), level, [error, *narrower])
    return Smoothed(release, np.zeros(release.records, np.uint8), [error])


def _sample(release: Traces) -> Traces:
    """An unbroken stretch from the middle of some of the traces."""
    people = np.arange(0, release.people, -(-release.people // _SAMPLE_PEOPLE))
    counts = release.counts[people]
    taken = np.minimum(counts, max(_SAMPLE_RECORDS // len(people), 100))
    rows = ranges(release.offsets[people] + (counts - taken) // 2, taken)
    columns = release.time_us[rows], release.lat[rows], release.lon[rows]
    return Traces(release.ids.gather(people), offsets_of(taken), *columns)


def _predict(traces: Traces, block: Span, scale_us: float, plane: Plane) -> tuple[Floats, Floats, Ints]:
    """The step in degrees from each record to its prediction, its square in metres, and a class of support."""
    offsets = traces.offsets[block[0] : block[1] + 1]
    sums = _neighbour_sums(offsets, traces.time_us, traces.lat, traces.lon, scale_us)
    step = sums[:, 1:] / np.maximum(sums[:, :1], 1e-300)
    cosine = plane.cosines(traces.lat[offsets[0] : offsets[-1]])
    east_m, north_m = offset_m(0.0, 0.0, cosine, step[:, 0], step[:, 1])
    return step, east_m**2 + north_m**2, np.searchsorted(_SUPPORT_EDGES, sums[:, 0])


def _fit(sample: Traces, scale_us: float, variance: float, plane: Plane) -> tuple[float, Floats]:
    """The share of the noise's variance that is left, and the predictions' variance in each class."""
    _, square, support = _predict(sample, (0, sample.people), scale_us, plane)
    counts = np.bincount(support, minlength=len(_SUPPORT_EDGES) + 1)
    residual = np.bincount(support, np.minimum(square / 2, 50 * variance), len(counts)) / np.maximum(
        counts, 1
    )
    doubt = np.maximum(residual - variance, 0) + variance / np.sqrt(np.maximum(counts, 1))
    doubt[counts < _LEAST_RECORDS] = 1e6 * variance
    doubt[0] = 1e6 * variance
    doubt = np.minimum.accumulate(doubt)
    left = doubt / (doubt + variance)
    return float(np.exp(np.log(np.where(left < _WORTHWHILE, left, 1))[support].mean())), doubt


def _smooth_block(
    block: Span, release: Traces, scale_us: float, doubts: Floats, variance: float, plane: Plane
) -> tuple[Floats, Floats, Ints]:
    rows = slice(release.offsets[block[0]], release.offsets[block[1]])
    step, square, support = _predict(release, block, scale_us, plane)
    left = doubts / (doubts + variance)
    levels = np.where(left < _WORTHWHILE, np.minimum(np.rint(-np.log2(left)), _LEVELS), 0).astype(np.uint8)
    level = levels[support] * (square < _JUMP_SIGMAS**2 * (doubts + variance)[support])
    pull = (1 - left[support]) * (level > 0)
    return release.lat[rows] + pull * step[:, 0], wrap_lon(release.lon[rows] + pull * step[:, 1]), level


@kernel
def _neighbour_sums(offsets: Ints, time_us: Ints, lat: Floats, lon: Floats, scale_us: float) -> Floats:
    """For each record, the others' weights exp(-gap / scale), and their weighted offsets north and east."""
    sums = np.zeros((offsets[-1] - offsets[0], 3))
    for person in range(len(offsets) - 1):
        start, count = offsets[person], offsets[person + 1] - offsets[person]
        for direction in range(-1, 2, 2):
            weight = north = east = 0.0
            at = start if direction > 0 else start + count - 1
            for _ in range(count - 1):
                to = at + direction
                decay = np.exp(-abs(time_us[to] - time_us[at]) / scale_us)
                north = decay * (north + (weight + 1) * (lat[at] - lat[to]))
                east = decay * (east + (weight + 1) * wrap_lon(lon[at] - lon[to]))
                weight = decay * (weight + 1)
                sums[to - offsets[0], 0] += weight
                sums[to - offsets[0], 1] += north
                sums[to - offsets[0], 2] += east
                at = to
    return sums
