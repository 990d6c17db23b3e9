"""A trial run on a few people, which fits the model of the sightings and sizes the full search."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.encounters import Graph
from tracerisk.attacks.identification.joint.scene import Scene
from tracerisk.attacks.identification.joint.sightings import Explanations, Model, Seen
from tracerisk.attacks.identification.knowledge import Knowledge
from tracerisk.core.arrays import Floats

_SIGHTINGS = 600
_HITS = 10_000_000
_SHORT = 32
_TRIAL = 128
_LONG = 600
_PAIRS = 600_000
_MEETINGS_PER_PERSON = 15
_EXPLAINED = 0.9
# Where sightings fit whole crowds and single out almost nobody, a glance at each does as well as a search.
_HOPELESS = 0.005
_CROWD = 4000


@dataclass(frozen=True, eq=False)
class Plan:
    """How to search."""

    size: int
    """The length of the shortlists."""
    hits: int
    """The most traces that one point may find."""
    seen: Seen | None = None
    model: Model | None = None


def plan(scene: Scene, knowledge: Knowledge, graph: Graph | None, top: int) -> Plan:
    """Short lists and records alone where those settle the matter; otherwise more of both."""
    traces, people, sightings = scene.traces.people, len(knowledge.ids), knowledge.sightings
    load = people + (len(graph.time_us) // _MEETINGS_PER_PERSON if graph else 0)
    short = min(max(_SHORT, top), traces)
    long = int(np.clip(_PAIRS // load, short, min(max(_LONG, short), traces)))
    rows = None if sightings is None else sightings.index_of(knowledge.ids)
    if sightings is None or rows is None or rows.max() < 0:
        return Plan(long, traces // 10)
    seen = Seen.of(scene, sightings, rows, knowledge.blur)
    few = seen.take(
        np.flatnonzero(rows >= 0)[:: len(seen.busy) // max(min(_SIGHTINGS, 4 * _HITS // traces), 100) + 1]
    )

    def trial(kept: float) -> tuple[Model, Explanations, Floats, Floats]:
        model = Model.of(scene, knowledge, kept)
        _, others, explanations = model.search(few, traces if traces <= _LONG else _TRIAL, [])
        model = model.fitted(few, explanations)
        return model, explanations, explanations.ratios(model.weights)[0], others

    model, explanations, ratios, others = trial(scene.blur.kept * (1 if knowledge.of_records else 0.5))
    best = few.sum(np.log(ratios)).argmax(1)
    explained = float((ratios[np.arange(len(ratios)), best[few.owner]] > 2 * model.weights[-1]).mean())
    if model.gaps is None and explained < _EXPLAINED:
        model, explanations, ratios, others = trial(explained * _EXPLAINED)
    score = few.sum(np.log(ratios))
    chance = np.exp(score - np.logaddexp(np.logaddexp.reduce(score, axis=1), others + score[:, -1])[:, None])
    if traces <= _LONG:
        chance = -np.sort(-chance)
    if chance.max(1).mean() < _HOPELESS and explanations.hits > _CROWD:
        return Plan(short, _CROWD, seen, model.glancing(_CROWD))
    settled = chance[:, :short].sum(1).mean() > 0.99 and long < traces
    return Plan(short if settled else long, explanations.hits, seen, model)
