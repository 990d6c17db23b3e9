import numpy as np
import pytest

from tests.builders import traces_of
from tests.naive.meetings import all_meetings
from tracerisk.attacks.identification.meetings import SAME_CELL, SAME_PLACE, find_meetings
from tracerisk.core.units import SECOND_US


def found(traces, people, per_person, rule=None):
    meetings = find_meetings(traces, np.array(people, int), per_person, np.random.default_rng(0), rule)
    return list(zip(meetings.user, meetings.other, meetings.time_us, strict=True))


@pytest.mark.parametrize(("rule", "gap_s"), [(SAME_CELL, 100), (SAME_PLACE, 1500)])
@pytest.mark.parametrize("seed", range(4))
def test_finds_what_comparing_all_stays_finds(rule, gap_s, seed):
    rng = np.random.default_rng(seed)
    traces = traces_of(
        (user, time, -0.02 * (moves % 3), 179.999)
        for user in range(8)
        for time, moves in zip(
            np.cumsum(rng.exponential(gap_s, 60)) - 9 * gap_s, np.cumsum(rng.random(60) < 0.2), strict=True
        )
    )
    expected = {meeting for meeting in all_meetings(traces, rule) if meeting[0] in (1, 4, 6)}
    assert len(expected) > 5
    assert sorted(found(traces, [6, 1, 4], 200)) == sorted(expected)


def test_dense_traces_meet_after_five_minutes_and_not_before():
    def parked(user, start_s, stop_s):
        return [(user, second, 41.905, 12.505) for second in range(start_s, stop_s + 1, 60)]

    traces = traces_of(parked("a", 0, 600) + parked("b", 300, 900) + parked("c", 360, 900))
    assert found(traces, [0], 9) == [(0, 1, 600 * SECOND_US)]


def test_a_crowd_gives_everyone_their_share_from_different_stays():
    traces = traces_of((user, day * 86400, 1.0, 1.0) for user in range(5000) for day in range(3))
    people = np.arange(4000, 0, -2)
    user, other, time_us = np.array(found(traces, people, 4)).T
    assert np.array_equal(user, np.repeat(people, 4))
    assert (user != other).all()
    assert len(set(other)) > 2000
    assert all(len(set(times[:3])) == 3 for times in time_us.reshape(-1, 4))


@pytest.mark.parametrize(("people", "per_person"), [([0], 4), ([], 4), ([0], 0)])
@pytest.mark.parametrize("rule", [SAME_CELL, None])
def test_a_lone_person_with_stray_dates_meets_nobody(people, per_person, rule):
    assert found(traces_of([("a", 0, 90, 0), ("a", 4e9, 90, 0)]), people, per_person, rule) == []
