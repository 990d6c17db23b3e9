import numpy as np
import pytest

from tests.builders import traces_of
from tests.naive import stays as naive
from tracerisk.core.arrays import offsets_of
from tracerisk.core.geometry import to_xyz_m
from tracerisk.core.stays import densest_spots, dwell_h, night_h


@pytest.mark.parametrize("seed", range(5))
def test_densest_spots_equal_their_twin(seed):
    rng = np.random.default_rng(seed)
    offsets = offsets_of(rng.integers(1, 25, 20))
    points = rng.integers(3, size=(offsets[-1], 1)) * 1000 + rng.normal(0, 30, (offsets[-1], 3))
    weights = rng.uniform(1, 2, offsets[-1])
    spots, gathered = densest_spots(offsets, points, weights, 200)
    for person, rows in enumerate(map(slice, offsets[:-1], offsets[1:])):
        spot, weight = naive.densest_spot(points[rows], weights[rows], 200)
        assert spots[person] == pytest.approx(spot, abs=1)
        assert gathered[person] == pytest.approx(weight)


def test_a_person_without_weight_has_no_spot():
    spots, gathered = densest_spots(np.array([0, 1, 2]), np.ones((2, 3)), np.array([0.0, 2.0]), 200)
    assert np.isnan(spots[0]).all()
    assert gathered.tolist() == [0, 2]


@pytest.mark.parametrize(("start", "stop", "hours"), [(7, 21, 0), (21, 23, 1), (5, 31, 9), (-48, 0, 16)])
def test_night_is_from_ten_to_six(start, stop, hours):
    assert night_h(np.array([start]), np.array([stop])) == pytest.approx([hours])


@pytest.mark.parametrize(
    ("hours", "night"), [([17.99, 18, 32, 32.01], 8.08), ([18, 32], 0.08), ([17, 33], 0)]
)
def test_a_silent_night_at_one_spot_counts_in_full_only_for_a_tracker(hours, night):
    traces = traces_of([("a", hour * 3600, 50, 0) for hour in hours])
    assert dwell_h(traces, to_xyz_m(traces.lat, traces.lon))[1].sum() == pytest.approx(night, abs=0.001)
