"""Time and peak memory of ``link`` for every method on every task, each baseline at its best resolution."""

import csv
import tempfile
from pathlib import Path

from benchmarks.harness import ROOT, TRACERISK, Cost, data_folder, report, time_process

BEST = ROOT / "docs" / "figures" / "cplink-all-methods.csv"


def _link(row: dict[str, str], out: Path) -> Cost:
    files = (data_folder() / "link" / row["task"] / f"{side}.parquet" for side in "ab")
    settings = [f"--set={name}={row[name]}" for name in ("cell", "interval") if row[name]]
    return time_process(TRACERISK, "link", *files, "--out", out, "--method", row["method"], *settings)


def main() -> None:
    rows = list(csv.DictReader(BEST.read_text().splitlines()))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "links.csv")
        # Between them these compile every kernel, so that no timed run does.
        for row in rows:
            if row["task"] == "xsite-small" and row["method"] in ("evidence", "cp-link", "wyci"):
                _link(row, out)
        for row in rows:
            report(f"link --method {row['method']}, {row['task']}", _link(row, out))


if __name__ == "__main__":
    main()
