"""What runs in blocks: its gain from a second thread, and its cost on a Dask cluster on this machine."""

import resource
import time
from contextlib import contextmanager
from functools import partial

from distributed import Client, LocalCluster, get_task_stream

import tracerisk
from benchmarks.harness import report, time_call
from tracerisk.core.progress import shown_on
from tracerisk.datasets import city, services

PEOPLE = 100_000


def seconds_in_blocks(call) -> float:
    spent = []

    @contextmanager
    def clock(label, steps):
        start = time.perf_counter()
        yield lambda: None
        spent.append((time.perf_counter() - start) * (steps is not None))

    with shown_on(clock):
        call()
    return sum(spent)


def on_a_cluster(name: str, call) -> None:
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        with get_task_stream(client) as stream:
            cost = time_call(partial(call, scheduler=client), repeats=1)
        peak_kib = max(client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values())
    steps = (step for block in stream.data for step in block["startstops"] if step["action"] == "compute")
    blocks_s = [step["stop"] - step["start"] for step in steps]
    note = f"{len(blocks_s)} blocks, {sum(blocks_s):.1f} s in all, the longest {max(blocks_s):.1f} s"
    report(
        f"{name}, two workers (cpu: the client's)",
        cost,
        f"{note}; a worker peaks at {peak_kib / 2**20:.2f} GiB",
    )


def main() -> None:
    tracerisk.audit(city(100))
    calls = {
        "audit": partial(tracerisk.audit, city(PEOPLE)),
        "link": partial(tracerisk.link, *services(PEOPLE)[:2]),
    }
    for command, call in calls.items():
        name = f"{command}, {PEOPLE:,} people"
        one, two = (seconds_in_blocks(partial(call, threads=threads)) for threads in (1, 2))
        report(
            f"{name}, steps in blocks",
            note=f"{one:.1f} s on one thread, {two:.1f} s on two: {one / two:.2f}x",
        )
        on_a_cluster(name, call)


if __name__ == "__main__":
    main()
