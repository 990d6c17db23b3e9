"""Each account as a few weighted places and the times of its visits to them."""

from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.curve import KEY_BITS, keys_of, run_starts
from tracerisk.core.arrays import Bools, Floats, Ints, offsets_of, ranges
from tracerisk.core.blocks import Span, run_blocks, spans_by_cost
from tracerisk.core.geometry import to_xyz_m
from tracerisk.core.traces import Traces
from tracerisk.core.units import DAY_US, HOUR_US, MINUTE_US

MOST_PLACES = 256
_DENSE_RECORDS = 256
_PAUSE_US = 10 * MINUTE_US
# A place that an account visits often predicts its other records less than in proportion.
_SHARE_POWER = 0.7
# A block's accounts are numbered in the bits that a key leaves free.
_BLOCK_RECORDS = 2 ** (63 - KEY_BITS) - 1


class Accounts(NamedTuple):
    """Account ``i`` owns the places ``places[i]:places[i + 1]``, and likewise its ``records``."""

    places: Ints
    records: Ints
    key: Ints
    xyz_m: Floats
    visits: Floats
    """The number of different hours in which the account was at the place."""
    share: Floats
    """The place's weight. An account's add up to 1."""
    hour: Floats
    """The mean of the visits on the 24-hour dial, as two coordinates."""
    time_us: Ints
    place: Ints
    """Each record's place, counted within its account."""

    @property
    def people(self) -> int:
        return len(self.places) - 1

    def take(self, people: Ints) -> "Accounts":
        """These accounts, in this order."""
        places, records = np.diff(self.places)[people], np.diff(self.records)[people]
        at_place, at_record = ranges(self.places[people], places), ranges(self.records[people], records)
        return Accounts(
            offsets_of(places),
            offsets_of(records),
            self.key[at_place],
            self.xyz_m[at_place],
            self.visits[at_place],
            self.share[at_place],
            self.hour[at_place],
            self.time_us[at_record],
            self.place[at_record],
        )

    def delayed(self, delay_us: int) -> "Accounts":
        """The same accounts, with every time this much later."""
        if not delay_us:
            return self
        angle = 2 * np.pi * delay_us / DAY_US
        turned = self.hour.view(np.complex64) * np.complex64(np.exp(1j * angle))
        return self._replace(time_us=self.time_us + delay_us, hour=turned.view(np.float32))

    def record_places(self) -> Ints:
        """Each record's place, counted over all accounts."""
        return np.repeat(self.places[:-1], np.diff(self.records)) + self.place


def owners(offsets: Ints) -> Ints:
    """The group of each item of a flat array."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def content_order(traces: Traces) -> Ints:
    """A shuffle of the people that follows from their records alone, so that no tie is settled by an id."""
    digest = np.zeros(traces.people, np.uint64)
    for column in traces.time_us, traces.lat, traces.lon:
        digest += np.add.reduceat(column.view(np.uint64), traces.offsets[:-1])
        digest = (digest ^ digest >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return np.argsort(digest, kind="stable")


def summarise(traces: Traces, order: Ints, level: int, tick_us: int) -> Accounts:
    """The people ``order`` as accounts. A place is a cell of ``level``, or larger if they are too many."""
    blocks = spans_by_cost(traces.counts[order], _BLOCK_RECORDS)
    parts = run_blocks(_summarise, blocks, traces, order, level, tick_us, label="Finding places", local=True)
    places, records, *columns = zip(*parts, strict=True)
    starts = [offsets_of(np.concatenate([np.diff(part) for part in kind])) for kind in (places, records)]
    return Accounts(starts[0], starts[1], *map(np.concatenate, columns))


def _summarise(block: Span, traces: Traces, order: Ints, level: int, tick_us: int) -> Accounts:
    people = order[slice(*block)]
    counts = traces.offsets[people + 1] - traces.offsets[people]
    rows, person = ranges(traces.offsets[people], counts), np.repeat(np.arange(len(people)), counts)
    if counts.max() > _DENSE_RECORDS:
        kept = _telling(person, traces.time_us[rows], tick_us) | (counts <= _DENSE_RECORDS)[person]
        rows, person = rows[kept], person[kept]
    time_us, lat, lon = traces.time_us[rows], traces.lat[rows], traces.lon[rows]
    keys = keys_of(lat, lon)
    by_key = np.argsort(person << KEY_BITS | keys)
    starts = run_starts(person, keys[by_key] >> _merged_bits(keys[by_key], person, level)[person])
    place = np.empty(len(rows), np.int64)
    place[by_key] = owners(np.append(starts, len(rows)))

    def mean(values: Floats) -> Floats:
        return np.bincount(place, values) / np.bincount(place)

    # The middle record along the curve is the cell's main spot if it has one, where a mean would drift.
    middle = by_key[(starts + np.append(starts[1:], len(rows))) // 2]
    hours = np.sort(place << 32 | (time_us // HOUR_US) % 2**32)
    visits = np.bincount(hours[run_starts(hours)] >> 32)
    weight, owner = visits**_SHARE_POWER, person[starts]
    places = offsets_of(np.bincount(owner))
    angle = (time_us % DAY_US * (2 * np.pi / DAY_US)).astype(np.float32)
    return Accounts(
        places,
        offsets_of(np.bincount(person)),
        keys[middle],
        to_xyz_m(lat[middle], lon[middle]).astype(np.float32),
        visits.astype(np.float32),
        (weight / np.bincount(owner, weight)[owner]).astype(np.float32),
        np.stack([mean(np.cos(angle)), mean(np.sin(angle))], axis=1).astype(np.float32),
        time_us,
        (place - places[person]).astype(np.uint8),
    )


def _telling(person: Ints, time_us: Ints, tick_us: int) -> Bools:
    """Of dense records, one an hour, and those on either side of a pause, such as a garage's.

    Where times are coarser than that, as many are kept, spread over the records of each step.
    """
    hours = max(tick_us // HOUR_US, 1)
    counts = np.diff(run_starts(person, time_us // (hours * HOUR_US)), append=len(person))
    kept: Bools = ranges(0 * counts, counts) * hours % np.repeat(counts, counts) < hours
    pause = np.diff(time_us) > max(_PAUSE_US, tick_us)
    kept[1:] |= pause
    kept[:-1] |= pause
    return kept


def _merged_bits(sorted_keys: Ints, person: Ints, level: int) -> Ints:
    """For each person, the bits to drop from keys so that they have at most ``MOST_PLACES`` places."""
    width = KEY_BITS + 1
    merges_at = np.frexp(sorted_keys[1:] ^ sorted_keys[:-1])[1]
    hours = (person[1:] * width + merges_at)[person[1:] == person[:-1]]
    merged = np.bincount(hours, minlength=(person[-1] + 1) * width).reshape(-1, width).cumsum(axis=1)
    bits: Ints = np.maximum((merged[:, -1:] - merged >= MOST_PLACES).sum(axis=1), 2 * level)
    return bits
