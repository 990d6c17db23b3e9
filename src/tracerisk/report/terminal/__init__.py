"""Terminal views: one module a command, each with ``show(document, console)``."""
