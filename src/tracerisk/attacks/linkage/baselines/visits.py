"""Traces as sparse matrices of accounts by bins."""

import numpy as np
from scipy.sparse import csr_array

from tracerisk.core.arrays import Ints
from tracerisk.core.geometry import cells
from tracerisk.core.traces import Traces
from tracerisk.core.units import Length


def number_cells(a: Traces, b: Traces, size: Length) -> tuple[Ints, Ints]:
    """The sorted keys of the cells with a record, and the position among them of A's records, then B's."""
    keys = np.concatenate([cells(side.lat, side.lon, size) for side in (a, b)])
    return np.unique(keys, return_inverse=True)


def count_visits(a: Traces, b: Traces, bins: Ints) -> tuple[csr_array, csr_array]:
    """Each account's records in each bin, for both sides. ``bins`` has A's records, then B's."""
    width = int(bins.max()) + 1
    in_a, in_b = (
        csr_array((np.ones(side.records), (side.person, column)), shape=(side.people, width))
        for side, column in zip((a, b), np.split(bins, [a.records]), strict=True)
    )
    return in_a, in_b
