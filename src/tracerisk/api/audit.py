"""``tracerisk.audit``: how many people in a data set can be re-identified."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from tracerisk.api import reporting
from tracerisk.assessment import defaults
from tracerisk.assessment.auditing import audit_protection, audit_release
from tracerisk.assessment.options import Options
from tracerisk.assessment.results import Audit
from tracerisk.assessment.study import Study
from tracerisk.assessment.trials import TRIALS
from tracerisk.core.blocks import workers
from tracerisk.core.errors import InputError, choose
from tracerisk.io.options import ReadOptions, Source
from tracerisk.io.tables import read_key
from tracerisk.io.traces import read_several
from tracerisk.io.writing import check_output, write_table
from tracerisk.protection.spec import parse_spec


def audit(
    data: Source,
    *,
    protection: str | None = None,
    release: Source | None = None,
    key: Source | None = None,
    auxiliary: Source | None = None,
    pairs: Source | None = None,
    sightings: int = defaults.SIGHTINGS,
    sighting_noise: str = defaults.SIGHTING_NOISE,
    sighting_window: str = defaults.SIGHTING_WINDOW,
    meetings: int = defaults.MEETINGS,
    only: str | Sequence[str] | None = None,
    targets: int = defaults.TARGETS,
    unit: str = defaults.UNIT,
    max_risk: str | float | None = None,
    people_out: str | Path | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[ReadOptions],
) -> Audit:
    """Attack a release of ``data`` with knowledge drawn from ``data``, and measure who is found.

    The release is the data under a ``protection``, a ``release`` made elsewhere with its ``key``, or else the
    data under fresh pseudonyms. ``out`` is a folder for ``report.json`` and ``report.html``. A risk above
    ``max_risk`` raises nothing: see the result's ``passed``.
    """
    options = Options.parse(
        sightings=sightings,
        sighting_noise=sighting_noise,
        sighting_window=sighting_window,
        meetings=meetings,
        targets=targets,
        unit=unit,
        seed=seed,
        max_risk=max_risk,
        only=only,
    )
    for name in options.only or ():
        choose(TRIALS, name, "attack")
    if protection is not None and release is not None:
        raise InputError(
            "Give --protection to try a protection, or --release to audit a finished one, not both."
        )
    if key is not None and release is None:
        raise InputError("--key belongs to a --release. Give both, or leave the key out.")
    reporting.check_auxiliary(auxiliary, pairs)
    chosen = parse_spec("none" if protection is None else protection)
    inputs = data, release, key, auxiliary, pairs, reading.get("places")
    if out is not None:
        reporting.check_folder(out, inputs)
    if people_out is not None:
        if out is not None and Path(people_out).resolve().parent == Path(out).resolve():
            Path(out).mkdir(parents=True, exist_ok=True)
        check_output(people_out, inputs=inputs)

    with workers(threads, scheduler):
        # Further columns matter in the file that would be shared.
        shared_file = (1,) if release is not None else () if chosen.steps else (0,)
        # Rows of a release that rounding made equal are no duplicates: they count visits for the attacker.
        traces = read_several([data, release, auxiliary], extra=shared_file, repeats=(1,), **reading)
        original, released, held = traces
        assert original is not None
        study = Study(original, options, reporting.held_by_attacker(original, held, pairs, reading))
        if released is None:
            result = audit_protection(study, chosen)
        else:
            result = audit_release(study, released, None if key is None else read_key(key, **reading))

    sources = {
        "data": (data, original),
        "release": (release, released),
        "key": (key, None),
        "auxiliary": (auxiliary, held),
        "pairs": (pairs, None),
    }
    result = replace(
        result, inputs=reporting.describe_inputs(sources), reading_options=reporting.given_options(reading)
    )
    if out is not None:
        reporting.write_report(result.to_dict(), out)
    if people_out is not None:
        write_table(result.people, people_out, private=True)
    return result
