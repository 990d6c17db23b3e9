"""Ten times the people in the same city, one thread against two, and a million people."""

import tempfile
from pathlib import Path

from benchmarks.harness import TRACERISK, Cost, report, time_process
from tracerisk.datasets import city, services


def run(command: str, people: int, folder: Path, *options: object) -> Cost:
    files = [folder / f"{name}-{people}.parquet" for name in (["city"] if command == "audit" else ["a", "b"])]
    if not files[0].exists():
        for path, traces in zip(
            files, [city(people)] if command == "audit" else services(people), strict=False
        ):
            traces.to_frame().write_parquet(path)
    out = folder / ("report" if command == "audit" else "links.parquet")
    return time_process(TRACERISK, command, *files, "--out", out, *options)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for command in "link", "audit":
            run(command, 1000, folder)
            small, large = run(command, 10_000, folder), run(command, 100_000, folder)
            report(f"{command}, 10,000 people", small)
            slower, larger = large.seconds / small.seconds, large.peak_gib / small.peak_gib
            report(f"{command}, 100,000 people", large, f"{slower:.1f}x the time, {larger:.1f}x the memory")
            alone = run(command, 100_000, folder, "--threads", 1)
            report(
                f"{command}, 100,000 people, one thread",
                alone,
                f"all cores give {alone.seconds / large.seconds:.2f}x",
            )
        report("audit, 1,000,000 people", run("audit", 1_000_000, folder))


if __name__ == "__main__":
    main()
