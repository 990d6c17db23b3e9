"""Search for the most useful protection within a threshold, with as few whole audits as it takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import merge

from tracerisk.assessment.auditing import run_trials
from tracerisk.assessment.figures import Outcome
from tracerisk.assessment.ladder import COMMON, THINNINGS, Rung
from tracerisk.assessment.scene import Scene
from tracerisk.assessment.study import Study
from tracerisk.assessment.trials import INFERENCE, SINGLING_OUT, TRIALS
from tracerisk.assessment.trials.sightings import sightings
from tracerisk.assessment.verdict import Attack, Risk, Skipped, Verdict, judge, risk_of
from tracerisk.core.progress import task
from tracerisk.protection.release import NothingLeftError
from tracerisk.protection.spec import parse_spec
from tracerisk.protection.utility import Utility

_FEW = 250
_NEAR_MISSES = 3


@dataclass(frozen=True)
class Candidate:
    """One protection, and whether every attack stayed within the threshold."""

    protection: str
    risk: Risk
    utility: Utility
    attacks: tuple[Attack, ...]
    passed: bool
    confirmed: bool | None = None
    """Whether it passed again on fresh random draws; None where that was not tried."""

    @property
    def worst(self) -> float:
        """The highest upper end of any attack's interval, which is what a threshold is held against."""
        return max(attack.interval[1] for attack in self.attacks)


@dataclass(frozen=True)
class _Glance:
    """What the sightings attack on a few targets says of a rung."""

    rate: float
    utility: Utility


class Search:
    """Only protections on which every attack was run become ``candidates``: part of an audit could show a low
    risk for one that is not safe."""

    def __init__(self, study: Study, max_risk: float) -> None:
        self._study, self._max_risk = study, max_risk
        self._few = replace(study, options=replace(study.options, targets=min(study.options.targets, _FEW)))
        self._glances: dict[str, _Glance] = {}
        self.candidates: dict[str, Candidate] = {}
        self.skipped: dict[str, Skipped] = {}

    def among(self, protections: Sequence[str]) -> Iterator[Candidate]:
        """Those that pass, the most useful first."""
        audited = filter(None, map(self._audit, protections))
        return (c for c in sorted(audited, key=usefulness, reverse=True) if c.passed)

    def up_the_ladder(self) -> Iterator[Candidate]:
        """Rungs that pass, the most useful first. Asking for the next means that the last was rejected."""
        return merge(self.among(COMMON), self._climb(), key=usefulness, reverse=True)

    def add_near_misses(self) -> None:
        """Audit a few rungs that failed early, spread along the best trade-offs of risk and utility."""
        best = max((usefulness(c) for c in self.candidates.values() if c.passed), default=(0, 0))
        front: list[str] = []
        lowest = math.inf
        for name, glance in sorted(self._glances.items(), key=lambda item: usefulness(item[1]), reverse=True):
            if usefulness(glance) > best and glance.rate < lowest:
                front, lowest = [name, *front], glance.rate
        for name in front[:: max(len(front) // _NEAR_MISSES, 1)][:_NEAR_MISSES]:
            self._audit(name)

    def _climb(self) -> Iterator[Candidate]:
        first = Rung.first(self._study.original, self._study.span_us)
        # At the far end neither place nor time says anything, which shows the risk that guessing has.
        widest = self._audit(str(first.widest()))
        waiting = {
            rung for thinning in THINNINGS for rung in self._staircase(replace(first, thinning=thinning))
        }
        if widest and self._judge(widest.attacks).lowest_showable > self._max_risk:
            return
        while waiting:
            rung = max(waiting, key=lambda rung: (usefulness(self._glances[str(rung)]), str(rung)))
            waiting.remove(rung)
            failed = {SINGLING_OUT}
            if self._glances[str(rung)].rate <= self._max_risk:
                failed = self._failures(rung)
                if not failed and (candidate := self.candidates.get(str(rung))):
                    yield candidate
            only_homes = failed == {INFERENCE} and not rung.trimmed
            following = replace(rung, trimmed=True) if only_homes else rung.coarser_grid()
            if following and self._glance(following):
                waiting.add(following)

    def _staircase(self, rung: Rung | None) -> Iterator[Rung]:
        """For each rounding of time, the finest grid that a glance does not rule out.

        A finer grid or time is taken never to lower the risk, so one walk along the edge finds them all.
        """
        while rung and (glance := self._glance(rung)):
            if glance.rate <= self._max_risk:
                yield rung
            rung = rung.finer_time() if glance.rate <= self._max_risk else rung.coarser_grid()

    def _glance(self, rung: Rung) -> _Glance | None:
        name = str(rung)
        if name not in self._glances:
            with task(f"Trying {name}"):
                if scene := self._scene(self._few, name):
                    self._glances[name] = _Glance(sightings(scene).rate, self._utility(name, scene))
        return self._glances.get(name)

    def _audit(self, name: str) -> Candidate | None:
        """The whole audit of a protection; None if it leaves no record."""
        if name not in self.candidates:
            self._run(name, give_up=False)
        return self.candidates.get(name)

    def _failures(self, rung: Rung) -> set[str]:
        """Audit a rung until an attack exceeds the threshold, and return that attack's criterion."""
        known = self.candidates.get(str(rung))
        attacks = known.attacks if known else self._run(str(rung), give_up=True)
        return {attack.criterion for attack in attacks if attack.interval[1] > self._max_risk}

    def _run(self, name: str, *, give_up: bool) -> Sequence[Attack]:
        attacks: list[Attack] = []
        with task(f"Auditing {name}"):
            if not (scene := self._scene(self._study, name)):
                return attacks
            for trial, outcome in run_trials(scene, TRIALS):
                if isinstance(outcome, Outcome):
                    attacks.append(Attack.of(trial, outcome, self._study.original.people))
                    if give_up and attacks[-1].interval[1] > self._max_risk:
                        return attacks
            risk, utility = risk_of(attacks, ()), self._utility(name, scene)
        assert risk is not None
        self.candidates[name] = Candidate(name, risk, utility, tuple(attacks), self._judge(attacks).passed)
        return attacks

    def _scene(self, study: Study, name: str) -> Scene | None:
        try:
            return Scene.simulate(study, parse_spec(name))
        except NothingLeftError as error:
            self.skipped[name] = Skipped(name, str(error))
            return None

    def _utility(self, name: str, scene: Scene) -> Utility:
        known = self._glances.get(name)
        return (
            known.utility if known else self._study.baseline.measure(scene.traces, scene.owner, scene.source)
        )

    def _judge(self, attacks: Sequence[Attack]) -> Verdict:
        return judge(attacks, self._max_risk, findings=0, partial=False)


def usefulness(tried: Candidate | _Glance) -> tuple[float, float]:
    """The order of protections. Records kept settle ties, such as between two that leave no map."""
    return tried.utility.score, tried.utility.records_kept
