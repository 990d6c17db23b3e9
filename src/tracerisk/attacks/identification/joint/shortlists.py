"""The few traces that are worth a close look for each person, and what is believed of them."""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.lookup import Hits
from tracerisk.core.arrays import Floats, Ints, offsets_of
from tracerisk.core.candidates import offer
from tracerisk.core.jit import kernel

_LAST = 8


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
    index, others = np.empty((people, size), np.int64), np.empty(people)
    scratch = np.zeros(traces), np.empty(traces, np.int64), np.empty(size)
    _tally(*rows, offsets_of(counts), person, gain, *scratch, index, others)
    return index, np.log(others + 1e-300)


@kernel
def _tally(
    row_offsets: Ints,
    rows: Ints,
    offsets: Ints,
    person: Ints,
    gain: Floats,
    total: Floats,
    touched: Ints,
    best: Floats,
    index: Ints,
    others: Floats,
) -> None:
    size = index.shape[1]
    for u in range(len(index)):
        count = 0
        for r in range(row_offsets[u], row_offsets[u + 1]):
            for h in range(offsets[rows[r]], offsets[rows[r] + 1]):
                if total[person[h]] == 0:
                    touched[count] = person[h]
                    count += 1
                total[person[h]] += gain[h] + 1e-300
        spare = 0
        while count < size:
            if total[spare] == 0:
                touched[count] = spare
                count += 1
            spare += 1
        for k in range(size):
            best[k] = -1.0
        for t in range(count):
            if total[touched[t]] >= best[size - 1]:
                offer(index[u], best, touched[t], total[touched[t]])
        weight = (len(total) - count) * np.exp(-best[size - 1])
        for k in range(size):
            total[index[u, k]] = -1.0
        for t in range(count):
            if total[touched[t]] > max(best[size - 1] - 12, 0.0):
                weight += np.exp(total[touched[t]] - best[size - 1])
            total[touched[t]] = 0
        others[u] = weight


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
