"""The summary of ``identify``."""

from typing import Any

from rich.console import Console
from rich.table import Table

from tracerisk.report.terminal.text import printable

_KINDS = {"sightings": "Sightings", "colocations": "Co-locations", "history": "Earlier records"}


def show(document: dict[str, Any], console: Console) -> None:
    confident = document["confident"]
    console.print(
        f"{document['method']} names a trace for {confident['targets']:,} of {document['targets']:,} people "
        f"with a probability of {confident['probability']} or more.",
        style="bold",
    )
    table = Table.grid(padding=(0, 2), pad_edge=True)
    table.add_column()
    table.add_column(justify="right")
    table.add_row("Traces searched", f"{document['release']['people']:,}")
    for key, name in _KINDS.items():
        if count := document["knowledge"][key]:
            table.add_row(name, f"{count:,}")
    table.add_row("Answers expected to be right", f"{document['expected_right']:,.0f}")
    console.print()
    console.print(table)
    console.print(f"\nWrote {printable(document['out'])}", soft_wrap=True)
