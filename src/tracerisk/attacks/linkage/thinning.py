"""The rule for dense GPS: linkage methods assume check-ins."""

import numpy as np

from tracerisk.core.progress import notice
from tracerisk.core.traces import Traces
from tracerisk.core.units import HOUR_US, MINUTE_US

DENSE_GAP_US = 5 * MINUTE_US
MOST_WITH_TIED_TIMES = 500


def thin(traces: Traces) -> Traces:
    """Each person's first record of each hour, where the median gap between records is under 5 minutes.

    Other traces come back as they are. Everyone stays, in the same order.
    """
    if traces.median_gap_us is None or traces.median_gap_us >= DENSE_GAP_US:
        return traces
    if traces.median_gap_us == 0:
        return _evenly(traces)
    hour = traces.time_us // HOUR_US
    first = np.ones(traces.records, bool)
    first[1:] = hour[1:] != hour[:-1]
    first[traces.offsets[:-1]] = True
    notice("Records are under 5 minutes apart, so linkage keeps one for each account and hour.")
    return traces.keep(first)


def _evenly(traces: Traces) -> Traces:
    """Rounded times hide how dense the records were, and one for each time would drop most check-ins."""
    stride = -(-traces.counts // MOST_WITH_TIED_TIMES)
    if stride.max() == 1:
        return traces
    notice(f"Most times are tied, so linkage keeps up to {MOST_WITH_TIED_TIMES} records of each account.")
    return traces.keep(
        (np.arange(traces.records) - traces.offsets[traces.person]) % stride[traces.person] == 0
    )
