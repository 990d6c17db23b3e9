"""Evidence from places: is one account nearer to the other's places than the crowd is?"""

from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.accounts import MOST_PLACES
from tracerisk.attacks.linkage.evidence.scales import SCALES, SCALES_M, add_row, rough_log2, row_of
from tracerisk.attacks.linkage.evidence.sides import BANDS, Side
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.jit import fast_kernel

# The columns that ``weigh_places`` fills: three for each band of scales, then those over all scales.
RATIO, GAIN, COVER = 0, BANDS, 2 * BANDS
TOTAL, MEAN, BEST, SECOND, MAIN, MATCHED, ROUTINE = range(3 * BANDS, 3 * BANDS + 7)
SPACE_COLUMNS = ROUTINE + 1

_TRUST = 0.5
# Hours of the day are compared among places within about 80 m.
_ROUTINE_SCALE = 4


class Scratch(NamedTuple):
    """Room to compare one pair of accounts."""

    near_a: Floats
    """For each place of a's account and each scale, the share of the other account that is near it."""
    near_b: Floats
    alike_a: Floats
    """That share at one scale, weighted by how far the hours of the day agree."""
    alike_b: Floats
    columns: Floats
    """The coordinates, hours and shares of b's account, each as one row."""
    rows: Ints
    """The row of the table for each pair of places."""
    table: Floats

    @classmethod
    def around(cls, table: Floats) -> "Scratch":
        # A row of scales fills a cache line; astride two, it takes twice as long to add.
        count = (2 * MOST_PLACES + len(table)) * SCALES
        memory = np.zeros(count + SCALES, np.float32)
        lines = memory[-memory.ctypes.data // 4 % SCALES :][:count].reshape(-1, SCALES)
        near_a, near_b, aligned = np.split(lines, [MOST_PLACES, 2 * MOST_PLACES])
        aligned[:] = table
        small = np.zeros((8, MOST_PLACES), np.float32)
        return cls(
            near_a, near_b, small[0], small[1], small[2:], np.zeros(MOST_PLACES**2, np.uint16), aligned
        )


@fast_kernel
def overlap(a: Side, u: int, b: Side, v: int, noise_m: float, scratch: Scratch) -> None:
    """Fill ``scratch`` with how near each place of either account is to the other account."""
    near_a, near_b, alike_a, alike_b, columns, rows, table = scratch
    first_a, first_b = np.uint64(a.places[u]), np.uint64(b.places[v])
    count_a, count_b = np.uint64(a.places[u + 1]) - first_a, np.uint64(b.places[v + 1]) - first_b
    for j in range(count_b):
        for axis in range(3):
            columns[axis, j] = b.xyz_m[first_b + j, axis]
        columns[3, j], columns[4, j] = b.hour[first_b + j, 0], b.hour[first_b + j, 1]
        columns[5, j], alike_b[j] = b.share[first_b + j], 0
        for k in range(SCALES):
            near_b[j, k] = 0
    # A kernel that stays under the table's Gaussian, and that vectorises.
    falloff = np.float32(0.25 / (SCALES_M[_ROUTINE_SCALE] ** 2 + noise_m**2))
    for i in range(count_a):
        p = first_a + i
        x, y, z, share = a.xyz_m[p, 0], a.xyz_m[p, 1], a.xyz_m[p, 2], a.share[p]
        cosine, sine, total = a.hour[p, 0], a.hour[p, 1], np.float32(0)
        for j in range(count_b):
            squared = (x - columns[0, j]) ** 2 + (y - columns[1, j]) ** 2 + (z - columns[2, j]) ** 2
            rows[i * count_b + j] = row_of(squared)
            close = max(np.float32(1) - squared * falloff, np.float32(0))
            agreement = close * close * (cosine * columns[3, j] + sine * columns[4, j])
            total += agreement * columns[5, j]
            alike_b[j] += agreement * share
        alike_a[i] = total
        for k in range(SCALES):
            near_a[i, k] = 0
    # Two passes, so that no sum waits for the one before it.
    for i in range(count_a):
        share = a.share[first_a + i]
        for j in range(count_b):
            add_row(near_b, j, table, rows[i * count_b + j], share)
    for j in range(count_b):
        share = columns[5, j]
        for i in range(count_a):
            add_row(near_a, i, table, rows[i * count_b + j], share)


@fast_kernel
def weigh_places(side: Side, u: int, near: Floats, alike: Floats, out: Floats) -> None:
    """Add up, over an account's places, the log ratio of the other account's nearness to the crowd's.

    The ratio at a scale is that at the next larger one, moved towards what this scale shows by half, and
    less where the other service has few records to compare. Over all other accounts it averages 1.
    """
    first = side.places[u]
    one = np.float32(1)
    main = visits = np.float32(0)
    for i in range(side.places[u + 1] - first):
        p = np.uint64(first + i)
        ratio, above = one, np.float32(0)
        weight = side.share[p]
        for band in range(BANDS - 1, -1, -1):
            for k in range(2 * band + 1, 2 * band - 1, -1):
                pull = np.float32(_TRUST) * side.rarity[p, k]
                ratio = ratio * (one - pull * side.crowd[p, k]) + pull * near[i, k]
            level = rough_log2(ratio)
            say = weight * side.own[p, band]
            out[RATIO + band] += say * (level - above)
            out[GAIN + band] += say * max(level - above, np.float32(0))
            out[COVER + band] += say * np.sqrt(near[i, 2 * band + 1])
            above = level
        out[TOTAL] += np.sqrt(side.visits[p]) * above
        out[MEAN] += side.visits[p] * above
        out[MATCHED] += weight * side.own[p, 2] * max(above, np.float32(0))
        usual = near[i, _ROUTINE_SCALE] + one / side.rarity[p, _ROUTINE_SCALE]
        out[ROUTINE] += weight * rough_log2(one + np.float32(0.8) * alike[i] / usual)
        out[SECOND] = max(out[SECOND], min(out[BEST], above))
        out[BEST] = max(out[BEST], above)
        out[MAIN] += weight * weight * above
        main, visits = main + weight * weight, visits + side.visits[p]
    out[MAIN] /= main
    out[MEAN] /= visits
    root = np.sqrt(np.float32(side.places[u + 1] - first))
    for column in range(COVER):
        out[column] *= root
    out[MATCHED] *= root
    out[ROUTINE] *= root
