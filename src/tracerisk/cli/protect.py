"""``tracerisk protect``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracerisk
from tracerisk.cli.shared import COMPUTING, READING, command

_SPEC = (
    "Steps joined by commas and applied in order: gaussian:100m, uniform:100m, laplace:200m, grid:500m, "
    "time:1h, sample:10%, trim:500m, rotate:1d, suppress:10; or none."
)
_SEED = "For tests only: whoever guesses it can remove the noise. By default the operating system draws."


@command(READING, COMPUTING, view="protect")
def protect(
    data: Annotated[Path, Argument(metavar="DATA", help="The traces to protect.")],
    protection: Annotated[str, Option(metavar="SPEC", help=_SPEC)],
    out: Annotated[Path, Option(metavar="FILE", help="The release: .csv or .parquet.")],
    key: Annotated[
        Path | None, Option(metavar="FILE", help="Also write who is who, readable by you alone.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Release this further column, unprotected. Repeatable."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace an existing release or key.")] = False,
    seed: Annotated[int | None, Option(metavar="N", help=_SEED, rich_help_panel="Computing")] = None,
    **shared: Any,
) -> Any:
    """Write a release under fresh pseudonyms, with noise, coarser records or fewer of them."""
    return tracerisk.protect(data, protection, out=out, key=key, keep=keep, force=force, seed=seed, **shared)
