"""Rank, weigh and decide."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracerisk.attacks.linkage.evidence.case import prepare
from tracerisk.attacks.linkage.evidence.features import Comparison
from tracerisk.attacks.linkage.evidence.network import SHIPPED, Network
from tracerisk.attacks.linkage.evidence.shortlist import Pairs, ranks_within
from tracerisk.core.arrays import Floats, Ints, offsets_of
from tracerisk.core.blocks import run_blocks, spans
from tracerisk.core.blur import EXACT, Blur
from tracerisk.core.candidates import Candidates
from tracerisk.core.matching import one_to_one
from tracerisk.core.traces import Traces


@dataclass(frozen=True, eq=False)
class Links(Candidates):
    clock_offset_us: int = 0

    def explain(self, row: int, position: int = 0) -> dict[str, float]:
        return {"places": float(self.score[row, position])}


def rank(
    a: Traces,
    b: Traces,
    *,
    top: int,
    rows: Ints | None = None,
    known: tuple[Ints, Ints] | None = None,
    blur: Blur = EXACT,
    model: Path = SHIPPED,
) -> Links:
    """The ``top`` accounts of b for each account of a, or for each of ``rows``."""
    case = prepare(a, b, rows, Pairs(*(known or (np.zeros(0, np.int64),) * 2)), blur, top)
    u, v = case.pairs
    blocks = [case.pairs.take(np.arange(*span)) for span in spans(len(u), 5000)]
    parts = run_blocks(_score, blocks, case.comparison, Network.load(model), label="Weighing evidence")
    score = np.concatenate([np.zeros(0), *parts]) - np.log(b.people)
    chance = one_to_one(offsets_of(np.bincount(u, minlength=len(case.a_people))), v, score)
    log_chance = np.log(chance + 1e-300).round(5)
    position = ranks_within(u, log_chance)
    kept = position < top
    at = case.a_people[u[kept]], position[kept]
    found, probability = Candidates.empty(a.people, top), np.zeros((a.people, top))
    found.index[at], found.score[at], probability[at] = case.b_people[v[kept]], log_chance[kept], chance[kept]
    asked = slice(None) if rows is None else rows
    return Links(found.index[asked], found.score[asked], probability[asked], probability[asked] > 0.5001)


def _score(pairs: Pairs, comparison: Comparison, network: Network) -> Floats:
    return network(comparison.features(*pairs))
