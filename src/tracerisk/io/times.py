"""What a column of times means."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from tracerisk.core.errors import InputError
from tracerisk.core.units import DAY_US
from tracerisk.io import epochs
from tracerisk.io.date_order import date_order
from tracerisk.io.spellings import Spelling, parse_pattern, spelling_of
from tracerisk.io.values import as_text
from tracerisk.io.zones import to_utc

EARLIEST_US, LATEST_US = -25_567 * DAY_US, 84_006 * DAY_US
"""1900 and 2200."""
_MOST_SPELLINGS = 40
_SAMPLE = 200


def joined(time: pl.Series, date: pl.Series | None = None, minute: pl.Series | None = None) -> pl.Series:
    """One column of times, from a date and a time of day where they are apart."""
    if date is None:
        return time
    if date.dtype == pl.Datetime:
        date = date.dt.date()
    if time.dtype == pl.Datetime:
        time = time.dt.time()

    def text(column: pl.Series) -> pl.Series:
        plain = column.dt.to_string("%H:%M:%S%.f") if column.dtype == pl.Time else as_text(column)
        return plain.str.strip_suffix(".0") if column.dtype.is_float() else plain

    clock = text(time).str.strip_prefix("1899-12-31 ")
    if (hours := clock.str.len_bytes() <= 2).all():
        clock = (clock + ":" + ("00" if minute is None else text(minute).str.zfill(2))).zip_with(hours, clock)
    return text(date).str.strip_suffix(" 00:00:00") + " " + clock


def chrono_pattern(time_format: str) -> str:
    """A pattern of Python's strptime, in the dialect of Polars."""
    pattern = time_format
    for python, chrono in (".%f", "%.f"), (",%f", ",%3f"), ("%f", "%6f"), ("%:z", "%z"), ("%z", "%#z"):
        pattern = pattern.replace(python, chrono)
    try:
        parse_pattern(pl.Series(["2000"]), pattern)
        if any(year in pattern for year in ("%Y", "%y", "%F", "%D", "%G", "%c", "%+", "%s")):
            return pattern
    except pl.exceptions.PolarsError:
        pass
    raise InputError(
        f"--time-format {time_format!r} must be a pattern with a year, such as '%d/%m/%Y %H:%M:%S', "
        f"or the unit of a number: {', '.join(unit for unit in epochs.UNITS_US if '%' not in unit)}."
    )


