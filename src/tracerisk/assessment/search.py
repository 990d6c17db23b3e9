"""Search for the most useful protection within a threshold, with as few whole audits as it takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tracerisk.assessment.auditing import run_trials
from tracerisk.assessment.figures import Outcome
from tracerisk.assessment.ladder import COMMON, THINNINGS, Rung
from tracerisk.assessment.scene import Scene
from tracerisk.assessment.study import Study
from tracerisk.assessment.trials import INFERENCE, TRIALS
from tracerisk.assessment.verdict import Attack, Risk, Skipped, Verdict, judge, risk_of
from tracerisk.core.progress import task
from tracerisk.protection.release import NothingLeftError
from tracerisk.protection.spec import parse_spec
from tracerisk.protection.utility import Utility

_SCREEN = ("sightings",)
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

    @property
    def usefulness(self) -> tuple[float, float]:
        return self.utility.score, self.utility.records_kept


class Search:
    """Only protections on which every attack was run become ``candidates``: part of an audit could show a low
    risk for one that is not safe."""

    def __init__(self, study: Study, max_risk: float) -> None:
        self._study, self._max_risk = study, max_risk
        self._partial: dict[str, Candidate] = {}
        self.candidates: dict[str, Candidate] = {}
        self.skipped: dict[str, Skipped] = {}

    def among(self, protections: Sequence[str]) -> Iterator[Candidate]:
        """Those that pass, the most useful first."""
        audited = filter(None, map(self.audit, protections))
        return (c for c in sorted(audited, key=lambda c: c.usefulness, reverse=True) if c.passed)

    def up_the_ladder(self) -> Iterator[Candidate]:
        """Rungs that pass, the most useful first. Asking for the next means that the last was rejected."""
        first = Rung.first(self._study.original, self._study.span_us)
        yield from self.among(COMMON)
        # At the far end neither place nor time says anything, which shows the risk that guessing has.
        widest = self.audit(str(first.widest()))
        waiting = dict(
            found for thinning in THINNINGS for found in self._staircase(replace(first, thinning=thinning))
        )
        if widest and self._judge(widest.attacks).lowest_showable > self._max_risk:
            return
        while waiting:
            rung = max(waiting, key=lambda rung: waiting[rung].usefulness)
            del waiting[rung]
            candidate = self._try(str(rung), list(TRIALS), give_up=True)
            if candidate and candidate.passed:
                yield candidate
            following = (
                replace(rung, trimmed=True) if self._only_homes(rung, candidate) else rung.coarser_grid()
            )
            if following and (screened := self._screen(following)):
                waiting[following] = screened

    def add_near_misses(self) -> None:
        """Audit a few rungs that failed early, spread along the best trade-offs of risk and utility."""
        best = max((c.usefulness for c in self.candidates.values() if c.passed), default=(0, 0))
        front: list[Candidate] = []
        for rung in sorted(self._partial.values(), key=lambda c: c.usefulness, reverse=True):
            if rung.usefulness > best and (not front or rung.worst < front[-1].worst):
                front.append(rung)
        for rung in front[:: -max(len(front) // _NEAR_MISSES, 1)][:_NEAR_MISSES]:
            self.audit(rung.protection)

    def audit(self, spec: str) -> Candidate | None:
        """The whole audit of a protection; None if it leaves no record."""
        return self._try(spec, list(TRIALS), give_up=False)

    def _staircase(self, rung: Rung | None) -> Iterator[tuple[Rung, Candidate]]:
        """For each rounding of time, the finest grid that the sightings attack alone does not rule out.

        A finer grid or time is taken never to lower the risk, so one walk along the edge finds them all.
        """
        while rung and (screened := self._screen(rung)):
            if screened.passed:
                yield rung, screened
            rung = rung.finer_time() if screened.passed else rung.coarser_grid()

    def _screen(self, rung: Rung) -> Candidate | None:
        return self._partial.get(str(rung)) or self._try(str(rung), _SCREEN, give_up=True)

    def _only_homes(self, rung: Rung, candidate: Candidate | None) -> bool:
        failed = (
            {a.criterion for a in candidate.attacks if a.interval[1] > self._max_risk} if candidate else set()
        )
        return failed == {INFERENCE} and not rung.trimmed

    def _judge(self, attacks: Sequence[Attack]) -> Verdict:
        return judge(attacks, self._max_risk, findings=0, partial=False)

    def _try(self, spec: str, trials: Sequence[str], *, give_up: bool) -> Candidate | None:
        study, protection = self._study, parse_spec(spec)
        name = str(protection)
        if name in self.candidates:
            return self.candidates[name]
        with task(f"Trying {name}"):
            try:
                scene = Scene.simulate(study, protection)
            except NothingLeftError as error:
                self.skipped[name] = Skipped(name, str(error))
                return None
            attacks, ran = [], 0
            for trial, outcome in run_trials(scene, trials):
                ran += 1
                if isinstance(outcome, Outcome):
                    attacks.append(Attack.of(trial, outcome, study.original.people))
                    if give_up and attacks[-1].interval[1] > self._max_risk:
                        break
            known = self._partial.get(name)
            utility = (
                known.utility if known else study.baseline.measure(scene.traces, scene.owner, scene.source)
            )
        risk = risk_of(attacks, ())
        assert risk is not None
        candidate = Candidate(name, risk, utility, tuple(attacks), self._judge(attacks).passed)
        (self.candidates if ran == len(TRIALS) else self._partial)[name] = candidate
        return candidate
