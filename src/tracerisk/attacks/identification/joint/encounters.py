"""What the candidates of two people were doing when those people met."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tracerisk.attacks.identification.joint.lookup import first_at_least
from tracerisk.attacks.identification.joint.scene import Scene
from tracerisk.attacks.identification.joint.spread import (
    BATCH,
    DENSITY,
    LAT,
    LEVEL,
    LON,
    Points,
    Spread,
    gaussian,
    weigh,
)
from tracerisk.attacks.identification.knowledge import Meetings
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.blocks import Span, run_blocks, spans
from tracerisk.core.jit import formula, kernel
from tracerisk.core.runs import changes_in, run_offsets
from tracerisk.core.traces import Traces

# Meetings beyond these add work but no certainty.
_MOST_OF_PAIR = 12
_MOST_OF_PERSON = 40
_BYSTANDERS = 48
# Where nobody is near, a fraction of a record stands for the crowd, of which bystanders show only so much.
_PSEUDO_MATCHES = 0.2
_RAREST = 5000.0
_BLOCK_PAIRS = 200_000
RECORDS = 3
"""A trace is represented at a meeting by its nearest record and, where times are rough, by two more."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Distinct meetings. Those of pair ``i`` are ``offsets[i]:offsets[i + 1]``."""

    offsets: Ints
    people: Ints
    """The two people of each meeting. Its two *ends* are numbered as in ``people.ravel()``."""
    time_us: Ints
    reach_m: float
    window_us: int
    in_slots: bool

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
        return cls(
            offsets, np.column_stack([a, b]), time_us, meetings.reach_m, meetings.window_us, meetings.in_slots
        )

    def beside(self, person: Ints, time_us: Ints, span_us: int) -> Ints:
        """For each end, how many of these events are its person's and lie within ``span_us`` of it."""
        times_us, own_us = np.unique(time_us), np.repeat(self.time_us, 2)
        keys = np.sort(person * (len(times_us) + 1) + np.searchsorted(times_us, time_us))
        base = self.people.ravel() * (len(times_us) + 1)
        first, stop = (
            base + np.searchsorted(times_us, edge) for edge in (own_us - span_us, own_us + span_us + 1)
        )
        return np.searchsorted(keys, stop) - np.searchsorted(keys, first)

    def novelty(self, span_us: int) -> Floats:
        """Each end's share of one fact, which a person's meetings within ``span_us`` of each other repeat."""
        return 1 / self.beside(self.people.ravel(), np.repeat(self.time_us, 2), span_us)


class Encounters(NamedTuple):
    """For each end of a meeting and each candidate of its person, a few of the records listed here."""

    records: Ints
    """Indexed by end, candidate and ``RECORDS``; padded with -1."""
    points: Points
    level: Ints
    rarity: Floats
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
    """By end and candidate: the share of the trace that lies in the window, over the average trace's."""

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
        if not graph.in_slots and scene.blur.early_us + scene.blur.late_us < graph.window_us:
            records[..., 1:] = -1
        share, crowd_records = scene.busy(first_us, stop_us)
        activity = (1 / traces.counts[index]).astype(np.float32)[graph.people.ravel()]
        activity *= counts
        activity /= np.repeat(share, 2)[:, None].astype(np.float32)
        about = np.minimum(
            crowd_records / (max(int(counts.sum()), 1) / max(int(np.count_nonzero(counts)), 1)), traces.people
        )

        bystanders = np.linspace(0, traces.records - 1, _BYSTANDERS).astype(np.int64)
        if index.shape[1] == traces.people:
            bystanders = bystanders[:0]
        used = np.zeros(traces.records + 1, bool)
        used[records[records >= 0]], used[bystanders] = True, True
        rows = np.flatnonzero(used)
        position = np.full(len(used), -1, np.int32)
        position[rows] = np.arange(len(rows))
        lat, lon, level = traces.lat[rows], traces.lon[rows], scene.level[rows]
        points = scene.locate(traces.time_us[rows], lat, lon, scene.usual_error)
        # People who meet are at one venue, or anywhere within reach of each other.
        spread = scene.spread(scene.usual_error, (), gaussian(graph.reach_m / 2))
        rarity = 1 / scene.crowd_at(lat, lon, level)
        encounters = Encounters(
            position.take(records), points, level, rarity, position[bystanders], about, spread
        )
        return cls(encounters, activity)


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


class Company(NamedTuple):
    """Room for the records of all the candidates at one end of a meeting, then those of the bystanders."""

    batch: Floats
    weight: Floats
    """The last entry is the number of traces, listed or not, that have a record then."""
    candidate: Ints
    """Whose each record is; one past the last candidate for a bystander's."""

    @classmethod
    def empty(cls, candidates: int) -> "Company":
        room = RECORDS * candidates + _BYSTANDERS + 1
        return cls(np.empty((len(BATCH), room)), np.empty(room), np.empty(room, np.int64))


@formula
def _share(records: Ints, end: int, candidate: int, i: int) -> float:
    """The weight of one of a candidate's records: the nearest counts double."""
    count = 1 + (records[end, candidate, 1] >= 0) + (records[end, candidate, 2] >= 0)
    return float((1 if i else 2) / (count + 1))


@kernel
def assemble(encounters: Encounters, end: int, company: Company) -> int:
    """Fill ``company`` for one end, and return the number of its records."""
    records, points, level, rarity, bystanders, about, _ = encounters
    batch, weight, candidate = company
    size, count, active = records.shape[1], 0, 0
    for k in range(size):
        active += records[end, k, 0] >= 0
    everyone = max(about[end // 2] if len(bystanders) else 1.0, active, 1.0)
    for k in range(size + 1):
        for i in range(RECORDS if k < size else len(bystanders)):
            record = records[end, k, i] if k < size else bystanders[i]
            if record < 0:
                break
            share = _share(records, end, k, i) if k < size else (everyone - active) / len(bystanders)
            batch[LAT, count], batch[LON, count] = points.lat[record], points.lon[record]
            batch[LEVEL, count], weight[count], candidate[count] = level[record], share * rarity[record], k
            count += 1
    weight[-1] = everyone
    return count


@kernel
def closeness(
    encounters: Encounters, end: int, candidate: int, company: Company, count: int, ratio: Floats
) -> None:
    """Fill ``ratio`` with how much nearer than the crowd each candidate in ``company`` is to this one."""
    batch, weight, other = company
    records, everyone, total = encounters.records, weight[-1], 0.0
    for k in range(len(ratio)):
        ratio[k] = 0.0
    for i in range(RECORDS):
        record = np.int64(records[end, candidate, i])
        if record < 0:
            break
        weigh(encounters.spread, encounters.points, record, batch, count)
        share = _share(records, end, candidate, i) * encounters.points.crowd[record]
        for j in range(count):
            ratio[other[j]] += share * weight[j] * batch[DENSITY, j]
            total += share * weight[j] * batch[DENSITY, j]
    least = _PSEUDO_MATCHES * encounters.spread.typical / min(everyone, _RAREST)
    scale = 1 / max(total / everyone, least)
    for k in range(len(ratio)):
        ratio[k] *= scale
