"""``tracerisk link``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracerisk
from tracerisk.attacks.linkage.methods import DEFAULT_METHOD, METHODS
from tracerisk.cli.shared import COMPUTING, READING, command


@command(READING, COMPUTING, view="link")
def link(
    a: Annotated[Path, Argument(metavar="A", help="The traces whose accounts are looked for.")],
    b: Annotated[Path, Argument(metavar="B", help="The traces in which they are looked for.")],
    out: Annotated[Path, Option(metavar="FILE", help="The table of links: .csv or .parquet.")],
    method: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = DEFAULT_METHOD,
    top: Annotated[int, Option(metavar="N", help="Candidates to list for each account of A.")] = 1,
    known: Annotated[
        Path | None, Option(metavar="PAIRS", help="Pairs a,b known to be one person, to learn from.")
    ] = None,
    truth: Annotated[
        Path | None, Option(metavar="PAIRS", help="The true pairs a,b, only to measure the result.")
    ] = None,
    set: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Change a parameter of the method, such as cell=500m. Repeatable."),
    ] = None,
    **shared: Any,
) -> Any:
    """Find the accounts in two data sets that belong to the same person."""
    return tracerisk.link(a, b, out=out, method=method, top=top, known=known, truth=truth, set=set, **shared)
