"""The result of an audit. Its ``to_dict`` is ``report.json``, which holds no id and no one's place."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import polars as pl

from tracerisk import __version__
from tracerisk.assessment.curves import Curves
from tracerisk.assessment.foreign.mechanism import Measured
from tracerisk.assessment.maps import Maps
from tracerisk.assessment.options import Options
from tracerisk.assessment.verdict import Attack, Risk, Skipped, Verdict
from tracerisk.protection.utility import Utility

SCHEMA = 1


def plain(value: Any) -> Any:
    """A result as dicts, lists, text and numbers."""
    if isinstance(value, Utility | Options):
        return plain(value.to_dict())
    if is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in fields(value) if item.repr}
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


@dataclass(frozen=True)
class Input:
    """A file that an audit read, without its folder."""

    role: str
    name: str | None
    """None for a frame."""
    sha256: str | None
    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    set_aside: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class DataSummary:
    people: int
    records: int
    days: float
    median_records: int


@dataclass(frozen=True)
class ReleaseSummary:
    protection: str | None
    """The ``SPEC``; None where another tool made the release."""
    pseudonyms: int
    people: int
    """Those of the data who have a record in it."""
    records: int
    not_in_key: int
    """The pseudonyms that belong to nobody in the data."""
    measured: Measured | None
    utility: Utility | None


@dataclass(frozen=True, eq=False)
class Audit:
    """What an audit found."""

    unit: str
    data: DataSummary
    release: ReleaseSummary
    risk: Risk | None
    """None where ``only`` names no singling-out or linkability attack that could run."""
    attacks: tuple[Attack, ...]
    skipped: tuple[Skipped, ...]
    findings: tuple[str, ...]
    notes: tuple[str, ...]
    """What a reader needs in order to understand the figures, such as their cause."""
    untested_columns: tuple[str, ...]
    partial: bool
    verdict: Verdict | None
    curves: Curves
    maps: Maps | None
    options: Options
    people: pl.DataFrame = field(repr=False)
    """Each target's id and credit under each attack. It is personal data, and no part of the report."""
    inputs: tuple[Input, ...] = ()
    reading_options: Mapping[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool | None:
        """Whether the risk is shown to be within ``max_risk``; None without one."""
        return self.verdict.passed if self.verdict else None

    def attack(self, name: str) -> Attack:
        """The figures of one attack. Raises KeyError for one that did not run."""
        return {attack.name: attack for attack in self.attacks}[name]

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, "version": __version__, "command": "audit", **plain(self)}
