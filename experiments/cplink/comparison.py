"""Fig. 7: every method side by side, each baseline at its best resolution."""

from itertools import product

import numpy as np
import polars as pl

from experiments.cplink.plots import by_task
from experiments.cplink.scoring import METRICS, REAL_PAIRS, SMALL_TASKS, curve, run, totals
from experiments.study import LinkTask, Study
from experiments.style import COLOURS, legend, line, panels
from tracerisk.attacks.linkage.methods import METHODS, linker
from tracerisk.core.units import parse_length

CELLS = ["0.0001deg", "0.001deg", "0.003deg", "0.01deg", "0.03deg", "0.1deg", "1deg"]
INTERVALS = ["1h", "1d", "30d"]
SERIES = {method: k for k, method in enumerate(METHODS)}


def resolutions(method: str) -> list[dict[str, str]]:
    """Every setting of the method's cell and time bin; one empty setting where it has neither."""
    steps = {
        name: values
        for name, values in [("cell", CELLS), ("interval", INTERVALS)]
        if name in linker(method).parameters
    }
    return [dict(zip(steps, values, strict=True)) for values in product(*steps.values())]


def _sweep(tasks: dict[str, LinkTask]) -> pl.DataFrame:
    rows = [
        {
            "task": name,
            "method": method,
            "cell": None,
            "interval": None,
            **setting,
            **totals(run(name, task, method, setting)),
        }
        for name, task in tasks.items()
        for method in METHODS
        for setting in resolutions(method)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _best(sweep: pl.DataFrame, *within: str) -> pl.DataFrame:
    """The setting with the highest top-1, and as ``best_f1`` the highest F1 of any setting and decision.

    Both are chosen on the answers, which favours the baselines.
    """
    at_best = pl.exclude("best_f1").get(pl.col("top_1").arg_max())
    highest = pl.max_horizontal("best_f1", "f1").max()
    return sweep.group_by("task", "method", *within, maintain_order=True).agg(at_best, best_f1=highest)


def all_tasks(study: Study) -> None:
    """All eight methods on every task, each baseline at its best resolution."""
    study.save("cplink-all-methods", _best(_sweep(study.links(*SMALL_TASKS, "xsite"))))


def methods(study: Study) -> None:
    """Fig. 7a and 7b: precision, recall, F1 and AUC of every method, and precision against recall."""
    tasks = study.links(*REAL_PAIRS)
    best = _best(_sweep(tasks))
    figure, axes = panels("Every method; baselines at their best resolution", 2, len(tasks), sharey="row")
    figure.set_figwidth(9)
    for (part, bars), curves in zip(by_task(best, axes[0]), axes[1], strict=True):
        for row in part.iter_rows(named=True):
            series, heights = SERIES[row["method"]], [row[metric] or 0 for metric in METRICS]
            bars.bar(
                np.arange(len(METRICS)) + (series - 3.5) / 10,
                heights,
                0.1,
                color=COLOURS[series],
                label=row["method"],
            )
            setting = {name: row[name] for name in ("cell", "interval") if row[name]}
            precision, recall = curve(run(row["task"], tasks[row["task"]], row["method"], setting))
            curves.plot(recall, precision, color=COLOURS[series], linewidth=1.2)
        bars.set_xticks(range(len(METRICS)), METRICS.values())
        curves.set(xlabel="recall", ylabel="precision", xlim=(0, None), ylim=(0, 1.02))
    legend(figure, len(METHODS))
    study.save("cplink-fig7", best, figure)


def resolution(study: Study) -> None:
    """Fig. 7c: the best F1 over thresholds and time bins, by cell size."""
    tasks = study.links(*REAL_PAIRS)
    table = _best(_sweep(tasks), "cell")
    sizes_km = [parse_length(cell, "cell").metres / 1000 for cell in CELLS]
    figure, axes = panels("Spatial resolution; methods without cells are level", 1, len(tasks), sharey=True)
    for part, panel in by_task(table, axes[0]):
        for (method,), rows in part.partition_by("method", as_dict=True).items():
            look = {"marker": ""} if len(rows) == 1 else {}
            line(panel, sizes_km, np.resize(rows["best_f1"], len(CELLS)), SERIES[method], method, **look)
        panel.set(xscale="log", xlabel="cell height (km)", ylabel="F1 at the best threshold")
    axes[0, 0].set_ylim(0)
    legend(figure)
    study.save("cplink-fig7c", table, figure)
