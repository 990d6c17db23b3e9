import stat
from pathlib import Path

import polars as pl
import pytest

import tracerisk
from tracerisk.attacks.uniqueness.exact import ATTACKS

DATA = """user,time,lat,lon
ann,2024-03-04T08:00:00Z,48.0010,5.001
ann,2024-03-04T09:00:00Z,48.1010,5.001
bob,2024-03-04T08:30:00Z,48.1010,5.001
bob,2024-03-04T10:00:00Z,48.0010,5.001
eve,2024-03-04T08:10:00Z,48.0011,5.001
eve,2024-03-04T09:10:00Z,48.1010,5.001
"""


@pytest.fixture
def uniqueness(cli):
    Path("data.csv").write_text(DATA)
    return lambda *options, status=0: cli(
        "uniqueness", "data.csv", "--out", "risk.csv", *options, status=status
    )


@pytest.mark.parametrize(
    ("options", "risks"),
    [
        ("location", [1 / 2, 1 / 2, 1]),
        ("location --cell 0.01deg", [1 / 3, 1 / 3, 1 / 3]),
        ("sequence --cell 0.01deg", [1 / 2, 1, 1 / 2]),
        ("sequence --cell 0.01deg --k 1", [1 / 3, 1 / 3, 1 / 3]),
        ("time", [1, 1, 1]),
        ("Time --interval 1d", [1 / 2, 1 / 2, 1]),
    ],
)
def test_each_person_gets_a_risk(uniqueness, options, risks):
    document = uniqueness("--attack", *options.split(), "--json")
    assert pl.read_csv("risk.csv").to_dict(as_series=False) == {"user": ["ann", "bob", "eve"], "risk": risks}
    assert (document["unique"], document["mean_risk"]) == (risks.count(1), pytest.approx(sum(risks) / 3))


def test_the_summary_counts_the_unique_and_the_table_is_private(uniqueness):
    assert "1 of 3 people (33.3%)" in uniqueness("--attack", "home-work").stdout
    assert stat.S_IMODE(Path("risk.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("guess", ", ".join(ATTACKS)),
        ("location --k 0", "--k must be"),
        ("location --cell 5", "--cell needs"),
        ("location --interval 1h", "knows no times"),
    ],
)
def test_a_wrong_call_is_refused(uniqueness, options, message):
    assert message in uniqueness("--attack", *options.split(), status=2).stderr
    assert not Path("risk.csv").exists()


@pytest.mark.parametrize("attack", ATTACKS)
def test_one_person_with_one_record_is_unique(attack):
    frame = pl.read_csv(DATA.encode(), try_parse_dates=True).head(1)
    assert tracerisk.uniqueness(frame, attack, k=3).table.rows() == [("ann", 1.0)]
