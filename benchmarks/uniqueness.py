"""``uniqueness`` beside fastmob: the same answers for each attack, then the time of ``location``."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import tracerisk
from benchmarks.harness import TRACERISK, Cost, data_folder, report, run_peer, time_call, time_process
from tracerisk.attacks.uniqueness.exact import ATTACKS


def crowd(people: int, records: int, places: int, hours: int = 720) -> pl.DataFrame:
    """Everyone draws from the same places. With few of them nobody is unique, so no search ends early."""
    rng = np.random.default_rng(0)
    place = rng.integers(places, size=people * records)
    seconds = 1_700_000_000 + rng.integers(hours * 3600, size=len(place))
    return pl.DataFrame(
        {
            "user": "u" + pl.Series(np.repeat(np.arange(people), records)).cast(pl.String),
            "time": pl.Series(seconds * 1_000_000).cast(pl.Datetime("us", "UTC")),
            "lat": 40 + place // 100 / 100,
            "lon": -74 + place % 100 / 100,
        }
    )


def beside_fastmob(frame: pl.DataFrame, attacks: list[str], path: Path) -> None:
    frame.write_parquet(path)
    name = f"{frame['user'].n_unique():,} people"
    for attack, peer in run_peer("fastmob_risk.py", path, 2, *attacks).items():
        call = partial(tracerisk.uniqueness, frame, attack, k=2)
        same = np.isclose(call().table["risk"], peer["risk"]).mean()
        ours, theirs = time_call(call), Cost(*peer["cost"])
        report(f"{name}, {attack}: fastmob", theirs)
        speed = f"{theirs.seconds / ours.seconds:.0f}x fastmob"
        report(f"{name}, {attack}: uniqueness()", ours, f"{speed}; the same risk for {same:.1%}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder) / "data.parquet", Path(folder) / "risk.parquet"
        command = TRACERISK, "uniqueness", data, "--attack", "location", "--out", out
        beside_fastmob(crowd(200, 10, places=6, hours=3), list(ATTACKS), data)
        beside_fastmob(crowd(3000, 30, places=200), ["location"], data)
        report("3,000 people, location: the command", time_process(*command))
        large = crowd(100_000, 30, places=200)
        large.write_parquet(data)
        report("100,000 people, location: the command", time_process(*command))
    real = data_folder() / "checkins" / "foursquare-nyc.parquet"
    for name, traces, cell in ("100,000 people", large, None), ("NYC check-ins, 1 km cells", real, "1km"):
        traces = tracerisk.read(traces)
        for attack in ATTACKS:
            report(
                f"{name}, {attack}", time_call(partial(tracerisk.uniqueness, traces, attack, cell=cell), 1)
            )


if __name__ == "__main__":
    main()
