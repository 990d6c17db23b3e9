"""The four grid methods, pair by pair, on cells of 0.01 degrees. Each gives a matrix of scores."""

import math
from collections import Counter

import numpy as np

from tests.naive.cplink import users_of
from tracerisk.core.geometry import distance_m


def _visits(traces, interval_us=None):
    def key(time, lat, lon):
        cell = math.floor(lat * 100), math.floor(lon * 100)
        return cell if interval_us is None else (cell, time // interval_us)

    return [Counter(key(*record) for record in user) for user in users_of(traces)]


def _events(a, b, interval_us):
    ours, theirs = _visits(a, interval_us), _visits(b, interval_us)
    events = [event for user in ours + theirs for event in user]
    bins, visits = len({time for _, time in events}), Counter(cell for cell, _ in events)
    return ours, theirs, bins, {event: visits[event[0]] / (len(ours + theirs) * bins) for event in events}


def pois(a, b, interval_us):
    ours, theirs, bins, chance = _events(a, b, interval_us)
    p1, p2 = (sum(map(len, side)) / (len(side) * bins) for side in (ours, theirs))

    def term(p, in_a, in_b):
        w0 = math.log((1 - p + p * (1 - p1) * (1 - p2)) / ((1 - p * p1) * (1 - p * p2)))
        lacking = p2 if in_a else p1
        return (-math.log(p) if in_a and in_b else math.log((1 - lacking) / (1 - p * lacking))) - w0

    return np.array([[sum(term(chance[e], e in u, e in v) for e in {*u, *v}) for v in theirs] for u in ours])


def simp(a, b, interval_us, q_a, q_b):
    ours, theirs, _, chance = _events(a, b, interval_us)

    def likelihood(*accounts):
        total = 0
        for event in {event for seen, _ in accounts for event in seen}:
            p, unseen = chance[event], math.prod(1 - q for _, q in accounts)
            shown = math.prod(q if event in seen else 1 - q for seen, q in accounts)
            total += math.log2(p * shown / (1 - p + p * unseen))
        return total

    def odds(u, v):
        gain = likelihood((u, q_a), (v, q_b)) - likelihood((u, q_a)) - likelihood((v, q_b))
        return 2**gain * q_a * q_b if u & v else 0

    table = np.array([[odds(u, v) for v in theirs] for u in ours])
    return table / (table.sum(axis=1, keepdims=True) + 1)


def gkr_kde(a, b):
    ours, theirs = ([{g: n / u.total() for g, n in u.items()} for u in _visits(side)] for side in (a, b))
    everyone = ours + theirs
    weight = {g: sum(v.get(g, 0) ** 0.1 for v in everyone) ** (1 / (0.1 - 1)) for u in everyone for g in u}
    heaviest = max(weight.values())

    def one_way(u, v):
        total = 0
        for g, h in ((g, h) for g in u for h in v if max(abs(g[0] - h[0]), abs(g[1] - h[1])) <= 1):
            metres = distance_m(*((k + 0.5) / 100 for k in (*g, *h)))
            total += math.exp(-((metres / 300) ** 2) / 2) * weight[g] * weight[h] / heaviest**2 * u[g] * v[h]
        return total / len(u)

    return np.array([[(one_way(u, v) + one_way(v, u)) / 2 for v in theirs] for u in ours])


def wyci(a, b):
    ours, theirs = _visits(a), _visits(b)
    crowd = sum(ours + theirs, Counter())

    def score(u, v):
        chances = (
            (v[g] + 0.1) / (v.total() + 0.1 * len(crowd)) / (crowd[g] / crowd.total()) for g in u.elements()
        )
        return sum(map(math.log, chances))

    return np.array([[score(u, v) for v in theirs] for u in ours])
