"""Audit several protections, and recommend the most useful one that meets a threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tracerisk import __version__
from tracerisk.assessment.auditing import audit_protection, summarise
from tracerisk.assessment.options import Options
from tracerisk.assessment.results import SCHEMA, Audit, DataSummary, Input, plain
from tracerisk.assessment.search import Candidate, Search, usefulness
from tracerisk.assessment.study import Study
from tracerisk.assessment.verdict import Skipped
from tracerisk.core.errors import InputError
from tracerisk.core.progress import task
from tracerisk.protection.spec import Protection, parse_spec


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


def compare_protections(study: Study, protections: Sequence[Protection], max_risk: float) -> Comparison:
    """Audit ``protections`` or, where there are none, search the ladder."""
    search, specs = Search(study, max_risk), tuple(map(str, protections))
    # The best of many passes partly by luck, so it must pass again on draws that played no part in the
    # choice.
    fresh = replace(study, options=replace(study.options, seed=study.options.seed + 1))
    audits: dict[str, Audit] = {}
    recommended = None
    for candidate in search.among(specs) if specs else search.up_the_ladder():
        name = candidate.protection
        if name not in audits:
            with task(f"Confirming {name}"):
                audits[name] = audit_protection(fresh, parse_spec(name))
            passed = bool(audits[name].passed)
            search.candidates[name] = replace(candidate, passed=passed, confirmed=passed)
            if passed:
                recommended = name
                break
    search.add_near_misses()
    if not search.candidates:
        raise InputError(" ".join(f"{skipped.name}: {skipped.reason}" for skipped in search.skipped.values()))

    candidates = sorted(search.candidates.values(), key=usefulness, reverse=True)
    shown = recommended or min(candidates, key=lambda candidate: candidate.worst).protection
    return Comparison(
        unit=study.options.unit,
        data=summarise(study),
        max_risk=max_risk,
        protections=specs,
        candidates=tuple(candidates),
        recommended=recommended,
        nearest=None if recommended else shown,
        skipped=tuple(search.skipped.values()),
        audit=audits.get(shown) or audit_protection(fresh, parse_spec(shown)),
        options=study.options,
    )
