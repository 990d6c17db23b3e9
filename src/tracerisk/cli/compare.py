"""``tracerisk compare``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracerisk
from tracerisk.assessment.defaults import COMPARE_MAX_RISK
from tracerisk.cli.attacker import ATTACKER, REPORT
from tracerisk.cli.shared import COMPUTING, READING, SEEDED, command


@command(REPORT, ATTACKER, READING, SEEDED, COMPUTING, view="compare")
def compare(
    data: Annotated[Path, Argument(metavar="DATA", help="The original traces.")],
    protection: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="A protection to try; repeatable. By default, a ladder."),
    ] = None,
    max_risk: Annotated[str, Option(metavar="SHARE", help="The highest risk to accept.")] = COMPARE_MAX_RISK,
    **shared: Any,
) -> Any:
    """Recommend the most useful protection that keeps the risk within a threshold."""
    return tracerisk.compare(data, protection=protection, max_risk=max_risk, **shared)
