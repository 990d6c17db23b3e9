"""An order of accounts that their ids have no part in."""

import numpy as np

from tracerisk.core.arrays import Ints
from tracerisk.core.traces import Traces


def by_first_record(traces: Traces) -> Ints:
    """The accounts, sorted by their first record, for steps that must break a tie to go on."""
    first, last = traces.offsets[:-1], traces.offsets[1:] - 1
    columns = (traces.lon, traces.lat, traces.time_us)
    return np.lexsort([traces.counts, *(column[end] for end in (last, first) for column in columns)])
