"""Associated users (section 3.1)."""

import numpy as np

from tracerisk.attacks.linkage.cplink.hits import hit
from tracerisk.attacks.linkage.cplink.locations import Grid, Locations, squared_distance
from tracerisk.attacks.linkage.cplink.parameters import Parameters
from tracerisk.attacks.linkage.precedence import by_first_record
from tracerisk.core.arrays import Floats, Ints, ranges
from tracerisk.core.blocks import run_blocks, spans_by_cost
from tracerisk.core.candidates import Candidates, offer
from tracerisk.core.jit import kernel
from tracerisk.core.traces import Traces

_BLOCK_COST = 3e7


def associate(traces: Traces, locations: Locations, users: Ints, parameters: Parameters) -> Candidates:
    """A_u for each of ``users``: the others with the highest Jaccard coefficients above the threshold."""
    # Users are renumbered by their records, so that ids decide neither a tie nor who in a crowd is seen.
    order = by_first_record(traces)
    number, sizes = np.argsort(order), np.diff(locations.offsets)[order]
    starts = locations.offsets[order]
    grid = Grid.of(locations.xyz_km, parameters.hit_km, ranges(starts, sizes))
    owner = number[traces.person[locations.record[grid.members]]]
    searched = np.minimum(np.diff(grid.offsets), parameters.crowd)
    cube_costs = np.add.reduceat(searched[grid.around], grid.around_offsets[:-1]) + 30
    costs = np.add.reduceat(cube_costs[grid.cube], locations.offsets[:-1])[users]
    blocks = [number[users[start:stop]] for start, stop in spans_by_cost(costs, _BLOCK_COST)]
    shared = starts, sizes, locations.xyz_km, grid, owner, parameters
    found = Candidates.stack(run_blocks(_block, blocks, *shared, label="Finding associated users"))
    return Candidates(np.where(found.index < 0, -1, order[found.index]), found.score)


def _block(
    users: Ints, starts: Ints, sizes: Ints, xyz_km: Floats, grid: Grid, owner: Ints, parameters: Parameters
) -> Candidates:
    found = Candidates.empty(len(users), parameters.associates)
    settings = parameters.hit_km, parameters.overlap, parameters.crowd, parameters.jaccard_threshold
    _jaccard(users, starts, sizes, xyz_km, grid, owner, *settings, found.index, found.score)
    return found


@kernel
def _jaccard(
    users: Ints,
    starts: Ints,
    sizes: Ints,
    xyz_km: Floats,
    grid: Grid,
    owner: Ints,
    hit_km: float,
    overlap: bool,
    crowd: int,
    threshold: float,
    index: Ints,
    score: Floats,
) -> None:
    """Eq. 3, with each location counted once: the intersection is the smaller side's sum of best hits."""
    people = len(sizes)
    mine, theirs, best_of_mine = np.zeros(people), np.zeros(people), np.zeros(people)
    met, last_hit = np.zeros(people, np.int64), np.zeros(people, np.int64)
    best_of_theirs, touched = np.zeros(len(owner)), np.zeros(len(owner), np.int64)
    for row in range(len(users)):
        u, met_count, touched_count = users[row], 0, 0
        for own in range(starts[u], starts[u] + sizes[u]):
            cube = grid.cube[own]
            for near in grid.around[grid.around_offsets[cube] : grid.around_offsets[cube + 1]]:
                start, stop = grid.offsets[near], grid.offsets[near + 1]
                if stop - start > crowd:
                    start += (stop - start - crowd) * u // people
                    stop = start + crowd
                for other in range(start, stop):
                    squared = squared_distance(xyz_km, own, grid.xyz_km, other)
                    if squared > hit_km * hit_km or owner[other] == u:
                        continue
                    v, gain = owner[other], hit(np.sqrt(squared) / hit_km, overlap)
                    if gain > best_of_theirs[other]:
                        met[met_count], touched[touched_count] = v, other
                        met_count += theirs[v] == 0
                        touched_count += best_of_theirs[other] == 0
                        theirs[v] += gain - best_of_theirs[other]
                        best_of_theirs[other] = gain
                    before = best_of_mine[v] if last_hit[v] == own else 0.0
                    if gain > before:
                        mine[v] += gain - before
                        best_of_mine[v], last_hit[v] = gain, own
        for v in met[:met_count]:
            common = min(mine[v], theirs[v])
            jaccard = common / (sizes[u] + sizes[v] - common)
            if jaccard > threshold and jaccard >= score[row, -1]:
                offer(index[row], score[row], v, jaccard)
            mine[v], theirs[v] = 0.0, 0.0
        for other in touched[:touched_count]:
            best_of_theirs[other] = 0.0
