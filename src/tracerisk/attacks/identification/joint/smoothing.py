"""Average noise away along each trace.

A record is predicted from the person's other records, weighted by nearness in time. The noises are
independent, so the prediction's own error is what remains of the residual after the record's noise. That
chooses the time scale, up to the person's whole trace, and says how far to trust each prediction.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracerisk.attacks.identification.joint.spread import Chain, Plane, gaussian, offset_m, sigma_m
from tracerisk.core.arrays import Floats, Ints, offsets_of, ranges
from tracerisk.core.blocks import Span, run_blocks, spans_by_cost
from tracerisk.core.geometry import wrap_lon
from tracerisk.core.jit import kernel
from tracerisk.core.noise import Grid, Laplace
from tracerisk.core.randomness import stream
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
_FAR_VARIANCES = 50.0
_BLOCK_RECORDS = 1_000_000


@dataclass(frozen=True, eq=False)
class Smoothed:
    """A release in which record ``i`` has the error ``errors[level[i]]``. Level 0 is the release's own."""

    traces: Traces
    level: Ints
    errors: list[Chain]


def smooth(release: Traces, error: Chain, plane: Plane) -> Smoothed:
    """Replace each record by a local average, where that is clearly nearer to the truth."""
    # A grid moves everything at one place alike, so no average undoes it.
    if sigma_m(tuple(noise for noise in error if not isinstance(noise, Grid))) > 0.7 * sigma_m(error):
        sample, variance = _sample(release), sigma_m(error) ** 2
        variances = _Variances(
            variance,
            variance * _WORTHWHILE / _sharpness(error, plane),
            _crowd_variance(sample, variance, plane),
        )
        fit = min(
            (_Fit.of(sample, scale_us, variances, plane) for scale_us in _SCALES_US), key=lambda fit: fit.left
        )
        if fit.left < 0.9:
            blocks = spans_by_cost(release.counts, _BLOCK_RECORDS)
            parts = run_blocks(
                _smooth_block, blocks, release, fit, plane, label="Averaging noise", local=True
            )
            lat, lon, level = map(np.concatenate, zip(*parts, strict=True))
            sigmas = np.sqrt(variance / 2 ** np.arange(1, level.max() + 1))
            # People turn and jump, which gives an average's error longer tails than a normal one.
            narrower: list[Chain] = [(Laplace(Length(s / Laplace.sigma_per_scale)),) for s in sigmas]
            return Smoothed(release.moved(lat, lon), level, [error, *narrower])
    return Smoothed(release, np.zeros(release.records, np.uint8), [error])


class _Variances(NamedTuple):
    noise: float
    worthwhile: float
    """An average with more than this is no better than the record."""
    crowd: float
    """That of true positions within a town."""


@dataclass(frozen=True, eq=False)
class _Fit:
    """How to average at one time scale. The arrays are by class of support."""

    scale_us: float
    pull: Floats
    level: Ints
    jump_m2: Floats
    """A record further than this from its prediction is left alone."""
    left: float
    """The share of the noise's variance that is typically left."""

    @classmethod
    def of(cls, sample: Traces, scale_us: float, variances: _Variances, plane: Plane) -> "_Fit":
        _, square, support, echo = _predict(sample, (0, sample.people), scale_us, plane)
        noise, counts = variances.noise, np.bincount(support, minlength=len(_SUPPORT_EDGES) + 1)
        residual, echoed = (
            np.bincount(support, values, len(counts)) / np.maximum(counts, 1)
            for values in (np.minimum(square / 2, _FAR_VARIANCES * noise), noise * echo)
        )
        moved = np.maximum(residual - noise - echoed, 0) + noise / np.sqrt(np.maximum(counts, 1))
        # A prediction that is as far off as the town is wide only repeats what the crowd says.
        slope = np.maximum(1 - moved / variances.crowd, 1e-3)
        doubt = (echoed + moved * slope) / slope**2
        doubt[(counts < _LEAST_RECORDS) | (np.arange(len(counts)) == 0)] = 1e9 * noise
        left = doubt / (doubt + noise)
        left[left * noise > variances.worthwhile] = 1
        level = np.minimum(np.rint(-np.log2(left)), _LEVELS).astype(np.uint8)
        return cls(
            scale_us, 1 - left, level, _JUMP_SIGMAS**2 * residual, float(np.exp(np.log(left)[support].mean()))
        )


