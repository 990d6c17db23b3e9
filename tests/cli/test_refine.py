from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tracerisk
from tests.naive import cloaking as naive

NOON = datetime(2016, 1, 1, 12, tzinfo=UTC)
EDGES = ["south", "west", "north", "east"]
BAR, CAFE, TOWN = (40.75, -73.99), (40.70, -73.95), (40.5, -74.25, 41.0, -73.7)
NOWHERE = (None,) * 4
FIG_3 = """user,time,lat,lon,south,west,north,east,with
Carrancho,2016-01-01T20:00:00Z,,,40.5,-74.25,41.0,-73.7,Franklin
Franklin,2016-01-01T20:05:00Z,40.75,-73.99,,,,,
"""


def refine(*checkins, **options):
    """Each check-in is (user, minutes after noon, a point or a region or None, companions)."""
    rows = [
        (user, NOON + timedelta(minutes=int(minutes)), *((place or NOWHERE) * 2)[:4], companions)
        for user, minutes, place, companions in checkins
    ]
    schema = {"user": str, "time": pl.Datetime("us", "UTC"), **dict.fromkeys(EDGES, float), "with": str}
    return tracerisk.refine(pl.DataFrame(rows, schema, orient="row"), **options)


def rows_of(result):
    return [
        (user, (time - NOON) // timedelta(minutes=1), tuple(region), source)
        for user, time, *region, source in result.table.iter_rows()
    ]


def test_fig_3_a_friends_exact_check_in_uncloaks_a_region(cli):
    Path("posts.csv").write_text(FIG_3)
    document = cli("refine", "posts.csv", "--out", "out.csv", "--people-out", "people.csv", "--json")
    assert Path("out.csv").read_text().splitlines() == [
        "user,time,south,west,north,east,source",
        "Carrancho,2016-01-01T20:00:00Z,40.75,-73.99,40.75,-73.99,narrowed",
        "Franklin,2016-01-01T20:05:00Z,40.75,-73.99,40.75,-73.99,reported",
    ]
    assert document["rows"] == {"reported": 1, "narrowed": 1, "inferred": 0, "conflict": 0}
    assert document["p_metric"]["by_person"] == {"Carrancho": 1, "Franklin": 0}
    assert [step["at_most"] for step in document["p_metric"]["distribution"]] == [1] * 10 + [2]
    assert pl.read_csv("people.csv").rows() == [("Carrancho", 0, 1, 1), ("Franklin", 1, 0, 0)]
    assert "50% of people" in cli("refine", "posts.csv", "--out", "out.parquet").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "posts.csv"], "input"),
        (["--out", "o.csv", "--people-out", "o.csv"], "same file"),
        (["--out", "o.csv", "--window", "30"], "--window"),
        (["--out", "o.csv", "--tolerance", "far"], "--tolerance"),
    ],
)
def test_a_wrong_call_names_its_cause(cli, options, message):
    Path("posts.csv").write_text(FIG_3)
    assert message in cli("refine", "posts.csv", *options, status=2).stderr


def test_a_file_without_check_ins_is_refused(cli):
    Path("posts.csv").write_text(FIG_3.splitlines()[0] + "\n")
    cli("refine", "posts.csv", "--out", "o.csv", status=2)


def test_a_place_travels_along_a_chain_of_companions():
    result = refine(
        ("a", 0, (40, -75, 41, -73.9), "b"), ("b", 20, None, "c;d"), ("c", 45, (40.7, -74, 42, -70), "c")
    )
    shared = (40.7, -74, 41, -73.9)
    assert rows_of(result) == [
        ("a", 0, shared, "narrowed"),
        ("b", 20, shared, "inferred"),
        ("c", 45, shared, "narrowed"),
        ("d", 20, shared, "inferred"),
    ]


def test_two_people_who_name_one_silent_companion_were_together():
    assert rows_of(refine(("a", 0, BAR, "s"), ("b", 10, TOWN, "s"))) == [
        ("a", 0, BAR * 2, "reported"),
        ("b", 10, BAR * 2, "narrowed"),
        ("s", 0, BAR * 2, "inferred"),
    ]


def test_friends_who_move_on_together_contradict_nobody():
    result = refine(("a", 0, BAR, "b;s"), ("a", 20, CAFE, "b;s"), ("b", 1, TOWN, "a"))
    assert rows_of(result)[2:] == [
        ("b", 1, BAR * 2, "narrowed"),
        ("b", 20, CAFE * 2, "inferred"),
        ("s", 0, BAR * 2, "inferred"),
        ("s", 20, CAFE * 2, "inferred"),
    ]


