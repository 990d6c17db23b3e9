"""What the candidates of two people were doing when those people met."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tracerisk.attacks.identification.joint.lookup import Points, first_at_least
from tracerisk.attacks.identification.joint.scene import Scene
from tracerisk.attacks.identification.joint.spread import Chain, Spread, density_at, gaussian, offset_m
from tracerisk.attacks.identification.knowledge import Meetings
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.blocks import Span, run_blocks, spans
from tracerisk.core.jit import kernel
from tracerisk.core.runs import changes_in, run_offsets
from tracerisk.core.traces import Traces

# Meetings beyond these add work but no certainty.
_MOST_OF_PAIR = 12
_MOST_OF_PERSON = 40
_BYSTANDERS = 48
_BLOCK_PAIRS = 200_000
RECORDS = 3
"""A trace is represented at a meeting by its nearest record, and by the first and last of the window."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Distinct meetings. Those of pair ``i`` are ``offsets[i]:offsets[i + 1]``."""

    offsets: Ints
    people: Ints
    """The two people of each meeting. Its two *ends* are numbered as in ``people.ravel()``."""
    time_us: Ints
    reach_m: float
    window_us: int

    @classmethod
    def of(cls, meetings: Meetings) -> "Graph":
        """A meeting counts once, whether it is listed for one of its people or for both."""
        ends = np.minimum(meetings.user, meetings.other), np.maximum(meetings.user, meetings.other)
        turn = pl.int_range(pl.len())
        table = (
            pl.DataFrame({"a": ends[0], "b": ends[1], "time": meetings.time_us})
            .cast(pl.Int64)
            .filter(pl.col("a") != pl.col("b"))
            .unique()
            .sort(pl.col("time").hash(), "a", "b")
            .filter(turn.over("a", "b") < _MOST_OF_PAIR)
            .filter(pl.min_horizontal(turn.over("a"), turn.over("b")) < _MOST_OF_PERSON)
            .sort("a", "b", "time")
        )
        a, b, time_us = (column.to_numpy(writable=True) for column in table)
        offsets = run_offsets(changes_in(a, b))
        return cls(offsets, np.column_stack([a, b]), time_us, meetings.reach_m, meetings.window_us)


class Encounters(NamedTuple):
    """For each end of a meeting and each candidate of its person, a few of the records listed here."""

    records: Ints
    """Indexed by end, candidate and ``RECORDS``; padded with -1."""
    lat: Floats
    lon: Floats
    level: Ints
    rarity: Floats
    true: Points
    """Where each record was truly made."""
    bystanders: Ints
    """Records of any time, which stand for the traces that are not listed."""
    about: Floats
    """How many traces have a record in each meeting's window."""
    spread: Spread


