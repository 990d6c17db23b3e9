"""Other ways to read the paper, in case one of them explains its higher figures."""

import numpy as np
import polars as pl

from experiments.cplink.robustness import on_prepared, with_inferred
from experiments.cplink.scoring import SMALL_TASKS, run, totals, true_pairs
from experiments.study import LinkTask, Study
from tracerisk.attacks.linkage import cplink
from tracerisk.attacks.linkage.accuracy import auc
from tracerisk.attacks.linkage.cplink.linking import check_ins
from tracerisk.core.randomness import stream

SETTINGS = {
    "defaults": {},
    "no inference": {"infer": False},
    "Eq. 14 in 100 m": {"scale": "100m"},
    "Eq. 14 in km": {"scale": "1km"},
    "Eq. 14 in degrees": {"scale": "1deg"},
    "hit radius 25 m": {"hit_radius": "25m"},
    "hit radius 500 m": {"hit_radius": "500m"},
    "3 peaks": {"peaks": 3},
    "30 peaks": {"peaks": 30},
}
SPARSE_RECORDS = 5
AUC_PAIRS = 400


def _partners(task: LinkTask, most: int | None, rng: np.random.Generator) -> LinkTask:
    rows, columns = true_pairs(task)
    chosen = rng.permutation(len(rows))[:most]
    return LinkTask(task.a.take(np.unique(rows[chosen])), task.b.take(np.unique(columns[chosen])), task.pairs)


def _auc_of_all_pairs(task: LinkTask) -> float | None:
    """The chance that a true pair scores higher than any other pair, be it ranked first or not."""
    found = cplink.rank(task.a, task.b, top=task.b.people)
    score, right = np.zeros((2, task.a.people, task.b.people))
    listed = np.nonzero(found.index >= 0)
    score[listed[0], found.index[listed]], right[true_pairs(task)] = found.score[listed], 1
    return auc(score.ravel(), right.ravel())


def other_readings(study: Study) -> None:
    """CP-Link under other readings: units, inference for sparse users only, accounts with a partner only."""
    rows = []
    for name, task in study.links(*SMALL_TASKS).items():
        rng = stream(study.seed, "readings")
        found = {
            reading: totals(run(name, task, "cp-link", changes)) for reading, changes in SETTINGS.items()
        }
        sides = (check_ins(side, cplink.DEFAULTS) for side in (task.a, task.b))
        a, b = (with_inferred(side, np.flatnonzero(side.counts <= SPARSE_RECORDS), 0, rng) for side in sides)
        found["inference for sparse users only"] = on_prepared(task, a, b)
        found["accounts with a partner only"] = totals(run(name, _partners(task, None, rng), "cp-link"))
        found["AUC over all pairs"] = {"auc": _auc_of_all_pairs(_partners(task, AUC_PAIRS, rng))}
        rows += [{"task": name, "reading": reading, **metrics} for reading, metrics in found.items()]
    study.save("cplink-readings", pl.DataFrame(rows))
