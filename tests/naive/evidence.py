"""Slow, obvious twins of the evidence linker's kernels."""

import math
from collections import Counter

import numpy as np

from tracerisk.attacks.linkage.evidence import space, timing
from tracerisk.attacks.linkage.evidence.scales import SCALES, SCALES_M


def squared_m(points, others):
    return ((points[:, None].astype(float) - others[None]) ** 2).sum(axis=-1)


def near(points, others, weights, noise_m):
    """The weight of ``others`` near each point, under a Gaussian of each scale."""
    kernels = np.exp(-squared_m(points, others)[..., None] / (2 * (SCALES_M**2 + noise_m**2)))
    return np.einsum("ijk,j->ik", kernels, weights)


def alike(side, mine, other, theirs, noise_m):
    close = (1 - squared_m(side.xyz_m[mine], other.xyz_m[theirs]) / 4 / (SCALES_M[4] ** 2 + noise_m**2)).clip(
        0
    )
    return (close**2 * (side.hour[mine] @ other.hour[theirs].T)) @ other.share[theirs]


def votes(keys, weights, held, bits, budget):
    """One query's votes. ``held`` is a list of (key, account, weight)."""

    def cell(key, dropped):
        return [entry for entry in held if entry[0] >> dropped == key >> dropped]

    sizes, largest = [len(cell(key, bits[0])) for key in keys], budget
    while largest > 1 and sum(size for size in sizes if size <= largest) > budget:
        largest //= 2
    totals = Counter()
    for key, weight, size in zip(keys, weights, sizes, strict=True):
        ratios, inner = Counter(), []
        for dropped in range(bits[0], bits[1] + 1):
            entries = cell(key, dropped)
            if size > largest or len(entries) > max(budget // len(keys) + 1, size):
                break
            for _, account, share in (entry for entry in entries if entry not in inner):
                ratios[account] += share * len(held) / (len(entries) + 1)
            inner = entries
        for account, ratio in ratios.items():
            totals[account] += math.sqrt(weight) * math.log(1.001 + 0.3 * ratio)
    return totals


def weigh_places(side, mine, nearness, agreement):
    share, visits, own, rarity = side.share[mine], side.visits[mine], side.own[mine], side.rarity[mine]
    ratio = np.ones((len(share), SCALES + 1))
    for k in reversed(range(SCALES)):
        surplus = nearness[:, k] - side.crowd[mine][:, k] * ratio[:, k + 1]
        ratio[:, k] = ratio[:, k + 1] + 0.5 * rarity[:, k] * surplus
    level, root = np.log2(ratio[:, ::2]), math.sqrt(len(share))
    steps, finest, say = level[:, :-1] - level[:, 1:], level[:, 0], share[:, None] * own
    out = np.zeros(space.SPACE_COLUMNS)
    out[space.RATIO : space.GAIN] = root * (say * steps).sum(axis=0)
    out[space.GAIN : space.COVER] = root * (say * steps.clip(0)).sum(axis=0)
    out[space.COVER : space.TOTAL] = (say * np.sqrt(nearness[:, 1::2])).sum(axis=0)
    out[space.TOTAL], out[space.MEAN] = np.sqrt(visits) @ finest, np.average(finest, weights=visits)
    out[[space.BEST, space.SECOND]] = sorted([0, 0, *finest], reverse=True)[:2]
    out[space.MAIN] = np.average(finest, weights=share**2)
    out[space.MATCHED] = root * say[:, 2] @ finest.clip(0)
    out[space.ROUTINE] = root * share @ np.log2(1 + 0.8 * agreement / (nearness[:, 4] + 1 / rarity[:, 4]))
    return out


def weigh_moments(side, u, other, v, nearness, slack_s):
    """For exact positions, and few enough records that none is skipped."""
    out = np.zeros(timing.MOMENT_COLUMNS)
    mine, theirs = (range(*s.records[i : i + 2]) for s, i in ((side, u), (other, v)))
    rate_hz = len(theirs) / (np.ptp(other.time_us[theirs]) / 1e6 + 20 * slack_s + 86400)
    for r in mine:
        i, place = side.place[r], side.places[u] + side.place[r]
        before = [s for s in reversed(theirs) if other.time_us[s] < side.time_us[r]]
        after = [s for s in theirs if other.time_us[s] >= side.time_us[r]]
        seen = []
        for n, s in (*enumerate(before), *enumerate(after)):
            apart_s = max(abs(other.time_us[s] - side.time_us[r]) / 1e6, slack_s)
            if apart_s <= 30 * 86400 + slack_s and (n < 2 or apart_s == slack_s):
                apart_m = math.dist(side.xyz_m[place], other.xyz_m[other.places[v] + other.place[s]])
                k = min(int((apart_m > 1.5 * SCALES_M).sum()), SCALES - 1)
                chance = 2 * apart_s * rate_hz
                expected = chance * (nearness[i, k] + 1e-4), chance * (1 / side.rarity[place, k] + 1e-8)
                seen.append((apart_s, apart_m, *expected))
        if not seen:
            continue
        (gap_s, gap_m, *_), (*_, habit, crowd) = min(seen), np.min(seen, axis=0)
        say = 1 if r == mine[0] else min(0.3 + (side.time_us[r] - side.time_us[r - 1]) / 6 / 3.6e9, 1)
        surprise = math.log2(1 + 0.1 / habit)
        by_window = [1, gap_m > 2_000, gap_m > 60_000, surprise, math.log2(1 + 0.001 / crowd)]
        window = int((gap_s > timing.WINDOWS_S[:-1]).sum())
        out[window : timing.IMPOSSIBLE : timing.WINDOWS] += say * np.array(by_window)
        out[timing.IMPOSSIBLE] += say * (gap_m > 500 * gap_s + 20_000)
        out[timing.SAME_TIME] += say * math.log2(1 + 0.005 / gap_s / rate_hz)
        out[timing.BEST_MOMENT] = max(out[timing.BEST_MOMENT], surprise)
        out[timing.ECHOED] += 10 * (gap_s == slack_s and gap_m <= 100) / len(mine)
    return out


def weigh_habits(a, b):
    parts = zip(np.split(a, [24]), np.split(b, [24]), strict=True)
    return [value for x, y in parts for value in (x @ y, x @ y / np.linalg.norm(x) / np.linalg.norm(y))]


def forward(network, features):
    return np.maximum(features.astype(float) @ network.weights.T + network.biases, 0) @ network.output
