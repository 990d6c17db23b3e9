"""Sightings as likelihood ratios against the crowd.

Under a trace, a sighting has five explanations: it is one of the trace's *records*; it was made *soon* before
or after one, or *near* some, and the person moved in between; it is at a place of *habit*; or it is *wrong*.
Their weights start from what the attacker is told and are then fitted to the sightings by EM.
"""

from dataclasses import dataclass, replace

import numpy as np

from tracerisk.attacks.identification.joint.lookup import Hits
from tracerisk.attacks.identification.joint.movement import Drift, between_records
from tracerisk.attacks.identification.joint.scene import Probe, Scene, width_us
from tracerisk.attacks.identification.joint.shortlists import Votes, densities_of, elect
from tracerisk.attacks.identification.joint.spread import Points, gaussian, sigma_m
from tracerisk.attacks.identification.knowledge import Knowledge
from tracerisk.core.arrays import Floats, Ints, offsets_of, ranges
from tracerisk.core.blur import Blur
from tracerisk.core.traces import Traces
from tracerisk.core.units import HOUR_US, SECOND_US

# More sightings of one person than this add work but no certainty.
_MOST = 200
_WRONG = 0.02
_PRIOR_SIGHTINGS = 10
_ROUNDS = 12
_HABIT_SLACK_M = 25.0
_PSEUDO_MATCHES = 0.2
_HAUNT_DOUBT = 0.2
_FEW_TRACES = 500


