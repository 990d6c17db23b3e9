"""Geometry on the sphere, right across longitude 180 and at the poles. Angles are degrees.

Each ``formula`` takes arrays from Python and scalars inside a kernel.
"""

from typing import Any

import numpy as np

from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.jit import formula
from tracerisk.core.units import DEGREE_M, EARTH_RADIUS_M, Length

# A coordinate typed on a cell's edge, such as 37.77 on a grid of 0.01, must not slip into the cell below.
_EDGE = 1e-9
_ROW = 1 << 32


@formula
def wrap_lon(lon: Any) -> Any:
    """A longitude, or a difference of two, in [-180, 180)."""
    return lon - 360.0 * np.floor((lon + 180.0) / 360.0)


@formula
def distance_m(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    """Great-circle distance."""
    across = np.cos(np.radians(lat1)) * np.cos(np.radians(lat2)) * np.sin(np.radians(lon2 - lon1) / 2) ** 2
    haversine = np.sin(np.radians(lat2 - lat1) / 2) ** 2 + across
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1.0)))


@formula
def displacement_m(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> tuple[Any, Any]:
    """How far east and north of the first point the second lies: the inverse of ``move``."""
    phi1, phi2, turn = np.radians(lat1), np.radians(lat2), np.radians(lon2 - lon1)
    east = np.cos(phi2) * np.sin(turn)
    north = np.cos(phi1) * np.sin(phi2) - np.sin(phi1) * np.cos(phi2) * np.cos(turn)
    up = np.sin(phi1) * np.sin(phi2) + np.cos(phi1) * np.cos(phi2) * np.cos(turn)
    sine = np.sqrt(east * east + north * north) + 1e-300
    scale = EARTH_RADIUS_M * np.arctan2(sine, up) / sine
    return east * scale, north * scale


@formula
def move(lat: Any, lon: Any, east_m: Any, north_m: Any) -> tuple[Any, Any]:
    """The point reached along the great circle that sets out with this displacement."""
    length_m = np.sqrt(east_m * east_m + north_m * north_m) + 1e-30
    along, up = np.sin(length_m / EARTH_RADIUS_M) / length_m, np.cos(length_m / EARTH_RADIUS_M)
    sine, cosine = np.sin(np.radians(lat)), np.cos(np.radians(lat))
    x, y, z = cosine * up - sine * north_m * along, east_m * along, sine * up + cosine * north_m * along
    return np.degrees(np.arctan2(z, np.sqrt(x * x + y * y))), wrap_lon(lon + np.degrees(np.arctan2(y, x)))


def to_xyz_m(lat: Floats, lon: Floats) -> Floats:
    """Earth-centred coordinates, one row a point. The distance between two rows is their chord."""
    phi, lam = np.radians(lat), np.radians(lon)
    ring = EARTH_RADIUS_M * np.cos(phi)
    return np.stack([ring * np.cos(lam), ring * np.sin(lam), EARTH_RADIUS_M * np.sin(phi)], axis=-1)


def from_xyz(xyz: Floats) -> tuple[Floats, Floats]:
    """Latitude and longitude under earth-centred points, such as means of ``to_xyz_m`` rows."""
    x, y, z = xyz[..., 0], xyz[..., 1], xyz[..., 2]
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def middle_of(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """Latitude and longitude under the mean of some points."""
    return from_xyz(to_xyz_m(lat, lon).mean(axis=0))


@formula
def cell_width_deg(row: Any, height_deg: float, degrees: bool) -> Any:
    """The width of the cells in a row. On a grid in metres, a whole number of them goes round the earth."""
    middle = np.radians((row + 0.5) * height_deg)
    return (
        height_deg + 0.0 * middle
        if degrees
        else 360.0 / np.maximum(np.rint(360.0 * np.cos(middle) / height_deg), 1.0)
    )


@formula
def cell_of(lat: Any, lon: Any, height_deg: float, degrees: bool) -> tuple[Any, Any]:
    """The row and column of a point's cell, as whole floats. Columns count east from longitude 0."""
    row = np.floor(np.minimum(lat, 90.0 - 1e-6 * height_deg) / height_deg + _EDGE)
    # A longitude a hair below 0 would round up to 360, one past the last column.
    east = wrap_lon(lon) if degrees else np.minimum(lon - 360.0 * np.floor(lon / 360.0), 360.0 - _EDGE)
    return row, np.floor(east / cell_width_deg(row, height_deg, degrees) + _EDGE * degrees)


def height_deg(size: Length) -> float:
    """The height of a grid's rows."""
    return size.value if size.degrees else size.value / DEGREE_M


def cells(lat: Floats, lon: Floats, size: Length) -> Ints:
    """One int64 for each point, equal for the points of one grid cell."""
    row, column = cell_of(lat, lon, height_deg(size), size.degrees)
    keys: Ints = row.astype(np.int64) * _ROW + column.astype(np.int64) + (_ROW // 2 if size.degrees else 0)
    return keys


def cell_centres(keys: Ints, size: Length) -> tuple[Floats, Floats]:
    """Latitude and longitude of the middle of each of ``cells``."""
    row, column = np.divmod(keys, _ROW)
    column = column - (_ROW // 2 if size.degrees else 0)
    height = height_deg(size)
    lon = (column + 0.5) * cell_width_deg(row, height, size.degrees)
    return np.clip((row + 0.5) * height, -90.0, 90.0), wrap_lon(lon)
