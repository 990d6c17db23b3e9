"""Audit several protections, and recommend the most useful one that meets a threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tracerisk import __version__
from tracerisk.assessment.auditing import audit_protection, run_trials, summarise
from tracerisk.assessment.figures import Outcome
from tracerisk.assessment.ladder import COMMON, TRIM, ladders
from tracerisk.assessment.options import Options
from tracerisk.assessment.results import SCHEMA, Audit, DataSummary, Input, plain
from tracerisk.assessment.scene import Scene
from tracerisk.assessment.study import Study
from tracerisk.assessment.trials import INFERENCE, TRIALS
from tracerisk.assessment.verdict import Attack, Risk, Skipped, judge, risk_of
from tracerisk.core.errors import InputError
from tracerisk.core.progress import task
from tracerisk.protection.release import NothingLeftError
from tracerisk.protection.spec import Protection, parse_spec
from tracerisk.protection.utility import Utility

_HOPELESS = 0.5


@dataclass(frozen=True)
class Candidate:
    """One protection, and whether every attack stayed within the threshold."""

    protection: str
    risk: Risk
    utility: Utility
    attacks: tuple[Attack, ...]
    passed: bool
    complete: bool
    """False for a rung that was dropped once an attack found most people. Its risk may be higher."""
    confirmed: bool | None = None
    """Whether it passed again on fresh random draws; None where that was not tried."""

    @property
    def worst(self) -> float:
        """The highest upper end of any attack's interval, which is what a threshold is held against."""
        return max(attack.interval[1] for attack in self.attacks)


@dataclass(frozen=True, eq=False)
class Comparison:
    unit: str
    data: DataSummary
    max_risk: float
    protections: tuple[str, ...]
    """Those that the user named; none for the ladder."""
    candidates: tuple[Candidate, ...]
    """The most useful first."""
    recommended: str | None
    nearest: str | None
    """Where none is recommended, the one that comes closest."""
    skipped: tuple[Skipped, ...]
    """The protections that left no record."""
    audit: Audit
    """The whole audit, on fresh draws, of the recommended protection or else the nearest."""
    options: Options
    inputs: tuple[Input, ...] = ()
    reading_options: Mapping[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.recommended is not None

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, "version": __version__, "command": "compare", **plain(self)}


class _Search:
    def __init__(self, study: Study, max_risk: float) -> None:
        self.study, self.max_risk = study, max_risk
        self.tried: dict[str, Candidate] = {}
        self.skipped: list[Skipped] = []

    def audit(self, spec: str | Protection, *, whole: bool) -> bool | None:
        """Whether a protection passes. Unless the ``whole`` audit is wanted, it stops at an attack that
        finds most people, and gives None for a protection that is less useful than one that has passed."""
        protection = parse_spec(spec)
        name, study = str(protection), self.study
        if (known := self.tried.get(name)) and (known.complete or not whole):
            return known.passed
        with task(f"Trying {name}"):
            try:
                scene = Scene.simulate(study, protection)
            except NothingLeftError as error:
                self.skipped.append(Skipped(name, str(error)))
                return None
            utility = study.baseline.measure(scene.traces, scene.owner, scene.source)
            if not whole and any(c.passed and c.utility.score >= utility.score for c in self.tried.values()):
                return None
            attacks, complete = [], True
            for trial, outcome in run_trials(scene, TRIALS):
                if isinstance(outcome, Outcome):
                    attacks.append(Attack.of(trial, outcome, study.original.people))
                    if not whole and trial != list(TRIALS)[-1] and self._hopeless(attacks[-1]):
                        complete = False
                        break
        risk = risk_of(attacks, ())
        assert risk is not None
        passed = judge(attacks, self.max_risk, findings=0, partial=False).passed
        self.tried[name] = Candidate(name, risk, utility, tuple(attacks), passed, complete)
        return passed

    def _hopeless(self, attack: Attack) -> bool:
        return attack.interval[0] > max(self.max_risk, _HOPELESS)

    def climb(self, rungs: Sequence[str]) -> None:
        """Bisect for the first rung that passes. A coarser grid is taken to lower both risk and utility."""
        low, high = 0, len(rungs) - 1
        if self._fails(rungs[high]):
            return
        while low < high:
            middle = (low + high) // 2
            if self._fails(rungs[middle]):
                low = middle + 1
            else:
                high = middle

    def _fails(self, rung: str) -> bool:
        """Where nothing but the homes gives people away, trimming around them gets its chance."""
        if self.audit(rung, whole=False) is not False:
            return False
        attacks = self.tried[str(parse_spec(rung))].attacks
        if {attack.criterion for attack in attacks if attack.interval[1] > self.max_risk} == {INFERENCE}:
            return self.audit(f"{TRIM},{rung}", whole=False) is False
        return True

    def ranked(self) -> list[Candidate]:
        return sorted(self.tried.values(), key=lambda c: (-c.utility.score, -c.utility.records_kept))


def compare_protections(study: Study, protections: Sequence[Protection], max_risk: float) -> Comparison:
    """Audit ``protections`` or, where there are none, search the ladders."""
    search = _Search(study, max_risk)
    for spec in protections or ("none", *COMMON):
        search.audit(spec, whole=True)
    if not protections:
        for rungs in ladders(study.original, study.span_us):
            search.climb(rungs)
    if not search.tried:
        raise InputError(" ".join(f"{skipped.name}: {skipped.reason}" for skipped in search.skipped))

    # The best of many passes partly by luck, so it must pass again on draws that played no part in the
    # choice.
    fresh = replace(study, options=replace(study.options, seed=study.options.seed + 1))
    recommended = nearest = None
    for candidate in (candidate for candidate in search.ranked() if candidate.passed):
        with task(f"Confirming {candidate.protection}"):
            audit = audit_protection(fresh, parse_spec(candidate.protection))
        search.tried[candidate.protection] = replace(
            candidate, passed=bool(audit.passed), confirmed=audit.passed
        )
        if audit.passed:
            recommended = candidate.protection
            break
    else:
        while not (closest := min(search.ranked(), key=lambda candidate: candidate.worst)).complete:
            search.audit(closest.protection, whole=True)
        nearest = closest.protection
        audit = audit_protection(fresh, parse_spec(nearest))
    return Comparison(
        unit=study.options.unit,
        data=summarise(study),
        max_risk=max_risk,
        protections=tuple(map(str, protections)),
        candidates=tuple(search.ranked()),
        recommended=recommended,
        nearest=nearest,
        skipped=tuple(search.skipped),
        audit=audit,
        options=study.options,
    )
