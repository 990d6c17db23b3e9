"""How much nearer to each other than to the crowd two traces are at a meeting."""

from typing import NamedTuple

import numpy as np

from tracerisk.attacks.identification.joint.encounters import BYSTANDERS, RECORDS, Encounters
from tracerisk.attacks.identification.joint.spread import BATCH, DENSITY, LAT, LEVEL, LON, weigh
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.jit import formula, kernel

# Where nobody is near, a fraction of a record stands for the crowd, of which bystanders show only so much.
_PSEUDO_MATCHES = 0.2
_RAREST = 5000.0


class Company(NamedTuple):
    """Room for the records of all the candidates at one end of a meeting, then those of the bystanders."""

    batch: Floats
    weight: Floats
    """The last entry is the number of traces, listed or not, that have a record then."""
    candidate: Ints
    """Whose each record is; one past the last candidate for a bystander's."""

    @classmethod
    def empty(cls, candidates: int) -> "Company":
        room = RECORDS * candidates + BYSTANDERS + 1
        return cls(np.empty((len(BATCH), room)), np.empty(room), np.empty(room, np.int64))


@formula
def _share(records: Ints, end: int, candidate: int, i: int) -> float:
    """The weight of one of a candidate's records: the nearest counts double."""
    count = 1 + (records[end, candidate, 1] >= 0) + (records[end, candidate, 2] >= 0)
    return float((1 if i else 2) / (count + 1))


@kernel
def assemble(encounters: Encounters, end: int, company: Company) -> int:
    """Fill ``company`` for one end, and return the number of its records."""
    records, points, level, rarity, bystanders, about, _ = encounters
    batch, weight, candidate = company
    size, count, active = records.shape[1], 0, 0
    for k in range(size):
        active += records[end, k, 0] >= 0
    everyone = max(about[end // 2], active, 1.0)
    for k in range(size + 1):
        for i in range(RECORDS if k < size else len(bystanders)):
            record = records[end, k, i] if k < size else bystanders[i]
            if record < 0:
                break
            share = _share(records, end, k, i) if k < size else (everyone - active) / len(bystanders)
            batch[LAT, count], batch[LON, count] = points.lat[record], points.lon[record]
            batch[LEVEL, count], weight[count], candidate[count] = level[record], share * rarity[record], k
            count += 1
    weight[-1] = everyone
    return count


@kernel
def closeness(
    encounters: Encounters, end: int, candidate: int, itself: int, company: Company, count: int, ratio: Floats
) -> None:
    """Fill ``ratio`` with how much nearer than the crowd each candidate in ``company`` is to this one.

    ``itself`` is the same trace among those candidates, which is no part of its own crowd.
    """
    batch, weight, other = company
    records, everyone, total = encounters.records, weight[-1], 0.0
    for k in range(len(ratio)):
        ratio[k] = 0.0
    for i in range(RECORDS):
        record = np.int64(records[end, candidate, i])
        if record < 0:
            break
        weigh(encounters.spread, encounters.points, record, batch, count)
        share = _share(records, end, candidate, i) * encounters.points.crowd[record]
        for j in range(count):
            ratio[other[j]] += share * weight[j] * batch[DENSITY, j]
            total += share * weight[j] * batch[DENSITY, j]
    least = _PSEUDO_MATCHES * encounters.spread.typical / min(everyone, _RAREST)
    if itself >= 0:
        total, everyone = total - ratio[itself], max(everyone - 1, 1.0)
    scale = 1 / max(total / everyone, least)
    for k in range(len(ratio)):
        ratio[k] *= scale
