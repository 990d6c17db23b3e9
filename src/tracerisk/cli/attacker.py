"""The options that ``audit`` and ``compare`` share."""

from pathlib import Path

from tracerisk.assessment import defaults
from tracerisk.cli.shared import shared_option

_KNOWS = "What the attacker knows"

ATTACKER = [
    shared_option(
        "sightings", int, "N", _KNOWS, "Places and times known of each target.", defaults.SIGHTINGS
    ),
    shared_option(
        "sighting_noise", str, "NOISE", _KNOWS, "How far off their places are.", defaults.SIGHTING_NOISE
    ),
    shared_option(
        "sighting_window", str, "TIME", _KNOWS, "How far off their times can be.", defaults.SIGHTING_WINDOW
    ),
    shared_option(
        "meetings", int, "N", _KNOWS, "Meetings with others known of each target.", defaults.MEETINGS
    ),
    shared_option(
        "auxiliary", Path | None, "FILE", _KNOWS, "A second set of traces that the attacker holds."
    ),
    shared_option("pairs", Path | None, "FILE", _KNOWS, "A table a,b: ids in DATA, then in --auxiliary."),
    shared_option("targets", int, "N", "Computing", "The most people searched for.", defaults.TARGETS),
    shared_option("unit", str, "WORD", "Options", "The report's word for a trace's owner.", defaults.UNIT),
]
REPORT = [
    shared_option("out", Path, "DIR", "Options", "The folder for the report.", Path(defaults.REPORT_FOLDER)),
]