@dataclass
class Clock:
    """Reads the times of one source. What a batch cannot settle, it looks up in the whole source, once."""

    time_format: str | None
    whole_column: Callable[[], Iterator[pl.Series]]
    seen: set[str] = field(default_factory=set)
    """How the times were placed, in words."""
    dates_only: bool = False
    _order: str | None = None

    def read(self, column: pl.Series, zone: str | None, rows: pl.DataFrame) -> pl.Series:
        """Microseconds since 1970, UTC; null where unreadable. ``zone`` is for times that name none."""
        time_us = pl.repeat(None, len(column), dtype=pl.Int64, eager=True)
        for where, values, zoned in self._parts(column):
            if not values.count():
                continue
            if zoned:
                self.seen.add("as given in the data")
            else:
                self.seen.add(
                    f"{zone}, for times that name no zone" if zone else "UTC, assumed: the times name no zone"
                )
                bounded = values.clip(EARLIEST_US - 2 * DAY_US, LATEST_US + 2 * DAY_US)
                values = to_utc(bounded, zone or "UTC", rows if where is None else rows[where])
            time_us = values if where is None else time_us.scatter(where, values)
        return time_us

    def _parts(self, column: pl.Series) -> Iterator[tuple[pl.Series | None, pl.Series, bool]]:
        """For each spelling: the rows tried (None for all), their times, and whether those are in UTC."""
        if isinstance(column.dtype, pl.Datetime):
            unit_us = epochs.UNITS_US[column.dtype.time_unit]
            yield None, epochs.scaled(column.to_physical(), unit_us), column.dtype.time_zone is not None
        elif column.dtype == pl.Date:
            self.dates_only = True
            yield None, epochs.scaled(column.to_physical().cast(pl.Int64), DAY_US), False
        elif self.time_format:
            yield None, *parse_as_told(column, self.time_format)
        elif _is_numbers(column):
            yield None, *self._from_numbers(epochs.as_counts(column))
        else:
            yield from self._from_text(as_text(column))

    def _from_text(self, text: pl.Series) -> Iterator[tuple[pl.Series | None, pl.Series, bool]]:
        where, tried = None, set()
        for _ in range(_MOST_SPELLINGS):
            spelling = next((s for s in _spellings(text) if s not in tried), None)
            if spelling is None and where is not None:
                return
            values = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
            if spelling:
                pattern = self._pattern(spelling)
                values = parse_pattern(text, pattern) if pattern else values
                self.dates_only |= where is None and not spelling.has_clock
                yield where, values, spelling.zoned
            left = (values.is_null() & text.is_not_null()).arg_true()
            if left.is_empty():
                return
            if where is None:
                where, text = left, _tidied(text.gather(left))
            else:
                where, text = where.gather(left), text.gather(left)
                tried.add(spelling)

    def _pattern(self, spelling: Spelling) -> str | None:
        patterns = dict(spelling.patterns)
        if "" not in patterns and self._order is None:
            self._order = date_order(self.whole_column(), spelling)
        return patterns.get("") or patterns.get(self._order or "")

    def _from_numbers(self, counts: pl.Series) -> tuple[pl.Series, bool]:
        if not counts.count():
            return counts.cast(pl.Int64), True
        if isinstance(reading := self._number_reading, str):
            self.dates_only |= "%H" not in reading
            return parse_pattern(counts.cast(pl.Int64, strict=False).cast(pl.String), reading), False
        return epochs.epochs_us(counts, reading), True

    @cached_property
    def _number_reading(self) -> str | float:
        """A pattern such as %Y%m%d%H%M%S, or else a typical count since 1970."""
        example = None
        for column in filter(_is_numbers, self.whole_column()):
            if (
                column.dtype == pl.String
                and column.str.contains(r"^\d([.,]\d{1,5})?E\+").all()
                and column.count()
            ):
                raise InputError(
                    f"Its times, such as {column.max()!r}, were rounded by a spreadsheet. Export them again."
                )
            counts = epochs.as_counts(column).drop_nulls()
            digits = (
                counts.gather_every(len(counts) // _SAMPLE + 1).cast(pl.Int64, strict=False).cast(pl.String)
            )
            for width, pattern in epochs.COMPACT_PATTERNS.items():
                fits = parse_pattern(digits, pattern).is_between(EARLIEST_US, LATEST_US)
                if (fits & (digits.str.len_bytes() == width)).sum() > 0.9 * len(digits):
                    if width == epochs.SECONDS_DIGITS:
                        raise InputError(
                            f"Its times, such as {digits[0]}, can be read in two ways. Say which: "
                            f"--time-format {pattern} or --time-format seconds."
                        )
                    return pattern
            if typical := epochs.typical_epoch(counts):
                return typical
            example = example or counts.max()
        raise InputError(
            f"Its times are small numbers, such as {example!r}, whose unit does not show. Name it with "
            "--time-format seconds, ms, minutes, hours or days, or excel for a spreadsheet's day numbers."
        )


def parse_as_told(column: pl.Series, time_format: str) -> tuple[pl.Series, bool]:
    """Times by ``--time-format``, and whether they are in UTC."""
    if unit_us := epochs.UNITS_US.get(unit := time_format.lower()):
        time_us = epochs.scaled(
            epochs.as_counts(column if column.dtype.is_numeric() else as_text(column)), unit_us
        )
        if unit == "excel":
            # A day number holds a time to a few microseconds only.
            return (time_us + 500) // 1000 * 1000 + epochs.EXCEL_ORIGIN_US, False
        return time_us, True
    pattern, text = chrono_pattern(time_format), as_text(column)
    text = text.str.strip_suffix(".0") if column.dtype.is_float() else text.str.strip_chars()
    # A literal Z in the pattern still means UTC.
    return parse_pattern(text, pattern), any(z in pattern for z in ("%#z", "%+", "%s", "SZ", "fZ", "MZ"))


def _is_numbers(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    sample = _sample(column)
    return (
        2 * sample.str.contains(r"^\s*-?\d+([.,]\d*)?([eE]\+?\d+)?\s*$").sum()
        > sample.str.contains(r"\d").sum()
    )


def _sample(text: pl.Series) -> pl.Series:
    filled = text.drop_nulls()
    return filled.gather_every(len(filled) // _SAMPLE + 1)


def _spellings(text: pl.Series) -> list[Spelling]:
    """The spellings in a sample of a column, the commonest first."""
    shapes = _sample(text).str.replace_all("[0-9]", "0").to_list()
    found: Counter[Spelling | None] = Counter()
    for shape, count in Counter(shapes).items():
        found[spelling_of(shape)] += count
    return [spelling for spelling, _ in found.most_common() if spelling]


def _tidied(text: pl.Series) -> pl.Series:
    spaced = text.str.replace_many(
        ["\xa0", "\u202f", "a.m.", "p.m.", "Sept "], [" ", " ", "am", "pm", "Sep "]
    )
    return spaced.str.strip_chars().str.replace(r"(:\d\d:\d\d),", "${1}.")
