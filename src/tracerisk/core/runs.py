"""Runs of equal values in sorted arrays."""

import numpy as np

from tracerisk.core.arrays import Bools, Floats, Ints


def changes_in(*columns: Ints | Floats) -> Bools:
    """Where a row differs from the one before it in any of the columns. The first row does."""
    changes = np.zeros(len(columns[0]), bool)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    return changes


def run_offsets(changes: Bools) -> Ints:
    """Where each run starts, with the number of rows as the last entry."""
    return np.append(np.flatnonzero(changes), len(changes))
