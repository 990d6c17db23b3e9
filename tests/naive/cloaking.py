"""Silent visits, intersections and distinct places, one item at a time."""

from tracerisk.core.geometry import distance_m


def visit_times(mentions, window):
    """When each visit of one silent companion starts, from (time, namer) pairs."""
    visits = []
    for time, namer in sorted(mentions):
        open_visit = visits and time - visits[-1][0][0] <= window
        if open_visit and not any(who == namer and when != time for when, who in visits[-1]):
            visits[-1].append((time, namer))
        else:
            visits.append([(time, namer)])
    return [visit[0][0] for visit in visits]


def meridians(west, east):
    """The whole degrees of longitude in a region."""
    return {lon % 360 for lon in range(west, east + 1 + 360 * (east < west))}


def count_places(points, tolerance_m):
    founders = []
    for point in sorted(points):
        if all(distance_m(*point, *founder) > tolerance_m for founder in founders):
            founders.append(point)
    return len(founders)
