"""The demo: an audit of the synthetic city, whose files stay for trying the other commands."""

from pathlib import Path
from typing import Any

from tracerisk.api.audit import audit
from tracerisk.api.reporting import check_folder
from tracerisk.assessment.results import Audit
from tracerisk.core.blocks import workers
from tracerisk.core.errors import InputError
from tracerisk.datasets import city, services
from tracerisk.io.writing import write_table

MOST_PEOPLE = 2_000_000


def demo(*, out: Path, people: int, seed: int, threads: int | None, scheduler: Any) -> Audit:
    check_folder(out, ())
    if not 1 <= people <= MOST_PEOPLE:
        raise InputError(f"--people must be from 1 to {MOST_PEOPLE:,}, not {people}.")
    with workers(threads, scheduler):
        out.mkdir(parents=True, exist_ok=True)
        write_table(city(people, seed=seed).to_frame(), out / "city.csv")
        a, b, pairs = services(people, seed=seed)
        for name, table in {"service-a": a.to_frame(), "service-b": b.to_frame(), "pairs": pairs}.items():
            write_table(table, out / f"{name}.csv")
        return audit(out / "city.csv", out=out, seed=seed)
