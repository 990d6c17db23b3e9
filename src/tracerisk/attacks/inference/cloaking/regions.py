"""People who were together were in the intersection of their regions (section II-C).

A region whose west edge lies east of its east edge crosses longitude 180.
"""

import numpy as np
import polars as pl

from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.geometry import distance_m

EDGES = ["south", "west", "north", "east"]
SOURCES = ["reported", "narrowed", "inferred", "conflict"]

_DECIMALS = 11  # Adding and taking away 360 disturbs the digits beyond these.


def intersect(rows: pl.DataFrame, tolerance_m: float) -> pl.DataFrame:
    """The region and ``source`` of each row, given the others of its ``gathering``.

    Regions that miss each other by up to ``tolerance_m`` agree: each shrinks to its part nearest to the
    others. If they miss by more, the whole gathering is a conflict and keeps what was reported.
    """
    gathering = rows["gathering"].to_numpy()
    reported = south, west, north, east = [rows[edge].to_numpy() for edge in EDGES]
    turned_west, turned_east = _on_one_line(west, east, gathering)
    southmost, northmost = _common(south, north, gathering)
    westmost, eastmost = _common(turned_west, turned_east, gathering)
    conflict = _gap_m(southmost, westmost, northmost, eastmost) > tolerance_m

    new_south, new_north = _within(southmost, northmost, south, north)
    new_west, new_east = _within(westmost, eastmost, turned_west, turned_east)
    refined = new_south, _wrapped(new_west), new_north, _wrapped(new_east)
    tiny = 10.0 ** (1 - _DECIMALS)
    shrunk = (new_north - new_south < north - south) | (new_east - new_west < width_deg(west, east) - tiny)
    placed = np.isnan(south) & ~np.isnan(new_south)
    source = np.select([conflict, placed, shrunk], [3, 2, 1], 0)
    changed = (placed | shrunk) & ~conflict
    return pl.DataFrame(
        [
            pl.Series(edge, np.where(changed, new, old), nan_to_null=True)
            for edge, new, old in zip(EDGES, refined, reported, strict=True)
        ]
    ).with_columns(source=pl.Series(SOURCES).gather(source))


def width_deg(west: Floats, east: Floats) -> Floats:
    """The degrees of longitude from a west edge eastwards to an east edge."""
    return east - west + 360 * (east < west)


def _on_one_line(west: Floats, east: Floats, gathering: Ints) -> tuple[Floats, Floats]:
    """West and east edges, moved by whole turns to lie nearest to the gathering's narrowest region."""
    width = width_deg(west, east)
    narrowest = np.zeros(len(gathering), np.int64)
    rows = np.flatnonzero(width == _over(np.fmin, width, gathering))
    narrowest[gathering[rows]] = rows
    anchor = np.where(np.isnan(width), np.arange(len(width)), narrowest[gathering])
    offset = (west + width / 2) - (west + width / 2)[anchor]
    turn = 360 * np.rint(offset / 360)
    # A very wide region can overlap both ends of the narrowest. One box cannot say so: it adds nothing.
    both_ends = np.abs(offset - turn) + (width + width[anchor]) / 2 >= 360
    west, east = west - turn, east + (360 * (east < west) - turn)
    return np.where(both_ends, west[anchor], west), np.where(both_ends, east[anchor], east)


def _over(extreme: np.ufunc, values: Floats, gathering: Ints) -> Floats:
    """For each row, the extreme of its gathering's values; NaN where there are none."""
    extremes = np.full(len(gathering), np.nan)
    extreme.at(extremes, gathering, values)
    return extremes[gathering]


def _common(low: Floats, high: Floats, gathering: Ints) -> tuple[Floats, Floats]:
    """The intersection of a gathering's intervals. Where there is none, its ends are the wrong way round."""
    return _over(np.fmax, low, gathering), _over(np.fmin, high, gathering)


def _gap_m(south: Floats, west: Floats, north: Floats, east: Floats) -> Floats:
    """By how much regions miss each other. Where they share latitudes, they are nearest towards the pole."""
    poleward = np.where(np.abs(south) > np.abs(north), south, north)
    lat1, lat2 = np.where(south > north, south, poleward), np.where(south > north, north, poleward)
    gap_m: Floats = distance_m(lat1, 0.0, lat2, np.clip(west - east, 0, 180))
    return gap_m


def _within(start: Floats, end: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The span between ``start`` and ``end``, kept inside a row's own interval if it has one."""
    first, last = (
        np.fmin(np.fmax(edge, low), high) for edge in (np.minimum(start, end), np.maximum(start, end))
    )
    return first, last


def _wrapped(lon: Floats) -> Floats:
    return np.where(np.abs(lon) > 180, np.round(lon - 360 * np.rint(lon / 360), _DECIMALS), lon)
