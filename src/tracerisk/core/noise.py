"""Noise models, each defined once: ``sample`` for protections and ``log_likelihood`` for attacks."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tracerisk.core.arrays import Floats
from tracerisk.core.errors import InputError, choose
from tracerisk.core.geometry import cell_centres, cells, displacement_m, move, wrap_lon
from tracerisk.core.units import Length, parse_length


@dataclass(frozen=True)
class Noise(ABC):
    """A random change of position. Offsets and densities are in the unit of ``scale``."""

    scale: Length
    name: ClassVar[str]
    sigma_per_scale: ClassVar[float]

    @property
    def sigma_m(self) -> float:
        """The standard deviation of the northward offset."""
        return self.sigma_per_scale * self.scale.metres

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Offsets east (first row) and north (second row)."""

    @abstractmethod
    def log_density(self, east: Floats, north: Floats) -> Floats:
        """The log density of offsets."""

    def sample(self, lat: Floats, lon: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Noisy copies of true positions."""
        east, north = self.draw(len(lat), rng)
        if not self.scale.degrees:
            return move(lat, lon, east, north)
        lat = wrap_lon(lat + north)
        over_pole = np.abs(lat) > 90
        return np.where(over_pole, np.copysign(180, lat) - lat, lat), wrap_lon(lon + east + 180 * over_pole)

    def log_likelihood(self, lat: Floats, lon: Floats, seen_lat: Floats, seen_lon: Floats) -> Floats:
        """The log density of seeing each true position where it was seen."""
        if self.scale.degrees:
            return self.log_density(wrap_lon(seen_lon - lon), seen_lat - lat)
        return self.log_density(*displacement_m(lat, lon, seen_lat, seen_lon))

    def __str__(self) -> str:
        return f"{self.name}:{self.scale}"


class Gaussian(Noise):
    """Normal noise with standard deviation ``scale`` on each axis."""

    name = "gaussian"
    sigma_per_scale = 1.0

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.normal(0, self.scale.value, (2, count))

    def log_density(self, east: Floats, north: Floats) -> Floats:
        variance = self.scale.value**2
        return -(east**2 + north**2) / (2 * variance) - math.log(2 * math.pi * variance)


class Uniform(Noise):
    """Uniform noise of up to ``scale`` on each axis."""

    name = "uniform"
    sigma_per_scale = 1 / math.sqrt(3)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(-self.scale.value, self.scale.value, (2, count))

    def log_density(self, east: Floats, north: Floats) -> Floats:
        # The margin keeps a step of exactly the bound inside it, whatever the rounding.
        inside = np.maximum(np.abs(east), np.abs(north)) <= self.scale.value * (1 + 1e-6)
        return np.where(inside, -2 * math.log(2 * self.scale.value), -np.inf)


class Laplace(Noise):
    """Planar Laplace noise (Andrés et al., CCS 2013) whose mean displacement is ``scale``."""

    name = "laplace"
    sigma_per_scale = math.sqrt(3) / 2

    @property
    def epsilon(self) -> float:
        """The geo-indistinguishability of one record, per unit of ``scale``."""
        return 2 / self.scale.value

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        radius, angle = rng.gamma(2, 1 / self.epsilon, count), rng.uniform(0, 2 * math.pi, count)
        return np.stack([radius * np.cos(angle), radius * np.sin(angle)])

    def log_density(self, east: Floats, north: Floats) -> Floats:
        density: Floats = math.log(self.epsilon**2 / (2 * math.pi)) - self.epsilon * np.hypot(east, north)
        return density


class Grid(Noise):
    """Each position becomes the centre of its cell, ``scale`` wide.

    ``draw`` and ``log_density`` describe the offset of a position that may lie anywhere in its cell.
    """

    name = "grid"
    sigma_per_scale = 1 / math.sqrt(12)

    @property
    def _within_cell(self) -> Uniform:
        return Uniform(Length(self.scale.value / 2, self.scale.degrees))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self._within_cell.draw(count, rng)

    def log_density(self, east: Floats, north: Floats) -> Floats:
        return self._within_cell.log_density(east, north)

    def sample(self, lat: Floats, lon: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return cell_centres(cells(lat, lon, self.scale), self.scale)

    def log_likelihood(self, lat: Floats, lon: Floats, seen_lat: Floats, seen_lon: Floats) -> Floats:
        same = cells(lat, lon, self.scale) == cells(seen_lat, seen_lon, self.scale)
        return np.where(same, -2 * math.log(self.scale.value), -np.inf)


MODELS: dict[str, type[Noise]] = {"gaussian": Gaussian, "uniform": Uniform, "laplace": Laplace, "grid": Grid}


def parse_noise(text: str | Noise | None, option: str) -> Noise | None:
    """Read ``gaussian:100m`` and its like. ``none`` is None."""
    if text is None or isinstance(text, Noise):
        return text
    name, colon, size = str(text).partition(":")
    model = choose({"none": None, **MODELS}, name, f"{option} model")
    if model is None:
        return None
    if not colon:
        raise InputError(f"{option} needs a size after the model, such as {model.name}:100m.")
    return model(parse_length(size, option))
