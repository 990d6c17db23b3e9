"""The eight exact-match attacks of Pellungrini et al. (ACM TIST 2018).

Each turns a person's records into a sequence of symbols such that some knowledge matches a person exactly
when it is a subsequence of theirs. Knowledge without order becomes a sorted sequence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tracerisk.attacks.uniqueness.search import fewest_matches
from tracerisk.attacks.uniqueness.sequences import Sequences, bags, ordered
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.geometry import cells
from tracerisk.core.traces import Traces
from tracerisk.core.units import HOUR_US, Length


@dataclass(frozen=True)
class Attacker:
    """How much the attacker knows, and how precisely."""

    k: int = 2
    cell: Length | None = None
    """The size of a place; None for a pair of coordinates, to the last digit."""
    interval_us: int = HOUR_US
    """The precision of times in the ``time`` attack."""


def _codes(*columns: Ints | Floats) -> Ints:
    """Number the distinct rows from 0, in order of first appearance."""
    rows = pl.DataFrame(list(columns))
    row = rows.with_row_index().select(pl.first("index").over(rows.columns)).to_series().to_numpy()
    codes: Ints = (np.cumsum(row == np.arange(len(row))) - 1)[row]
    return codes


def _places(traces: Traces, attacker: Attacker) -> Ints:
    if attacker.cell is None:
        return _codes(traces.lat, traces.lon)
    return _codes(cells(traces.lat, traces.lon, attacker.cell))


class _Visits(NamedTuple):
    """A row for each person and place, in order of person and first visit."""

    person: Ints
    place: Ints
    visits: Ints

    @classmethod
    def of(cls, traces: Traces, attacker: Attacker) -> "_Visits":
        records = pl.DataFrame({"person": traces.person, "place": _places(traces, attacker)})
        table = records.group_by("person", "place", maintain_order=True).len()
        return cls(*(column.cast(pl.Int64).to_numpy() for column in table))


def location(traces: Traces, attacker: Attacker) -> Sequences:
    """The places of k records, in no order; a place may repeat."""
    return bags(traces.person, _places(traces, attacker), attacker.k)


def sequence(traces: Traces, attacker: Attacker) -> Sequences:
    """The places of k records, in their order."""
    return ordered(traces.person, _places(traces, attacker), attacker.k)


def time(traces: Traces, attacker: Attacker) -> Sequences:
    """The places of k records, each with its date and hour."""
    points = _codes(_places(traces, attacker), traces.time_us // attacker.interval_us)
    return bags(traces.person, points, attacker.k)


def unique_location(traces: Traces, attacker: Attacker) -> Sequences:
    """k different places."""
    return bags(traces.person, _places(traces, attacker), 1)


def frequency(traces: Traces, attacker: Attacker) -> Sequences:
    """k different places, each with its number of visits."""
    person, place, visits = _Visits.of(traces, attacker)
    return bags(person, _codes(place, visits), 1)


def probability(traces: Traces, attacker: Attacker) -> Sequences:
    """k different places, each with its share of the person's visits."""
    person, place, visits = _Visits.of(traces, attacker)
    return bags(person, _codes(place, visits / traces.counts[person]), 1)


def proportion(traces: Traces, attacker: Attacker) -> Sequences:
    """k different places, and the ratios between their numbers of visits."""
    person, place, visits = _Visits.of(traces, attacker)
    return bags(person, place, 1, amount=visits)


def home_work(traces: Traces, attacker: Attacker) -> Sequences:
    """The two most visited places, in no order. Of places visited equally often the earlier counts."""
    person, place, visits = _Visits.of(traces, attacker)
    order = np.lexsort((-visits, person))
    top = order[np.arange(len(person)) - np.searchsorted(person, person) < 2]
    return bags(person[top], place[top], 1)


ATTACKS: dict[str, Callable[[Traces, Attacker], Sequences]] = {
    attack.__name__.replace("_", "-"): attack
    for attack in (location, sequence, time, unique_location, frequency, probability, proportion, home_work)
}


def known_items(attack: str, attacker: Attacker) -> int:
    """How many records or places the attacker knows."""
    return 2 if ATTACKS[attack] is home_work else attacker.k


def risks(traces: Traces, attack: str, attacker: Attacker) -> Floats:
    """Each person's risk: the largest, over all that the attacker could know, of 1 / the people who match."""
    return 1 / fewest_matches(ATTACKS[attack](traces, attacker), known_items(attack, attacker))
