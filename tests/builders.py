"""Small traces for tests."""

import numpy as np
import polars as pl

from tracerisk.core.traces import Traces
from tracerisk.core.units import SECOND_US


def traces_of(rows):
    """Traces from (user, seconds since 1970, lat, lon) rows."""
    users, seconds, lat, lon = zip(*rows, strict=True)
    ids, person = np.unique([str(user) for user in users], return_inverse=True)
    time_us = np.rint(np.array(seconds, float) * SECOND_US).astype(np.int64)
    return Traces.from_arrays(pl.Series(ids), person, time_us, np.array(lat, float), np.array(lon, float))
