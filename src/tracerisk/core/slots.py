"""Time slots of equal length, counted from 1970.

Only slots that hold a record are ever listed, so a stray date costs one entry and not a century of them.
"""

from dataclasses import dataclass

import numpy as np

from tracerisk.core.arrays import Ints, offsets_of
from tracerisk.core.traces import Traces


def first_in_slot(traces: Traces, interval_us: int) -> Traces:
    """Each person's first record in each slot."""
    slot = traces.time_us // interval_us
    first = np.ones(traces.records, bool)
    first[1:] = slot[1:] != slot[:-1]
    first[traces.offsets[:-1]] = True
    return traces if first.all() else traces.keep(first)


@dataclass(frozen=True, eq=False)
class SlotIndex:
    """Records by slot: ``slots[i]`` holds ``records[offsets[i]:offsets[i + 1]]``, in their first order."""

    interval_us: int
    slots: Ints
    offsets: Ints
    records: Ints

    @classmethod
    def of(cls, time_us: Ints, interval_us: int) -> "SlotIndex":
        slot = time_us // interval_us
        slots, counts = np.unique(slot, return_counts=True)
        return cls(interval_us, slots, offsets_of(counts), np.argsort(slot, kind="stable"))

    def around(self, time_us: Ints) -> tuple[Ints, Ints]:
        """Where the slot of each time starts and stops in ``records``: an empty range if it holds none."""
        slot = time_us // self.interval_us
        return (
            self.offsets[np.searchsorted(self.slots, slot, "left")],
            self.offsets[np.searchsorted(self.slots, slot, "right")],
        )
