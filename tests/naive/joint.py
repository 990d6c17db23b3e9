"""Slow, obvious twins of the joint attacker's kernels."""

from collections import Counter
from itertools import pairwise

import numpy as np

from tracerisk.attacks.identification.joint import gaps
from tracerisk.attacks.identification.joint.movement import SQUARES, gap_bin, square_bin
from tracerisk.core.geometry import distance_m, wrap_lon


def normal(distance, sigma):
    return np.exp(-(distance**2) / (2 * sigma**2)) / (2 * np.pi * sigma**2)


def record_densities(traces, points, sigma_m, asked_us, released_us):
    """By point and trace: the mean over its records of the densities of the time and of the position."""
    densities = np.zeros((len(points.lat), traces.people))
    for q, (start, lat, lon) in enumerate(zip(points.time_us, points.lat, points.lon, strict=True)):
        shared = np.minimum(start + asked_us, traces.time_us + released_us) - np.maximum(
            start, traces.time_us
        )
        each = np.maximum(shared, 0) * 1e6 / asked_us / released_us
        each *= normal(distance_m(lat, lon, traces.lat, traces.lon), sigma_m)
        densities[q] = np.bincount(traces.person, each) / traces.counts
    return densities


def neighbour_sums(traces, scale_us):
    sums = np.zeros((traces.records, 4))
    for i in range(traces.records):
        for j in np.flatnonzero(traces.person == traces.person[i]):
            if i != j:
                w = np.exp(-abs(traces.time_us[i] - traces.time_us[j]) / scale_us)
                sums[i] += (
                    w,
                    w * w,
                    w * (traces.lat[j] - traces.lat[i]),
                    w * wrap_lon(traces.lon[j] - traces.lon[i]),
                )
    return sums


def elect(densities, odds, owner, size):
    """From a dense matrix of hits: each person's best traces, and the others' weight against the last."""
    best, others = [], []
    for person in range(owner.max() + 1):
        total = np.log1p(densities * odds[:, None])[owner == person].sum(0)
        order = np.argsort(-total, kind="stable")
        best.append(order[:size])
        others.append(np.log(np.exp(total[order[size:]] - total[order[size - 1]]).sum()))
    return np.array(best), np.array(others)


def between_records(traces, drift, spread, point, crowd, trace):
    """The four densities of one point under one trace, for exact records and an exact point."""
    when, lat, lon = point
    rows = np.flatnonzero(traces.person == trace)
    gap_s = (traces.time_us - when - drift.shift_us) / 1e6
    before, after = rows[gap_s[rows] < 0], rows[gap_s[rows] >= 0]

    def moved(table_row, at_lat, at_lon):
        square = int(square_bin(distance_m(lat, lon, at_lat, at_lon) ** 2))
        area = 2 * np.pi * SQUARES[square]
        within = np.mean(square_bin(distance_m(lat, lon, *drift.bystanders) ** 2 / 2).astype(int) <= square)
        appeal = np.clip(
            crowd * area / max(within, crowd * np.sqrt(area / spread.typical)), 1, gaps.MOST_APPEAL
        )
        return drift.table[table_row, square] * appeal

    def step(seconds, at_lat, at_lon):
        gap = int(gap_bin(seconds))
        still = normal(distance_m(lat, lon, at_lat, at_lon), spread.sigma_m)
        return moved(gap, at_lat, at_lon) + drift.still[gap] * still

    close = np.abs(gap_s[[*before[-gaps.NEIGHBOURS :], *after[: gaps.NEIGHBOURS]]])
    soon, near = (np.sum(s / (2 * (s + close) ** 2)) / len(rows) for s in (drift.soon_s, drift.near_s))
    recent = [*before[-gaps.RECENT :], *after[: gaps.RECENT]]
    around = np.mean([moved(-1, traces.lat[j], traces.lon[j]) for j in recent])
    ends = [before[-1] if len(before) else after[0], after[0] if len(after) else before[-1]]
    since, until = np.abs(gap_s[ends]) + drift.unsure_s
    along, (a, b) = since / (since + until), np.array([traces.lat[ends], traces.lon[ends]]).T
    either = (1 - along) * step(since, *a) + along * step(until, *b)
    return soon, near, (step(since * until / (since + until), *(a + along * (b - a))) + either) / 2, around


def records_in(traces, trace, first_us, stop_us):
    """A trace's records in a window, the nearest to its middle first."""
    rows = np.flatnonzero(
        (traces.person == trace) & (traces.time_us >= first_us) & (traces.time_us < stop_us)
    )
    return rows[np.argsort(np.abs(traces.time_us[rows] - (first_us + stop_us) // 2))]


def message(positions, belief, sigmas_m, failure):
    """Sum-product, where all traces are listed: what one person's ``belief`` says of each trace of the other.

    ``positions`` holds each meeting's latitudes and longitudes, NaN for a trace without a record.
    """
    others = 1 - np.eye(len(belief))
    factor = others.copy()
    for lat, lon in positions:
        distance = distance_m(lat[:, None], lon[:, None], lat, lon)
        density = np.mean([normal(distance, sigma) for sigma in sigmas_m], axis=0)
        crowd = np.nansum(density * others, axis=1, keepdims=True) / (np.isfinite(lat).sum() - 1)
        least = 0.2 * np.nanmax(density) / 2 / np.isfinite(lat).sum()
        factor *= np.nan_to_num(failure + (1 - failure) * density / np.maximum(crowd, least), nan=1.0)
    return belief @ factor + 1 - belief.sum()


def products(known, released, family, families):
    """By known person, trace and family: the dot product of their vectors."""

    def rows(vectors):
        return [
            Counter(dict(zip(vectors.column[a:b], vectors.value[a:b], strict=True)))
            for a, b in pairwise(vectors.offsets)
        ]

    sums = np.zeros((len(known.usual), len(released.usual), families))
    for u, own in enumerate(rows(known)):
        for x, other in enumerate(rows(released)):
            for column in own.keys() & other.keys():
                sums[u, x, family[column]] += own[column] * other[column]
    return sums
