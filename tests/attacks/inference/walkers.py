"""People with known homes, for the tests of the home attack."""

import numpy as np
import polars as pl

from tracerisk.core.geometry import distance_m, move
from tracerisk.core.traces import Traces
from tracerisk.core.units import HOUR_US

TOKYO = (35.68, 139.69)


def _place(centre, hours, east, north, rng):
    """Traces from a row for each person of local hours and metres from home, and the homes."""
    people = len(east)
    home = move(*centre, *rng.uniform(-20_000, 20_000, (2, people)))
    lat, lon = move(home[0][:, None], home[1][:, None], east, north)
    time_us = np.rint((np.broadcast_to(hours, lat.shape) + 19_000 * 24 - centre[1] / 15) * HOUR_US)
    person, ids = np.repeat(np.arange(people), lat.shape[1]), pl.Series([f"u{i:04}" for i in range(people)])
    return Traces.from_arrays(ids, person, time_us.astype(np.int64).ravel(), lat.ravel(), lon.ravel()), home


def commuters(people=20, days=7, *, centre=TOKYO, roads=7, speed_kmh=6, seed=0):
    """A fix every two minutes. They are out, 4 km down one of their roads, for 11 hours of each day."""
    rng = np.random.default_rng(seed)
    hours = np.arange(days * 720) / 30
    day = (hours // 24).astype(int)
    leave_h = rng.uniform(7, 8, (people, days))[:, day]
    away_m = np.clip(np.minimum(hours % 24 - leave_h, leave_h + 13 - hours % 24) * speed_kmh * 1000, 0, 4000)
    angle = rng.uniform(0, 2 * np.pi, (people, roads))[:, day % roads]
    east, north = away_m * np.stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 8, (2, *angle.shape))
    return _place(centre, hours, east, north, rng)


def strollers(people=20, records=400, *, centre=TOKYO, spread_m=700, seed=0):
    """Check-ins at random times: at home on most nights, and otherwise anywhere around it."""
    rng = np.random.default_rng(seed)
    hours = rng.uniform(0, 60 * 24, (people, records))
    at_home = ((hours + 2) % 24 < 8) & (rng.random(hours.shape) < 0.8)
    east, north = rng.normal(0, np.where(at_home, 10, spread_m), (2, people, records))
    return _place(centre, hours, east, north, rng)


def without_surroundings(traces, home, radius_m):
    """As another tool would trim: a hole centred on each home."""
    lat, lon = home[0][traces.person], home[1][traces.person]
    return traces.keep(distance_m(lat, lon, traces.lat, traces.lon) > radius_m)
