"""How much of a service's activity lies near a place, by a tree code (Barnes and Hut, 1986)."""

from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.accounts import Accounts
from tracerisk.attacks.linkage.evidence.curve import STEP_M, run_starts
from tracerisk.attacks.linkage.evidence.scales import SCALES, add_row, row_of, squared_m
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.blocks import run_blocks, spans
from tracerisk.core.jit import fast_kernel

# A cell counts as one point from this many of its widths away.
_OPENING_WIDTHS = 1.6
_BLOCK_SITES = 20_000


class Tree(NamedTuple):
    """A quadtree in depth-first order, without the cells that have only one part."""

    xyz_m: Floats
    mass: Floats
    reach: Floats
    """The squared distance within which a cell must be opened."""
    after: Ints
    """The first cell that is not inside this one."""
    people: int


def grow_tree(accounts: Accounts, finest_m: float) -> Tree:
    """The tree of a service's activity, in which all accounts weigh the same and 1 in all."""
    order = np.argsort(accounts.key, kind="stable")
    starts = run_starts(accounts.key[order])
    mass = np.add.reduceat(accounts.share[order], starts) / np.float32(accounts.people)
    sites = order[starts]
    del order, starts
    most = 2 * len(sites)
    cells = np.empty((most, 3), np.float32), np.empty(most, np.float32), np.empty(most, np.float32)
    after = np.empty(most, np.int32)
    first = _fill(
        accounts.key[sites], accounts.xyz_m[sites], mass, finest_m, *cells, after, np.zeros((32, 6))
    )
    after[first:] -= first
    return Tree(cells[0][first:], cells[1][first:], cells[2][first:], after[first:], accounts.people)


def crowd_near(tree: Tree, xyz_m: Floats, table: Floats) -> Floats:
    """For each point and scale, the share of the service's activity that is near it."""
    blocks = [xyz_m[start:stop] for start, stop in spans(len(xyz_m), _BLOCK_SITES)]
    return np.concatenate(run_blocks(_sum_block, blocks, tree, table, label="Measuring the crowd"))


def _sum_block(xyz_m: Floats, tree: Tree, table: Floats) -> Floats:
    sums = np.zeros((len(xyz_m), SCALES), np.float32)
    _sum_near(xyz_m, tree.xyz_m, tree.mass, tree.reach, tree.after, table, sums)
    return sums


@fast_kernel
def _fill(
    keys: Ints,
    site_xyz_m: Floats,
    site_mass: Floats,
    finest_m: float,
    xyz_m: Floats,
    mass: Floats,
    reach: Floats,
    after: Ints,
    stack: Floats,
) -> int:
    """Write the cells from the last to the first, so that each comes after its parts, and return the first.

    A row of ``stack`` is an unfinished cell: its three sums of coordinates, its mass, its end and its level.
    """
    at, depth = len(mass), 0
    for site in range(len(keys) - 1, -1, -1):
        at -= 1
        for axis in range(3):
            xyz_m[at, axis] = site_xyz_m[site, axis]
        mass[at], reach[at], after[at] = site_mass[site], -1.0, at + 1
        # The level of the smallest cell that also holds the next site; past the last, above every cell.
        level = 0
        while level < 31 and (site == 0 or keys[site] >> 2 * level != keys[site - 1] >> 2 * level):
            level += 1
        while depth > 0 or site > 0:
            if depth == 0 or stack[depth - 1, 5] > level:
                for column in range(4):
                    stack[depth, column] = 0.0
                stack[depth, 4], stack[depth, 5] = after[at], level
                depth += 1
            top = depth - 1
            for axis in range(3):
                stack[top, axis] += np.float64(mass[at]) * xyz_m[at, axis]
            stack[top, 3] += mass[at]
            if stack[top, 5] == level:
                break
            at, depth = at - 1, top
            for axis in range(3):
                xyz_m[at, axis] = stack[top, axis] / stack[top, 3]
            mass[at], after[at] = stack[top, 3], stack[top, 4]
            opening_m = _OPENING_WIDTHS * STEP_M * (1 << int(stack[top, 5]))
            reach[at] = opening_m**2 if opening_m > finest_m else -1.0
    return at


@fast_kernel
def _sum_near(
    points_m: Floats, xyz_m: Floats, mass: Floats, reach: Floats, after: Ints, table: Floats, sums: Floats
) -> None:
    for point in range(len(points_m)):
        cell = 0
        while cell < len(mass):
            squared = squared_m(points_m, point, xyz_m, cell)
            if squared < reach[cell]:
                cell += 1
            else:
                add_row(sums, point, table, row_of(squared), mass[cell])
                cell = after[cell]
