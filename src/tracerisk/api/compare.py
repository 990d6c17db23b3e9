"""``tracerisk.compare``: which protection lowers the risk enough, at the least cost."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from tracerisk.api import reporting
from tracerisk.assessment import defaults
from tracerisk.assessment.comparing import Comparison, compare_protections
from tracerisk.assessment.options import Options
from tracerisk.assessment.study import Study
from tracerisk.core.blocks import workers
from tracerisk.io.options import ReadOptions, Source
from tracerisk.io.traces import read_several
from tracerisk.protection.spec import parse_spec


def compare(
    data: Source,
    *,
    protection: str | Sequence[str] | None = None,
    max_risk: str | float = defaults.COMPARE_MAX_RISK,
    auxiliary: Source | None = None,
    pairs: Source | None = None,
    sightings: int = defaults.SIGHTINGS,
    sighting_noise: str = defaults.SIGHTING_NOISE,
    sighting_window: str = defaults.SIGHTING_WINDOW,
    meetings: int = defaults.MEETINGS,
    targets: int = defaults.TARGETS,
    unit: str = defaults.UNIT,
    out: str | Path | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[ReadOptions],
) -> Comparison:
    """Audit each ``protection``, or a ladder of them, and recommend the most useful within ``max_risk``.

    The other options are those of ``audit``. Where none is within it, ``recommended`` is None.
    """
    options = Options.parse(
        sightings=sightings,
        sighting_noise=sighting_noise,
        sighting_window=sighting_window,
        meetings=meetings,
        targets=targets,
        unit=unit,
        seed=seed,
        max_risk=str(max_risk),
    )
    reporting.check_auxiliary(auxiliary, pairs)
    protections = [
        parse_spec(spec) for spec in ([protection] if isinstance(protection, str) else protection or ())
    ]
    if out is not None:
        reporting.check_folder(out, (data, auxiliary, pairs, reading.get("places")))

    with workers(threads, scheduler):
        original, held = read_several([data, auxiliary], **reading)
        assert original is not None and options.max_risk is not None
        # Each candidate is a release as `protect` writes it, without further columns.
        study = Study(
            replace(original, extra=None), options, reporting.held_by_attacker(original, held, pairs, reading)
        )
        result = compare_protections(study, protections, options.max_risk)

    inputs = reporting.describe_inputs(
        {"data": (data, original), "auxiliary": (auxiliary, held), "pairs": (pairs, None)}
    )
    result = replace(result, inputs=inputs, reading_options=reporting.given_options(reading))
    if out is not None:
        reporting.write_report(result.to_dict(), out)
    return result
