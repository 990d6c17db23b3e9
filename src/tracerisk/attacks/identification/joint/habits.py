"""A trace's habits as sparse vectors: where it is, at what hours, and how its days begin and end.

Each family of features is one unit vector of square-rooted counts, weighted by how rare each is in the crowd.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracerisk.core.arrays import Bools, Floats, Ints, offsets_of
from tracerisk.core.geometry import cells, height_deg
from tracerisk.core.runs import changes_in, run_offsets
from tracerisk.core.traces import Traces
from tracerisk.core.units import HOUR_US, Length

FAMILIES = 12
_LEAST_REST = 3
# A key is a family and a hash. With a person's number below it, one sort counts a whole block.
_HASH_BITS = 36
_PERSON_BITS = 23
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Counts(NamedTuple):
    """How often each person has each feature, in the order of the features."""

    key: Ints
    person: Ints
    visits: Ints


@dataclass(frozen=True)
class Resolution:
    """The grids of the families, fine to coarse, and the slot in which a trace counts once."""

    grids: tuple[Length, ...]
    interval_us: int

    @classmethod
    def of(cls, cell: Length, interval_us: int, noise_m: float) -> "Resolution":
        """Grids around ``cell``, none finer than the noise."""
        least = 1.5 * noise_m / cell.metres
        factors = max(1 / 64, least), max(1 / 8, least), max(1, least), 4 * max(1, least / 2)
        return cls(tuple(Length(cell.value * factor, cell.degrees) for factor in factors), interval_us)

    def thin(self, traces: Traces) -> Traces:
        """The first record of each slot, and those on either side of a break."""
        starts = self._starts(traces)
        return traces.keep(starts | np.roll(starts, -1) | changes_in(traces.time_us // self.interval_us))

    def _starts(self, traces: Traces) -> Bools:
        starts = changes_in(traces.person)
        starts[1:] |= np.diff(traces.time_us) > self.interval_us
        return starts

    def count(self, copies: list[Traces]) -> Counts:
        """The features of thinned traces, summed over copies that differ in their noise."""
        packed = np.concatenate([self._features(traces) for traces in copies])
        packed.sort()
        runs = run_offsets(changes_in(packed))
        packed = packed[runs[:-1]]
        return Counts(packed >> _PERSON_BITS, packed & (2**_PERSON_BITS - 1), np.diff(runs))

    def _features(self, traces: Traces) -> Ints:
        person, lat, lon, hour = traces.person, traces.lat, traces.lon, traces.time_us // HOUR_US
        spot, block, cell, area = (cells(lat, lon, grid) for grid in self.grids)
        half_deg, clock = height_deg(self.grids[-1]) / 2, hour % 24
        starts = np.flatnonzero(self._starts(traces))
        edge = np.append(starts, (starts - 1) % traces.records)
        ending = np.arange(len(edge)) >= len(starts)
        step = np.flatnonzero(person[1:] == person[:-1])
        slots = np.diff(traces.time_us // self.interval_us)[step]
        rest = step[slots > _LEAST_REST]

        def either(owner: Ints, first: Ints, second: Ints) -> tuple[Ints, Ints]:
            """Two kinds of feature in one family, such as overlapping bins."""
            return np.tile(owner, 2), np.append(first, ~second)

        families = [
            *((person, place) for place in (spot, block, cell, area)),
            either(person, _hash(cell) + clock // 6, _hash(cell) + (hour + 3) % 24 // 6),
            either(
                person,
                _hash(area) + clock,
                _hash(cells(lat - half_deg, lon + half_deg, self.grids[-1])) + clock,
            ),
            (person[step], _hash(cell[step]) + cell[step + 1]),  # The paper's Markov transitions.
            # When and where activity begins and ends.
            (person[step], clock[step] + 24 * np.minimum(slots, 2 * _LEAST_REST)),
            either(person[rest], clock[rest], clock[rest + 1]),
            either(
                person[edge], hour[edge] % 168 // 2 + 168 * ending, (hour[edge] + 1) % 168 // 2 + 168 * ending
            ),
            (person[edge], _hash(area[edge]) + clock[edge] // 2 + 24 * ending),
            (person[edge], block[edge]),
        ]
        return np.concatenate(
            [
                (family << _HASH_BITS | _hash(value) & (2**_HASH_BITS - 1)) << _PERSON_BITS | owner
                for family, (owner, value) in enumerate(families)
            ]
        )


def _hash(values: Ints) -> Ints:
    mixed = values.view(np.uint64) * _MIX
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIX
    hashed: Ints = (mixed ^ (mixed >> np.uint64(29))).view(np.int64)
    return hashed


def family_of(key: Ints) -> Ints:
    return key >> _HASH_BITS


def positions(keys: Ints, wanted: Ints) -> Ints:
    """Where each of ``wanted`` is in the sorted ``keys``; their number where it is not."""
    at = np.searchsorted(keys, wanted)
    return np.where(keys[np.minimum(at, len(keys) - 1)] == wanted, at, len(keys))


class Vectors(NamedTuple):
    """Sparse rows, one a person."""

    offsets: Ints
    column: Ints
    value: Floats
    usual: Floats
    """By person and family: the mean cosine with the crowd."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """What a sample of the release says of each feature. The last entries are for features that it lacks."""

    keys: Ints
    holders: Floats
    """The share of the traces that have the feature."""
    mean: Floats
    """Its mean value in the traces' vectors."""

    @classmethod
    def of(cls, counts: Counts, people: int) -> "Vocabulary":
        runs = run_offsets(changes_in(counts.key))
        keys, holders = counts.key[runs[:-1]], (np.append(np.diff(runs), 0) + 0.5) / people
        value = _unit(counts, np.repeat(holders[:-1], np.diff(runs)))
        return cls(keys, holders, np.append(np.add.reduceat(value, runs[:-1]), 0) / people)

    def vectors(self, counts: Counts, people: int, columns: Ints) -> Vectors:
        """Unit vectors, of which only the features in ``columns`` are kept."""
        known = positions(self.keys, counts.key)
        value = _unit(counts, self.holders[known])
        usual = np.bincount(
            counts.person * FAMILIES + family_of(counts.key), value * self.mean[known], people * FAMILIES
        )
        column = positions(columns, counts.key)
        kept = np.flatnonzero(column < len(columns))
        kept = np.sort(counts.person[kept] << 40 | kept) & (2**40 - 1)
        offsets = offsets_of(np.bincount(counts.person[kept], minlength=people))
        return Vectors(
            offsets,
            column[kept].astype(np.int32),
            value[kept].astype(np.float32),
            usual.astype(float).reshape(people, -1),
        )


def _unit(counts: Counts, holders: Floats) -> Floats:
    value, group = (
        np.sqrt(counts.visits) * np.log1p(1 / holders),
        counts.person * FAMILIES + family_of(counts.key),
    )
    unit: Floats = value / np.sqrt(np.bincount(group, value**2))[group]
    return unit
