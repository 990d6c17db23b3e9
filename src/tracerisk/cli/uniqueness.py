"""``tracerisk uniqueness``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracerisk
from tracerisk.cli.shared import COMPUTING, READING, command

_ATTACKS = "One of location, sequence, time, unique-location, frequency, probability, proportion, home-work."


@command(READING, COMPUTING, view="uniqueness")
def uniqueness(
    data: Annotated[Path, Argument(metavar="DATA", help="The traces.")],
    attack: Annotated[str, Option(metavar="NAME", help=_ATTACKS)],
    out: Annotated[Path, Option(metavar="FILE", help="Each person's risk: .csv or .parquet.")],
    k: Annotated[int, Option("--k", metavar="N", help="The records or places that the attacker knows.")] = 2,
    cell: Annotated[
        str | None,
        Option(metavar="SIZE", help="Take grid cells as places, such as 500m, not exact positions."),
    ] = None,
    interval: Annotated[
        str | None, Option(metavar="DURATION", help="The precision of the time attack; by default 1h.")
    ] = None,
    **shared: Any,
) -> Any:
    """Give each person's worst-case risk under an exact-match attack."""
    return tracerisk.uniqueness(data, attack, k=k, cell=cell, interval=interval, out=out, **shared)
