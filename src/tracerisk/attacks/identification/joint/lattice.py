"""Positions that are all corners or centres of cells, as when noise was drawn in whole cells."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.spread import Chain
from tracerisk.core.arrays import Floats
from tracerisk.core.noise import Grid, Uniform
from tracerisk.core.traces import Traces
from tracerisk.core.units import Length

_SAMPLE = 20_000
_LEAST_POSITIONS = 20
_FINEST_DEG = 5e-4
# Coordinates may have passed through text or single precision.
_TOLERANCE = 0.02


@dataclass(frozen=True)
class Lattice:
    """The points that lie whole steps north and east of one."""

    step: Length
    lat: float
    lon: float

    @classmethod
    def of(cls, traces: Traces) -> "Lattice | None":
        """The lattice in degrees that holds every record, if there are enough positions to show one."""
        lat, lon = (values[:: traces.records // _SAMPLE + 1] for values in (traces.lat, traces.lon))
        steps = np.concatenate([np.diff(np.unique(values.round(5))) for values in (lat, lon)])
        if len(np.unique(lat + 1j * lon)) < _LEAST_POSITIONS or not len(steps) or steps.min() < _FINEST_DEG:
            return None
        step = round(float(np.median(steps[steps < 1.5 * steps.min()])), 5)
        lattice = cls(Length(step, degrees=True), float(lat[0]), float(lon[0]))
        return lattice if lattice.holds(traces) else None

    def snap(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """The nearest points of the lattice."""
        step = self.step.value
        north, east = np.rint((lat - self.lat) / step), np.rint((lon - self.lon) / step)
        return (self.lat + north * step).round(9), (self.lon + east * step).round(9)

    def holds(self, traces: Traces) -> bool:
        lat, lon = (values[:: traces.records // _SAMPLE + 1] for values in (traces.lat, traces.lon))
        return bool(np.abs(np.subtract(self.snap(lat, lon), (lat, lon))).max() < _TOLERANCE * self.step.value)

    @property
    def rounding(self) -> Chain:
        """The error of a position that was moved onto the lattice. A corner may be the nearest, or the lowest."""
        centred = abs(self.lat / self.step.value % 1 - 0.5) < _TOLERANCE
        return (Grid(self.step),) if centred else (Uniform(self.step),)


def as_drawn(noises: Chain, traces: Traces) -> Chain:
    """The noise of these records. Whole steps from -d to d spread as far as d and a half."""
    if len(noises) == 1 and isinstance(noises[0], Uniform) and noises[0].scale.degrees:
        lattice, reach = Lattice.of(traces), noises[0].scale.value
        if lattice and lattice.step.value <= reach * (1 + _TOLERANCE):
            return (Uniform(Length(reach + lattice.step.value / 2, degrees=True)),)
    return noises
