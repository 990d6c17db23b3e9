"""The summary of ``audit`` and ``demo``."""

from typing import Any

from rich.console import Console

from tracerisk.report.terminal.text import printable


def show(document: dict[str, Any], console: Console) -> None:
    for attack in document["attacks"]:
        low, high = attack["interval"]
        console.print(f"{attack['name']:14} {attack['rate']:7.1%}  ({low:.1%} to {high:.1%})")
    for skipped in document["skipped"]:
        console.print(f"{skipped['name']:14} not run: {skipped['reason']}")
    for sentence in (*document["findings"], *document["notes"]):
        console.print(printable(sentence))