def _sharpness(error: Chain, plane: Plane) -> float:
    """A noise's Fisher information over a normal one's: sharp edges tell more than the variance says."""
    sigma, steps = sigma_m(error), 8
    mass = np.maximum(np.fft.irfft2(plane.spectrum(error + gaussian(sigma / 5), sigma / steps, 128)), 0)
    return max(float(4 * steps**2 * (np.diff(np.sqrt(mass), axis=0) ** 2).sum()), 1.0)


def _crowd_variance(sample: Traces, noise: float, plane: Plane) -> float:
    """From the distances between random records, less their noise."""
    lat, lon, other = sample.lat, sample.lon, stream(0, "pairs of records").permutation(sample.records)
    east_m, north_m = offset_m(lat, lon, plane.cosines(lat), lat[other], lon[other])
    return max(
        float(np.minimum((east_m**2 + north_m**2) / 4, _FAR_VARIANCES * noise).mean()) - noise, noise / 1000
    )


def _sample(release: Traces) -> Traces:
    """An unbroken stretch from the middle of some of the traces."""
    people = np.arange(0, release.people, -(-release.people // _SAMPLE_PEOPLE))
    counts = release.counts[people]
    taken = np.minimum(counts, max(_SAMPLE_RECORDS // len(people), 100))
    rows = ranges(release.offsets[people] + (counts - taken) // 2, taken)
    columns = release.time_us[rows], release.lat[rows], release.lon[rows]
    return Traces(release.ids.gather(people), offsets_of(taken), *columns)


def _predict(
    traces: Traces, block: Span, scale_us: float, plane: Plane
) -> tuple[Floats, Floats, Ints, Floats]:
    """The step in degrees from each record to its prediction, and its square in metres.

    Also the prediction's class of support, and the share of a record's noise that it keeps.
    """
    offsets = traces.offsets[block[0] : block[1] + 1]
    weight, square_weight, *step = _neighbour_sums(
        offsets, traces.time_us, traces.lat, traces.lon, scale_us
    ).T
    weight = weight + 1e-100
    north, east = step / weight
    east_m, north_m = offset_m(0.0, 0.0, plane.cosines(traces.lat[offsets[0] : offsets[-1]]), north, east)
    support = np.searchsorted(_SUPPORT_EDGES, weight)
    return np.array([north, east]), east_m**2 + north_m**2, support, square_weight / weight**2


def _smooth_block(block: Span, release: Traces, fit: _Fit, plane: Plane) -> tuple[Floats, Floats, Ints]:
    rows = slice(release.offsets[block[0]], release.offsets[block[1]])
    step, square, support, _ = _predict(release, block, fit.scale_us, plane)
    level = fit.level[support] * (square < fit.jump_m2[support])
    north, east = step * (fit.pull[support] * (level > 0))
    return release.lat[rows] + north, wrap_lon(release.lon[rows] + east), level


@kernel
def _neighbour_sums(offsets: Ints, time_us: Ints, lat: Floats, lon: Floats, scale_us: float) -> Floats:
    """For each record, sums over the others of w = exp(-gap / scale), its square, and w x the offsets."""
    sums = np.zeros((offsets[-1] - offsets[0], 4))
    for person in range(len(offsets) - 1):
        start, count = offsets[person], offsets[person + 1] - offsets[person]
        for direction in range(-1, 2, 2):
            weight = square = north = east = 0.0
            at = start if direction > 0 else start + count - 1
            for _ in range(count - 1):
                to = at + direction
                decay = np.exp(-abs(time_us[to] - time_us[at]) / scale_us)
                north = decay * (north + (weight + 1) * (lat[at] - lat[to]))
                east = decay * (east + (weight + 1) * wrap_lon(lon[at] - lon[to]))
                weight, square = decay * (weight + 1), decay**2 * (square + 1)
                sums[to - offsets[0], 0] += weight
                sums[to - offsets[0], 1] += square
                sums[to - offsets[0], 2] += north
                sums[to - offsets[0], 3] += east
                at = to
    return sums
