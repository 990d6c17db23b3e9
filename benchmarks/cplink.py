"""CP-Link beside aeon's DTW plus traj-dist-rs's LCSS: the kernel, the command, an audit's search."""

import tempfile
from pathlib import Path

import numpy as np

import tracerisk
from benchmarks.harness import TRACERISK, Cost, data_folder, report, run_peer, time_call, time_process
from tracerisk import Traces
from tracerisk.attacks.linkage import cplink
from tracerisk.attacks.linkage.cplink.regions import Regions
from tracerisk.attacks.linkage.cplink.warping import Series, warp
from tracerisk.core.arrays import offsets_of, ranges
from tracerisk.core.blocks import spans, thread_count, workers

SAMPLE = 1000
"""Stay regions drawn at random from each side. Every pair of them is warped."""
PAIRS_A_CALL = 100_000


def _sample(traces: Traces, rng: np.random.Generator) -> Series:
    series = Regions.of(traces, cplink.SIMPLE).series
    chosen = rng.choice(len(series.mean_km), SAMPLE, replace=False)
    lengths = series.lengths(chosen)
    centred = series.xyz_km[ranges(series.offsets[chosen], lengths)]
    return Series.of(offsets_of(lengths), centred + np.repeat(series.mean_km[chosen], lengths, axis=0))


def kernel(a: Traces, b: Traces, folder: Path) -> float:
    """Time the kernel, with its sorting and packing, and return the peer's cells a second."""
    rng, hit_km = np.random.default_rng(0), cplink.DEFAULTS.hit_km
    ours, theirs = _sample(a, rng), _sample(b, rng)
    saved = {"hit_km": hit_km}
    for side, series in ("a", ours), ("b", theirs):
        saved[f"{side}_offsets"] = series.offsets
        saved[f"{side}_xy_km"] = np.concatenate([series.points_km(s)[:, :2] for s in range(SAMPLE)])
    np.savez(folder / "series.npz", **saved)
    cells, (i, j) = len(ours.xyz_km) * len(theirs.xyz_km), np.divmod(np.arange(SAMPLE**2), SAMPLE)

    peer = Cost(**run_peer("warping.py", folder / "series.npz"))
    report("aeon DTW + traj-dist-rs LCSS, one core", peer, f"{cells / peer.cpu_seconds / 1e6:.0f} M cells/s")
    calls = [(ours, i[start:stop], theirs, j[start:stop]) for start, stop in spans(len(i), PAIRS_A_CALL)]
    for name, overlap in ("Eq. 1", False), ("Eq. 2", True):
        cost = time_call(lambda overlap=overlap: [warp(*call, hit_km, overlap) for call in calls], repeats=7)
        rate, ratio = cells / cost.cpu_seconds, peer.cpu_seconds / cost.cpu_seconds
        report(
            f"fused kernel, hits by {name}, one core",
            cost,
            f"{rate / 1e6:.0f} M cells/s, {ratio:.1f}x the peer",
        )
    return cells / peer.cpu_seconds


def command(task: Path, peer_seconds: float, folder: Path) -> None:
    def run(task: Path, method: str, *options: object) -> Cost:
        files = task / "a.parquet", task / "b.parquet"
        return time_process(
            TRACERISK, "link", *files, "--out", folder / "links.csv", "--method", method, *options
        )

    small = task.with_name("xsite-small")
    run(small, "cp-link")
    report("link --method cp-link, xsite-small", run(small, "cp-link"))
    simple = run(task, "cp-link-simple")
    report(
        "link --method cp-link-simple, xsite",
        simple,
        f"{peer_seconds / simple.seconds:.0f}x the peer baseline",
    )
    for method in "cp-link", "cp-link-plus":
        cost = run(task, method)
        report(
            f"link --method {method}, xsite",
            cost,
            f"{cost.seconds / simple.seconds:.1f}x cp-link-simple's time",
        )


def function(a: Traces, b: Traces) -> None:
    one, two = (time_call(lambda n=n: tracerisk.link(a, b, method="cp-link", threads=n), 1) for n in (1, 2))
    report("tracerisk.link(method='cp-link'), xsite, one thread", one)
    report(
        "tracerisk.link(method='cp-link'), xsite, two threads", two, f"{one.seconds / two.seconds:.2f}x one"
    )


def audit_search(name: str, traces: Traces) -> None:
    early = traces.time_us < np.median(traces.time_us)
    a, b = traces.keep(early), traces.keep(~early)
    rows = np.arange(min(a.people, 2000))
    report(
        f"{len(rows):,} targets among {b.people:,}, {name}",
        time_call(lambda: cplink.rank(a, b, top=16, rows=rows), 1),
    )


def main() -> None:
    task = data_folder() / "link" / "xsite"
    a, b = (tracerisk.read(task / f"{side}.parquet") for side in "ab")
    with tempfile.TemporaryDirectory() as folder:
        with workers(1):
            peer_rate = kernel(a, b, Path(folder))
        peer_seconds = a.records * b.records / peer_rate / thread_count()
        report(f"peer baseline on xsite, {thread_count()} cores", note=f"{peer_seconds:.0f} s, extrapolated")
        command(task, peer_seconds, Path(folder))
    function(a, b)
    audit_search("cabs", tracerisk.read(data_folder() / "fleets" / "sf-cabs.parquet"))
    audit_search("one synthetic city", tracerisk.datasets.city(10_000))


if __name__ == "__main__":
    main()
