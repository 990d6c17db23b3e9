"""How the risk changes with what the attacker knows, with a person's records and with the crowd."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracerisk.assessment.figures import Outcome
from tracerisk.assessment.scene import Scene
from tracerisk.assessment.trials.sightings import CURVE_REACH, co_location, sightings
from tracerisk.core.progress import task

Point = Mapping[str, Any]
"""What was varied, then the fields of an ``Estimate``."""

_CROWD_DIVISORS = (100, 30, 10, 3)
_SMALLEST_GROUP = 10
_RECORD_GROUPS = 5


@dataclass(frozen=True)
class Curves:
    """All but ``colocations`` are of the ``sightings`` attack, and are empty where it did not run."""

    sightings: tuple[Point, ...] = ()
    colocations: tuple[Point, ...] = ()
    records: tuple[Point, ...] = ()
    crowd: tuple[Point, ...] = ()


def trace_curves(scene: Scene, outcomes: Mapping[str, Outcome]) -> Curves:
    options, seen, met = scene.study.options, outcomes.get("sightings"), outcomes.get("co-location")
    by_sightings, by_meetings = {}, {}
    with task("Varying what the attacker knows"):
        if seen:
            by_sightings = {k: sightings(scene, k) for k in {1, 2, 3, 4, CURVE_REACH} - {options.sightings}}
            by_sightings[options.sightings] = seen
        if met:
            by_meetings = {c: co_location(scene, c) for c in {1, 2, 4, CURVE_REACH} - {options.meetings}}
            by_meetings |= {0: seen or sightings(scene), options.meetings: met}
    return Curves(
        _points("sightings", by_sightings),
        _points("colocations", by_meetings),
        _by_records(scene, seen) if seen else (),
        _points("people", _by_crowd(scene, seen)) if seen else (),
    )


def _points(name: str, outcomes: Mapping[int, Outcome]) -> tuple[Point, ...]:
    return tuple({name: value, **vars(outcomes[value].estimate())} for value in sorted(outcomes))


def _by_records(scene: Scene, outcome: Outcome) -> tuple[Point, ...]:
    """Groups of about equal size. Their bounds are round numbers, so that none is one person's count."""
    records = scene.study.original.counts[outcome.targets]
    quantiles = np.quantile(records, np.arange(1, _RECORD_GROUPS) / _RECORD_GROUPS)
    edges = [1]
    for edge in sorted({int(float(f"{quantile:.2g}")) for quantile in quantiles}):
        if min(((records >= edges[-1]) & (records < edge)).sum(), (records >= edge).sum()) >= _SMALLEST_GROUP:
            edges.append(edge)
    return tuple(
        {"least": least, "most": beyond and beyond - 1}
        | vars(outcome.estimate((records >= least) & (records < (beyond or np.inf))))
        for least, beyond in zip(edges, [*edges[1:], None], strict=True)
    )


def _by_crowd(scene: Scene, everyone: Outcome) -> dict[int, Outcome]:
    """The attack on releases that hold only some of the people."""
    people = int(scene.present.sum())
    outcomes = {people: everyone}
    with task("Varying the size of the crowd"):
        for size in (int(float(f"{people / divisor:.2g}")) for divisor in _CROWD_DIVISORS):
            if size >= _SMALLEST_GROUP:
                chosen = np.isin(scene.owner, scene.study.pick(scene.present, size))
                outcomes[size] = sightings(scene.part(np.repeat(chosen, scene.traces.counts)))
    return outcomes
