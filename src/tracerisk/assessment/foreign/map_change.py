"""A shift, turn or scaling of the whole map: fit it to pairs of positions, and undo it."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.stats import circmean

from tracerisk.core.arrays import Floats
from tracerisk.core.geometry import displacement_m, distance_m, from_xyz, move, to_xyz_m, wrap_lon

Position = tuple[Floats, Floats]
Undo = Callable[[Floats, Floats], Position]
"""From a release's latitudes and longitudes back to the original's."""

_LEAST_FOR_A_TURN = 12
_ROUNDS = 3
_KEPT = 0.8


def fit_changes(true: Position, seen: Position) -> Iterator[Undo]:
    """Each kind of change that may take ``true`` to ``seen``, fitted so that stray pairs do not count."""
    fits = [partial(_in_degrees, linear=False)]
    if len(true[0]) >= _LEAST_FOR_A_TURN:
        fits += [partial(_in_degrees, linear=True), partial(_on_the_globe)]
    for fit in fits if len(true[0]) else ():
        kept = np.ones(len(true[0]), bool)
        for _ in range(_ROUNDS):
            undo = fit((true[0][kept], true[1][kept]), (seen[0][kept], seen[1][kept]))
            miss_m = distance_m(*true, *undo(*seen))
            kept = miss_m <= 2 * np.quantile(miss_m, _KEPT)
        yield undo


def _in_degrees(true: Position, seen: Position, *, linear: bool) -> Undo:
    """A shift of latitude and longitude and, with ``linear``, any turn, scaling or mirroring of them."""
    true_lon, seen_lon = (float(circmean(side[1], 180, -180)) for side in (true, seen))
    before = np.column_stack([true[0], wrap_lon(true[1] - true_lon)])
    after = np.column_stack([seen[0], wrap_lon(seen[1] - seen_lon)])
    origin, moved_origin = before.mean(axis=0), after.mean(axis=0)
    matrix = np.eye(2)
    if linear:
        # Noise is in the release alone, so the fit runs toward it and is then inverted.
        matrix += np.linalg.lstsq(before - origin, after - moved_origin - before + origin, rcond=1e-6)[0]
    inverse = np.linalg.pinv(matrix)

    def undo(lat: Floats, lon: Floats) -> Position:
        north, east = lat - moved_origin[0], wrap_lon(lon - seen_lon) - moved_origin[1]
        lat = origin[0] + north * inverse[0, 0] + east * inverse[1, 0]
        return np.clip(lat, -90, 90), wrap_lon(
            true_lon + origin[1] + north * inverse[0, 1] + east * inverse[1, 1]
        )

    return undo


def _on_the_globe(true: Position, seen: Position) -> Undo:
    """A rotation of the sphere, which is how a map moves far without stretching."""
    left, _, right = np.linalg.svd(to_xyz_m(*seen).T @ to_xyz_m(*true))
    rotation = left @ right
    return lambda lat, lon: from_xyz(to_xyz_m(lat, lon) @ rotation)


def describe(undo: Undo, seen: Position) -> tuple[float, float, float]:
    """How far the middle of the map was moved (m), by how much it was turned (degrees), and its scale."""
    lat, lon = from_xyz(to_xyz_m(*seen).mean(axis=0))
    step_m = 1000.0
    true_lat, true_lon = undo(*move(lat, lon, np.zeros(2), np.array([0, step_m])))
    east_m, north_m = displacement_m(true_lat[0], true_lon[0], true_lat[1], true_lon[1])
    moved_m = distance_m(lat, lon, true_lat[0], true_lon[0])
    turn_deg = abs(np.degrees(np.arctan2(east_m, north_m)))
    return float(moved_m), float(turn_deg), float(step_m / max(np.hypot(east_m, north_m), 1e-6))
