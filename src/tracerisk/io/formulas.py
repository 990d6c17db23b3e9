"""Text that a spreadsheet would run as a formula gets an apostrophe in CSV, and loses it on the way back."""

import polars as pl

# Text that only looks guarded is guarded again, which is what makes the rule reversible.
_RISKY = r"(?:['\s]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|'*[\t\r\n])"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?([eE][-+]?\d+)?$"


def guard(text: pl.Series, *, numbers: bool = True) -> pl.Series:
    """Put an apostrophe before risky values. Without ``numbers``, negative numbers stay as they are."""
    risky = text.str.contains(f"^{_RISKY}")
    if risky.any() and not numbers:
        risky &= ~text.str.contains(_NEGATIVE_NUMBER)
    return ("'" + text).zip_with(risky, text).alias(text.name) if risky.any() else text


def unguard(text: pl.Series) -> pl.Series:
    """Undo ``guard``, unless a bare formula shows that the column never went through it."""
    guarded = text.str.contains(f"^'{_RISKY}")
    if not guarded.any():
        return text
    bare = text.filter(~guarded)
    if (bare.str.contains(f"^{_RISKY}") & ~bare.str.contains(_NEGATIVE_NUMBER)).any():
        return text
    return text.str.slice(1).zip_with(guarded, text)
