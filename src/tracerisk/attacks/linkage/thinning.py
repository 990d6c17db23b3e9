"""The rule for dense GPS: linkage methods assume check-ins."""

import numpy as np

from tracerisk.core.progress import notice
from tracerisk.core.traces import Traces
from tracerisk.core.units import HOUR_US, MINUTE_US

DENSE_GAP_US = 5 * MINUTE_US


def thin(traces: Traces) -> Traces:
    """Each person's first record of each hour, where the median gap between records is under 5 minutes.

    Other traces come back as they are. Everyone stays, in the same order.
    """
    if traces.median_gap_us is None or traces.median_gap_us >= DENSE_GAP_US:
        return traces
    hour = traces.time_us // HOUR_US
    first = np.ones(traces.records, bool)
    first[1:] = hour[1:] != hour[:-1]
    first[traces.offsets[:-1]] = True
    notice("Records are under 5 minutes apart, so linkage keeps one for each account and hour.")
    return traces.keep(first)
