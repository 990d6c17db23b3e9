"""An index of records by time and place, which answers: how likely is this point under each trace?"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tracerisk.attacks.identification.joint.entries import FRACTIONS, Entries, Layout
from tracerisk.attacks.identification.joint.spread import (
    BATCH,
    DENSITY,
    LAT,
    LEVEL,
    LON,
    Points,
    Spread,
    weigh,
)
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.geometry import cell_width_deg
from tracerisk.core.jit import formula, kernel
from tracerisk.core.units import DEGREE_M, SECOND_US

_FIRST_HITS = 64
# In a crowd the reach shrinks until most of its rows fit the budget.
_SHRINKS = 4
_COVERED = 0.7


class Hits(NamedTuple):
    """A sparse matrix: row ``i`` holds the traces under which point ``i`` has any density."""

    offsets: Ints
    person: Ints
    density: Floats
    mean: Floats
    """Each row's mean over all traces."""


@dataclass(frozen=True, eq=False)
class Lookup:
    """The records of a release, each standing for ``width_us`` from its time on."""

    layout: Layout
    entries: Entries
    people: int
    width_us: int

    def scan(self, points: Points, spread: Spread, width_us: int, budget: int) -> Hits:
        """The density of each point, per second and square metre, under the traces that come near it.

        Where more than ``budget`` entries are within reach, the nearest count.
        """
        count, most = len(points.lat), min(self.people, budget)
        scratch = np.empty((len(BATCH), budget)), np.empty(budget), np.empty(budget, np.int32)
        given = (
            self.layout,
            self.entries,
            spread,
            points,
            width_us,
            self.width_us,
            scratch,
            np.zeros(self.people),
        )
        hits, done = (
            Hits(np.zeros(count + 1, np.int64), np.empty(0, np.int32), np.empty(0), np.zeros(count)),
            0,
        )
        while done < count:
            used = hits.offsets[done]
            room = used + most + (count - done) * min(2 * used // max(done, 1) + _FIRST_HITS, most)
            person, density = np.empty(room, np.int32), np.empty(room)
            person[:used], density[:used] = hits.person[:used], hits.density[:used]
            hits = hits._replace(person=person, density=density)
            done = _scan(*given, hits, done)
        return hits._replace(person=hits.person[: hits.offsets[-1]], density=hits.density[: hits.offsets[-1]])


@formula
def first_at_least(values: Any, value: int, low: int, high: int) -> int:
    """The first position from ``low`` to ``high`` in sorted ``values`` that is not below ``value``."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _scan(
    layout: Layout,
    entries: Entries,
    spread: Spread,
    points: Points,
    asked_us: int,
    released_us: int,
    scratch: tuple[Floats, Floats, Ints],
    total: Floats,
    hits: Hits,
    first: int,
) -> int:
    """Fill ``hits`` from row ``first`` on, as far as they have room. Return the row that is next."""
    batch, weight, person = scratch
    count = hits.offsets[first]
    for q in range(first, len(points.lat)):
        if count + min(len(total), len(person)) > len(hits.person):
            return q
        where = points.time_us[q], points.lat[q], points.lon[q], points.cosine[q]
        reach_deg = spread.reach_m / DEGREE_M
        for _ in range(_SHRINKS):
            found, covered = _collect(layout, entries, where, reach_deg, asked_us, released_us, scratch)
            if covered > _COVERED:
                break
            reach_deg *= np.sqrt(covered)
        weigh(spread, points, q, batch, found)
        for i in range(found):
            value = batch[DENSITY, i] * weight[i]
            if value > 0:
                if total[person[i]] == 0:
                    hits.person[count] = person[i]
                    count += 1
                total[person[i]] += value
        scale = points.crowd[q] * SECOND_US / asked_us / released_us
        for h in range(hits.offsets[q], count):
            hits.density[h] = total[hits.person[h]] * scale
            hits.mean[q] += hits.density[h] / len(total)
            total[hits.person[h]] = 0
        hits.offsets[q + 1] = count
    return len(points.lat)


@kernel
def _collect(
    layout: Layout,
    entries: Entries,
    where: tuple[int, float, float, float],
    reach_deg: float,
    asked_us: int,
    released_us: int,
    scratch: tuple[Floats, Floats, Ints],
) -> tuple[int, float]:
    """Copy the entries within reach, row by row outward, weighted by the time shared with the point.

    Return their number, and the share of the rows that there was room for.
    """
    key, person, weight, delay_us, small = entries
    batch, found_weight, found_person = scratch
    time_us, lat, lon, cosine = where
    height, since_us, found = layout.height_deg, time_us - layout.origin_us, 0
    first_bucket = max((since_us - released_us + 1) // layout.bucket_us, 0)
    last_bucket = min((since_us + asked_us - 1) // layout.bucket_us, layout.buckets - 1)
    steps = 2 * int(reach_deg / height) + 3
    own_row = int(np.floor(lat / height))
    nearer = 1 if lat / height - own_row > 0.5 else -1
    for step in range(steps):
        row = own_row + nearer * ((step + 1) // 2 if step % 2 else -(step // 2))
        if (
            not 0 <= row - layout.first_row < layout.rows
            or abs((row + 0.5) * height - lat) > reach_deg + height / 2
        ):
            continue
        width = cell_width_deg(row, height, False)
        around = int(360 / width + 0.5)
        west = int(np.floor((lon - reach_deg / cosine) / width))
        across = min(int(np.floor((lon + reach_deg / cosine) / width)) - west + 1, around)
        west %= around
        # A range of columns that passes longitude 0 is looked up in two parts.
        for part in range(2 if west + across > around else 1):
            low, high = (0, west + across - around) if part else (west, min(west + across, around))
            for bucket in range(first_bucket, last_bucket + 1):
                line = (bucket * layout.rows + row - layout.first_row) * layout.columns
                start_us = float(since_us - bucket * layout.bucket_us)
                e = first_at_least(key, line + low, 0, len(key))
                while e < len(key) and key[e] < line + high and found < len(found_person):
                    delay = np.float64(delay_us[e])
                    shared_us = min(start_us + asked_us, delay + released_us) - max(start_us, delay)
                    batch[LAT, found] = (row + (small[e, 0] + 0.5) / FRACTIONS) * height
                    batch[LON, found] = (key[e] - line + (small[e, 1] + 0.5) / FRACTIONS) * width
                    batch[LEVEL, found] = small[e, 2]
                    found_weight[found], found_person[found] = weight[e] * shared_us, person[e]
                    e, found = e + 1, found + (shared_us > 0)
        if found == len(found_person):
            return found, (step + 1) / steps
    return found, 1.0
