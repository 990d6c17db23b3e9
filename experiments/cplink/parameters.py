"""Fig. 6 and Table 4: CP-Link's parameters and variants."""

import time
from dataclasses import replace

import polars as pl

from experiments.cplink.inference import THRESHOLDS
from experiments.cplink.plots import by_task, lines
from experiments.cplink.scoring import METRICS, REAL_PAIRS, SMALL_TASKS, run, totals
from experiments.study import LinkTask, Study
from experiments.style import legend, panels
from tracerisk.attacks.linkage.methods import linker

SWEEPS = {"jaccard_threshold": THRESHOLDS, "cutoff_percentile": [0.5, 1.0, 1.5, 2.0, 2.5, 5.0]}
SIMILARITIES = [0.5, 0.7, 0.8, 0.9, 1.0, 1.2, 1.4, 1.6, 1.8, 1.9, 1.95]
AXES = {
    "jaccard_threshold": "Jaccard threshold",
    "cutoff_percentile": "p (%)",
    "threshold": "similarity threshold",
}


def _sweep(name: str, task: LinkTask) -> list[tuple[str, float, dict]]:
    found = [
        (parameter, value, totals(run(name, task, "cp-link", {parameter: value})))
        for parameter, values in SWEEPS.items()
        for value in values
    ]
    usual = run(name, task, "cp-link")
    for value in SIMILARITIES:
        linked = usual.best_score > value
        found.append(
            (
                "threshold",
                value,
                totals(replace(usual, linked=linked, linked_right=usual.within[:, 0] * linked)),
            )
        )
    return found


def sensitivity(study: Study) -> None:
    """Fig. 6: accuracy by Jaccard threshold, nearest-neighbour percentage and similarity threshold."""
    tasks = study.links(*REAL_PAIRS)
    table = pl.DataFrame(
        {"task": name, "parameter": parameter, "value": value, **found}
        for name, task in tasks.items()
        for parameter, value, found in _sweep(name, task)
    )
    figure, axes = panels("CP-Link by its parameters", len(tasks), len(AXES), sharey=True)
    for (parameter, label), column in zip(AXES.items(), axes.T, strict=True):
        for part, panel in by_task(table.filter(parameter=parameter), column):
            lines(panel, part, "value", {key: name for key, name in METRICS.items() if key != "top_1"})
            panel.set(xlabel=label)
    axes[0, 0].set_ylim(0)
    legend(figure, 5)
    study.save("cplink-fig6", table, figure)


def plus(study: Study) -> None:
    """Table 4: CP-Link against CP-Link+ and the simple form, with processor time for each user of A."""
    rows = []
    for name, task in study.links(*SMALL_TASKS).items():
        for method in "cp-link-simple", "cp-link", "cp-link-plus":
            found = totals(run(name, task, method))
            start = time.process_time()
            linker(method).rank(task.a, task.b, top=1)
            cpu_ms = 1000 * (time.process_time() - start) / task.a.people
            rows.append({"task": name, "method": method, **found, "cpu_ms_a_user": cpu_ms})
    study.save("cplink-table4", pl.DataFrame(rows))
