"""Rejoin the pieces into which rotating pseudonyms cut each trace.

A piece's successor is one that starts where and when it ends, or that returns to its rarely visited places.
Both kinds of evidence go into one matching, in which each piece has at most one successor and predecessor.
"""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tracerisk.core.arrays import Ints
from tracerisk.core.blocks import thread_count
from tracerisk.core.blur import Blur
from tracerisk.core.geometry import cells, to_xyz_m
from tracerisk.core.matching import one_to_one
from tracerisk.core.traces import Traces
from tracerisk.core.units import SECOND_US, Length

_NEIGHBOURS = 8
_NEXT_VISITORS = 3
_FINEST_M = 100.0
# The chance that a person's next piece returns to a given place of this one.
_RETURN = 0.25


def rejoin(pieces: Traces, blur: Blur) -> Ints:
    """A number for each piece, equal for those that seem to be one person's."""
    evidence = pl.concat([_continuations(pieces, blur), _returns(pieces, blur)])
    pairs = evidence.group_by("piece", "next").agg(pl.col("odds").sum()).sort("piece", "next")
    piece, following = pairs["piece"].to_numpy(), pairs["next"].to_numpy()
    offsets = np.searchsorted(piece, np.arange(pieces.people + 1))
    joined = one_to_one(offsets, following, np.log(pairs["odds"].to_numpy()), rounds=15) > 0.5
    links = coo_array((np.ones(joined.sum()), (piece[joined], following[joined])), (pieces.people,) * 2)
    chain: Ints = connected_components(links, directed=False)[1]
    return chain


def _pairs(piece: Ints, following: Ints, odds: object) -> pl.DataFrame:
    schema = {"piece": pl.Int64, "next": pl.Int64, "odds": pl.Float64}
    return pl.DataFrame({"piece": piece, "next": following, "odds": odds}, pl.Schema(schema))


def _continuations(pieces: Traces, blur: Blur) -> pl.DataFrame:
    """The starts that lie nearest, in place and time, to where each piece was heading when it ended."""
    first, last = pieces.offsets[:-1], pieces.offsets[1:] - 1
    before, second = np.maximum(last - 1, first), np.minimum(first + 1, last)
    xyz_m = [to_xyz_m(pieces.lat[rows], pieces.lon[rows]) for rows in (first, second, before, last)]
    start_m, second_m, before_m, end_m = xyz_m
    moving = last > first
    if not moving.any():
        return _pairs(first[:0], first[:0], [])
    gap_us = max(pieces.median_gap_us or 0, blur.early_us + blur.late_us, SECOND_US)
    step_m = max(float(np.median(np.linalg.norm(end_m - before_m, axis=1)[moving])), _FINEST_M)

    # Both sides go half a step on. Without noise, that meets in the middle of the missing step.
    lead = 0.5 * max(0.0, 1 - 3 * blur.sigma_m / step_m) * (gap_us <= 300 * SECOND_US)
    steps = (pieces.time_us[[first, last]] - pieces.time_us[0]) / gap_us
    starts = np.column_stack([(start_m + lead * (start_m - second_m)) / step_m, 2 * steps[0]])
    ends = np.column_stack([(end_m + lead * (end_m - before_m)) / step_m, 2 * (steps[1] + 1)])
    count = min(_NEIGHBOURS, pieces.people)
    distance, following = KDTree(starts).query(ends, list(range(1, count + 1)), workers=thread_count())

    # A heavy-tailed miss in three dimensions, against the density of the other starts around.
    crowd = count / (distance[:, -1:] + 1) ** 3
    odds = 8 / (1 + (2 * distance) ** 2) ** 2.5 / crowd
    piece, column = np.nonzero(pieces.time_us[first[following]] > pieces.time_us[last][:, None])
    return _pairs(piece, following[piece, column], odds[piece, column])


def _returns(pieces: Traces, blur: Blur) -> pl.DataFrame:
    """The next few pieces to visit each place, weighed by how few visit it at all."""
    start_us, end_us = pieces.time_us[pieces.offsets[:-1]], pieces.time_us[pieces.offsets[1:] - 1]
    place = cells(pieces.lat, pieces.lon, Length(max(_FINEST_M, 3 * blur.sigma_m)))
    visits = pl.DataFrame({"place": place, "piece": pieces.person}).unique()
    visits = visits.with_columns(start=start_us[visits["piece"]], visitors=pl.len().over("place"))
    visits = visits.sort("place", "start", "piece")
    place, piece, visitors = (visits[name].to_numpy() for name in ("place", "piece", "visitors"))

    # Of the pieces that start around one time, at most one continues a given piece.
    longest_us = max(int((end_us - start_us).max()), blur.early_us + blur.late_us, 1)
    rivals = pieces.people / len(np.unique(start_us // longest_us))
    ratio = np.log1p(_RETURN * pieces.people / visitors)
    found = []
    for skip in range(1, _NEXT_VISITORS + 1):
        at = np.flatnonzero(
            (place[skip:] == place[:-skip]) & (start_us[piece[skip:]] > end_us[piece[:-skip]])
        )
        found.append(_pairs(piece[at], piece[at + skip], ratio[at]))
    pairs = (
        pl.concat(found).sort("piece", "next", "odds").group_by("piece", "next", maintain_order=True).sum()
    )
    piece, following, ratio = (pairs[name].to_numpy() for name in pairs.columns)

    # Places along one route are no independent evidence, and a long silence is unlikely.
    places = np.bincount(visits["piece"].to_numpy())
    ratio = ratio / np.maximum(np.sqrt(places[piece] * places[following]) / 3, 1)
    waited = 1 + (start_us[following] - end_us[piece]) // longest_us
    return _pairs(piece, following, np.exp(np.minimum(ratio, 50)) / (4 * rivals * waited**1.5))
