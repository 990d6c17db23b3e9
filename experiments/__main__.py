"""Redraw the papers' figures and tables. Without data, run on a small synthetic city as a quick test."""

import argparse
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from experiments.study import Study
from tracerisk import InputError
from tracerisk.core.blocks import workers

PAPERS = {"cplink": ("own_link", "--link"), "colocation": ("own_traces", "--traces")}
"""Each paper's package, with the field of ``Study`` and the option that hold a user's own data for it."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m experiments", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="cplink, colocation or one of --list; by default, all")
    add("--list", action="store_true", help="name the experiments and stop")
    add("--data", type=Path, metavar="DIR", help="the folder of research data sets")
    add("--traces", type=Path, metavar="FILE", help="your own traces, for the co-location experiments")
    add("--friends", type=Path, metavar="FILE", help="pairs of friends among --traces")
    add("--link", type=Path, nargs=3, metavar=("A", "B", "PAIRS"), help="your own two services, for CP-Link")
    add("--out", type=Path, metavar="DIR", help="docs/figures for --data alone, or tracerisk-report/figures")
    add("--seed", type=int, default=0)
    add("--threads", type=int)
    return parser


def _chosen(names: list[str], study: Study) -> dict[str, Callable[[Study], None]]:
    usable = [paper for paper, (own, _) in PAPERS.items() if study.quick or study.data or getattr(study, own)]
    chosen = {}
    for name in names or usable:
        paper = name.partition("-")[0]
        if paper in PAPERS and paper not in usable:
            raise InputError(f"{name} needs --data or {PAPERS[paper][1]}.")
        known = import_module(f"experiments.{paper}").EXPERIMENTS if paper in PAPERS else {}
        matching = {key: run for key, run in known.items() if name in (key, paper)}
        if not matching:
            raise InputError(f"There is no experiment {name!r}. --list names them.")
        chosen |= matching
    return chosen


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    published = options.data and not (options.traces or options.link)
    out = options.out or Path("docs" if published else "tracerisk-report", "figures")
    study = Study(out, options.data, options.traces, options.friends, options.link, options.seed)
    try:
        with workers(options.threads):
            for name, run in _chosen(options.names, study).items():
                print(f"{name:<24} {run.__doc__.splitlines()[0]}", flush=True)
                if not options.list:
                    start = time.perf_counter()
                    run(study)
                    print(f"{'':<24} written to {out} in {time.perf_counter() - start:.0f} s", flush=True)
    except (InputError, OSError) as error:
        parser.exit(2, f"Error: {error}\n")


if __name__ == "__main__":
    main()
