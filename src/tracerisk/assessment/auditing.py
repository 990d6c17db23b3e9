"""An audit: run every attack on a release, and gather what the report says."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from tracerisk.assessment.curves import trace_curves
from tracerisk.assessment.figures import CannotRun, Outcome, whole_percent
from tracerisk.assessment.findings import telling_columns
from tracerisk.assessment.foreign.mechanism import Measured
from tracerisk.assessment.foreign.staging import stage
from tracerisk.assessment.maps import draw_maps
from tracerisk.assessment.results import Audit, DataSummary, ReleaseSummary
from tracerisk.assessment.scene import Scene
from tracerisk.assessment.study import Study
from tracerisk.assessment.trials import TRIALS
from tracerisk.assessment.verdict import Attack, Skipped, judge, risk_of
from tracerisk.core.progress import task
from tracerisk.core.traces import Traces
from tracerisk.core.units import DAY_US
from tracerisk.protection.spec import Protection

_SMALL_CROWD = 30


def audit_protection(study: Study, protection: Protection) -> Audit:
    """Audit the data under a protection. One without steps leaves fresh pseudonyms and every column."""
    original, unchanged = study.original, not protection.steps
    unprotected = {} if unchanged else _unprotected(study)
    # `protect` writes no further column unless it is told to.
    columns = telling_columns(original.extra, original.person, study.options.unit) if unchanged else {}
    scene = Scene.simulate(study, protection)
    return _report(
        scene, str(protection), None, unprotected, [*columns.values()], _untested(original, columns)
    )


def audit_release(study: Study, release: Traces, key: pl.DataFrame | None) -> Audit:
    """Audit a release whose mechanism is unknown."""
    scene, measured, findings = stage(study, release, key)
    # A pseudonym that the key lacks counts as a person of its own.
    owner = np.where(scene.owner >= 0, scene.owner, -1 - np.arange(scene.traces.people))
    columns = telling_columns(scene.traces.extra, owner[scene.traces.person], study.options.unit)
    findings += columns.values()
    return _report(scene, None, measured, _unprotected(study), findings, _untested(release, columns))


def run_trials(scene: Scene, names: Iterable[str]) -> Iterator[tuple[str, Outcome | Skipped]]:
    for name in names:
        with task(f"Attack: {name}"):
            try:
                outcome: Outcome | Skipped = TRIALS[name].run(scene)
            except CannotRun as reason:
                outcome = Skipped(name, str(reason))
        yield name, outcome


def summarise(study: Study) -> DataSummary:
    original = study.original
    days = round(study.span_us / DAY_US, 2)
    return DataSummary(original.people, original.records, days, int(np.median(original.counts)))


def _chosen(study: Study) -> list[str]:
    return [name for name in TRIALS if study.options.only is None or name in study.options.only]


def _unprotected(study: Study) -> dict[str, Outcome]:
    with task("Before protection"):
        results = run_trials(Scene.simulate(study, Protection()), _chosen(study))
        return {name: outcome for name, outcome in results if isinstance(outcome, Outcome)}


def _untested(traces: Traces, tested: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(
        name for name in (traces.reading.other_columns if traces.reading else ()) if name not in tested
    )


def _report(
    scene: Scene,
    protection: str | None,
    measured: Measured | None,
    unprotected: Mapping[str, Outcome],
    findings: Sequence[str],
    untested: tuple[str, ...],
) -> Audit:
    study, options, changed = scene.study, scene.study.options, protection != str(Protection())
    results = dict(run_trials(scene, _chosen(study)))
    outcomes = {name: outcome for name, outcome in results.items() if isinstance(outcome, Outcome)}
    skipped = [outcome for outcome in results.values() if isinstance(outcome, Skipped)]
    attacks = [
        Attack.of(name, o, study.original.people, unprotected.get(name)) for name, o in outcomes.items()
    ]
    risk = risk_of(attacks, skipped)
    skipped += [Skipped(name, "It was left out by --only.") for name in TRIALS if name not in results]

    partial, max_risk = options.only is not None, options.max_risk
    release = ReleaseSummary(
        protection,
        pseudonyms=scene.traces.people,
        people=int(scene.present.sum()),
        records=scene.traces.records,
        not_in_key=int((scene.owner < 0).sum()),
        measured=measured,
        utility=study.baseline.measure(scene.traces, scene.owner, scene.source) if changed else None,
    )
    return Audit(
        unit=options.unit,
        data=summarise(study),
        release=release,
        risk=risk,
        attacks=tuple(attacks),
        skipped=tuple(skipped),
        findings=tuple(findings),
        notes=tuple(_notes(scene, outcomes)),
        untested_columns=untested,
        partial=partial,
        verdict=None
        if max_risk is None
        else judge(attacks, max_risk, findings=len(findings), partial=partial),
        curves=trace_curves(scene, outcomes),
        maps=draw_maps(scene, with_release=changed),
        options=options,
        people=_people(study.original, outcomes),
    )


def _notes(scene: Scene, outcomes: Mapping[str, Outcome]) -> Iterator[str]:
    if (exact := outcomes.get("exact-records")) and exact.variants["time"] > max(
        0.5, 2 * exact.chance.mean()
    ):
        yield (
            f"The times are a cause: on their own they identify {whole_percent(exact.variants['time'])} of "
            "the targets. No noise on positions changes that. Round the times too, with a step such as "
            "time:1h or time:1d."
        )
    if scene.source is None and all(o.estimate().interval[0] <= o.chance.mean() for o in outcomes.values()):
        yield (
            "No attack did better than guessing. A wrong key looks the same, and can be detected only "
            "where the release plainly holds the same traces: make sure that the key was made with this "
            "release."
        )
    if (people := int(scene.present.sum())) < _SMALL_CROWD:
        yield (
            f"The crowd in the release numbers only {people}. So small a crowd hides nobody, and its rates "
            "are uncertain: read the intervals."
        )


def _people(original: Traces, outcomes: Mapping[str, Outcome]) -> pl.DataFrame:
    """A row for everyone who was a target, with their credit under each attack that looked for them."""
    targets = np.unique(np.concatenate([outcome.targets for outcome in outcomes.values()]))
    credits = {name: np.full(len(targets), np.nan) for name in outcomes}
    for name, outcome in outcomes.items():
        credits[name][np.searchsorted(targets, outcome.targets)] = outcome.credit
    table = {"user": original.ids.gather(targets), "records": original.counts[targets], **credits}
    return pl.DataFrame(table, nan_to_null=True)
