"""The exact-match attacks by their definitions: every combination against every person."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

from tracerisk.core.units import HOUR_US


def _records(traces):
    people = [[] for _ in range(traces.people)]
    for person, time_us, lat, lon in zip(traces.person, traces.time_us, traces.lat, traces.lon, strict=True):
        people[person].append(((lat, lon), time_us // HOUR_US))
    return people


def _items(attack, records):
    places = [place for place, _ in records]
    visits = Counter(places)
    return {
        "location": places,
        "sequence": places,
        "time": records,
        "unique-location": list(visits),
        "frequency": list(visits.items()),
        "probability": [(place, Fraction(count, len(places))) for place, count in visits.items()],
        "proportion": list(visits.items()),
        "home-work": [place for place, _ in visits.most_common(2)],
    }[attack]


def _matches(attack, known, items):
    if attack == "sequence":
        rest = iter(items)
        return all(item in rest for item in known)
    if attack == "proportion":
        ratios = {Fraction(dict(items).get(place, 0), count) for place, count in known}
        return len(ratios) == 1 and 0 not in ratios
    return Counter(known) <= Counter(items)


def risks(traces, attack, k):
    people = [_items(attack, records) for records in _records(traces)]
    k = 2 if attack == "home-work" else k
    return [
        max(
            1 / sum(_matches(attack, known, other) for other in people)
            for known in set(combinations(items, min(k, len(items))))
        )
        for items in people
    ]


def best_matches(release_keys, known_keys, top):
    """For each set of known keys, the (trace, shared keys) pairs that rank first."""
    rows = [[(trace, len(known & keys)) for trace, keys in enumerate(release_keys)] for known in known_keys]
    return [sorted((pair for pair in row if pair[1]), key=lambda pair: -pair[1])[:top] for row in rows]
