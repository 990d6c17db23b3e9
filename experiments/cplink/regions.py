"""Fig. 1c: stay regions against grid cells."""

import numpy as np
import polars as pl
from sklearn.metrics import davies_bouldin_score

from experiments.cplink.plots import by_task
from experiments.cplink.scoring import REAL_PAIRS
from experiments.study import Study
from experiments.style import COLOURS, legend, line, panels
from tracerisk import Traces
from tracerisk.api import cplink
from tracerisk.attacks.linkage.cplink.linking import check_ins
from tracerisk.core.geometry import cells, distance_m, to_xyz_m
from tracerisk.core.randomness import stream
from tracerisk.core.units import Length

CELLS_KM = [0.2, 0.5, 1, 2, 5, 10, 20, 50]
USERS, LEAST_RECORDS, HOME_KM = 300, 20, 25


def _indices(traces: Traces, labels: np.ndarray) -> dict:
    """Over the users for whom the index exists: those with several regions, but fewer than records."""
    cuts, found = traces.offsets[1:-1], []
    for xyz, label in zip(
        np.split(to_xyz_m(traces.lat, traces.lon), cuts), np.split(labels, cuts), strict=True
    ):
        if 1 < (regions := len(set(label))) < len(label):
            found.append((davies_bouldin_score(xyz - xyz.mean(axis=0), label), regions))
    index, regions = np.array(found or [(np.nan, np.nan)]).T
    low, median, high = np.percentile(index, [25, 50, 75])
    return {"users": len(found), "regions": np.median(regions), "low": low, "median": median, "high": high}


def _near_home(traces: Traces) -> Traces:
    """Without trips: the records around the one at each user's median latitude."""
    middle = np.lexsort([traces.lat, traces.person])[traces.offsets[:-1] + traces.counts // 2][traces.person]
    return traces.keep(
        distance_m(traces.lat, traces.lon, traces.lat[middle], traces.lon[middle]) <= 1000 * HOME_KM
    )


def _compare(traces: Traces) -> list[dict]:
    peaks = cplink.stay_regions(traces, cplink.SIMPLE)["region"].to_numpy()
    grids = {float(km): cells(traces.lat, traces.lon, Length(1000 * km)) for km in CELLS_KM}
    return [{"cell_km": km, **_indices(traces, labels)} for km, labels in {None: peaks, **grids}.items()]


def compactness(study: Study) -> None:
    """Fig. 1c: the Davies-Bouldin index of grid cells and of density-peak stay regions."""
    rows, tasks = [], study.links(*REAL_PAIRS)
    for name, task in tasks.items():
        active = np.flatnonzero(task.a.counts >= min(LEAST_RECORDS, task.a.counts.max()))
        chosen = stream(study.seed, "fig1").permutation(active)[: 5 if study.quick else USERS]
        some = check_ins(task.a.take(chosen), cplink.SIMPLE)
        for label, traces in (name, some), (f"{name}, within {HOME_KM} km", _near_home(some)):
            rows += [{"task": label, **row} for row in _compare(traces)]
    totals = pl.DataFrame(rows)

    figure, axes = panels(
        "Davies-Bouldin index of a user's regions: median and quartiles", len(tasks), 2, sharey=True
    )
    for part, panel in by_task(totals, axes.ravel()):
        peaks, grid = part.row(0, named=True), part[1:]
        line(panel, grid["cell_km"], grid["median"], 0, "grid cells", (grid["low"], grid["high"]))
        panel.axhline(peaks["median"], color=COLOURS[1], label="density peaks")
        panel.axhspan(peaks["low"], peaks["high"], color=COLOURS[1], alpha=0.15, linewidth=0)
        panel.set(xscale="log", xlabel="cell size (km)", ylabel="index (lower is more compact)")
    axes[0, 0].set_ylim(0)
    legend(figure)
    study.save("cplink-fig1", totals, figure)