@dataclass(frozen=True, eq=False)
class Observation:
    """The encounters of some shortlists."""

    encounters: Encounters
    activity: Floats
    """By end and candidate: the share of the trace that lies in the window, over that of the average trace."""
    errors: list[Chain]
    """Those of ``encounters.true`` as reports of the companion's position."""

    @classmethod
    def of(cls, scene: Scene, graph: Graph, index: Ints) -> "Observation":
        traces, time_us = scene.traces, graph.time_us
        first_us = time_us - graph.window_us - max(scene.blur.early_us - 1, 0)
        stop_us = time_us + graph.window_us + scene.blur.late_us + 1
        windows = np.repeat(np.column_stack([first_us, stop_us]), 2, axis=0)
        blocks = spans(len(windows), _BLOCK_PAIRS // index.shape[1] + 1)
        shared = traces, windows, graph.people.ravel(), index
        found = run_blocks(_observe, blocks, *shared, label="Reading meetings", local=True)
        records, counts = map(np.concatenate, zip(*found, strict=True))
        share, crowd_records = scene.busy(first_us, stop_us)
        activity = counts / traces.counts[index[graph.people.ravel()]] / np.repeat(share, 2)[:, None]
        about = np.minimum(crowd_records / (counts[counts > 0].mean() if counts.any() else 1), traces.people)

        bystanders = np.linspace(0, traces.records - 1, _BYSTANDERS).astype(np.int64)
        if index.shape[1] == traces.people:
            bystanders = bystanders[:0]
        used = np.zeros(traces.records + 1, bool)
        used[records], used[bystanders], used[-1] = True, True, False
        rows = np.flatnonzero(used)
        position = np.full(len(used), -1, np.int32)
        position[rows] = np.arange(len(rows))
        lat, lon, level = traces.lat[rows], traces.lon[rows], scene.level[rows]
        true, errors = scene.locate(traces.time_us[rows], lat, lon, scene.usual_error)
        # People who meet are at one venue, or anywhere within reach of each other.
        apart = [error + gaussian(graph.reach_m / 2) for error in errors]
        both = scene.spread(errors + apart)
        table = (both.table[: len(errors)] + both.table[len(errors) :]) / 2
        spread = both._replace(table=table, typical=float(table[..., 0, 0].min()) / 2)
        rarity = 1 / scene.crowd_at(lat, lon, level)
        encounters = Encounters(
            position[records], lat, lon, level, rarity, true, position[bystanders], about, spread
        )
        return cls(encounters, activity.astype(np.float32), apart)


def _observe(block: Span, traces: Traces, windows: Ints, person: Ints, index: Ints) -> tuple[Ints, Ints]:
    at = slice(*block)
    shape = len(person[at]), index.shape[1]
    records, counts = np.full((*shape, RECORDS), -1, np.int32), np.empty(shape, np.int32)
    _in_windows(traces.offsets, traces.time_us, windows[at], index[person[at]], records, counts)
    return records, counts


@kernel
def _in_windows(
    offsets: Ints, time_us: Ints, windows: Ints, traces: Ints, records: Ints, counts: Ints
) -> None:
    for k in range(traces.shape[1]):
        for e in range(len(windows)):
            end = offsets[traces[e, k] + 1]
            first = first_at_least(time_us, windows[e, 0], offsets[traces[e, k]], end)
            if first == end or time_us[first] >= windows[e, 1]:
                counts[e, k] = 0
                continue
            stop = first + 1
            if stop < end and time_us[stop] < windows[e, 1]:
                stop = first_at_least(time_us, windows[e, 1], stop, end)
            middle_us = (windows[e, 0] + windows[e, 1]) // 2
            nearest = min(first_at_least(time_us, middle_us, first, stop), stop - 1)
            if nearest > first and middle_us - time_us[nearest - 1] < time_us[nearest] - middle_us:
                nearest -= 1
            counts[e, k], records[e, k, 0] = stop - first, nearest
            if stop - first > 1:
                records[e, k, 1] = first if first < nearest else stop - 1
            if stop - first > 2:
                records[e, k, 2] = stop - 1 if first < nearest < stop - 1 else (first + stop) // 2


@kernel
def closeness(encounters: Encounters, end: int, candidate: int, ratio: Floats) -> bool:
    """Fill ``ratio`` with how much nearer than the crowd each candidate of the other end is to this one.

    Those with no record get -1. False if this candidate has none.
    """
    records, lat, lon, level, rarity, true, bystanders, about, spread = encounters
    size, other = records.shape[1], end ^ 1
    if records[end, candidate, 0] < 0:
        return False
    total = elsewhere = 0.0
    active = 0
    for k in range(size + len(bystanders)):
        if k < size and records[other, k, 0] < 0:
            ratio[k] = -1.0
            continue
        density = weights = 0.0
        for i in range(RECORDS):
            a = records[end, candidate, i]
            if a < 0:
                break
            for j in range(RECORDS if k < size else 1):
                b = records[other, k, j] if k < size else bystanders[k - size]
                if b < 0:
                    break
                east_m, north_m = offset_m(true.lat[a], true.lon[a], true.cosine[a], lat[b], lon[b])
                weight = 1.0 if i or j else 3.0
                density += (
                    weight
                    * density_at(spread, true.level[a], level[b], east_m, north_m)
                    * rarity[b]
                    * true.crowd[a]
                )
                weights += weight
        if k < size:
            ratio[k] = density / weights
            total, active = total + ratio[k], active + 1
        else:
            elsewhere += density / weights / len(bystanders)
    everyone = max(about[end // 2], active, 1.0) if len(bystanders) else max(active, 1.0)
    crowd = max(
        (total + (everyone - active) * elsewhere) / everyone, 0.2 * spread.typical / min(everyone, 5e3)
    )
    for k in range(size):
        if ratio[k] > 0:
            ratio[k] /= crowd
    return True
