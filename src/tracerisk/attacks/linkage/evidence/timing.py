"""Evidence from time: where was one account when the other made a record, and what hours does each keep?"""

import numpy as np

from tracerisk.attacks.linkage.evidence.scales import SCALES, SCALES_M, rough_log2, squared_m
from tracerisk.attacks.linkage.evidence.sides import DAY_SLOTS, WEEK_SLOTS, Side
from tracerisk.core.arrays import Floats
from tracerisk.core.jit import fast_kernel

WINDOWS_S = np.array([150, 1800, 6 * 3600, 3 * 86400, 30 * 86400], np.float32)
WINDOWS = len(WINDOWS_S)
# The columns that ``weigh_moments`` fills: five for each window, then those over all windows.
CLOSE, APART, FAR, BEYOND_HABIT, BEYOND_CROWD = range(0, 5 * WINDOWS, WINDOWS)
IMPOSSIBLE, SAME_TIME, BEST_MOMENT, ECHOED = range(5 * WINDOWS, 5 * WINDOWS + 4)
MOMENT_COLUMNS = ECHOED + 1
HABIT_COLUMNS = 4

MOST_RECORDS = 96
_NEIGHBOURS, _MOST_NEIGHBOURS = 2, 16
_FASTEST_M_S, _LEEWAY_M = 250.0, 20_000.0
_APART_M, _FAR_M = 2_000.0, 60_000.0
_FINEST_LOG2 = float(np.log2((1.5 * SCALES_M[0]) ** 2))
_STEP_LOG2 = float(np.log2((SCALES_M[1] / SCALES_M[0]) ** 2))


@fast_kernel
def weigh_moments(
    side: Side, u: int, other: Side, v: int, near: Floats, slack_s: float, noise_m: float, out: Floats
) -> None:
    """Compare each record of ``u`` with those of ``v`` just before and after it.

    A coincidence counts by how few as close would be expected from ``v``'s rate, and from its own or the
    crowd's share of activity that near. Times ``slack_s`` apart, and places ``noise_m``, may be the same.
    """
    first, count = side.records[u], side.records[u + 1] - side.records[u]
    times = other.time_us[other.records[v] : other.records[v + 1]]
    places = other.place[other.records[v] : other.records[v + 1]]
    rate_hz = len(times) / ((times[-1] - times[0]) * 1e-6 + 20 * slack_s + 86400)
    used, at, previous_us = min(count, MOST_RECORDS), 0, side.time_us[first] - 2**50
    for n in range(used):
        record = first + (n if used == count else n * count // used)
        time_us, i = side.time_us[record], np.int64(side.place[record])
        p = side.places[u] + i
        # The records of a burst say much the same.
        say = min(0.3 + (time_us - previous_us) * 1e-6 / WINDOWS_S[2], 1.0)
        previous_us, stride = time_us, 1
        while stride > 0:
            ahead = at + stride <= len(times) and times[at + stride - 1] < time_us
            at, stride = (at + stride, 2 * stride) if ahead else (at, stride // 2)
        gap_s, gap_m2, habit, crowd = 1e30, 0.0, 1e30, 1e30
        for direction in range(-1, 2, 2):
            for step in range(_MOST_NEIGHBOURS):
                s = at + step if direction > 0 else at - 1 - step
                if s < 0 or s >= len(times):
                    break
                apart_s = max(abs(times[s] - time_us) * 1e-6, slack_s)
                if apart_s > WINDOWS_S[-1] + slack_s or (step >= _NEIGHBOURS and apart_s > slack_s):
                    break
                squared = squared_m(side.xyz_m, p, other.xyz_m, other.places[v] + places[s])
                clear = max(squared - 4 * noise_m**2, 1.0)
                k = min(max(int((rough_log2(clear) - _FINEST_LOG2) / _STEP_LOG2 + 1), 0), SCALES - 1)
                chance = 2 * apart_s * rate_hz
                beyond = 1.0 if squared > 9 * SCALES_M[-1] ** 2 else 1e-4
                habit = min(habit, chance * (near[i, k] + beyond))
                crowd = min(crowd, chance * (1 / side.rarity[p, k] + beyond**2))
                if apart_s < gap_s or (apart_s == gap_s and clear < gap_m2):
                    gap_s, gap_m2 = apart_s, clear
        if gap_s == 1e30:
            continue
        window = 0
        while window < WINDOWS - 1 and gap_s > WINDOWS_S[window]:
            window += 1
        surprise = rough_log2(1 + 0.1 / habit)
        out[CLOSE + window] += say
        out[APART + window] += say * (gap_m2 > (_APART_M + 3 * noise_m) ** 2)
        out[FAR + window] += say * (gap_m2 > (_FAR_M + 3 * noise_m) ** 2)
        out[BEYOND_HABIT + window] += say * surprise
        out[BEYOND_CROWD + window] += say * rough_log2(1 + 0.001 / crowd)
        out[IMPOSSIBLE] += say * (gap_m2 > (_FASTEST_M_S * 2 * gap_s + _LEEWAY_M + 3 * noise_m) ** 2)
        out[SAME_TIME] += say * rough_log2(1 + 0.01 / (2 * gap_s * rate_hz))
        out[BEST_MOMENT] = max(out[BEST_MOMENT], surprise)
        out[ECHOED] += 10.0 * (gap_s <= slack_s and gap_m2 <= 16 * noise_m**2 + 100.0**2) / used


@fast_kernel
def weigh_habits(a: Floats, b: Floats, out: Floats) -> None:
    """The product and the cosine of two accounts' departures from the crowd, by hour of day and of week."""
    for part in range(2):
        product, norm_a, norm_b = np.float32(0), np.float32(1e-6), np.float32(1e-6)
        for slot in range(np.uint64(part * DAY_SLOTS), np.uint64(DAY_SLOTS + part * WEEK_SLOTS)):
            product += a[slot] * b[slot]
            norm_a += a[slot] * a[slot]
            norm_b += b[slot] * b[slot]
        out[2 * part], out[2 * part + 1] = product, product / np.sqrt(norm_a * norm_b)
