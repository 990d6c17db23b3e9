"""The protections that ``compare`` tries where the user names none."""

import numpy as np

from tracerisk.core.geometry import distance_m
from tracerisk.core.traces import Traces
from tracerisk.core.units import DAY_US, Length, parse_duration_us
from tracerisk.protection.steps import RoundTime

COMMON = ("gaussian:200m", "grid:1km,time:1h")
"""Protections that people often trust, tried so that the report shows what they leave."""
TRIM = "trim:2km"
"""Wide enough for a hole's centre to lie well over 250 m from the home."""

_GRIDS_M = (250, 500, 1000, 2000, 5000, 10_000, 25_000, 100_000, 500_000, 2_500_000, 20_000_000)
_THINNINGS = ("", "rotate:1d", "sample:10%", "rotate:1h", "sample:10%,rotate:1h", "sample:1%")
_SAMPLE = 10_000


def ladders(original: Traces, span_us: int) -> list[list[str]]:
    """For each mix of time, sampling and rotation, the protections from a fine grid to the widest.

    The last ladder ends where place and time say nothing, and the risk is what guessing gets.
    """
    lat, lon = (axis[:: 1 + original.records // _SAMPLE] for axis in (original.lat, original.lon))
    extent_m = 2 * np.quantile(distance_m(lat, lon, lat[::-1], lon[::-1]), 0.99)
    grids_m = _GRIDS_M[: int(np.searchsorted(_GRIDS_M, extent_m)) + 1]
    times = [f"time:{step}" for step in ("1h", "1d", "7d") if 2 * parse_duration_us(step, "") <= span_us]
    if len(times) == 3 and span_us > 120 * DAY_US:
        times[-1] = "time:30d"
    times.append(str(RoundTime.erasing(original)))
    # Pseudonyms rotate by the true times, so before those are rounded.
    return [
        [",".join(filter(None, (thinning, f"grid:{Length(grid_m)}", time))) for grid_m in grids_m]
        for thinning in _THINNINGS
        for time in times
    ]
