"""The ``tracerisk`` program."""

from importlib import import_module
from importlib.util import find_spec

import typer

COMMANDS = ["demo", "audit", "compare", "protect", "link", "identify", "refine", "uniqueness", "inspect"]

app = typer.Typer(
    help="Measure how many people in location traces can be re-identified, and what protection helps.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _program() -> None:
    pass


for _name in COMMANDS:
    if find_spec(f"tracerisk.cli.{_name}"):
        app.command(_name)(getattr(import_module(f"tracerisk.cli.{_name}"), _name))


def main() -> None:
    app()
