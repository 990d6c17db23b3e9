"""For each person, the fewest people who match any subsequence of up to k of their symbols.

One walk over the tree of subsequences serves everybody: a node lists who matches so far, and one scan of
what they hold next counts all its children. A branch is left as soon as nobody in it could still be matched
by fewer people. The problem is NP-hard in k, so the walk has a limit.
"""

from dataclasses import dataclass, replace

import numpy as np

from tracerisk.attacks.uniqueness.sequences import Sequences
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.blocks import run_blocks
from tracerisk.core.errors import InputError
from tracerisk.core.jit import kernel

STEP_LIMIT, STEPS_PER_ITEM = 5_000_000_000, 1000
_FIRST_QUOTA, _LAST_QUOTA = 1 << 20, 1 << 26
_MOST_LANES = 16
_ITEMS_PER_LANE = 20_000
_SHALLOW_DEPTHS = (2, 3, 4)
"""Walks this deep run beside the full one. They settle most people at little cost, which prunes it."""

# The columns of a node's table of children.
_SYMBOL, _SAME_SYMBOL, _LAST_HOLDER, _PEOPLE, _HOLDERS, _ROLE = range(6)


@dataclass(frozen=True, eq=False)
class _Lane:
    """A walk over every ``stride``-th child of the root, which pauses so that walks can share results."""

    depth: int
    stride: int
    path: Ints
    """The child to go on with at each level; empty once the walk is over."""


@dataclass(frozen=True, eq=False)
class _Tree:
    """The sequences as one object, which a cluster keeps on its workers from round to round."""

    sequences: Sequences