def test_a_check_in_that_names_the_namer_counts_before_a_nearer_one():
    result = refine(("a", 0, TOWN, "b"), ("b", -2, CAFE, ""), ("b", 10, BAR, "a"), window="10min")
    assert rows_of(result)[0] == ("a", 0, BAR * 2, "narrowed")


def test_a_window_of_zero_joins_equal_times_only():
    result = refine(("a", 0, TOWN, "b"), ("b", 0, BAR, "c"), ("c", 1, TOWN, ""), window="0s")
    assert [row[3] for row in rows_of(result)] == ["narrowed", "reported", "inferred", "reported"]


@pytest.mark.parametrize(("minutes", "source"), [(30, "narrowed"), (-30, "narrowed"), (31, "reported")])
def test_the_window_includes_its_ends(minutes, source):
    assert rows_of(refine(("a", 0, TOWN, "b"), ("b", minutes, BAR, "")))[0][3] == source


def test_a_contradiction_is_marked_and_places_nobody():
    assert rows_of(refine(("a", 0, BAR, "b;s"), ("b", 0, CAFE, ""))) == [
        ("a", 0, BAR * 2, "conflict"),
        ("b", 0, CAFE * 2, "conflict"),
        ("s", 0, NOWHERE, "conflict"),
    ]


@pytest.mark.parametrize(
    ("first", "second", "between"),
    [
        (BAR, (40.7503, -73.9902), (40.75, -73.9902, 40.7503, -73.99)),
        ((0, 179.9999), (0, -179.9999), (0, 179.9999, 0, -179.9999)),
        ((89.9999, 0), (89.9999, 170), (89.9999, 0, 89.9999, 170)),
    ],
)
def test_points_a_few_metres_apart_agree(first, second, between):
    checkins = ("a", 0, first, "b;s"), ("b", 0, second, "")
    assert rows_of(refine(*checkins)) == [
        ("a", 0, first * 2, "reported"),
        ("b", 0, second * 2, "reported"),
        ("s", 0, between, "inferred"),
    ]
    assert refine(*checkins, tolerance="10m").to_dict()["rows"]["conflict"] == 3


def test_a_point_just_outside_a_region_narrows_it_to_its_edge():
    assert rows_of(refine(("a", 0, TOWN, "b"), ("b", 0, (41.001, -74), "")))[0][2] == (41, -74, 41, -74)


def test_nobody_is_placed_where_nobody_gave_a_place():
    result = refine(("a", 0, None, "s"))
    assert rows_of(result) == [("a", 0, NOWHERE, "reported")]
    assert result.to_dict()["p_metric"]["by_person"] == {"a": None, "s": None}


def test_regions_of_any_width_intersect_across_longitude_180():
    edges = np.random.default_rng(0).integers(-18, 19, (600, 2, 2)) * 10
    edges[:40, 0] = -180, 180
    checkins = [
        (f"{pair:03}{side}", 0, (0, west, 1, east), f"{pair:03}0")
        for pair, regions in enumerate(edges.tolist())
        for side, (west, east) in enumerate(regions)
    ]
    found = rows_of(refine(*checkins))
    for pair, regions in enumerate(edges.tolist()):
        common = naive.meridians(*regions[0]) & naive.meridians(*regions[1])
        pieces = sum((lon - 1) % 360 not in common for lon in common)
        for own, (_, _, (_, west, _, east), source) in zip(regions, found[2 * pair :], strict=False):
            region = naive.meridians(int(west), int(east))
            assert (source == "conflict") == (not common), regions
            if common:
                assert region == common if pieces < 2 else region > common, regions
            if source == "reported":
                assert [west, east] == own


@pytest.mark.parametrize("seed", range(3))
def test_silent_visits_and_places_equal_their_twins(seed):
    rng = np.random.default_rng(seed)
    mentions = [(int(rng.integers(900)), f"n{rng.integers(4)}") for _ in range(80)]
    points = [tuple(point) for point in (rng.uniform(0, 0.02, (80, 2)) + CAFE).tolist()]
    result = refine(*[(who, when, BAR, "s") for when, who in mentions], *[("x", 0, p, "") for p in points])
    assert [row[1] for row in rows_of(result) if row[0] == "s"] == naive.visit_times(mentions, 30)
    assert result.people.row(-1) == ("x", naive.count_places(points, 200), 0, 0)


def test_p_counts_each_new_place_once_and_no_place_that_was_reported():
    near_bar, park = (40.7501, -73.99), (40.78, -73.97)
    friend = [("f", 100 * stop, place, "u") for stop, place in enumerate([near_bar, CAFE, CAFE], 1)]
    result = refine(("u", 0, BAR, ""), ("u", 900, park, ""), *friend)
    assert result.people.rows() == [("f", 2, 0, 0), ("u", 2, 1, pytest.approx(1 / 3))]
