"""Khazbak and Cao's attacks as printed, on whole cells. A trace is a dict from slot to (row, column)."""

import math
from itertools import product

import numpy as np


def gaussian_fit(variance):
    return lambda a, b: -(math.dist(a, b) ** 2) / (2 * variance)


def uniform_fit(bound):
    return lambda a, b: 0.0 if max(abs(a[0] - b[0]), abs(a[1] - b[1])) <= bound else -math.inf


def attack_one(traces, sightings, meetings, sighting_fit, meeting_fit):
    """Eq. 5 in logs for each trace. ``meetings`` maps each companion to a list of slots."""

    def fit(function, a, b, slots):
        return sum(function(a[t], b[t]) if t in a and t in b else -math.inf for t in slots)

    return [
        fit(sighting_fit, sightings, x, sightings)
        + sum(max(fit(meeting_fit, x, y, slots) for y in traces if y is not x) for slots in meetings.values())
        for x in traces
    ]


def area_of(traces, histories, d):
    steps = list(product(range(-d, d + 1), repeat=2))
    near = {(row + up, column + right) for x in traces for row, column in x.values() for up, right in steps}
    return sorted(near | {cell for history in histories for cell in history.values()})


def chain_of(history, area):
    """The smoothed transition matrix, and its stationary distribution."""
    counts = np.full((len(area), len(area)), 1 / len(area))
    for t, cell in history.items():
        if t + 1 in history:
            counts[area.index(cell), area.index(history[t + 1])] += 1
    transitions = counts / counts.sum(axis=1, keepdims=True)
    return transitions, np.linalg.solve((np.eye(len(area)) - transitions + 1).T, np.ones(len(area)))


def obfuscation(area, reported, d):
    return (np.abs(np.subtract(area, reported)).max(axis=1) <= d) / (2 * d + 1) ** 2


def attack_two(traces, history, sightings, meetings, area, release_d, sighting_d):
    """Eq. 7 to 10 in logs for each trace, with dense matrices."""
    transitions, stationary = chain_of(history, area)
    met = [t for slots in meetings.values() for t in slots]

    def forward(x):
        if any(t not in x for t in [*sightings, *met]):
            return -math.inf
        alpha, total, previous = stationary, 0.0, min(x)
        for t in sorted(x):
            alpha = alpha @ np.linalg.matrix_power(transitions, t - previous)
            alpha = alpha * obfuscation(area, x[t], release_d)
            if t in sightings:
                alpha *= obfuscation(area, sightings[t], sighting_d)
            for _ in range(met.count(t)):
                others = [obfuscation(area, y[t], release_d) for y in traces if y is not x and t in y]
                alpha *= np.max([0 * alpha, *others], axis=0)
            if not alpha.any():
                return -math.inf
            total, alpha, previous = total + math.log(alpha.sum()), alpha / alpha.sum(), t
        return total

    return [forward(x) for x in traces]
