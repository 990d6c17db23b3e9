"""Notices and progress. Both are silent unless a caller, such as the command line, listens."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

log = logging.getLogger("tracerisk")
_display: ContextVar[Display] = ContextVar("display", default=lambda label, steps: nullcontext(lambda: None))


def notice(message: str) -> None:
    """Tell the user of a choice that was made for them."""
    log.info("%s", message)


def task(label: str, steps: int | None = None) -> AbstractContextManager[Advance]:
    """Show a step of work while it runs. Call the value it yields after each of its ``steps``."""
    return _display.get()(label, steps)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    """Send the tasks started inside to ``display``."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
