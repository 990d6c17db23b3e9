"""``report.html``: one self-contained page that shows a ``report.json``."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any


def render(document: Mapping[str, Any]) -> str:
    figures = escape(json.dumps(document, indent=2))
    return f'<!doctype html><meta charset="utf-8"><title>Re-identification risk</title><pre>{figures}</pre>'
