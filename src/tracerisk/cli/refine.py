"""``tracerisk refine``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracerisk
from tracerisk.attacks.inference.cloaking import DEFAULT_TOLERANCE, DEFAULT_WINDOW
from tracerisk.cli.shared import COMPUTING, READING, command


@command(READING, COMPUTING, view="refine")
def refine(
    checkins: Annotated[
        Path,
        Argument(
            metavar="CHECKINS",
            help="user,time, then lat,lon or south,west,north,east or neither, and with: ids joined by ';'.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The refined check-ins: .csv or .parquet.")],
    window: Annotated[
        str, Option(metavar="DURATION", help="How far apart in time companions' check-ins may be.")
    ] = DEFAULT_WINDOW,
    tolerance: Annotated[
        str, Option(metavar="LENGTH", help="How far apart two positions may be and still be one place.")
    ] = DEFAULT_TOLERANCE,
    people_out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each person's P metric, readable by you alone.")
    ] = None,
    **shared: Any,
) -> Any:
    """Find the locations that people's companions give away."""
    return tracerisk.refine(
        checkins, out=out, window=window, tolerance=tolerance, people_out=people_out, **shared
    )
