"""An index of records by time and place, which answers: how likely is this point under each trace?"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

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
from tracerisk.core.blocks import Span, run_blocks, spans
from tracerisk.core.geometry import cell_of, cell_width_deg
from tracerisk.core.jit import formula, kernel
from tracerisk.core.traces import Traces
from tracerisk.core.units import DEGREE_M, SECOND_US

_LEAST_CELL_M = 20.0
_FRACTIONS = 256
_BLOCK_RECORDS = 1_000_000


class Layout(NamedTuple):
    """How a key is made of a bucket of time, a row and a column."""

    origin_us: int
    bucket_us: int
    buckets: int
    height_deg: float
    first_row: int
    rows: int
    columns: int


class Entries(NamedTuple):
    """Records in the order of their keys. Those of one person, time and cell are merged."""

    key: Ints
    person: Ints
    weight: Floats
    delay_us: Floats
    """The time since the start of the bucket."""
    small: Ints
    """The fractions of the cell north and east, and the level of error."""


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

    @classmethod
    def of(
        cls, traces: Traces, weight: Floats, level: Ints, cell_m: float, width_us: int, bucket_us: int | None
    ) -> "Lookup":
        """Index weighted records. Without ``bucket_us`` all of them count as made at time zero."""
        height = max(cell_m, _LEAST_CELL_M) / DEGREE_M
        first_row = int(traces.lat.min() // height) - 1
        rows, columns = int(traces.lat.max() // height) + 2 - first_row, int(360 / height) + 2
        time_us = traces.time_us if bucket_us else np.broadcast_to(np.int64(0), traces.records)
        origin_us, span_us = int(time_us.min()), int(np.ptp(time_us))
        bucket_us = max(bucket_us or SECOND_US, span_us // (2**62 // (rows * columns)) + 1)
        layout = Layout(origin_us, bucket_us, span_us // bucket_us + 1, height, first_row, rows, columns)
        key, delay_us = np.empty(traces.records, np.int64), np.empty(traces.records, np.float32)
        entries = Entries(key, traces.person, weight, delay_us, np.empty((traces.records, 3), np.uint8))
        entries.small[:, 2] = level
        blocks = spans(traces.records, _BLOCK_RECORDS)
        run_blocks(_file, blocks, traces, time_us, layout, entries, label="Indexing", local=True)
        order = pl.Series(key).arg_sort().to_numpy()
        del key, delay_us
        # One column at a time, so that the index is never in memory twice.
        for name in Entries._fields:
            column = np.empty_like(getattr(entries, name))
            run_blocks(_gather, blocks, getattr(entries, name), order, column, label="Indexing", local=True)
            entries = entries._replace(**{name: column})
        count = _merge(entries)
        kept = (
            column[:count].copy() if count < traces.records // 2 else column[:count] for column in entries
        )
        return cls(layout, Entries(*kept), traces.people, width_us)

    def scan(self, points: Points, spread: Spread, width_us: int, budget: int) -> Hits:
        """The density of each point, per second and square metre, under the traces that come near it.

        Where more than ``budget`` entries are within reach, the nearest count.
        """
        count = len(points.lat)
        room = count * min(self.people, budget)
        hits = Hits(np.zeros(count + 1, np.int64), np.empty(room, np.int32), np.empty(room), np.zeros(count))
        scratch = np.empty((len(BATCH), budget)), np.empty(budget), np.empty(budget, np.int32)
        _scan(
            self.layout,
            self.entries,
            spread,
            points,
            width_us,
            self.width_us,
            scratch,
            np.zeros(self.people),
            hits,
        )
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


def _file(block: Span, traces: Traces, time_us: Ints, layout: Layout, entries: Entries) -> None:
    at, height = slice(*block), layout.height_deg
    lat, lon = traces.lat[at], traces.lon[at]
    row, column = cell_of(lat, lon, height, False)
    bucket, entries.delay_us[at] = np.divmod(time_us[at] - layout.origin_us, layout.bucket_us)
    line = bucket * layout.rows + row.astype(np.int64) - layout.first_row
    entries.key[at] = line * layout.columns + column.astype(np.int64)
    east = np.where(lon < 0, lon + 360, lon) / cell_width_deg(row, height, False)
    for axis, fraction in enumerate([lat / height - row, east - column]):
        entries.small[at, axis] = np.clip(fraction * _FRACTIONS, 0, _FRACTIONS - 1)


def _gather(block: Span, source: Any, order: Ints, target: Any) -> None:
    target[slice(*block)] = source.take(order[slice(*block)], axis=0)


@kernel
def _merge(entries: Entries) -> int:
    """Merge runs of one person, time, level and cell at their mean position. Return how many are left."""
    key, person, weight, delay_us, small = entries
    count = start = 0
    while start < len(key):
        stop, total, north, east = start, 0.0, 0.0, 0.0
        while (
            stop < len(key)
            and key[stop] == key[start]
            and person[stop] == person[start]
            and delay_us[stop] == delay_us[start]
            and small[stop, 2] == small[start, 2]
        ):
            total += weight[stop]
            north += weight[stop] * small[stop, 0]
            east += weight[stop] * small[stop, 1]
            stop += 1
        key[count], person[count], weight[count] = key[start], person[start], total
        delay_us[count], small[count, 2] = delay_us[start], small[start, 2]
        small[count, 0], small[count, 1] = int(north / total + 0.5), int(east / total + 0.5)
        count, start = count + 1, stop
    return count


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
) -> None:
    batch, weight, person = scratch
    count = 0
    for q in range(len(points.lat)):
        where = points.time_us[q], points.lat[q], points.lon[q], points.cosine[q]
        reach_deg = spread.reach_m / DEGREE_M
        for _ in range(2):
            found, covered = _collect(layout, entries, where, reach_deg, asked_us, released_us, scratch)
            if covered > 0.7:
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
    for step in range(steps):
        row = int(np.floor(lat / height)) + ((step + 1) // 2 if step % 2 else -(step // 2))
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
                    batch[LAT, found] = (row + (small[e, 0] + 0.5) / _FRACTIONS) * height
                    batch[LON, found] = (key[e] - line + (small[e, 1] + 0.5) / _FRACTIONS) * width
                    batch[LEVEL, found] = small[e, 2]
                    found_weight[found], found_person[found] = weight[e] * shared_us, person[e]
                    e, found = e + 1, found + (shared_us > 0)
        if found == len(found_person):
            return found, (step + 1) / steps
    return found, 1.0
