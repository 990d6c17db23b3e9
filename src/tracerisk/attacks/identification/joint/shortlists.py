"""The few traces that are worth a close look for each person, and what is believed of them."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.lookup import Hits
from tracerisk.core.arrays import Floats, Ints, offsets_of
from tracerisk.core.jit import kernel

_LAST = 8
_TRACE = 2**32 - 1
_PER_VOTE = 2**14
_NEGLIGIBLE = 10.0


@dataclass(frozen=True, eq=False)
class Shortlists:
    """Equally many distinct traces for each person, in the order of rough evidence."""

    index: Ints
    score: Floats
    """The log of each trace's likelihood ratio against the crowd."""
    rest: Floats
    """The log of the sum of the ratios of the traces that are not listed."""

    @classmethod
    def of(cls, index: Ints, score: Floats, others: Floats) -> "Shortlists":
        """Judge the rest by the last few traces listed, and by ``others`` as ``elect`` gives it."""
        last = np.sort(score[:, -_LAST:], axis=1)[:, : _LAST - 1]
        return cls(index, score, others + np.logaddexp.reduce(last, axis=1) - np.log(last.shape[1]))

    def plus(self, score: Floats) -> "Shortlists":
        """The same lists with further evidence, whose ratio for the average trace is 1."""
        return Shortlists(self.index, self.score + score, self.rest)

    def updated(self, people: Ints, index: Ints, score: Floats) -> "Shortlists":
        """The lists with those of ``people`` replaced."""
        lists = Shortlists(self.index.copy(), self.score.copy(), self.rest)
        lists.index[people], lists.score[people] = index, score
        return lists


@dataclass(frozen=True, eq=False)
class Votes:
    """Rough evidence: row ``i`` of ``hits`` adds log(1 + odds[i] x density) to traces, for ``owner[i]``."""

    hits: Hits
    odds: Floats
    owner: Ints


def elect(votes: list[Votes], people: int, traces: int, size: int) -> tuple[Ints, Floats]:
    """The ``size`` traces with most votes for each person, best first; of equals, the lowest.

    Also the log of how many times the others together outweigh the last one.
    """
    if size == traces:
        return np.tile(np.arange(traces), (people, 1)), np.full(people, -np.inf)
    counts = np.concatenate([np.zeros(0, np.int64), *(np.diff(vote.hits.offsets) for vote in votes)])
    person = np.concatenate([np.zeros(0, np.int32), *(vote.hits.person for vote in votes)])
    gain = np.concatenate([np.zeros(0), *(vote.hits.density for vote in votes)])
    gain = np.log1p(gain * np.repeat(np.concatenate([np.zeros(0), *(vote.odds for vote in votes)]), counts))
    owner = np.concatenate([np.zeros(0, np.int64), *(vote.owner for vote in votes)])
    rows = offsets_of(np.bincount(owner, minlength=people)), np.argsort(owner, kind="stable")
    best, others = np.zeros((people, size), np.int64), np.empty(people)
    _tally(
        *rows,
        offsets_of(counts),
        person,
        gain,
        np.zeros(traces),
        np.empty(traces + 1, np.int64),
        best,
        others,
    )
    return ~np.sort(best)[:, ::-1] & _TRACE, np.log(others + 1e-300)


@kernel
def _tally(
    row_offsets: Ints,
    rows: Ints,
    offsets: Ints,
    person: Ints,
    gain: Floats,
    total: Floats,
    touched: Ints,
    best: Ints,
    others: Floats,
) -> None:
    """Keep in each row of ``best`` a heap of the highest ranks: a rounded total, then the trace inverted."""
    size = best.shape[1]
    for u in range(len(best)):
        count = spare = 0
        for r in range(row_offsets[u], row_offsets[u + 1]):
            for h in range(offsets[rows[r]], offsets[rows[r] + 1]):
                touched[count] = person[h]
                count += total[person[h]] == 0
                total[person[h]] += gain[h] + 1e-300
        while count < size:
            if total[spare] == 0:
                touched[count] = spare
                count += 1
            spare += 1
        for t in range(count):
            rank, at = int(total[touched[t]] * _PER_VOTE) << 32 | ~touched[t] & _TRACE, 0
            if rank < best[u, 0]:
                continue
            while 2 * at + 1 < size:
                child = 2 * at + 1 + (2 * at + 2 < size and best[u, 2 * at + 2] < best[u, 2 * at + 1])
                if rank < best[u, child]:
                    break
                best[u, at], at = best[u, child], child
            best[u, at] = rank
        last = total[~best[u, 0] & _TRACE]
        others[u] = (len(total) - count) * np.exp(-last)
        for k in range(size):
            total[~best[u, k] & _TRACE] = -np.inf
        for t in range(count):
            if total[touched[t]] > last - _NEGLIGIBLE:
                others[u] += np.exp(total[touched[t]] - last)
            total[touched[t]] = 0


def densities_of(hits: Hits, traces: Ints, people: int) -> Floats:
    """Row ``i`` of ``hits`` at the traces in row ``i`` of ``traces``."""
    return _pick(hits, traces, np.zeros(people))


@kernel
def _pick(hits: Hits, traces: Ints, scratch: Floats) -> Floats:
    picked = np.empty((traces.shape[0], traces.shape[1]))
    for q in range(traces.shape[0]):
        for h in range(hits.offsets[q], hits.offsets[q + 1]):
            scratch[hits.person[h]] = hits.density[h]
        for k in range(traces.shape[1]):
            picked[q, k] = scratch[traces[q, k]]
        for h in range(hits.offsets[q], hits.offsets[q + 1]):
            scratch[hits.person[h]] = 0
    return picked
