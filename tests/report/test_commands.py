"""The commands that a report gives run as they stand."""

import html
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

import tracerisk
from tests.report import documents
from tracerisk.report.html import render

READING = "--columns", "user=card no", "--timezone", "Europe/Rome"


def commands_in(page):
    blocks = re.findall(r"<pre>(.*?)</pre>", page, re.DOTALL)
    return [html.unescape(re.sub("<.*?>", "", block)) for block in blocks]


def written(folder):
    return [shlex.split(command)[1:] for command in commands_in(Path(folder, "report.html").read_text())]


@pytest.fixture
def trips(cli, tmp_path, monkeypatch):
    path = tmp_path / "private folder" / "-Ann's $trips.csv"
    path.parent.mkdir()
    tracerisk.datasets.city(20, 4).to_frame().rename({"user": "card no"}).write_csv(path)
    monkeypatch.chdir(path.parent)
    return path


def test_the_command_to_repeat_an_audit_gives_the_same_report(cli, trips):
    options = "--protection", "gaussian:200m", "--only", "sightings,home", "--sightings", 2, "--seed", 7
    first = cli("audit", trips, *options, "--unit", "bus", *READING, "--out", "first", "--json")
    assert "private folder" not in Path("first/report.html").read_text()
    assert cli(*written("first")[-1], "--json") == first


def test_the_steps_after_a_comparison_write_a_release_and_audit_it(cli, trips):
    options = "--protection", "gaussian:200m", "--max-risk", "100%", "--meetings", 0, "--seed", 7
    first = cli("compare", trips, *options, "--unit", "bus", *READING, "--out", "first", "--json")
    protect, audit, repeat = written("first")
    assert "--seed" not in protect
    cli(*protect)
    assert "all 20 buses tested" in " ".join(cli(*audit).stdout.split())
    assert cli(*repeat, "--json") == first


def test_a_shell_reads_back_any_name():
    name = 'a\'b\\n "$(c)"\n\x1b\udcff é'
    audit = documents.foreign(name)
    pasted = documents.terminal(audit).partition("  tracerisk compare")[2]
    page = commands_in(render(audit))[0].removeprefix("tracerisk compare")
    for arguments in pasted, page:
        shell = subprocess.run(["bash", "-c", f"printf '%s\\0' {arguments}"], capture_output=True, check=True)
        assert os.fsdecode(shell.stdout).split("\0")[:-1] == [
            f"{name}.csv", "--max-risk", "20%", "--unit", name, "--columns", f"user={name}",
            "--out", "comparison",
        ]  # fmt: skip