def fewest_matches(sequences: Sequences, k: int) -> Ints:
    """The smallest number of people, themselves included, to which k symbols narrow each person down."""
    holder = sequences.owner[sequences.lists]
    matches = np.add.reduceat(sequences.people[holder], sequences.list_offsets[:-1])
    fewest = np.full(len(sequences.people), len(sequences.sequence_of))
    np.minimum.at(fewest, holder, np.repeat(matches, np.diff(sequences.list_offsets)))
    tree, floor = _Tree(sequences), sequences.people

    items, deepest = len(sequences.symbol), min(k, int(np.diff(sequences.offsets).max()))
    stride = min(items // _ITEMS_PER_LANE + 1, _MOST_LANES)
    depths = [depth for depth in _SHALLOW_DEPTHS if depth < deepest] + [deepest] * (deepest > 1)
    lanes = [_Lane(depth, stride, np.array([root])) for depth in depths for root in range(stride)]
    quota, steps_left = _FIRST_QUOTA, STEP_LIMIT + STEPS_PER_ITEM * items
    while (fewest > floor).any() and any(lane.depth == deepest for lane in lanes):
        if steps_left < 0:
            raise InputError(
                f"With --k {k} there are too many combinations to try: the risk of "
                f"{sequences.people[fewest > floor].sum():,} people is still open. Use a smaller --k."
            )
        walks = run_blocks(_resume, lanes, tree, fewest, floor, quota, label="Matching")
        paused, fewest_found, floors, steps = zip(*walks, strict=True)
        lanes = [lane for lane in paused if len(lane.path)]
        fewest, floor = np.minimum.reduce(fewest_found), np.maximum.reduce(floors)
        quota, steps_left = min(2 * quota, _LAST_QUOTA), steps_left - sum(steps)
    return fewest[sequences.sequence_of]


def _resume(lane: _Lane, tree: _Tree, fewest: Ints, floor: Ints, quota: int) -> tuple[_Lane, Ints, Ints, int]:
    fewest, floor, path = fewest.copy(), floor.copy(), np.resize(lane.path, lane.depth)
    levels, steps = _walk(tree.sequences, path, len(lane.path), lane.stride, quota, fewest, floor)
    return replace(lane, path=path[:levels]), fewest, floor, steps


@kernel
def _walk(
    sequences: Sequences, path: Ints, resumed: int, stride: int, quota: int, fewest: Ints, floor: Ints
) -> tuple[int, int]:
    """Go on from the first ``resumed`` levels of ``path``. Returns the levels to resume from, and the steps.

    ``floor`` is a number of people who match all of a sequence, and so every part of it.
    """
    child_of = np.zeros(sequences.symbol[sequences.lists[-1]] + 1, np.int64)
    unit, visits = np.empty(len(fewest)), np.zeros(len(fewest), np.int64)
    stack, steps = [(sequences.list_offsets, sequences.lists)], 0
    while True:
        level = len(stack) - 1
        edges, items = stack[level]
        if path[level] >= len(edges) - 1:
            if level == 0:
                return 0, steps
            stack.pop()
            level -= 1
        else:
            holders, is_open = items[edges[path[level]] : edges[path[level] + 1]], False
            for item in holders if level == 0 else holders[:0]:
                unit[sequences.owner[item]] = sequences.amount[item]
            for item in holders:
                owner = sequences.owner[item]
                if fewest[owner] > floor[owner] and item + 1 < sequences.offsets[owner + 1]:
                    # A floor costs as much as a visit for each holder, so it waits until those are spent.
                    visits[owner] += 1
                    if visits[owner] > len(holders):
                        visits[owner] = -quota
                        floor[owner], spent = _containing(sequences, owner, holders, unit)
                        steps += spent
                    is_open |= fewest[owner] > floor[owner]
            steps += len(holders) + 1
            if is_open:
                deeper = level + 2 < len(path)
                edges, items, spent = _branch(sequences, holders, unit, child_of, fewest, deeper)
                steps += spent
                if deeper:
                    stack.append((edges, items))
                    if level + 1 >= resumed:
                        path[level + 1] = 0
                    continue
        path[level] += 1 if level else stride
        resumed = min(resumed, level + 1)
        if steps > quota:
            return level + 1, steps


@kernel
def _branch(
    sequences: Sequences, holders: Ints, unit: Floats, child_of: Ints, fewest: Ints, deeper: bool
) -> tuple[Ints, Ints, int]:
    """Count the children of a node into ``fewest`` and, to go ``deeper``, list the holders of each."""
    room = 1
    for item in holders:
        room += sequences.offsets[sequences.owner[item] + 1] - item - 1
    children, ratios = np.empty((room, 6), np.int64), np.empty(room)
    found = np.empty((room, 2), np.int64)
    count, finds, steps = 1, 0, 50
    for holder in holders:
        owner = sequences.owner[holder]
        enough = finds + sequences.distinct[owner]
        for item in range(holder + 1, sequences.offsets[owner + 1]):
            symbol, ratio = sequences.symbol[item], sequences.amount[item] / unit[owner]
            child = child_of[symbol]
            while child and ratios[child] != ratio:
                child, steps = children[child, _SAME_SYMBOL], steps + 1
            if not child:
                child, count = count, count + 1
                children[child, _SYMBOL], children[child, _SAME_SYMBOL] = symbol, child_of[symbol]
                children[child, _LAST_HOLDER], children[child, _ROLE] = -1, sequences.role[item]
                children[child, _PEOPLE], children[child, _HOLDERS] = 0, 0
                child_of[symbol], ratios[child] = child, ratio
            steps += 1
            if children[child, _LAST_HOLDER] != holder:
                children[child, _LAST_HOLDER] = holder
                children[child, _PEOPLE] += sequences.people[owner]
                children[child, _HOLDERS] += 1
                if children[child, _ROLE] != sequences.role[item]:
                    children[child, _ROLE] = -1
                found[finds, 0], found[finds, 1] = item, child
                finds += 1
                if finds == enough:
                    break

    edges, items = np.zeros(count + 1, np.int64), np.empty(finds if deeper else 0, np.int64)
    for child in range(1, count):
        child_of[children[child, _SYMBOL]] = 0
        if children[child, _HOLDERS] == len(holders) and children[child, _ROLE] >= 0:
            children[child, _HOLDERS] = 0
        edges[child + 1] = edges[child] + children[child, _HOLDERS]
    for find in range(finds):
        item, child = found[find, 0], found[find, 1]
        fewest[sequences.owner[item]] = min(fewest[sequences.owner[item]], children[child, _PEOPLE])
        if deeper and children[child, _HOLDERS]:
            items[edges[child + 1] - children[child, _HOLDERS]] = item
            children[child, _HOLDERS] -= 1
    return edges, items, steps


@kernel
def _containing(sequences: Sequences, target: int, holders: Ints, unit: Floats) -> tuple[int, int]:
    """How many people among the holders match the whole of a sequence, and the steps that took."""
    people, steps = 0, 0
    for holder in holders:
        rival, wanted = sequences.owner[holder], sequences.offsets[target]
        for item in range(sequences.offsets[rival], sequences.offsets[rival + 1]):
            steps += 1
            if (
                sequences.symbol[item] == sequences.symbol[wanted]
                and sequences.amount[item] / unit[rival] == sequences.amount[wanted] / unit[target]
            ):
                wanted += 1
                if wanted == sequences.offsets[target + 1]:
                    people += sequences.people[rival]
                    break
    return people, steps
