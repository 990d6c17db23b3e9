"""Chains of noises as tables of densities, each tabulated from its model's own ``log_density``."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tracerisk.core.arrays import Floats
from tracerisk.core.geometry import wrap_lon
from tracerisk.core.jit import formula
from tracerisk.core.noise import Gaussian, Noise
from tracerisk.core.units import DEGREE_M, Length

Chain = tuple[Noise, ...]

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


class Spread(NamedTuple):
    """The density, per square metre, of the offset between two reports of one position."""

    table: Floats
    """Indexed by the two reports' kinds of error, then by steps north and east. Noises are symmetric."""
    steps_per_m: float
    reach_m: float
    sigma_m: float
    typical: float
    """The mean density of a true match."""


def tabulate(plane: Plane, asked: list[Chain], released: list[Chain]) -> Spread:
    """The spread between a question with any of the errors ``asked`` and a record with any of ``released``."""
    widest_m = math.hypot(max(map(sigma_m, asked)), max(map(sigma_m, released)))
    slack = gaussian(max(_SLACK * widest_m, _LEAST_SLACK_M))
    widest_m = math.hypot(widest_m, sigma_m(slack))
    half = _SIZE // 2
    step_m = _SIGMAS * widest_m / half
    first = [plane.spectrum(chain + slack, step_m, _SIZE) for chain in asked]
    second = [plane.spectrum(chain, step_m, _SIZE) for chain in released]
    mass = np.maximum([[np.fft.irfft2(a * b)[:half, :half] for b in second] for a in first], 0)
    beyond = 4 * np.cumsum(np.maximum(mass.sum(2), mass.sum(3))[..., ::-1], axis=-1).max((0, 1))
    steps = max(int(np.count_nonzero(beyond > _MASS_LEFT_OUT)), 2)
    table = np.ascontiguousarray(mass[..., :steps, :steps] / step_m**2, np.float32)
    return Spread(table, 1 / step_m, steps * step_m, widest_m, float(table[..., 0, 0].min()) / 2)


@formula
def offset_m(lat: Any, lon: Any, cosine: Any, other_lat: Any, other_lon: Any) -> tuple[Any, Any]:
    """How far east and north of a point another lies, on the plane that ``cosine`` stands for."""
    return wrap_lon(other_lon - lon) * (cosine * DEGREE_M), (other_lat - lat) * DEGREE_M


@formula
def density_at(spread: Spread, asked: int, released: int, east_m: float, north_m: float) -> float:
    """Look up one offset."""
    row, column = int(abs(north_m) * spread.steps_per_m + 0.5), int(abs(east_m) * spread.steps_per_m + 0.5)
    if max(row, column) >= spread.table.shape[2]:
        return 0.0
    return float(spread.table[asked, released, row, column])
