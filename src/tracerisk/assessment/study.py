"""The original data of an audit, and what is worked out from it once for any number of releases."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from tracerisk.assessment.options import Options
from tracerisk.core.arrays import Bools, Ints
from tracerisk.core.randomness import stream
from tracerisk.core.traces import Traces
from tracerisk.protection.utility import Baseline

T = TypeVar("T")

# The records left out between the attacker's earlier data and the release, so that no trace just runs on.
_SPLIT_GAP = 0.05
_QUANTILE_SAMPLE = 2_000_000


@dataclass(frozen=True, eq=False)
class Auxiliary:
    """A second data set that the attacker holds."""

    traces: Traces
    account: Ints
    """The account in ``traces`` of each person of the original, or -1."""


@dataclass(frozen=True, eq=False)
class Study:
    original: Traces
    options: Options
    auxiliary: Auxiliary | None = None
    _kept: dict[str, tuple[Hashable, Any]] = field(default_factory=dict, init=False, repr=False)

    def rng(self, name: str) -> np.random.Generator:
        return stream(self.options.seed, name)

    def pick(self, eligible: Bools, count: int | None = None) -> Ints:
        """Random targets among the eligible people. Attacks share as many of them as they can."""
        return np.sort(self._order[eligible[self._order]][: count or self.options.targets])

    def once(self, name: str, people: Ints, compute: Callable[[], T]) -> T:
        """``compute()``, unless it was last computed under this name for the same people."""
        if self._kept.get(name, (None,))[0] != people.tobytes():
            self._kept[name] = people.tobytes(), compute()
        return cast(T, self._kept[name][1])

    @cached_property
    def _order(self) -> Ints:
        return self.rng("targets").permutation(self.original.people)

    @cached_property
    def _sorted_times_us(self) -> Ints:
        return np.sort(self.original.time_us[:: 1 + self.original.records // _QUANTILE_SAMPLE])

    def time_quantile_us(self, share: float) -> int:
        """The time before which this share of the records lie."""
        return int(self._sorted_times_us[int(share * (len(self._sorted_times_us) - 1))])

    @property
    def span_us(self) -> int:
        """The length of the period, without a few stray dates."""
        return self.time_quantile_us(0.999) - self.time_quantile_us(0.001)

    @property
    def later_after_us(self) -> int:
        """Linkage attacks look for people in the records after this time."""
        return self.time_quantile_us(0.5 + _SPLIT_GAP / 2)

    @cached_property
    def earlier(self) -> Auxiliary:
        """The records before the median time, as the attacker's own data set."""
        before = self.original.time_us <= self.time_quantile_us(0.5 - _SPLIT_GAP / 2)
        present = before[self.original.offsets[:-1]]
        return Auxiliary(self.original.keep(before), np.where(present, np.cumsum(present) - 1, -1))

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(self.original)
