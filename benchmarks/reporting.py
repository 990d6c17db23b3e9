"""Drawing ``report.html``, for a small city and for one a hundred times its size."""

import json
import sys
import tempfile
from pathlib import Path

import tracerisk
from benchmarks.harness import report, time_call, time_process
from tracerisk.report.html import render

_DRAW = "import json, sys; from tracerisk.report.html import render; render(json.load(open(sys.argv[1])))"


def measure(people: int, path: Path) -> float:
    # Few days, targets and attacks keep the audit short. Only the maps grow with the people.
    city = tracerisk.datasets.city(people, 3)
    document = tracerisk.audit(city, protection="gaussian:200m", only="sightings,home", targets=100).to_dict()
    path.write_text(json.dumps(document))
    cost = time_call(lambda: render(document), repeats=10)
    report(f"render, {people:,} people", cost, f"{len(render(document).encode()) / 1000:.0f} kB")
    first = time_process(sys.executable, "-c", _DRAW, path)
    report("  in a new process, with its imports, as a command pays", first)
    return first.seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(people, Path(folder, "report.json")) for people in (1000, 100_000))
    report("100,000 people against 1,000, in a new process", note=f"{large / small:.1f}x")


if __name__ == "__main__":
    main()
