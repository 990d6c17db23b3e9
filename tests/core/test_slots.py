import numpy as np

from tests.builders import traces_of
from tracerisk.core.slots import SlotIndex, first_in_slot
from tracerisk.core.units import HOUR_US


def test_each_person_keeps_their_first_record_of_a_slot():
    rows = [("a", -1, 1, 0), ("a", 0, 2, 0), ("a", 3599, 3, 0), ("a", 3600, 4, 0), ("b", 3601, 5, 0)]
    assert first_in_slot(traces_of(rows), HOUR_US).lat.tolist() == [1, 2, 4, 5]


def test_stray_dates_cost_one_slot_each():
    index = SlotIndex.of(np.array([10**6, 5, 0, 5]) * HOUR_US + 7, HOUR_US)
    assert index.slots.tolist() == [0, 5, 10**6]
    starts, stops = index.around(np.array([5, 6, -1, 10**6, 10**7]) * HOUR_US)
    records = [index.records[start:stop].tolist() for start, stop in zip(starts, stops, strict=True)]
    assert records == [[1, 3], [], [], [0], []]
