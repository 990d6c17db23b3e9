"""Turning ranked candidates into links."""

import numpy as np

from tracerisk.core.arrays import Bools


def first_where(sure: Bools, top: int) -> Bools:
    """A ``linked`` mask, ``top`` wide, that takes the first candidate of the rows where ``sure`` holds."""
    linked = np.zeros((len(sure), top), bool)
    linked[:, 0] = sure
    return linked
