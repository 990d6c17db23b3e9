"""``tracerisk inspect``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tracerisk
from tracerisk.cli.shared import READING, command


@command(READING, view="inspect")
def inspect(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A file or folder of traces.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the clean table, as CSV or Parquet.")
    ] = None,
    **shared: Any,
) -> Any:
    """Show how a file is read: its columns, times, people and the rows set aside."""
    from tracerisk.api.read import Inspection

    return Inspection(tracerisk.read(data, out=out, **shared), out)
