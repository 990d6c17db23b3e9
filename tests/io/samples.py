"""One small table of traces, which every format and dialect must give back."""

from datetime import datetime

import polars as pl
import pytest

from tracerisk import InputError

HEADER = "user,time,lat,lon\n"
RECORDS = [
    ("007", "2024-03-14T08:10:00", 40.7128, -74.006),
    ("7", "2024-03-15T19:10:30", 40.7228, -74.016),
    ("7", "2024-04-02T12:00:00", 40.7328, -74.026),
    ("José", "2024-03-16T09:10:00", 41.5, -73.25),
]
BODY = "".join(f"{user},{time}Z,{lat},{lon}\n" for user, time, lat, lon in RECORDS)
CLEAN = HEADER + BODY
FRAME = pl.DataFrame(
    [(user, datetime.fromisoformat(time), lat, lon) for user, time, lat, lon in RECORDS],
    ["user", "time", "lat", "lon"],
    orient="row",
)


def records(traces):
    rows = traces.to_frame().select("user", "time", "lat", "lon").rows()
    return [(user, time.replace(tzinfo=None).isoformat(), lat, lon) for user, time, lat, lon in rows]


def times(traces):
    return [time for _, time, _, _ in records(traces)]


def good_rows(count):
    return "".join(f"u{i % 7},{1_700_000_000 + 60 * i},40.5,-74.5\n" for i in range(count))


def refused(match):
    return pytest.raises(InputError, match=match)
