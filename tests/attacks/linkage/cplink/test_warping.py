import numpy as np
import pytest
from dtaidistance import dtw_ndim
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.attacks.linkage.towns import centres, seeds
from tests.naive import cplink as naive
from tracerisk.attacks.linkage.cplink.fastdtw import fastdtw
from tracerisk.attacks.linkage.cplink.hits import hit
from tracerisk.attacks.linkage.cplink.warping import Series, warp
from tracerisk.core.arrays import offsets_of
from tracerisk.core.geometry import move, to_xyz_m


def walks(rng, lengths, centre=(40.7, -74.0)):
    return [to_xyz_m(*move(*centre, *rng.normal(0, 120, (2, n)).cumsum(axis=1))) / 1000 for n in lengths]


def warp_all(a, b, overlap=False):
    packed = [Series.of(offsets_of([len(s) for s in side]), np.concatenate(side)) for side in (a, b)]
    i, j = np.divmod(np.arange(len(a) * len(b)), len(b))
    return warp(packed[0], i, packed[1], j, 0.2, overlap)


@given(seeds, centres, st.booleans(), st.sampled_from([2, 5, 14]))
def test_dtw_and_lcss_equal_their_twins(seed, centre, overlap, longest):
    rng = np.random.default_rng(seed)
    a, b = (walks(rng, rng.integers(1, longest + 1, 13), centre) for _ in "ab")
    dtw_km, lcss = warp_all(a, b, overlap)
    np.testing.assert_allclose(dtw_km, [naive.dtw(s, t)[0] for s in a for t in b], rtol=1e-4)
    np.testing.assert_allclose(lcss, [naive.lcss(s, t, 0.2, overlap) for s in a for t in b], atol=1e-4)


@settings(max_examples=5)
@given(seeds)
def test_dtw_equals_dtaidistance_on_long_series(seed):
    rng = np.random.default_rng(seed)
    a, b = (walks(rng, [1, 700, *rng.integers(90, 110, 6), *rng.integers(2, 400, 4)]) for _ in "ab")
    expected = [dtw_ndim.distance_fast(s, t, inner_dist="euclidean", use_pruning=False) for s in a for t in b]
    np.testing.assert_allclose(warp_all(a, b)[0], expected, rtol=1e-4)


def test_a_pair_gets_the_same_result_in_any_batch():
    rng = np.random.default_rng(0)
    a, b = (walks(rng, rng.integers(20, 24, 12)) for _ in "ab")
    alone = [np.concatenate(warp_all([s], [t], True)) for s in a for t in b]
    np.testing.assert_array_equal(np.column_stack(warp_all(a, b, True)), alone)


@given(seeds, st.integers(0, 3), st.integers(2, 12))
def test_fastdtw_equals_its_twin(seed, radius, base):
    rng = np.random.default_rng(seed)
    a, b = walks(rng, rng.integers(1, 60, 2))
    assert fastdtw(a, b, radius, base) == pytest.approx(naive.fastdtw(a, b, radius, base)[0])


def test_fastdtw_is_exact_up_to_its_base_and_approximate_beyond():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(64, 3)), rng.normal(size=(90, 3))
    exact = naive.dtw(a, b)[0]
    assert fastdtw(a, b, 0, 64) == pytest.approx(exact)
    assert fastdtw(a, b, 0, 63) > exact * 1.001


def test_the_overlap_follows_its_closed_form():
    apart = np.linspace(0, 1.2, 601)
    expected = [naive.hit([0], [t], 1, True) for t in apart]
    np.testing.assert_allclose([hit(t, True) for t in apart], expected, atol=1e-6)
