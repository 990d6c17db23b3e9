"""Count the rows that are set aside, and stop where so many are unreadable that a column was misread."""

from collections import Counter
from dataclasses import dataclass, field

from tracerisk.core.errors import InputError

MISREAD_SHARE = 0.05
FIRST_LINES = 5

DUPLICATE = "duplicate"
TOO_MANY_FIELDS = "too many fields"
EMPTY_TIME, UNREADABLE_TIME, TIME_OUT_OF_RANGE = "empty time", "unreadable time", "time out of range"
EMPTY_POSITION, UNREADABLE_POSITION = "empty position", "unreadable position"
POSITION_OUT_OF_RANGE, AT_ZERO, UNKNOWN_STOP = "position out of range", "position (0, 0)", "unknown stop"

_TIME_FIX = "Give their pattern with --time-format, such as '%d/%m/%Y %H:%M:%S', or check --columns."
_MISREAD = {
    TOO_MANY_FIELDS: "A field that holds the separator needs quotes. Check the header, or --format.",
    UNREADABLE_TIME: f"{_TIME_FIX} A zone's abbreviation needs %Z there, and --timezone.",
    TIME_OUT_OF_RANGE: f"Times must lie between 1900 and 2200. {_TIME_FIX}",
    UNREADABLE_POSITION: "A position must be decimal degrees, or a point. Check --columns.",
    POSITION_OUT_OF_RANGE: "",
}


@dataclass(frozen=True)
class Example:
    line: int
    file: str | None
    cells: str
    """What stood in the columns at fault."""
    cause: str = ""

    def __str__(self) -> str:
        return f"line {self.line}" + (f" of {self.file}" if self.file else "")


@dataclass
class Tally:
    rows: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[Example]] = field(default_factory=dict)

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.counts.update(other.counts)
        for reason, examples in other.examples.items():
            self.examples[reason] = (self.examples.get(reason, []) + examples)[:FIRST_LINES]

    def check(self) -> None:
        """Refuse a source that was misread, or of which nothing is left."""
        if not self.rows:
            raise InputError("It is empty: it has no rows of data.")
        misread = Counter({reason: self.counts[reason] for reason in _MISREAD})
        if misread.total() > MISREAD_SHARE * self.rows:
            reason, count = misread.most_common(1)[0]
            first = self.examples[reason][0]
            raise InputError(
                f"{misread.total():,} of {self.rows:,} rows cannot be used, which is over "
                f"{MISREAD_SHARE:.0%}. Mostly: {reason} ({count:,}), first at {first}: {first.cells}. "
                f"{first.cause or _MISREAD[reason]}"
            )
        if self.counts.total() == self.rows:
            fix = (
                "--places has none of its stops: give the matching column the same name in both."
                if self.counts[UNKNOWN_STOP]
                else "Check --columns."
            )
            raise InputError(f"No usable row is left: {self.summary()}. {fix}")

    def summary(self) -> str:
        def lines(reason: str) -> str:
            return f" (first at {self.examples[reason][0]})" if reason in _MISREAD else ""

        reasons = ", ".join(
            f"{count:,} {reason}{lines(reason)}" for reason, count in self.counts.most_common()
        )
        return f"set aside {self.counts.total():,} of {self.rows:,} rows: {reasons}"
