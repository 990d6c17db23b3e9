"""The summary of ``link``."""

from typing import Any

from rich.console import Console
from rich.table import Table

from tracerisk.report.terminal.text import printable

_METRICS = [
    ("top_1", "Top-1", "true partners ranked first"),
    ("top_5", "Top-5", "among the first 5"),
    ("top_10", "Top-10", "among the first 10"),
    ("precision", "Precision", "links that are right"),
    ("recall", "Recall", "true pairs that are linked"),
    ("f1", "F1", "the harmonic mean of those two"),
    ("auc", "AUC", "right first choices that outscore a wrong one"),
]


def show(document: dict[str, Any], console: Console) -> None:
    console.print(
        f"{document['method']} linked {document['linked']:,} of A's {document['a']['people']:,} accounts "
        f"to one of B's {document['b']['people']:,}.",
        style="bold",
    )
    if (offset_s := document["clock_offset_s"]) is not None:
        console.print(_clocks(offset_s))
    if accuracy := document["accuracy"]:
        held_back = " that were not given as known" if document["known"] else ""
        console.print(f"\nAgainst {accuracy['pairs']:,} true pairs{held_back}:")
        table = Table.grid(padding=(0, 2), pad_edge=True)
        for key, name, meaning in _METRICS:
            table.add_row(name, "none" if accuracy[key] is None else f"{accuracy[key]:.3f}", meaning)
        console.print(table)
    console.print(f"\nWrote {printable(document['out'])}", soft_wrap=True)


def _clocks(offset_s: float) -> str:
    hours, minutes = divmod(round(abs(offset_s) / 60), 60)
    if not hours and not minutes:
        return "No offset was found between the two clocks."
    direction = "ahead of" if offset_s > 0 else "behind"
    return f"B's clock is {hours} h {minutes} min {direction} A's; the links allow for that."
