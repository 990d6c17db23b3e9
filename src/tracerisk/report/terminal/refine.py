"""The summary of ``refine``."""

from typing import Any

from rich.console import Console
from rich.table import Table

from tracerisk.report.terminal.text import printable

_MEANINGS = {
    "reported": "stay as they were",
    "narrowed": "regions shrink to where the companions were",
    "inferred": "places of people who gave none",
    "conflict": "contradict a companion, and stay as they were",
}
_THRESHOLDS = (0.0, 0.2, 0.5, 0.8)


def show(document: dict[str, Any], console: Console) -> None:
    console.print(f"Check-ins: {document['checkins']:,}. People: {document['people']:,}.", style="bold")
    console.print(
        _table([(source, f"{rows:,}", _MEANINGS[source]) for source, rows in document["rows"].items()])
    )
    metric = document["p_metric"]
    if people := metric["people"]:
        console.print(
            "\nP is the share of a person's known places that only companions reveal.\n"
            f"Its mean is {metric['mean']:.0%} and its median {metric['median']:.0%}."
        )
        above = {step["p"]: people - step["at_most"] for step in metric["distribution"]}
        rows = [
            (f"P above {p:.0%}", f"{above[p]:,}", f"{above[p] / people:.0%} of people") for p in _THRESHOLDS
        ]
        console.print(_table(rows))
    console.print(f"\nWrote {printable(document['out'])}", soft_wrap=True)


def _table(rows: list[tuple[str, str, str]]) -> Table:
    table = Table.grid(padding=(0, 2), pad_edge=True)
    table.add_column()
    table.add_column(justify="right")
    for row in rows:
        table.add_row(*row)
    return table
