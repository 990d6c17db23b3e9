"""Evidence from places: is one account nearer to the other's places than the crowd is?"""

import numpy as np

from tracerisk.attacks.linkage.evidence.scales import SCALES, add_row, rough_log2, row_of, squared_m
from tracerisk.attacks.linkage.evidence.sides import BANDS, Side
from tracerisk.core.arrays import Floats
from tracerisk.core.jit import fast_kernel

# The columns that ``weigh_places`` fills: three for each band of scales, then those over all scales.
RATIO, GAIN, COVER = 0, BANDS, 2 * BANDS
TOTAL, MEAN, BEST, SECOND, MAIN, MATCHED, ROUTINE = range(3 * BANDS, 3 * BANDS + 7)
SPACE_COLUMNS = ROUTINE + 1


@fast_kernel
def overlap(a: Side, u: int, b: Side, v: int, table: Floats, near_a: Floats, near_b: Floats) -> None:
    """For each place of either account and each scale, the share of the other account that is near it."""
    first_a, first_b = a.places[u], b.places[v]
    count_a, count_b = a.places[u + 1] - first_a, b.places[v + 1] - first_b
    xyz_a, xyz_b = a.xyz_m[first_a:], b.xyz_m[first_b:]
    share_a, share_b = a.share[first_a:], b.share[first_b:]
    flat_a, flat_b = near_a.reshape(-1), near_b.reshape(-1)
    for k in range(count_a * SCALES):
        flat_a[k] = 0
    for k in range(count_b * SCALES):
        flat_b[k] = 0
    for i in range(count_a):
        for j in range(count_b):
            row = row_of(squared_m(xyz_a, i, xyz_b, j))
            add_row(near_a, i, table, row, share_b[j])
            add_row(near_b, j, table, row, share_a[i])


@fast_kernel
def weigh_places(side: Side, u: int, near: Floats, trust: Floats, out: Floats) -> None:
    """Add up, over an account's places, the log ratio of the other account's nearness to the crowd's.

    The ratio at a scale is that at the next larger one, moved towards what this scale shows by ``trust``, and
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
                pull = trust[k] * side.rarity[p, k]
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


@fast_kernel
def weigh_routine(a: Side, u: int, b: Side, v: int, table: Floats, scale: int) -> float:
    """How far the two accounts are at the same uncommon places at the same hours of the day."""
    total = np.float32(0)
    for i in range(np.uint64(a.places[u]), np.uint64(a.places[u + 1])):
        x = y = mass = np.float32(0)
        for j in range(np.uint64(b.places[v]), np.uint64(b.places[v + 1])):
            near = table[np.uint64(row_of(squared_m(a.xyz_m, i, b.xyz_m, j))), scale] * b.share[j]
            x, y, mass = x + near * b.hour[j, 0], y + near * b.hour[j, 1], mass + near
        total += (
            a.share[i] * (x * a.hour[i, 0] + y * a.hour[i, 1]) / (mass + np.float32(0.3) / a.rarity[i, scale])
        )
    return total
