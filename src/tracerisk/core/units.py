"""Quantities as users type them: ``200m``, ``0.01deg``, ``30min``, ``5%``."""

import math
import re
from dataclasses import dataclass

from tracerisk.core.errors import InputError

EARTH_RADIUS_M = 6_371_008.8
DEGREE_M = EARTH_RADIUS_M * math.pi / 180

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US

_DURATIONS_US = {"d": DAY_US, "h": HOUR_US, "min": MINUTE_US, "s": SECOND_US}
_LONGEST_US = 100_000 * DAY_US
_QUANTITY = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z%]*)\s*")


@dataclass(frozen=True)
class Length:
    """A length in metres or, with ``degrees``, in degrees of latitude and of longitude alike."""

    value: float
    degrees: bool = False

    @property
    def metres(self) -> float:
        """The length along a meridian."""
        return self.value * DEGREE_M if self.degrees else self.value

    def __str__(self) -> str:
        if self.degrees:
            return f"{self.value:.10g}deg"
        return f"{self.value / 1000:.10g}km" if self.value >= 1000 else f"{self.value:.10g}m"


def _split(text: object) -> tuple[float, str | None]:
    match = _QUANTITY.fullmatch(str(text).lower())
    return (float(match[1]), match[2]) if match else (math.nan, None)


def parse_length(text: str | Length, option: str) -> Length:
    """Read ``200m``, ``1.5km`` or ``0.01deg``. ``option`` names the value in an error."""
    if isinstance(text, Length):
        return text
    value, unit = _split(text)
    length = Length(value * 1000 if unit == "km" else value, degrees=unit == "deg")
    if unit not in ("m", "km", "deg") or not 0.01 <= length.metres <= 360 * DEGREE_M:
        raise InputError(
            f"{option} needs a length from 0.01m to 40000km, with its unit (200m, 1.5km, 0.01deg), "
            f"not {str(text)!r}."
        )
    return length


def parse_duration_us(text: str, option: str, *, allow_zero: bool = False) -> int:
    """Read ``45s``, ``30min``, ``1h`` or ``7d`` as microseconds."""
    value, unit = _split(text)
    duration_us = value * _DURATIONS_US.get(unit or "", math.nan)
    if not (0 if allow_zero else 1) <= duration_us <= _LONGEST_US:
        raise InputError(
            f"{option} needs a duration{'' if allow_zero else ' above zero'}, up to 100000d, with its unit "
            f"(45s, 30min, 1h, 7d), not {str(text)!r}."
        )
    return round(duration_us)


def format_duration(duration_us: int) -> str:
    """Write a duration in the largest unit that divides it, as ``parse_duration_us`` reads it."""
    for unit, size_us in _DURATIONS_US.items():
        if duration_us and duration_us % size_us == 0:
            return f"{duration_us // size_us}{unit}"
    return f"{duration_us / SECOND_US:.12g}s"


def parse_share(text: str | float, option: str) -> float:
    """Read ``5%`` or ``0.05``."""
    value, unit = _split(text)
    share = value / 100 if unit == "%" else value
    if unit not in ("", "%") or not 0 <= share <= 1:
        raise InputError(f"{option} needs a share, such as 5% or 0.05, not {str(text)!r}.")
    return share
