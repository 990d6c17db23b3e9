"""CP-Link, slowly. A user is a list of records (time, lat, lon); distances are chords in km."""

import math
from collections import Counter
from functools import cache

import numpy as np

from tracerisk.core.geometry import to_xyz_m


def users_of(traces):
    records = list(zip(traces.time_us.tolist(), traces.lat.tolist(), traces.lon.tolist(), strict=True))
    return [records[start:stop] for start, stop in zip(traces.offsets, traces.offsets[1:], strict=False)]


@cache
def point(lat, lon):
    return tuple((to_xyz_m(lat, lon) / 1000).tolist())


def points(records):
    return [point(*record[1:]) for record in records]


def hit(p, q, hit_km, overlap):
    t = math.dist(p, q) / hit_km
    if t > 1:
        return 0
    return (math.acos(t) - t * math.sqrt(1 - t * t)) * 2 / math.pi if overlap else 1


def jaccard(u, v, parameters):
    mine, theirs = set(points(u)), set(points(v))
    hit_km = parameters.hit_km
    hits = np.array([[hit(p, q, hit_km, parameters.overlap) for q in theirs] for p in mine])
    common = min(hits.max(axis=1).sum(), hits.max(axis=0).sum())
    return common / (len(mine) + len(theirs) - common)


def associates(users, u, parameters):
    """(user, Jaccard), best first; of equals, the one whose records start first."""
    scores = [(v, jaccard(users[u], users[v], parameters)) for v in range(len(users)) if v != u]
    above = [(v, score) for v, score in scores if score > parameters.jaccard_threshold]
    return sorted(above, key=lambda pair: (-pair[1], users[pair[0]][0]))[: parameters.associates]


def places(users, hit_km):
    """The place of each point, named by the place's first point."""
    leaders, place = [], {}
    for p in points(sorted(record for user in users for record in user)):
        place[p] = next((leader for leader in leaders if math.dist(p, leader) <= hit_km), p)
        if place[p] == p and p not in leaders:
            leaders.append(p)
    return place


def hidden(users, u, parameters):
    place = places(users, parameters.hit_km)
    group = [u, *(v for v, _ in associates(users, u, parameters))]
    own, *_ = transactions = [{place[p] for p in points(users[v])} for v in group]
    found = {}
    for record in (record for v in group[1:] for record in users[v]):
        there = place[point(*record[1:])]
        support = max(sum({there, mine} <= transaction for transaction in transactions) for mine in own)
        if there not in own and support >= parameters.support:
            found.setdefault(there, record)
    return list(found.values())


def regions(user, parameters):
    """Each stay region's points, in time order."""
    visits = Counter(points(user))
    spots = list(visits)
    apart = [[math.dist(p, q) for q in spots] for p in spots]
    pairs = [apart[i][j] for i in range(len(spots)) for j in range(i)]
    cutoff = max(np.percentile(pairs or [0], parameters.cutoff_percentile), parameters.least_cutoff_km)
    density = []
    for i, p in enumerate(spots):
        near = [j for j in range(len(spots)) if j != i and (apart[i][j] / cutoff) ** 2 < 700]
        terms = [visits[spots[j]] * math.exp(-((apart[i][j] / cutoff) ** 2)) for j in near]
        density.append(math.fsum([visits[p] - 1, *terms]))
    order = sorted(range(len(spots)), key=lambda i: (-density[i], i))
    ascent = {i: min((apart[i][j] for j in order[:k]), default=max(apart[i])) for k, i in enumerate(order)}
    centres = []
    for i in sorted(order, key=lambda i: (-density[i] * ascent[i], i))[: parameters.peaks]:
        if all(math.dist(spots[i], centre) >= cutoff * (1 - 1e-10) for centre in centres):
            centres.append(spots[i])
    nearest = {p: min(centres, key=lambda centre: math.dist(p, centre)) for p in spots}
    return [[p for p in points(user) if nearest[p] == centre] for centre in centres]


def dtw(a, b, window=None):
    """The cost and the cells of the best path."""
    best = {(-1, -1): (0, None)}
    for i, j in sorted(window or ((i, j) for i in range(len(a)) for j in range(len(b)))):
        before = min(
            (c for c in [(i - 1, j - 1), (i - 1, j), (i, j - 1)] if c in best), key=lambda c: best[c][0]
        )
        best[i, j] = best[before][0] + math.dist(a[i], b[j]), before
    path = [(len(a) - 1, len(b) - 1)]
    while path[-1] != (0, 0):
        path.append(best[path[-1]][1])
    return best[path[0]][0], path


def fastdtw(a, b, radius, base):
    if min(len(a), len(b)) <= base:
        return dtw(a, b)
    halves = ([np.mean(s[k : k + 2], axis=0) for k in range(0, len(s), 2)] for s in (a, b))
    reach = range(-radius, radius + 2)
    window = {
        (2 * i + di, 2 * j + dj) for i, j in fastdtw(*halves, radius, base)[1] for di in reach for dj in reach
    }
    return dtw(a, b, {(i, j) for i, j in window if 0 <= i < len(a) and 0 <= j < len(b)})


def lcss(a, b, hit_km, overlap):
    table = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i, p in enumerate(a):
        for j, q in enumerate(b):
            table[i + 1][j + 1] = max(
                table[i][j] + hit(p, q, hit_km, overlap), table[i][j + 1], table[i + 1][j]
            )
    return table[-1][-1]


def idtw(a, b, parameters):
    alpha = 1 - lcss(a, b, parameters.hit_km, parameters.overlap) ** 2 / (len(a) * len(b))
    base = math.inf if parameters.exact_dtw else parameters.fastdtw_base
    return alpha * fastdtw(a, b, parameters.fastdtw_radius, base)[0]


def similarity(ours, theirs, parameters):
    costs = np.array([[idtw(s, t, parameters) for t in theirs] for s in ours])
    total = 0
    for series, least in (ours, costs.min(axis=1)), (theirs, costs.min(axis=0)):
        weight = np.array([len(s) for s in series]) / sum(map(len, series))
        total += np.exp(-weight * least / parameters.scale_km).mean()
    return total


def similarities(a, b, parameters):
    """Sim between every two users."""
    sides = []
    for users in users_of(a), users_of(b):
        if parameters.infer:
            users = [sorted(user + hidden(users, u, parameters)) for u, user in enumerate(users)]
        sides.append([regions(user, parameters) for user in users])
    return np.array([[similarity(ours, theirs, parameters) for theirs in sides[1]] for ours in sides[0]])
