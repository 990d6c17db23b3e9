"""What every benchmark shares: clocks, peak memory, the peers' environment and the table of results."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PEER_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
TRACERISK = Path(sys.executable).with_name("tracerisk")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_gib: float | None = None


def time_call(call: Callable[[], object], repeats: int = 3) -> Cost:
    """The best of several calls in this process."""
    costs = []
    for _ in range(repeats):
        start, cpu_start = time.perf_counter(), time.process_time()
        call()
        costs.append(Cost(time.perf_counter() - start, time.process_time() - cpu_start))
    return min(costs, key=lambda cost: cost.seconds)


def time_process(*command: object, statuses: tuple[int, ...] = (0,)) -> Cost:
    """One run of a program, with its peak memory."""
    launcher = [sys.executable, "-S", __file__, *map(str, command)]
    done = subprocess.run(launcher, capture_output=True, text=True, check=True)
    status, *cost = json.loads(done.stdout)
    if status not in statuses:
        raise RuntimeError(f"{command} exited with {status}: {done.stderr}")
    return Cost(*cost)


def run_peer(script: str, *arguments: object) -> dict:
    """Run ``benchmarks/peers/<script>`` in the peers' environment and return the JSON that it prints."""
    command = [PEER_PYTHON, ROOT / "benchmarks" / "peers" / script, *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def report(name: str, cost: Cost | None = None, note: str = "") -> None:
    """Print one row of results."""
    times = f"{cost.seconds:8.3f} s {cost.cpu_seconds:8.2f} cpu" if cost else ""
    memory = f"{cost.peak_gib:5.2f} GiB" if cost and cost.peak_gib else ""
    print(f"{name:<62} {times:<23} {memory:<9} {note}".rstrip(), flush=True)


def data_folder() -> Path:
    """The folder of research data sets that ``--data`` names."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    return parser.parse_known_args()[0].data


def _launch(command: list[str]) -> None:
    # A child's peak memory starts from its parent's, so a small process in between does the measuring.
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(json.dumps([os.waitstatus_to_exitcode(status), seconds, cpu_seconds, usage.ru_maxrss / 2**20]))


if __name__ == "__main__":
    _launch(sys.argv[1:])
