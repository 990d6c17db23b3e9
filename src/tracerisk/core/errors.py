"""The errors that a user can put right."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """A wrong call or unusable input. The message names the cause and the fix."""


def choose(table: Mapping[str, T], name: str, what: str) -> T:
    """Look up a name that the user typed, in any letter case, or list the names that exist."""
    try:
        return table[name.strip().lower()]
    except KeyError:
        raise InputError(f"There is no {what} {name!r}. Use one of: {', '.join(table)}.") from None


def at_least(minimum: int, value: int, option: str) -> int:
    """Return a whole-number option, or refuse one that is too small."""
    if value != int(value) or value < minimum:
        raise InputError(f"{option} must be a whole number of {minimum} or more, not {value}.")
    return int(value)
