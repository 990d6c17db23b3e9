"""``audit``, ``compare`` and ``demo`` through each door, and each attack on its own."""

import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import tracerisk
from benchmarks.harness import TRACERISK, data_folder, report, time_call, time_process
from benchmarks.inputs import awkward_inputs
from tracerisk.core.progress import shown_on

REAL = [
    "fleets/austin-buses.csv.gz",
    "checkins/foursquare-nyc.parquet",
    "link/xsite/b.parquet",
    "fleets/sf-cabs.parquet",
]


def start_up(folder: Path) -> None:
    def best(*command):
        return min((time_process(*command) for _ in range(5)), key=lambda cost: cost.seconds)

    floor, usage = best(sys.executable, "-c", "import typer, rich.console"), best(TRACERISK, "--help")
    report("import typer, rich.console", floor)
    report("tracerisk --help", usage, f"{usage.seconds / floor.seconds:.1f}x")
    demo = "env", f"NUMBA_CACHE_DIR={folder / 'kernels'}", TRACERISK, "demo", "--out", folder / "demo"
    report("demo, compiling", time_process(*demo))
    report("demo, again", time_process(*demo))


def each_attack(name: str, path: Path) -> None:
    seconds = Counter()

    @contextmanager
    def clock(label, steps):
        start = time.perf_counter()
        yield lambda: None
        seconds[label] += time.perf_counter() - start

    traces = tracerisk.read(path)
    with shown_on(clock):
        cost = time_call(partial(tracerisk.audit, traces), repeats=1)
    attacks = (
        f"{label.split()[1]} {spent:.1f}" for label, spent in seconds.items() if label.startswith("Attack: ")
    )
    report(f"tracerisk.audit(Traces) {name}", cost, ", ".join(attacks))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        start_up(folder)
        tracerisk.audit(tracerisk.datasets.city(100))
        real = {name: data_folder() / name for name in REAL if (data_folder() / name).exists()}
        for name, path in (real | awkward_inputs(folder)).items():
            report(f"audit {name}", time_process(TRACERISK, "audit", path, "--out", folder))
            each_attack(name, path)

        city, release, key = folder / "demo/city.csv", folder / "release.csv", folder / "key.csv"
        spec = "gaussian:500m,time:1h"
        tracerisk.protect(city, protection=spec, out=release, key=key)
        report(
            f"audit city --protection {spec}",
            time_process(TRACERISK, "audit", city, "--protection", spec, "--out", folder),
        )
        report(
            "audit city --release",
            time_process(TRACERISK, "audit", city, "--release", release, "--key", key, "--out", folder),
        )
        report("compare city", time_process(TRACERISK, "compare", city, "--out", folder, statuses=(0, 3)))
        report(
            "tracerisk.compare(city, one protection)",
            time_call(partial(tracerisk.compare, city, protection=spec), 1),
        )


if __name__ == "__main__":
    main()
