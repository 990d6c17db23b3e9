"""What is read reaches the commands intact."""

import polars as pl
import pytest

import tracerisk
from tests.io.samples import HEADER


@pytest.mark.parametrize(
    ("first", "second", "risk"),
    [
        ("2024-01-11 08:10", "2024-11-01 08:10", 1),
        ("2024-01-11 08:10", "2024-01-11 09:10", 1),
        ("2024-01-11 08:10", "2024-01-11 08:10", 0.5),
    ],
)
def test_different_days_and_hours_are_different_bins(file, first, second, risk):
    path = file(f"{HEADER}a,{first},1,2\nb,{second},1,2\n")
    assert tracerisk.uniqueness(path, attack="time", k=1).table["risk"].to_list() == [risk, risk]


def test_a_messy_export_is_protected_and_audited_under_one_set_of_options(cli, file):
    table = tracerisk.datasets.city(30, 2, 0).to_frame()
    local = pl.col("time").dt.convert_time_zone("Asia/Tokyo").dt.to_string("%d/%m/%Y %H:%M:%S")
    export = table.select("lon", "lat", local, "=é" + pl.col("user"))
    text = export.write_csv(separator=";", decimal_comma=True, include_header=False)
    file(f"{text}0;0;01/01/2024 00:00:00;x\n".encode("cp1252"))
    options = ["--columns", "lon=1,lat=2,time=3,user=4", "--encoding", "cp1252", "--timezone", "Asia/Tokyo"]
    options += ["--time-format", "%d/%m/%Y %H:%M:%S"]

    protect = ["--protection", "gaussian:1m", "--out", "release.csv", "--key", "key.csv", "--seed", 1]
    assert "1 position (0, 0)" in cli("protect", "data.csv", *protect, *options).stderr
    audit = ["--release", "release.csv", "--key", "key.csv", "--only", "sightings", "--json"]
    report = cli("audit", "data.csv", *audit, *options)
    assert report["attacks"][0]["trials"] == 30
    assert report["risk"]["rate"] > 0.9
