"""A Z-order curve over the earth: sorted by key, the points of a cell of any size are one run."""

import math

import numpy as np

from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.runs import changes_in
from tracerisk.core.units import DEGREE_M

AXIS_BITS = 24
KEY_BITS = 2 * AXIS_BITS
STEP_M = 360 * DEGREE_M / 2**AXIS_BITS

_EVEN = (2**KEY_BITS - 1) // 3
_ODD = _EVEN << 1
_HALF_BITS = AXIS_BITS // 2
_SPREAD = np.array([int(f"{value:b}", 4) for value in range(2**_HALF_BITS)])
_THIRD = int(f"{2**AXIS_BITS // 3:b}", 4)


def keys_of(lat: Floats, lon: Floats) -> Ints:
    """Each point's place on the curve."""
    keys: Ints = _spread(lat + 90) << 1 | _spread(lon + 180)
    return keys


def _spread(degrees: Floats) -> Ints:
    steps = (degrees * (2**AXIS_BITS / 360)).astype(np.int64) % 2**AXIS_BITS
    spread: Ints = _SPREAD[steps >> _HALF_BITS] << AXIS_BITS | _SPREAD[steps % 2**_HALF_BITS]
    return spread


def shifted(keys: Ints) -> Ints:
    """The keys on a second curve, whose cell edges lie a third of a cell from the first's at every size."""
    moved: Ints = ((keys | _ODD) + _THIRD) & _EVEN | ((keys | _EVEN) + (_THIRD << 1)) & _ODD
    return moved


def level_of(size_m: float) -> int:
    """The largest cells that are at most this wide. A cell of level n holds keys equal but for 2n bits."""
    return min(int(math.log2(max(size_m / STEP_M, 1))), AXIS_BITS)


def run_starts(*columns: Ints) -> Ints:
    """Where each run of equal rows begins."""
    return np.flatnonzero(changes_in(*columns))
