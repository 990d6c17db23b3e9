"""Compare the habits of known people with those of released traces."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.habits import (
    FAMILIES,
    Resolution,
    Vectors,
    Vocabulary,
    family_of,
)
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.jit import kernel
from tracerisk.core.traces import Traces

# The crowd's mean vector counts as this many histories.
_CROWD_PEOPLE = 30


@dataclass(frozen=True, eq=False)
class Describer:
    """Turns traces into vectors over the features that the histories have."""

    resolution: Resolution
    vocabulary: Vocabulary
    columns: Ints
    centre: Floats
    """By column, the histories' part of the mean vector that traces are compared with."""
    crowd_share: float
    """The crowd's part of that mean, which is most of it where there are few histories."""

    @classmethod
    def of(
        cls, resolution: Resolution, histories: list[Traces], crowd: Traces
    ) -> tuple["Describer", Vectors]:
        """The describer, and the vectors of the people of whom ``histories`` are noisy copies."""
        counts = resolution.count(histories)
        vocabulary = Vocabulary.of(resolution.count([crowd]), crowd.people)
        columns = np.unique(counts.key)
        people = histories[0].people
        known = vocabulary.vectors(counts, people, columns)
        centre = np.bincount(known.column, known.value) / (people + _CROWD_PEOPLE)
        share = _CROWD_PEOPLE / (people + _CROWD_PEOPLE)
        both = known.usual.mean(0) * (1 - share) + share * np.bincount(
            family_of(vocabulary.keys), vocabulary.mean[:-1] ** 2, FAMILIES
        )
        return cls(resolution, vocabulary, columns, centre, share), known._replace(usual=known.usual - both)

    def describe(self, traces: Traces) -> Vectors:
        """The vectors of released traces, whose ``usual`` cosines are those with the histories."""
        counts = self.resolution.count([self.resolution.thin(traces)])
        vectors = self.vocabulary.vectors(counts, traces.people, self.columns)
        group = np.repeat(np.arange(traces.people) * FAMILIES, np.diff(vectors.offsets)) + family_of(
            self.columns[vectors.column]
        )
        usual = np.bincount(group, vectors.value * self.centre[vectors.column], vectors.usual.size)
        return vectors._replace(usual=self.crowd_share * vectors.usual + usual.reshape(-1, FAMILIES))

    def cosines(self, known: Vectors, rows: Ints, released: Vectors, traces: Ints) -> Floats:
        """By row, trace and family: the cosine, less those of each side with the crowd."""
        cosines = -known.usual[rows, None] - released.usual[traces]
        _add_products(
            known, rows, released, traces, family_of(self.columns), np.zeros(len(self.columns)), cosines
        )
        return cosines


@kernel
def _add_products(
    known: Vectors, rows: Ints, released: Vectors, traces: Ints, family: Ints, dense: Floats, sums: Floats
) -> None:
    for i in range(len(rows)):
        for e in range(known.offsets[rows[i]], known.offsets[rows[i] + 1]):
            dense[known.column[e]] = known.value[e]
        for k in range(traces.shape[1]):
            for e in range(released.offsets[traces[i, k]], released.offsets[traces[i, k] + 1]):
                sums[i, k, family[released.column[e]]] += dense[released.column[e]] * released.value[e]
        for e in range(known.offsets[rows[i]], known.offsets[rows[i] + 1]):
            dense[known.column[e]] = 0
