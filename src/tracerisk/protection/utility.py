"""How much of the data's use a release keeps."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tracerisk.core.arrays import Ints
from tracerisk.core.geometry import distance_m
from tracerisk.core.traces import Traces
from tracerisk.protection.summary import Summary, overlap

_DISPLACEMENT_SAMPLE = 100_000
_SMALL_RADIUS_M = 100.0
"""Added to radii of gyration before they are compared, so that those near zero are alike."""


@dataclass(frozen=True)
class Utility:
    """Apart from the displacements, each measure is 1 where nothing changed and 0 where nothing is left."""

    records_kept: float
    median_displacement_m: float | None
    """None where no record of the release belongs to a person of the original."""
    p95_displacement_m: float | None
    density: float
    """The overlap of the two density maps, averaged over their scales."""
    flows: float
    """The overlap of the origin-destination flows."""
    hourly_profile: float
    daily_profile: float
    radius_of_gyration: float
    """The smaller over the larger of a trace's radius and its owner's, averaged over records."""

    @property
    def score(self) -> float:
        """The density, without which location data is of no use, times the mean of the other five."""
        rest = self.records_kept, self.flows, self.hourly_profile, self.daily_profile, self.radius_of_gyration
        return self.density * sum(rest) / len(rest)

    def to_dict(self) -> dict[str, Any]:
        return {"score": self.score, **asdict(self)}


class Baseline:
    """The original's side of every measure, computed once for any number of releases."""

    def __init__(self, original: Traces) -> None:
        self._original, self._summary = original, Summary.of(original)

    def measure(self, release: Traces, owner: Ints, source: Ints | None = None) -> Utility:
        """Compare a release with the original.

        ``owner`` is the person behind each of its traces, or -1. ``source`` is the original row behind each
        of its records; without it, a record is compared with its owner's nearest in time.
        """
        before, after = self._summary, Summary.of(release)
        owned = owner >= 0
        radii_m = np.stack([before.gyration_m[owner[owned]], after.gyration_m[owned]]) + _SMALL_RADIUS_M
        alike = (radii_m.min(axis=0) / radii_m.max(axis=0)).round(9) @ release.counts[owned]
        median_m, p95_m = self._displacements_m(release, owner, source)
        return Utility(
            records_kept=min(release.records / self._original.records, 1.0),
            median_displacement_m=median_m,
            p95_displacement_m=p95_m,
            density=float(np.mean(list(map(overlap, before.maps, after.maps)))),
            flows=overlap(before.flows, after.flows),
            hourly_profile=overlap(before.hours, after.hours),
            daily_profile=overlap(before.days, after.days),
            radius_of_gyration=float(alike / max(release.counts[owned].sum(), 1)),
        )

    def _displacements_m(
        self, release: Traces, owner: Ints, source: Ints | None
    ) -> tuple[float, float] | tuple[None, None]:
        rows = np.arange(0, release.records, release.records // _DISPLACEMENT_SAMPLE + 1)
        person = owner[np.searchsorted(release.offsets, rows, side="right") - 1]
        rows, person, original = rows[person >= 0], person[person >= 0], self._original
        if not len(rows):
            return None, None
        true = _nearest_in_time(original, person, release.time_us[rows]) if source is None else source[rows]
        moved_m = distance_m(original.lat[true], original.lon[true], release.lat[rows], release.lon[rows])
        return float(np.median(moved_m)), float(np.quantile(moved_m, 0.95))


def _nearest_in_time(traces: Traces, person: Ints, time_us: Ints) -> Ints:
    """The record of each ``person`` nearest to each time, by bisecting all their traces at once."""
    low, high = traces.offsets[person], traces.offsets[person + 1] - 1
    while (high - low > 1).any():
        middle = (low + high) // 2
        earlier = traces.time_us[middle] <= time_us
        low, high = np.where(earlier, middle, low), np.where(earlier, high, middle)
    return np.where(time_us - traces.time_us[low] <= traces.time_us[high] - time_us, low, high)
