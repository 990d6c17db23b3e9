"""Times on a local clock, placed in UTC."""

import re
import zoneinfo

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.core.units import DAY_US, HOUR_US, MINUTE_US

_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])(1[0-4]|0?\d)(?::?([0-5]\d))?", re.I)


def parse_zone(text: str) -> str:
    """The zone that ``--timezone`` names: one of the IANA database, or an offset such as +05:30."""
    text = text.strip()
    if offset := _OFFSET.fullmatch(text):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    if text.upper() in ("UTC", "Z"):
        return "UTC"
    names = {name.casefold(): name for name in zoneinfo.available_timezones()}
    try:
        name = names[text.casefold()]
        pl.Series([0], dtype=pl.Datetime("us")).dt.replace_time_zone(name)
    except (KeyError, pl.exceptions.PolarsError):
        raise InputError(
            f"--timezone {text!r} is unknown. Give a name such as Europe/Rome, or +02:00."
        ) from None
    return name


def to_utc(local_us: pl.Series, zone: str, rows: pl.DataFrame) -> pl.Series:
    """Place local times in UTC. ``rows`` holds each time's person, then the rest of its record."""
    if zone == "UTC":
        return local_us
    if offset := _OFFSET.fullmatch(zone):
        return local_us - int(f"{offset[1]}1") * (int(offset[2]) * HOUR_US + int(offset[3]) * MINUTE_US)

    # Clocks change on whole minutes, and a batch has far fewer minutes than rows.
    minute = local_us // MINUTE_US * MINUTE_US
    minutes = minute.unique().drop_nulls()

    def offsets(times_us: pl.Series, ambiguous: str) -> pl.Series:
        local = times_us.cast(pl.Datetime("us"))
        placed = local.dt.replace_time_zone(zone, ambiguous=ambiguous, non_existent="null")  # type: ignore[arg-type]
        return times_us - placed.to_physical()

    def placed(offsets_us: pl.Series) -> pl.Series:
        return local_us - minute.replace_strict(minutes, offsets_us, default=None, return_dtype=pl.Int64)

    first, second = offsets(minutes, "earliest"), offsets(minutes, "latest")
    if not first.has_nulls() and first.equals(second):
        return placed(first)
    skipped = minute.is_in(minutes.filter(first.is_null()).implode())
    before = offsets(minutes - DAY_US, "earliest")
    early, late = placed(first.fill_null(before)), placed(second.fill_null(before))
    return _across_change(rows, early, late, skipped)


def _across_change(rows: pl.DataFrame, early: pl.Series, late: pl.Series, skipped: pl.Series) -> pl.Series:
    """Keep every row of an hour that the clock repeats or skips.

    A person's rows in a repeated hour belong to its second pass from where their time steps back, if it does
    so once; otherwise only a row's second copy does. A skipped time is read on the clock from before the
    change, and moves by a microsecond if that would make it the copy of a true row.
    """
    table = rows.with_columns(early=early, late=late, skipped=skipped).with_row_index()
    time, person, record = (
        pl.col("early"),
        [rows.columns[0], pl.col("early") // DAY_US],
        ["early", *rows.columns],
    )
    back = (time.diff() < 0).fill_null(False)
    stepped = (back.cum_sum() > 0).over(person)
    copied = pl.int_range(pl.len()).over(record) > 0
    second_pass = pl.when(back.sum().over(person) == 1).then(stepped).otherwise(copied)
    later = table.filter(time != pl.col("late")).filter(second_pass)
    clashing = table.filter("skipped").join(table.filter(~pl.col("skipped")), record, "semi")
    return early.scatter(later["index"], later["late"]).scatter(clashing["index"], clashing["early"] + 1)
