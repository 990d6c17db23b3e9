"""How a file was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Reading:
    """What a reader decided about its input, and what it left out."""

    path: Path | None
    """The file or folder; None for a frame."""
    format: str
    columns: Mapping[str, str]
    """The column taken for each role."""
    timezone: str
    """How times were placed on the clock, in words."""
    other_columns: tuple[str, ...] = ()
    set_aside: Mapping[str, int] = field(default_factory=dict)
    """Rows left out, counted by reason."""
    first_lines: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The first line numbers of those rows, by reason."""
    first_files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """In a folder, the file of each of those lines. A file's name is often an id: keep it out of reports."""
    notes: tuple[str, ...] = ()
    """Choices that the user should check. They may name files too."""
