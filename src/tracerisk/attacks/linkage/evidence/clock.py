"""How two services' clocks differ: in the step of their times, and by a constant offset."""

from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.accounts import Accounts, owners
from tracerisk.attacks.linkage.evidence.shortlist import Pairs
from tracerisk.core.arrays import Floats, Ints, ranges
from tracerisk.core.units import DAY_US, HOUR_US, MINUTE_US, SECOND_US

_BIN_US = 15 * MINUTE_US
_HOUR, _DAY = HOUR_US // _BIN_US, DAY_US // _BIN_US
# Time zones are up to 26 hours apart. The days beyond show what is only a daily routine.
_LIMIT, _REACH = 26 * _HOUR, 3 * _DAY
_MIDDLE = _REACH - 4 * _HOUR
_HALF_WIDTHS = 0, 1, _HOUR, 3 * _HOUR
_MOST_RECORDS, _MOST_LAGS = 64, 1_000_000
_SIGNIFICANT = 3.0
_NEGLIGIBLE_US = 4 * MINUTE_US


class Lags(NamedTuple):
    """How much later than a record of a's account a nearby record of b's was made, for likely pairs."""

    pair: Ints
    lag_us: Ints
    weight: Floats


def tick_us(time_us: Ints) -> int:
    """The step that times are rounded to, or 0 where there are too few to tell."""
    steps = np.diff(np.sort(time_us[:: len(time_us) // 2000 + 1]))
    return min(int(np.gcd.reduce(steps)), 31 * DAY_US) if len(steps) > 1 else 0


def shared_period_us(a_us: Ints, b_us: Ints) -> int:
    """For how long both services recorded, stray dates aside. Negative for a gap between them."""
    a, b = (np.quantile(t[:: len(t) // 100_000 + 1], [0.002, 0.998], method="nearest") for t in (a_us, b_us))
    return int(min(a[1], b[1]) - max(a[0], b[0]))


def lags_of(a: Accounts, b: Accounts, pairs: Pairs, noise_m: float) -> Lags:
    """The lags within a few days, for as many of ``pairs`` as is cheap. Nearer records weigh more."""
    counts = np.diff(a.records)[pairs.u]
    used = np.minimum(counts, _MOST_RECORDS)
    pair = np.repeat(np.arange(len(used)), used)
    record = a.records[pairs.u][pair] + ranges(np.zeros_like(used), used) * counts[pair] // used[pair]
    accounts, account = np.unique(pairs.v, return_inverse=True)
    b = b.take(accounts)
    # One sorted line of seconds, on which the accounts lie far apart.
    line = (owners(b.records).astype(np.int64) << 42) + b.time_us // SECOND_US
    at, reach_s = (account[pair] << 42) + a.time_us[record] // SECOND_US, _REACH * _BIN_US // SECOND_US - 1
    first = np.searchsorted(line, at - reach_s)
    found = np.minimum(np.searchsorted(line, at + reach_s) - first, _MOST_LAGS)
    found[np.cumsum(found) - found > _MOST_LAGS] = 0
    other, record, pair = ranges(first, found), np.repeat(record, found), np.repeat(pair, found)
    steps_m = (
        a.xyz_m[a.places[pairs.u][pair] + a.place[record]] - b.xyz_m[b.places[account[pair]] + b.place[other]]
    )
    squared = np.einsum("ij,ij->i", steps_m, steps_m)
    weight = sum(1.0 * (squared < (radius_m + 2 * noise_m) ** 2) for radius_m in (100, 1_000, 5_000, 25_000))
    kept = np.flatnonzero(weight)
    return Lags(pair[kept], b.time_us[other[kept]] - a.time_us[record[kept]], np.asarray(weight)[kept] ** 2)


def offset_us(lags: Lags) -> int:
    """How far b's clock is ahead of a's: the best supported lag, if it clearly beats no offset."""
    if not len(lags.pair):
        return 0
    support = _support(lags)
    total = support.sum(axis=0)

    def beats(one: int, other: int) -> bool:
        """A paired test over the pairs of accounts."""
        gain = support[:, _MIDDLE + one] - support[:, _MIDDLE + other]
        return bool(gain.sum() > _SIGNIFICANT * np.sqrt(gain @ gain))

    best = int(np.argmax(total[_MIDDLE - _LIMIT : _MIDDLE + _LIMIT + 1])) - _LIMIT
    whole_hours = round(best / _HOUR) * _HOUR
    best = best if beats(best, whole_hours) else whole_hours
    # A routine repeats day after day, whereas one moment seen twice gives one peak.
    day = int(np.sign(best)) * _DAY
    repeats = max(total[_MIDDLE + best + day], total[_MIDDLE + best - 2 * day])
    routine = abs(best) > _DAY - 3 * _HOUR and total[_MIDDLE + best] < 2 * repeats
    return _refined(lags, best * _BIN_US if beats(best, 0) and not routine else 0)


def _support(lags: Lags) -> Floats:
    """For each pair and bin of lags, the weight in and around it, scaled so that no pair dominates."""
    bins = 2 * _REACH + 1
    pairs, pair = np.unique(lags.pair, return_inverse=True)
    slot = pair * bins + (lags.lag_us + _BIN_US // 2) // _BIN_US + _REACH
    sums = (
        np.bincount(slot, lags.weight, len(pairs) * bins).reshape(-1, bins).cumsum(axis=1).astype(np.float32)
    )
    total = np.zeros((len(pairs), 2 * _MIDDLE + 1), np.float32)
    for half in _HALF_WIDTHS:
        total += np.sqrt(
            sums[:, _REACH - _MIDDLE + half :][:, : total.shape[1]]
            - sums[:, _REACH - _MIDDLE - half - 1 :][:, : total.shape[1]]
        )
    total -= total.mean(axis=1, keepdims=True)
    support: Floats = total / (1 + total.std(axis=1, keepdims=True))
    return support


def _refined(lags: Lags, rough_us: int) -> int:
    """The minute near a rough offset on which most lags fall, if there is one and it is not the same."""
    near = np.flatnonzero(np.abs(lags.lag_us - rough_us) <= _BIN_US)
    middle_us = int(np.median(lags.lag_us[near])) if len(near) else rough_us
    agreeing = near[np.abs(lags.lag_us[near] - middle_us) <= MINUTE_US]
    clear = 2 * len(agreeing) > len(near) and len(np.unique(lags.pair[agreeing])) > _SIGNIFICANT**2
    return (
        round(middle_us / MINUTE_US) * MINUTE_US
        if clear and abs(middle_us - rough_us) > _NEGLIGIBLE_US
        else rough_us
    )
