"""The summary of ``compare``."""

from typing import Any

from rich.console import Console


def show(document: dict[str, Any], console: Console) -> None:
    for candidate in document["candidates"]:
        risk, utility = candidate["risk"]["rate"], candidate["utility"]["score"]
        console.print(f"{candidate['protection']:40} risk {risk:6.1%}  utility {utility:.2f}")
    console.print(f"Recommended: {document['recommended'] or 'none of these'}")
