"""The steps before the search, as ``tracerisk.api.cplink`` gives them."""

import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.attacks.linkage.towns import along_a_road, centres, seeds, town
from tests.naive import cplink as naive
from tracerisk import InputError
from tracerisk.api import cplink
from tracerisk.api.cplink import Parameters
from tracerisk.core.geometry import distance_m

# u shares kilometres 0 and 1 with v and w, who both go on to 2. Only v goes to 3, and x keeps apart.
ROAD = along_a_road(u=[0, 1], v=[0, 1, 3, 2.1, 2], w=[0.15, 1, 2], x=[9])


def of_user(table, user):
    return table.filter(pl.col("user") == user)


def records(table):
    return table.select(pl.col("time").dt.epoch("us"), "lat", "lon").rows()


def test_associates_in_a_worked_example():
    assert of_user(cplink.associated_users(ROAD), "u").rows() == [("u", "w", 2 / 3), ("u", "v", 2 / 5)]
    # Two disks of radius 100 m, 150 m apart, share 14.43% of one.
    graded = of_user(cplink.associated_users(ROAD, cplink.PLUS), "u")
    assert graded["associate"].to_list() == ["v", "w"]
    assert graded["jaccard"][1] == pytest.approx(1.1443 / (5 - 1.1443), abs=1e-4)


def test_a_hidden_location_is_the_visit_of_the_most_similar_associate():
    gained = of_user(cplink.inferred_locations(ROAD), "u")
    assert gained["associate"].to_list() == ["w"]
    assert records(gained) == [naive.users_of(ROAD)[2][2]]
    assert of_user(cplink.inferred_locations(ROAD, Parameters(support=3)), "u").is_empty()


def test_patterns_and_heights_in_a_worked_example():
    patterns = cplink.frequent_patterns(ROAD, "u", max_length=3)
    found = {
        tuple(
            sorted(round(distance_m(0, 0, **{"lat2": p["lat"], "lon2": p["lon"]}) / 1000) for p in places)
        ): n
        for places, n in patterns.rows()
    }
    assert found == {(0,): 3, (1,): 3, (2,): 2, (0, 1): 3, (0, 2): 2, (1, 2): 2, (0, 1, 2): 2}
    assert cplink.tree_heights(ROAD).rows() == [("u", 3), ("v", 3), ("w", 3), ("x", 0)]
    assert cplink.frequent_patterns(ROAD, "x").is_empty()


@given(seeds, centres, st.booleans(), st.sampled_from([0, 0.07, 0.3]))
def test_associates_equal_their_twin(seed, centre, overlap, threshold):
    traces, parameters = (
        town(seed, centre)[0],
        Parameters(overlap=overlap, jaccard_threshold=threshold, associates=4),
    )
    users, table = naive.users_of(traces), cplink.associated_users(traces, parameters)
    for u, user in enumerate(traces.ids):
        expected, found = naive.associates(users, u, parameters), of_user(table, user)
        assert found["jaccard"].to_list() == pytest.approx([score for _, score in expected], abs=1e-5)
        if not overlap:
            assert found["associate"].to_list() == [traces.ids[v] for v, _ in expected]


def test_a_crowded_cell_is_searched_in_part():
    crowd = along_a_road(**{f"u{k}": [k / 1e4] for k in range(50)})
    assert len(cplink.associated_users(crowd)) == 50 * 10
    partly = cplink.associated_users(crowd, Parameters(crowd=8))
    assert partly["user"].value_counts()["count"].is_between(2, 8).all()
    assert partly["user"].n_unique() == 50
    assert partly["jaccard"].min() == 1


@given(seeds, centres, st.integers(1, 3))
def test_hidden_locations_equal_their_twin(seed, centre, support):
    traces, parameters = town(seed, centre, people=8)[0], Parameters(support=support, associates=4)
    users, table = naive.users_of(traces), cplink.inferred_locations(traces, parameters)
    for u, user in enumerate(traces.ids):
        assert records(of_user(table, user)) == naive.hidden(users, u, parameters)


@settings(max_examples=5)
@given(seeds)
def test_hidden_locations_equal_those_of_fp_growth(seed):
    traces = town(seed, most=8, spread_m=1500)[0]
    users, table = naive.users_of(traces), cplink.inferred_locations(traces)
    place, heights = naive.places(users, 0.2), cplink.tree_heights(traces)["height"]
    assert len(table)
    for u, user in enumerate(traces.ids):
        own = {place[p] for p in naive.points(users[u])}
        mined = cplink.frequent_patterns(traces, user, max_length=100)["places"].to_list()
        patterns = [{naive.point(**p) for p in pattern} for pattern in mined]
        expected = {p for pattern in patterns if pattern & own for p in pattern} - own
        assert {place[p] for p in naive.points(records(of_user(table, user)))} == expected
        assert heights[u] >= max(map(len, patterns), default=0)


def test_patterns_refuse_what_they_cannot_do(monkeypatch):
    with pytest.raises(InputError, match="no user 'nobody'"):
        cplink.frequent_patterns(ROAD, "nobody")
    with pytest.raises(InputError, match="lower max_length"):
        cplink.frequent_patterns(along_a_road(u=range(40), v=range(40)), "u", max_length=20)
    monkeypatch.setitem(sys.modules, "mlxtend.frequent_patterns", None)
    with pytest.raises(InputError, match=r"\[patterns\]"):
        cplink.frequent_patterns(ROAD, "u")


def test_stay_regions_in_a_worked_example():
    table = cplink.stay_regions(along_a_road(u=[5, 0, 0.1, 5.05, 0, 0, 0, 0.15], v=[7]), cplink.SIMPLE)
    assert table["region"].to_list() == [1, 0, 0, 1, 0, 0, 0, 0, 0]
    assert table["weight"].to_list() == [0.25, 0.75, 0.75, 0.25, 0.75, 0.75, 0.75, 0.75, 1]


@given(seeds, centres, st.sampled_from([0, 1.5, 20, 100]), st.sampled_from([1, 3, 10]))
def test_stay_regions_equal_their_twin(seed, centre, percentile, peaks):
    traces = town(seed, centre, people=6, most=40, spread_m=3000)[0]
    parameters = Parameters(infer=False, cutoff_percentile=percentile, peaks=peaks)
    table = cplink.stay_regions(traces, parameters)
    for user, own in zip(traces.ids, naive.users_of(traces), strict=True):
        found = [naive.points(records(part)) for part in of_user(table, user).partition_by("region")]
        assert sorted(found) == sorted(naive.regions(own, parameters))


def test_a_long_account_keeps_evenly_spaced_records():
    table = cplink.stay_regions(along_a_road(u=range(12), v=range(3)), Parameters(infer=False, longest=4))
    assert np.array_equal(table["time"].dt.day(), [1, 4, 7, 10, 1, 2, 3])
