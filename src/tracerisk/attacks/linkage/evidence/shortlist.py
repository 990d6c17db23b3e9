"""Which pairs of accounts are worth a full comparison."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.curve import run_starts
from tracerisk.core.arrays import Bools, Floats, Ints
from tracerisk.core.candidates import Candidates


class Pairs(NamedTuple):
    """Pairs of an account ``u`` of a and an account ``v`` of b."""

    u: Ints
    v: Ints

    @classmethod
    def union(cls, *parts: "Pairs") -> "Pairs":
        """Every pair once, sorted."""
        keys = np.sort(np.concatenate([part.u.astype(np.int64) << 32 | part.v for part in parts]))
        keys = keys[run_starts(keys)]
        return cls(keys >> 32, keys & 0xFFFFFFFF)

    @classmethod
    def of(cls, rows: Ints, index: Ints) -> "Pairs":
        """The accounts ``rows``, each with its row of candidates."""
        row, position = np.nonzero(index >= 0)
        return cls(rows[row], index[row, position])

    def among(self, others: "Pairs") -> Bools:
        """Which of these pairs are also in ``others``."""
        return np.isin(self.u << 32 | self.v, others.u << 32 | others.v)

    def swapped(self) -> "Pairs":
        return Pairs(self.v, self.u)

    def take(self, which: Ints | Bools | slice) -> "Pairs":
        return Pairs(self.u[which], self.v[which])


NO_PAIRS = Pairs(np.zeros(0, np.int64), np.zeros(0, np.int64))


def pooled(searches: Iterable[Candidates], top: int) -> Candidates:
    """The best candidates of each row by the sum of their votes in several searches."""
    searches = list(searches)
    index, votes = np.hstack([s.index for s in searches]), np.hstack([s.score for s in searches])
    order = np.argsort(index, axis=1, kind="stable")
    index, votes = np.take_along_axis(index, order, 1), np.take_along_axis(votes, order, 1)
    for column in range(1, index.shape[1]):
        again = np.flatnonzero(index[:, column] == index[:, column - 1])
        votes[again, column] += votes[again, column - 1]
        votes[again, column - 1] = -np.inf
    best = np.argsort(-votes, axis=1, kind="stable")[:, :top]
    index, votes = np.take_along_axis(index, best, 1), np.take_along_axis(votes, best, 1)
    return Candidates(np.where(votes > -np.inf, index, -1), votes)


def ranks_within(group: Ints, score: Floats) -> Ints:
    """Each item's rank in its group, from 0 for the highest score. Of equal scores the earlier leads."""
    bits = (-score).astype(np.float32).view(np.int32).astype(np.int64)
    order = np.argsort(
        (group.astype(np.int64) << 32) + np.where(bits < 0, bits ^ 0x7FFFFFFF, bits), kind="stable"
    )
    starts = run_starts(group[order])
    ranks = np.empty(len(group), np.int64)
    ranks[order] = np.arange(len(group)) - np.repeat(starts, np.diff(starts, append=len(group)))
    return ranks
