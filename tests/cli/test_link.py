from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tracerisk
from tests.attacks.linkage.towns import along_a_road, town
from tests.builders import traces_of
from tracerisk import InputError
from tracerisk.attacks.linkage.methods import METHODS
from tracerisk.core.units import HOUR_US

LINK = "link", "a.csv", "b.csv", "--out", "links.csv"


@pytest.fixture(scope="module")
def services():
    return tracerisk.datasets.services(60, 30, 0)


@pytest.fixture
def files(services, tmp_path):
    a, b, pairs = services
    for name, frame in {"a": a.to_frame(), "b": b.to_frame(), "pairs": pairs}.items():
        frame.write_csv(tmp_path / f"{name}.csv")
    return services


@pytest.mark.parametrize("method", METHODS)
def test_each_method_writes_the_table_and_measures_it(cli, files, method):
    a, _, pairs = files
    document = cli(*LINK, "--method", method, "--top", 16, "--truth", "pairs.csv", "--json")
    table = pl.read_csv("links.csv", schema_overrides={"a": pl.String, "b": pl.String, "score": pl.Float64})
    assert table.columns == ["a", "b", "rank", "score", "probability", "linked"]
    assert table["rank"].to_list() == list(range(1, 17)) * a.people
    assert table.select((pl.col("score").diff().over("a") <= 0).all()).item()
    assert table["b"].is_null().equals(table["score"].is_null())
    assert table["probability"].is_not_null().any() == (method in ("evidence", "simp"))
    assert table["linked"].sum() == document["linked"]
    right = table.join(pairs, ["a", "b"])
    accuracy = document["accuracy"]
    assert accuracy["top_1"] == pytest.approx((right["rank"] == 1).sum() / len(pairs), abs=0.03)
    assert accuracy["recall"] == pytest.approx(right["linked"].sum() / len(pairs), abs=0.03)
    assert accuracy["top_10"] > accuracy["top_1"] > 0
    assert cli(*LINK, "--method", method, "--truth", "pairs.csv", "--json")["accuracy"] == accuracy


@pytest.mark.parametrize("method", [name for name in METHODS if name != "evidence"])
def test_ids_and_their_order_change_no_metric(method):
    a, b = town(3, people=40, most=4, venues=12)
    pairs, rng = pl.DataFrame({"a": a.ids, "b": b.ids}), np.random.default_rng(0)
    shuffled = (side.take(rng.permutation(side.people)) for side in (a, b))
    before, after = (
        tracerisk.link(*sides, method=method, truth=pairs).accuracy for sides in [(a, b), shuffled]
    )
    assert vars(after) == pytest.approx(vars(before))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "rows",
    [
        [("only", 0, 0, 0)],
        [(k, 1e9, 48.1, 11.5) for k in range(30)],
        [
            ("n", 0, 90, 0),
            ("n", 4e9, 89.9999, 180),
            ("s", 1e9, -90, -180),
            ("e", 1e9, 0, 180),
            ("e", 2e9, 0, -180),
        ],
        [("dense", 1e9 + t, 48 + t / 1e6, 11) for t in range(20_000)],
    ],
    ids=["one record", "one spot", "ends of the earth", "dense"],
)
def test_odd_traces_find_themselves(method, rows):
    traces = traces_of(rows)
    found = tracerisk.link(traces, traces, method=method, top=40).table
    assert len(found) == 40 * traces.people
    assert found["score"].is_finite().all()
    assert set(found.filter(pl.col("a") == pl.col("b"))["a"]) == set(traces.ids) or method == "evidence"


def test_an_account_without_a_candidate_has_an_empty_b(tmp_path):
    out = tmp_path / "links.csv"
    tracerisk.link(along_a_road(u=[0]), along_a_road(v=[15_000]), method="cp-link", out=out)
    assert out.read_text().splitlines()[1] == "u,,1,,,false"


def test_the_summary_states_the_clock_offset_and_the_accuracy(cli, files):
    a = files[0]
    replace(a, time_us=a.time_us + 15 * HOUR_US).to_frame().write_csv("b.csv")
    pl.DataFrame({"a": a.ids, "b": a.ids}).write_csv("pairs.csv")
    shown = cli(*LINK, "--truth", "pairs.csv").stdout
    assert "evidence linked" in shown and "Top-10" in shown and "ahead of A's" in shown
    assert cli(*LINK, "--json")["clock_offset_s"] == pytest.approx(15 * 3600, abs=1800)


def test_evidence_explains_a_link(services):
    found = tracerisk.link(services[0], services[0])
    a, b = found.table.sort("probability", nulls_last=False).row(-1)[:2]
    assert max(found.explain(a, b).values()) > 0
    with pytest.raises(InputError, match="no candidate"):
        found.explain(a, "nobody")
    with pytest.raises(InputError, match="does not explain"):
        tracerisk.link(*services[:2], method="wyci").explain(a, b)


def test_known_pairs_are_left_out_of_the_metrics(services):
    a, b, pairs = services
    found = tracerisk.link(a, b, known=pairs[:10], truth=pairs)
    assert (found.known, found.accuracy.pairs) == (10, len(pairs) - 10)


def test_set_changes_parameters(cli, files):
    usual = cli(*LINK, "--method", "cp-link-simple", "--json")
    strict = cli(
        *LINK, "--method", "CP-Link-Simple", "--set", "threshold=2", "--set", "hit-radius=0.05km", "--json"
    )
    assert usual["linked"] > strict["linked"] == 0
    assert strict["parameters"] == usual["parameters"] | {"threshold": 2, "hit_radius": "50m"}
    tables = [
        tracerisk.link(*files[:2], method=m, set=s).table
        for m, s in [("cp-link", {"infer": False}), ("cp-link-simple", None)]
    ]
    assert tables[0].equals(tables[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method best", "Use one of: evidence, cp-link"),
        ("--top 0", "--top must be"),
        ("--top 999999999", "Ask for fewer"),
        ("--set cell=1km", "has no parameters"),
        ("--method wyci --set cell", "NAME=VALUE"),
        ("--method wyci --set size=1km", "Use one of: cell, smoothing"),
        ("--method wyci --set cell=5", "with its unit"),
        ("--method cp-link --set peaks=2.5", "whole number from 1 to 100"),
        ("--method cp-link --set threshold=nan", "number from 0 to 2"),
        ("--method cp-link --set infer=maybe", "true, false"),
        ("--method pois --known pairs.csv", "cannot use --known"),
        ("--known pairs.csv --truth pairs.csv", "Hold some back"),
        ("--truth strangers.csv", "No pair of --truth"),
        ("--truth pairs.csv --out pairs.csv", "input"),
    ],
)
def test_a_wrong_call_names_its_cause(cli, files, tmp_path, options, message):
    (tmp_path / "strangers.csv").write_text("a,b\nx,y\n")
    assert message in cli(*LINK, *options.split(), status=2).stderr
    assert not (tmp_path / "links.csv").exists()
