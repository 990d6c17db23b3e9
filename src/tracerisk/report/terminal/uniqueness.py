"""The summary of ``uniqueness``."""

from typing import Any

from rich.console import Console

from tracerisk.report.terminal.text import printable


def show(document: dict[str, Any], console: Console) -> None:
    unique, people = document["unique"], document["people"]
    console.print(
        f"{unique:,} of {people:,} people ({unique / people:.1%}) can be singled out.", style="bold"
    )
    places = f"cells of {document['cell']}" if document["cell"] else "exact positions"
    times = f", times to {document['interval']}" if document["interval"] else ""
    console.print(f"Attack: {document['attack']}, k = {document['k']}, {places}{times}")
    console.print(f"Risk: mean {document['mean_risk']:.3g}, median {document['median_risk']:.3g}")
    console.print("Exact matches cannot judge noise, which makes every position unique: use audit for that.")
    console.print(f"\nWrote {printable(document['out'])}", soft_wrap=True)
