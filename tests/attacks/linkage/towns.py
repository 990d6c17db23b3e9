"""Random check-ins at venues that people share."""

import numpy as np
from hypothesis import strategies as st

from tests.builders import traces_of
from tracerisk.core.geometry import move

seeds = st.integers(0, 2**32 - 1)
centres = st.sampled_from([(40.7, -74.0), (-17.0, 179.999), (89.995, 10.0), (0.0, 0.0)])


def town(seed, centre=(40.7, -74.0), people=12, most=14, venues=25, spread_m=700):
    """Two services in one town. A few venues lie far away, and some check-ins are a little off theirs."""
    rng = np.random.default_rng(seed)
    spread = np.where(rng.random(venues) < 0.1, 200, 1) * spread_m
    east, north = rng.normal(0, 1, (2, venues)) * spread
    services = []
    for _ in "ab":
        user = np.repeat(np.arange(people), rng.integers(1, most + 1, people))
        venue = (venues * rng.random(len(user)) ** 2).astype(int)
        off = rng.normal(0, 60, (2, len(user))) * (rng.random(len(user)) < 0.3)
        lat, lon = move(*centre, east[venue] + off[0], north[venue] + off[1])
        services.append(traces_of(zip(user, rng.uniform(0, 10 * 86400, len(user)), lat, lon, strict=True)))
    return services


def along_a_road(**users):
    """Traces from each user's kilometres east of one point, a day apart."""
    return traces_of(
        (user, 86400 * day, *move(0.0, 0.0, 1000.0 * km, 0.0))
        for user, stops in users.items()
        for day, km in enumerate(stops)
    )


def assert_best_of(found, scores, top, **tolerance):
    """``found`` holds each row's ``top`` highest finite ``scores``, and the right account with each."""
    padded = np.pad(scores, ((0, 0), (0, top)), constant_values=-np.inf)
    np.testing.assert_allclose(found.score[:, :top], -np.sort(-padded)[:, :top], **tolerance)
    np.testing.assert_allclose(found.score, np.take_along_axis(padded, found.index, axis=1), **tolerance)
