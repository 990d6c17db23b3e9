"""Positions that are all corners or centres of cells, as when noise was drawn in whole cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tracerisk.attacks.identification.joint.spread import Chain
from tracerisk.core.arrays import Floats
from tracerisk.core.noise import Uniform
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
        lat, lon = _sample(traces)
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
        lat, lon = _sample(traces)
        return bool(np.abs(np.subtract(self.snap(lat, lon), (lat, lon))).max() < _TOLERANCE * self.step.value)

    def shift_to_centres(self, traces: Traces, other: Traces) -> float:
        """Half a step if ``traces`` were rounded down and 0 if to the nearest, as ``other`` suggest."""

        def points(of: Traces, shift: float) -> Any:
            lat, lon = self.snap(*(values - shift for values in _sample(of)))
            return lat + 1j * lon

        def fit(shift: float) -> float:
            own, others = np.sort(points(traces, 0)), points(other, shift)
            return float(
                np.log(np.searchsorted(own, others, "right") - np.searchsorted(own, others) + 0.5).sum()
            )

        return max(0.0, self.step.value / 2, key=fit)


def _sample(traces: Traces) -> tuple[Floats, Floats]:
    every = traces.records // _SAMPLE + 1
    return traces.lat[::every], traces.lon[::every]


def as_drawn(noises: Chain, traces: Traces) -> Chain:
    """The noise of these records. Whole steps from -d to d spread as far as d and a half."""
    if len(noises) == 1 and isinstance(noises[0], Uniform) and noises[0].scale.degrees:
        lattice, reach = Lattice.of(traces), noises[0].scale.value
        if lattice and lattice.step.value <= reach * (1 + _TOLERANCE):
            return (Uniform(Length(reach + lattice.step.value / 2, degrees=True)),)
    return noises
