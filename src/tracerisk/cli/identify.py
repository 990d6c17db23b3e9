"""``tracerisk identify``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracerisk
from tracerisk.cli.shared import COMPUTING, READING, command


@command(READING, COMPUTING, view="identify")
def identify(
    release: Annotated[Path, Argument(metavar="RELEASE", help="The traces under pseudonyms.")],
    out: Annotated[Path, Option(metavar="FILE", help="The table of answers: .csv or .parquet.")],
    sightings: Annotated[
        Path | None, Option(metavar="FILE", help="Where people were seen: user,time,lat,lon.")
    ] = None,
    colocations: Annotated[Path | None, Option(metavar="FILE", help="Who met whom: user,with,time.")] = None,
    history: Annotated[
        Path | None, Option(metavar="FILE", help="People's earlier traces: user,time,lat,lon.")
    ] = None,
    release_noise: Annotated[
        str, Option(metavar="NOISE", help="The noise in the release, such as gaussian:500m.")
    ] = "none",
    sighting_noise: Annotated[str, Option(metavar="NOISE", help="The noise in the sightings.")] = "none",
    interval: Annotated[
        str, Option(metavar="DURATION", help="The time slot of co-locations and profiles.")
    ] = "1h",
    cell: Annotated[str, Option(metavar="SIZE", help="The cell of co-locations and profiles.")] = "0.01deg",
    method: Annotated[
        str, Option(metavar="NAME", help="joint, or paper for the attacks of Khazbak and Cao.")
    ] = "joint",
    **shared: Any,
) -> Any:
    """Find known people's traces from sightings, co-locations and earlier movements."""
    return tracerisk.identify(
        release,
        out=out,
        sightings=sightings,
        colocations=colocations,
        history=history,
        release_noise=release_noise,
        sighting_noise=sighting_noise,
        interval=interval,
        cell=cell,
        method=method,
        **shared,
    )
