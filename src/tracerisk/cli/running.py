"""Run one command: progress and notices on standard error, the result on standard output, an exit status."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from tracerisk.core.errors import InputError
from tracerisk.core.progress import Advance, log, shown_on
from tracerisk.report.terminal.text import printable

UNUSABLE_INPUT = 2
RISK_NOT_SHOWN = 3


def run_and_show(call: Callable[[], Any], view: str, *, as_json: bool) -> None:
    stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    try:
        with _listening(stderr):
            result = call()
    except (InputError, OSError) as error:
        stderr.print(f"Error: {printable(str(error))}", style="red")
        if as_json:
            print(json.dumps({"error": str(error)}))
        raise typer.Exit(UNUSABLE_INPUT) from None
    document = result.to_dict()
    if as_json:
        print(json.dumps(document, indent=2, allow_nan=False))
    else:
        stdout = Console(markup=False, highlight=False, emoji=False)
        import_module(f"tracerisk.report.terminal.{view}").show(document, stdout)
    if getattr(result, "passed", None) is False:
        raise typer.Exit(RISK_NOT_SHOWN)


class _Notices(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            self.console.print(printable(message), style="dim")


@contextmanager
def _listening(console: Console) -> Iterator[None]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    bars = Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty())

    @contextmanager
    def display(label: str, steps: int | None) -> Iterator[Advance]:
        bar = bars.add_task(printable(label), total=steps, start=True)
        try:
            yield lambda: bars.advance(bar)
        finally:
            bars.remove_task(bar)

    handler, level = _Notices(console), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with bars, shown_on(display):
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
