"""The installed program, as a process of its own."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tracerisk.cli.main import COMMANDS
from tracerisk.datasets import city, services

PROGRAM = Path(sys.executable).with_name("tracerisk")


@pytest.mark.parametrize("arguments", [["--help"], ["audit", "--help"], ["link", "--help"]])
def test_help_loads_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", PROGRAM, *arguments], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "Usage" in done.stdout and "typer" in loaded
    assert not loaded & {"numba", "numpy", "polars", "matplotlib"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_json(cli, command):
    assert "--json" in cli(command, "--help").stdout


def test_with_json_an_error_is_a_document_too(cli):
    assert "missing.csv" in cli("audit", "missing.csv", "--json", status=2)["error"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_an_interrupt_leaves_no_file(tmp_path, stop):
    city(3000).to_frame().write_parquet(tmp_path / "city.parquet")
    screen, terminal = pty.openpty()
    command = [PROGRAM, "audit", "city.parquet", "--people-out", "people.csv"]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Attack: " not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(stop)
        assert process.wait(60) == 130
    os.close(screen)
    assert [path.name for path in tmp_path.iterdir()] == ["city.parquet"]


def test_the_run_that_compiles_says_so_once_and_gives_the_same_result(tmp_path):
    for name, traces in zip("ab", services(300), strict=False):
        traces.to_frame().write_parquet(tmp_path / f"{name}.parquet")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    notices = []
    for out in "first.csv", "second.csv":
        command = [PROGRAM, "link", "a.parquet", "b.parquet", "--top", "3", "--out", out]
        notices.append(
            subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stderr
        )
    assert [text.count(b"Compiling") for text in notices] == [1, 0]
    assert (tmp_path / "first.csv").read_text() == (tmp_path / "second.csv").read_text()