@dataclass(frozen=True, eq=False)
class Seen:
    """Person ``i`` was seen at ``points[offsets[i]:offsets[i + 1]]``."""

    offsets: Ints
    points: Points
    busy: Floats
    """The density of each point's time under the average trace."""
    width_us: int

    @classmethod
    def of(cls, scene: Scene, sightings: Traces, rows: Ints, blur: Blur) -> "Seen":
        """The sightings of person ``rows[i]``, or none if that is -1."""
        have = np.where(rows >= 0, sightings.counts[rows], 0)
        counts = np.minimum(have, _MOST)
        owner = np.repeat(np.arange(len(rows)), counts)
        at = sightings.offsets[rows[owner]] + ranges(0 * counts, counts) * have[owner] // counts[owner]
        start_us = sightings.time_us[at] - blur.late_us + scene.blur.late_us
        points = scene.locate(start_us, sightings.lat[at], sightings.lon[at], blur.noises)
        half_us = max(width_us(scene.blur), width_us(blur), HOUR_US)
        busy = scene.busy(start_us - half_us, start_us + half_us)[0] * SECOND_US / (2 * half_us)
        return cls(offsets_of(counts), points, busy, width_us(blur))

    @property
    def owner(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def take(self, people: Ints) -> "Seen":
        counts = np.diff(self.offsets)[people]
        rows = ranges(self.offsets[people], counts)
        return Seen(offsets_of(counts), self.points.take(rows), self.busy[rows], self.width_us)

    def sum(self, values: Floats) -> Floats:
        """Add up the rows of ``values`` that belong to each person."""
        sums = np.zeros((len(self.offsets) - 1, values.shape[1]))
        seen = np.diff(self.offsets) > 0
        sums[seen] = np.add.reduceat(values, self.offsets[:-1][seen])
        return sums


@dataclass(frozen=True, eq=False)
class Gaps:
    """What it takes to explain a sighting of which the release has no record."""

    traces: Traces
    level: Ints
    rarity: Floats
    drift: Drift
    habits: Probe
    passing: Probe | None
    """Finds the traces that pass by, where there are too many to try them all."""


@dataclass(frozen=True, eq=False)
class Explanations:
    """Densities by explanation, sighting and candidate; the crowd's by explanation and sighting."""

    densities: Floats
    crowd: Floats
    floor: Floats
    """The least density that the crowd has at each sighting: few records show little of it."""
    hits: int
    """The traces that a sighting found, on average."""

    def ratios(self, weights: Floats) -> tuple[Floats, Floats]:
        """The likelihood ratios, and the crowd's densities that they are taken against."""
        crowd = np.maximum(weights[:-1] @ self.crowd / (1 - weights[-1]), self.floor)
        return weights[-1] + np.einsum("e,eqk->qk", weights[:-1], self.densities) / crowd[:, None], crowd


@dataclass(frozen=True, eq=False)
class Model:
    """How sightings come about, in the form that blocks of work need."""

    records: Probe
    gaps: Gaps | None
    weights: Floats
    """Of each explanation; the last is that of a wrong sighting."""
    mean_share: float
    """The share of a trace that one of its records is, on average."""

    @classmethod
    def of(cls, scene: Scene, knowledge: Knowledge, kept: float) -> "Model":
        """The model for a release that holds the share ``kept`` of the sighted records."""
        blur = knowledge.blur
        prior, asked_us, released_us = scene.uses_prior(blur.noises), width_us(blur), width_us(scene.blur)
        records, mean_share = (
            scene.probe(scene.spread(blur.noises), asked_us, prior),
            scene.traces.people / scene.traces.records,
        )
        if kept == 1:
            return cls(records, None, np.array([1 - _WRONG, _WRONG]), mean_share)
        movement, released_m = scene.movement, sigma_m(scene.usual_error)
        both_m = sigma_m(blur.noises + scene.usual_error + gaussian(_HABIT_SLACK_M))
        drift = movement.drift(
            both_m, released_m, (asked_us - released_us) // 2, (asked_us + released_us) / 4
        )
        habits = scene.probe(scene.spread(blur.noises, gaussian(_HABIT_SLACK_M)), None, prior)
        passing = None
        if scene.traces.people > _FEW_TRACES and released_us <= movement.gap_us <= 3 * HOUR_US:
            step = gaussian(movement.usual_step_m(movement.gap_us / 2))
            passing = scene.probe(scene.spread(blur.noises, step), asked_us + 2 * movement.gap_us, prior)
        gaps = Gaps(
            scene.traces,
            scene.level,
            scene.rarity if prior else np.zeros(0, np.float32),
            drift,
            habits,
            passing,
        )
        weights = np.append(np.array([kept, *[(1 - kept) / 4] * 4]) * (1 - _WRONG), _WRONG)
        return cls(records, gaps, weights, mean_share)

    def search(self, seen: Seen, size: int, hints: list[Votes]) -> tuple[Ints, Floats, Explanations]:
        """Shortlist ``size`` traces for each person, as ``elect`` does, and explain the sightings by each."""
        traces, owner, points, gaps = self.records.lookup.people, seen.owner, seen.points, self.gaps
        records = self.records.scan(points)
        floor = self._least(self.records)
        found = [(records, self.weights[0], floor)]
        if gaps:
            habits = gaps.habits.scan(points._replace(time_us=0 * points.time_us))
            found.append((habits, self.weights[1:-1].sum(), self._least(gaps.habits)))
            if gaps.passing and size < traces:
                early_us = (gaps.passing.width_us - self.records.width_us) // 2
                passing = gaps.passing.scan(points._replace(time_us=points.time_us - early_us))
                found.append((passing, self.weights[1:3].sum(), self._least(gaps.passing)))
        doubt = np.array([weight for _, weight, _ in found]).cumsum().clip(max=1 - self.weights[-1])
        votes = [
            self._votes(*each, 1 - unexplained, owner) for each, unexplained in zip(found, doubt, strict=True)
        ]
        index, others = elect(votes + hints, len(seen.offsets) - 1, traces, size)
        listed, hits = index[owner], sum(len(each[0].person) for each in found) // max(len(owner), 1)
        recorded = densities_of(records, listed, traces)
        if not gaps:
            return (
                index,
                others,
                Explanations(recorded[None], records.mean[None], np.full(len(owner), floor), hits),
            )
        at = gaps.traces
        soon, near, place, around = between_records(
            at.offsets,
            at.time_us,
            at.lat,
            at.lon,
            gaps.level,
            gaps.rarity,
            gaps.drift,
            gaps.habits.spread,
            points,
            habits.mean,
            listed,
        )
        habitual = densities_of(habits, listed, traces) * (near + seen.busy[:, None]) / 2
        densities = np.array([recorded, soon * place, near * place, near * around, habitual])
        usual = habits.mean * seen.busy
        crowd = np.array([records.mean, *(densities[1:].sum(2) / traces + usual * (1 - size / traces))])
        return index, others, Explanations(densities, crowd, usual / 2 + found[1][2] * seen.busy, hits)

    def score(self, seen: Seen, explanations: Explanations) -> Floats:
        """The log ratio of each person's candidates."""
        # People with the same haunts fit many sightings alike, so those do not add up in full.
        doubt = np.maximum(np.diff(seen.offsets), 1)[:, None] ** (_HAUNT_DOUBT * self.weights[3:-1].sum())
        score: Floats = seen.sum(np.log(explanations.ratios(self.weights)[0])) / doubt
        return score

    def glancing(self, budget: int) -> "Model":
        """The same model, looking at no more than ``budget`` entries of each index."""
        gaps = self.gaps and replace(self.gaps, habits=replace(self.gaps.habits, budget=budget), passing=None)
        return replace(self, records=replace(self.records, budget=budget), gaps=gaps)

    def _least(self, probe: Probe) -> float:
        """The crowd's density if a fraction of one record lay where nobody else's does."""
        per_s = SECOND_US / max(probe.width_us, probe.lookup.width_us)
        return _PSEUDO_MATCHES * probe.spread.typical * per_s * self.mean_share / probe.lookup.people

    @staticmethod
    def _votes(hits: Hits, weight: float, floor: float, doubt: float, owner: Ints) -> Votes:
        return Votes(hits, weight / doubt / np.maximum(hits.mean, floor), owner)

    def fitted(self, seen: Seen, explanations: Explanations) -> "Model":
        """The weights that suit these sightings, by EM over which trace is whose, or that none is."""
        weights, owner = self.weights, seen.owner
        for _ in range(_ROUNDS):
            ratios, crowd = explanations.ratios(weights)
            score = seen.sum(np.log(ratios)) - np.log(self.records.lookup.people)
            chance = np.exp(score - np.logaddexp.reduce(score, axis=1, initial=0, keepdims=True))
            share = chance[owner] / ratios
            counts = np.einsum("eqk,qk->e", explanations.densities, share / crowd[:, None])
            weights = weights * np.append(counts, share.sum()) + _PRIOR_SIGHTINGS * self.weights
            weights[-1] = max(weights[-1], _WRONG * weights.sum())
            weights /= weights.sum()
        return replace(self, weights=weights)
