"""The words of a report. The terminal and the page both take theirs from here, so that they agree."""

from collections.abc import Mapping
from typing import Any, TypeAlias

Document: TypeAlias = Mapping[str, Any]
"""``report.json``, or a part of it."""
