"""Pairs, keys, co-locations and check-ins, and options that several files share."""

from datetime import UTC, datetime

import polars as pl
import pytest

import tracerisk
from tests.io.samples import BODY, CLEAN, FRAME, RECORDS, records, refused
from tracerisk.io.tables import read_checkins, read_colocations, read_key, read_pairs
from tracerisk.io.traces import read_several
from tracerisk.io.writing import write_table

TIME = datetime(2024, 3, 14, 8, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n007,NA\n7,x\n7,x\n8,\n",
        "\ufeffTrue pairs\r\n\r\nB ; A\r\nNA;007\r\nx;7",
        "user_a\tuser_b\n007\tNA\n7\tx\n",
        '{"a": "007", "b": "NA"}\n{"a": 7, "b": "x"}\n',
        "a,b,rank,score,probability,linked\n007,NA,1,2,,true\n007,x,2,1,,false\n7,x,1,1,,true\n8,,1,,,false\n",
    ],
)
def test_pairs(file, text):
    assert read_pairs(file(text)).rows() == [("007", "NA"), ("7", "x")]


def test_pairs_under_other_names_need_columns(file):
    for text in "twitter,swarm\nu1,v1\nu2,v2\n", "u1,v1\nu2,v2\n":
        with refused("--columns a="):
            read_pairs(file(text))
        assert read_pairs(file(text), columns="user=ID,a=2,b=1").rows() == [("v1", "u1"), ("v2", "u2")]


def test_a_key(file):
    assert read_key(file("User ID;Pseudonym\n007;p\n007;q\n")).rows() == [("p", "007"), ("q", "007")]
    with refused("more than one user"):
        read_key(file("pseudonym,user\np,1\np,2\n"))


def test_colocations(file):
    path = file("uid;with;datetime\n007;7;14/03/2024 09:10\n007;;14/03/2024 09:10\n")
    assert read_colocations(path, timezone="Europe/Rome").rows() == [("007", "7", TIME)]
    assert read_colocations(pl.DataFrame({"user": 1, "with": 2, "time": TIME})).rows() == [("1", "2", TIME)]


def test_checkins(file):
    cells = ["1,2,,,,,b; c", ",,1,179,2,-179,", ",,,,,,007", "1,,,,,,", ",,1,2,,,"]
    text = "user,time,lat,lon,south,west,north,east,with\n" + "".join(f"a,{TIME},{row}\n" for row in cells)
    assert read_checkins(file(text)).rows() == [
        ("a", TIME, 1, 2, 1, 2, ["b", "c"]),
        ("a", TIME, 1, 179, 2, -179, []),
        ("a", TIME, None, None, None, None, ["007"]),
    ]
    frame = pl.DataFrame({"user": ["a"], "time": TIME, "lat": 1, "lon": 2, "with": [[7, 8]]})
    assert read_checkins(frame).rows() == [("a", TIME, 1, 2, 1, 2, ["7", "8"])]
    assert len(read_checkins(tracerisk.read(FRAME))) == 4
    with refused("south below its north"):
        read_checkins(file(f"user,time,south,west,north,east\na,{TIME},2,1,1,2\n"))


def foreign(header, row):
    local = FRAME.with_columns(pl.col("time").dt.offset_by("8h"))
    return header + "".join(row.format(*record) + "\n" for record in local.rows())


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (foreign("", "{0},{1},{3},{2}"), {"format": "tdrive"}),
        (foreign("", "{3},{2},{1},{0}"), {"columns": "user=4,time=3,lat=2,lon=1"}),
        (foreign("n,e,who,at\n", "{2},{3},{0},{1}"), {"columns": "user=who,time=at,lat=n,lon=e"}),
        (foreign("user,time,lat,lon\n", "{0},{1},{3},{2}"), {"columns": "lat=lon,lon=lat"}),
        (foreign("user,time,lat,lon\n", "{0},{1:%Y-%d-%m %X},{2},{3}"), {"time_format": "%Y-%d-%m %H:%M:%S"}),
        (foreign("user,time,lat,lon\n", "{0},{1},{2},{3}").encode("cp1252"), {"encoding": "cp1252"}),
        (foreign("user,time,lat,lon\n", "{0},{1},{2},{3}").encode("utf-16"), {"encoding": "utf-16"}),
        (foreign("user,time,stop_id\n", "{0},{1},{2}"), {"places": FRAME.select("lat", "lon", id="lat")}),
    ],
    ids=range(8),
)
def test_our_own_files_ignore_the_options_meant_for_another(file, tmp_path, suffix, text, options):
    options = {**options, "timezone": "Asia/Shanghai"}
    ours, key, met = (tmp_path / f"{name}{suffix}" for name in ("release", "key", "met"))
    tracerisk.read(FRAME, out=ours)
    write_table(pl.DataFrame({"pseudonym": "p", "user": "José"}), key)
    write_table(pl.DataFrame({"user": "José", "with": "b", "time": TIME}), met)
    data, nothing, release = read_several([file(text), None, ours], **options)
    assert (records(data), nothing, records(release)) == (RECORDS, None, RECORDS)
    assert read_key(key, **options).rows() == [("p", "José")]
    assert read_colocations(met, **options).rows() == [("José", "b", TIME)]


def test_each_entry_of_columns_goes_to_the_file_that_it_fits(file):
    a, b = file(f"who,time,lat,lon\n{BODY}", "a.csv"), file(f"uid,at,lat,lon\n{BODY}", "b.csv")
    assert [records(traces) for traces in read_several([a, b], columns="user=who,time=at")] == [RECORDS] * 2
    with refused("lat=north fits no column"):
        read_several([a, b], columns="user=who,time=at,lat=north")


def test_positions_leave_a_file_with_a_clear_header_alone(file):
    sources = [file(BODY, "a.csv"), file(FRAME.select("user", "time", "lon", "lat").write_csv(), "b.csv")]
    assert [records(t) for t in read_several(sources, columns="user=1,time=2,lat=3,lon=4")] == [RECORDS] * 2


def test_a_swap_that_fits_two_files_alike_is_not_guessed(file):
    with refused("any of the files"):
        read_several([file(CLEAN, "a.csv"), file(CLEAN, "b.csv")], columns="lat=lon,lon=lat")


def test_a_format_goes_to_the_file_that_it_fits(file):
    features, table = file(FRAME.write_ndjson(), "a"), file(f"who,time,lat,lon\n{BODY}", "b")
    found = read_several([features, table], format="jsonl", columns="user=who")
    assert [records(traces) for traces in found] == [RECORDS] * 2


def test_a_unit_leaves_numbers_that_show_another_alone(file):
    a, b = (
        file("user,time,lat,lon\na,5000,1,2", "a.csv"),
        file("user,time,lat,lon\na,1700000000,1,2", "b.csv"),
    )
    assert [traces.time_us[0] for traces in read_several([a, b], time_format="ms")] == [5e6, 1.7e15]


def test_the_roles_of_pairs_can_be_exchanged(file):
    assert read_pairs(file("a,b\nx,y\n"), columns="a=b,b=a").rows() == [("y", "x")]
