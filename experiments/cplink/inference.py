"""Fig. 3 to 5: how much the inferred locations add, and how good they are."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from experiments.cplink.plots import by_task, draw_shares, lines, shares_above
from experiments.study import Study
from experiments.style import legend, panels
from tracerisk import Traces
from tracerisk.api import cplink
from tracerisk.attacks.linkage.cplink.linking import check_ins
from tracerisk.attacks.linkage.cplink.trees import frequent_items
from tracerisk.core.geometry import to_xyz_m
from tracerisk.core.randomness import stream

THRESHOLDS = [0.03, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1, 0.15]
STEPS = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
HELD_BACK = 0.2


def _services(study: Study) -> Iterator[tuple[str, Traces]]:
    for name, task in study.links("foursquare-twitter").items():
        labels = ("Foursquare", "Twitter") if name == "foursquare-twitter" else (f"{name}, A", f"{name}, B")
        yield from zip(labels, (check_ins(side, cplink.DEFAULTS) for side in (task.a, task.b)), strict=True)


def sparsity(study: Study) -> None:
    """Fig. 3: records of a user and of their associates, and the height of the LFP-tree."""
    parts = []
    for name, traces in _services(study):
        pairs = cplink.associated_users(traces)
        user, associate = (traces.index_of(pairs[column]) for column in ("user", "associate"))
        associates = np.bincount(user, traces.counts[associate], traces.people)
        height = cplink.tree_heights(traces)["height"].to_numpy()
        shares = shares_above(STEPS, own=traces.counts, group=traces.counts + associates, height=height)
        parts.append(shares.insert_column(0, pl.lit(name).alias("task")))
    totals = pl.concat(parts)
    labels = {"own": "own records", "group": "with their associates'", "height": "height of the tree"}
    figure = draw_shares("Records to mine, and the height of the LFP-tree", totals, labels)
    study.save("cplink-fig3", totals, figure)


def _frequent_places(traces: Traces, parameters: cplink.Parameters) -> pl.DataFrame:
    """The widest reading of "hidden locations": every place in a user's tree, be it their own or not."""
    items = frequent_items(traces, np.arange(traces.people), parameters).unique(["user", "place"])
    place = items["place"].to_numpy()
    return pl.DataFrame(
        {"user": traces.ids.gather(items["user"]), "lat": traces.lat[place], "lon": traces.lon[place]}
    )


def increment(study: Study) -> None:
    """Fig. 4: the records that inference adds, by Jaccard threshold."""
    rows = []
    for name, traces in _services(study):
        for threshold in THRESHOLDS:
            parameters, shares = cplink.Parameters(jaccard_threshold=threshold), []
            for gained in cplink.inferred_locations(traces, parameters), _frequent_places(traces, parameters):
                counts = np.bincount(traces.index_of(gained["user"]), minlength=traces.people)
                shares += np.mean(counts / traces.counts), np.mean(counts > 0), counts.sum() / traces.records
            rows.append((name, threshold, *shares))
    labels = {
        "per_user": "mean increase of a user",
        "gainers": "users who gain",
        "overall": "increase of all records",
    }
    wide = {f"{column}_with_own": f"{label}, own places too" for column, label in labels.items()}
    totals = pl.DataFrame(rows, ["task", "jaccard_threshold", *labels, *wide], orient="row")
    _draw_by_threshold(study, "cplink-fig4", "Records added by inference", totals, labels, wide)


def _hit_share(inferred: pl.DataFrame, traces: Traces, records: np.ndarray) -> float | None:
    """The share of ``inferred`` that hit one of their own user's chosen ``records``."""
    if inferred.is_empty():
        return None
    hit_m = 1000 * cplink.DEFAULTS.hit_km

    def placed(person: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        # A fourth axis keeps users more than a hit apart.
        return np.column_stack([to_xyz_m(lat, lon), 2 * hit_m * person])

    tree = KDTree(placed(traces.person[records], traces.lat[records], traces.lon[records]))
    guesses = placed(
        traces.index_of(inferred["user"]), inferred["lat"].to_numpy(), inferred["lon"].to_numpy()
    )
    return np.mean(tree.query(guesses, distance_upper_bound=1.5 * hit_m)[0] <= hit_m)


def hitting_ratio(study: Study) -> None:
    """Fig. 5: inferred locations that hit a user's records, be they seen or held back."""
    rows = []
    for name, traces in _services(study):
        hidden = stream(study.seed, "fig5").random(traces.records) < HELD_BACK
        for threshold in THRESHOLDS:
            parameters = cplink.Parameters(jaccard_threshold=threshold)
            printed, with_own = (
                _hit_share(infer(traces, parameters), traces, np.arange(traces.records))
                for infer in (cplink.inferred_locations, _frequent_places)
            )
            held_back = _hit_share(
                cplink.inferred_locations(traces.keep(~hidden), parameters), traces, hidden
            )
            rows.append((name, threshold, printed, held_back, with_own))
    labels = {"printed": "hit a record that was seen", "held_back": "hit a held-back record"}
    wide = {"printed_with_own": "hit a record that was seen, own places too"}
    totals = pl.DataFrame(rows, ["task", "jaccard_threshold", *labels, *wide], orient="row")
    _draw_by_threshold(study, "cplink-fig5", "Hitting ratio of the inferred locations", totals, labels, wide)


def _draw_by_threshold(
    study: Study, name: str, title: str, totals: pl.DataFrame, labels: dict, wide: dict
) -> None:
    figure, axes = panels(title, 1, 2, sharey=True)
    for part, panel in by_task(totals, axes[0]):
        lines(panel, part, "jaccard_threshold", labels)
        lines(panel, part, "jaccard_threshold", wide, linestyle="--", markerfacecolor="white")
        panel.set(xlabel="Jaccard threshold", ylabel="share")
    axes[0, 0].set_ylim(0)
    legend(figure, 2)
    study.save(name, totals, figure)
