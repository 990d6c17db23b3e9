"""Every meeting, from every pair of stays."""

from itertools import permutations

from tracerisk.core.geometry import cells


def all_meetings(traces, rule):
    stays = []
    for person, cell, time in zip(
        traces.person, cells(traces.lat, traces.lon, rule.cell), traces.time_us, strict=True
    ):
        if stays and stays[-1][:2] == (person, cell) and time - stays[-1][2][-1] <= rule.window_us:
            stays[-1][2].append(time)
        else:
            stays.append((person, cell, [time]))
    meetings = set()
    for (user, cell, times), (other, other_cell, other_times) in permutations(stays, 2):
        since, until = max(times[0], other_times[0]), min(times[-1], other_times[-1])
        if user != other and cell == other_cell and until - since >= rule.together_us:
            meetings.add((user, other, max(t for t in times if t <= since + max(rule.together_us, 0))))
    return meetings
