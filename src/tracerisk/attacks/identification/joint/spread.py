"""Chains of noises as tables of densities, each tabulated from its model's own ``log_density``."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.geometry import wrap_lon
from tracerisk.core.jit import fast_kernel, formula
from tracerisk.core.noise import Gaussian, Noise
from tracerisk.core.units import DEGREE_M, Length

Chain = tuple[Noise, ...]

HUBS = 96
FIELD_SIZE = 192

_SIZE = 256
_SIGMAS = 6.0
_MASS_LEFT_OUT = 0.001
# Hard edges get some slack, and no position is taken to be better than a GPS fix.
_SLACK = 1 / 16
_LEAST_SLACK_M = 10.0


def sigma_m(chain: Chain) -> float:
    """The standard deviation of a chain's offsets on one axis."""
    return math.hypot(*(noise.sigma_m for noise in chain))


def gaussian(sigma: float) -> Chain:
    """The chain of one normal noise, in metres."""
    return (Gaussian(Length(sigma)),)


@dataclass(frozen=True)
class Plane:
    """How longitude turns into metres: by each point's latitude or, for noise in degrees, by one for all."""

    cosine: float
    """That of a typical latitude."""
    degrees: bool

    def cosines(self, lat: Floats) -> Floats:
        """The length of a degree east, in degrees north, at these latitudes."""
        return np.full(len(lat), self.cosine) if self.degrees else np.maximum(np.cos(np.radians(lat)), 1e-9)

    def spectrum(self, chain: Chain, step_m: float, size: int) -> Any:
        """The Fourier transform of a chain's offsets, on a square grid whose rows run north."""
        axis = np.fft.fftfreq(size, 1 / size) * step_m
        east, north = np.meshgrid(axis, axis)
        spectrum = np.ones((size, size // 2 + 1))
        for noise in chain:
            per_m = (1 / DEGREE_M / self.cosine, 1 / DEGREE_M) if noise.scale.degrees else (1.0, 1.0)
            log_density = noise.log_density(east * per_m[0], north * per_m[1])
            mass = np.exp(log_density - log_density[0, 0])
            spectrum *= np.fft.rfft2(mass / mass.sum()).real
        return spectrum


class Points(NamedTuple):
    """Reports of a position, to be compared with records. Each stands for a period from ``time_us`` on."""

    time_us: Ints
    lat: Floats
    lon: Floats
    cosine: Floats
    crowd: Floats
    """The density of the crowd there, in the unit by which records' weights are divided."""
    hubs: Floats
    """The chance that each was truly made at each of the crowd's hubs, if those are in use."""
    elsewhere: Floats
    """The chance that it was made at none."""

    def take(self, rows: Ints | slice) -> "Points":
        return Points._make(column[rows] for column in self)


class Field(NamedTuple):
    """The density of a report from each of the crowd's hubs, on a square grid around them."""

    density: Floats
    """Indexed by the level of the report's error, row, column and hub."""
    lat: float
    lon: float
    cosine: float
    steps_per_m: float


NO_FIELD = Field(np.zeros((0, 0, 0, 0), np.float32), 0.0, 0.0, 0.0, 0.0)


class Spread(NamedTuple):
    """The density, per square metre, of a record's position given a point of the same true position."""

    table: Floats
    """Indexed by the level of the record's error, then by steps north and east. Noises are symmetric."""
    steps_per_m: float
    reach_m: float
    sigma_m: float
    typical: float
    """The mean density of a true match."""
    field: Field


def tabulate(plane: Plane, asked: list[Chain], released: list[Chain]) -> Spread:
    """The spread from a point with any one of the errors ``asked`` to records with those ``released``."""
    widest_m = math.hypot(max(map(sigma_m, asked)), max(map(sigma_m, released)))
    slack = gaussian(max(_SLACK * widest_m, _LEAST_SLACK_M))
    widest_m = math.hypot(widest_m, sigma_m(slack))
    half = _SIZE // 2
    step_m = _SIGMAS * widest_m / half
    point = np.mean([plane.spectrum(chain + slack, step_m, _SIZE) for chain in asked], axis=0)
    spectra = np.array([plane.spectrum(chain, step_m, _SIZE) for chain in released])
    mass = np.maximum(np.fft.irfft2(point * spectra)[:, :half, :half], 0)
    beyond = 4 * np.cumsum(np.maximum(mass.sum(1), mass.sum(2))[:, ::-1], axis=1).max(0)
    steps = max(int(np.count_nonzero(beyond > _MASS_LEFT_OUT)), 2)
    table = np.ascontiguousarray(mass[:, :steps, :steps] / step_m**2, np.float32)
    return Spread(table, 1 / step_m, steps * step_m, widest_m, float(table[:, 0, 0].min()) / 2, NO_FIELD)


@formula
def offset_m(lat: Any, lon: Any, cosine: Any, other_lat: Any, other_lon: Any) -> tuple[Any, Any]:
    """How far east and north of a point another lies, on the plane that ``cosine`` stands for."""
    return wrap_lon(other_lon - lon) * (cosine * DEGREE_M), (other_lat - lat) * DEGREE_M


@formula
def field_steps(offset_m: Any, steps_per_m: float) -> Any:
    """The row or column of a field, as a whole float, at an offset from its middle."""
    return np.rint(offset_m * steps_per_m) + FIELD_SIZE // 2


BATCH = LAT, LON, LEVEL, DENSITY = 0, 1, 2, 3
"""The rows of a batch of records, which ``weigh`` takes at once: a call costs more than a record does."""


@fast_kernel
def weigh(spread: Spread, points: Points, q: Any, batch: Floats, count: int) -> None:
    """Fill in the density of each record's position, summed over where point ``q`` may truly have been."""
    table, field, hubs = spread.table, spread.field.density, points.hubs
    lat, lon, cosine, elsewhere = points.lat[q], points.lon[q], points.cosine[q], points.elsewhere[q]
    hub_lat, hub_lon, hub_cosine, hub_steps_per_m = spread.field[1:]
    for i in range(count):
        east_m, north_m = offset_m(lat, lon, cosine, batch[LAT, i], batch[LON, i])
        row, column = abs(north_m) * spread.steps_per_m + 0.5, abs(east_m) * spread.steps_per_m + 0.5
        if max(row, column) >= table.shape[1]:
            batch[DENSITY, i] = 0.0
            continue
        level, at_hubs = np.uint64(batch[LEVEL, i]), np.float32(0)
        if elsewhere < 1:
            east_m, north_m = offset_m(hub_lat, hub_lon, hub_cosine, batch[LAT, i], batch[LON, i])
            y, x = field_steps(north_m, hub_steps_per_m), field_steps(east_m, hub_steps_per_m)
            if min(y, x) >= 0 and max(y, x) < FIELD_SIZE:
                for hub in range(HUBS):
                    at_hubs += hubs[np.uint64(q), hub] * field[level, np.uint64(y), np.uint64(x), hub]
        batch[DENSITY, i] = at_hubs + elsewhere * table[level, np.uint64(row), np.uint64(column)]
