"""Stays and holes, one person at a time."""

import math

import numpy as np


def densest_spot(points, weights, radius):
    """Mean shift from the record with most weight around it."""

    def nearness(at):
        return np.maximum(1 - ((points - at) ** 2).sum(axis=1) / radius**2, 0)

    at = max(points, key=lambda point: weights @ nearness(point) ** 2)
    for _ in range(30):
        at = np.average(points, axis=0, weights=weights * nearness(at))
    return at, weights[nearness(at) > 0].sum()


def surround(centre, points, witnesses, known_m, sigma_m):
    """The score of a hole: the root of the support from each of 16 sides, less where records intrude."""
    empty_m = min(math.dist(centre, point) for point in points) + 2 * sigma_m
    radius = known_m or np.clip(empty_m, 150, 3000)
    rim_m = 30 + radius / 10 + sigma_m
    sides = [0.0] * 16
    for east, north, share, heading_east, heading_north, stride in witnesses:
        dx, dy = centre[0] - east, centre[1] - north
        distance = math.hypot(dx, dy)
        aim = (dx * heading_east + dy * heading_north) / distance
        off_rim = abs(distance - np.clip(distance, radius, radius + stride)) / rim_m
        slope = dy / (abs(dx) + abs(dy))
        side = int(4 * (1 + slope if dx > 0 else 3 - slope)) % 16
        sides[side] += share * ((1 + aim) ** 2 + 8 / (1 + 50 * (1 - aim))) / (1 + off_rim**2)
    return sum(map(math.sqrt, sides)) / (1 + (max(radius - empty_m, 0) / rim_m) ** 2)
