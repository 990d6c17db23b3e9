"""The improved DTW between stay regions (Eq. 9 to 12)."""

import numpy as np

from tracerisk.attacks.linkage.cplink.fastdtw import fastdtw
from tracerisk.attacks.linkage.cplink.parameters import Parameters
from tracerisk.attacks.linkage.cplink.warping import Series, warp
from tracerisk.core.arrays import Floats, Ints


def idtw_km(a: Series, i: Ints, b: Series, j: Ints, parameters: Parameters) -> Floats:
    """Eq. 12 without its weight, which is all that differs between the two directions: alpha x DTW."""
    dtw_km, lcss = warp(a, i, b, j, parameters.hit_km, parameters.overlap)
    x, y = a.lengths(i), b.lengths(j)
    if not parameters.exact_dtw:
        for pair in np.flatnonzero(np.minimum(x, y) > parameters.fastdtw_base):
            series = a.points_km(i[pair]), b.points_km(j[pair])
            dtw_km[pair] = fastdtw(*series, parameters.fastdtw_radius, parameters.fastdtw_base)
    alpha: Floats = 1 - lcss.astype(float) ** 2 / (x * y)
    return alpha * dtw_km
