"""The attacks of an audit. Each trial draws the attacker's knowledge, runs one attack and grades it."""

from collections.abc import Callable
from dataclasses import dataclass

from tracerisk.assessment.figures import Outcome
from tracerisk.assessment.scene import Scene
from tracerisk.assessment.trials import exact, home, linking, sightings

SINGLING_OUT, LINKABILITY, INFERENCE = "singling-out", "linkability", "inference"


@dataclass(frozen=True)
class Trial:
    criterion: str
    run: Callable[[Scene], Outcome]


TRIALS = {
    "sightings": Trial(SINGLING_OUT, sightings.sightings),
    "co-location": Trial(SINGLING_OUT, sightings.co_location),
    "unique-points": Trial(SINGLING_OUT, exact.unique_points),
    "exact-records": Trial(LINKABILITY, exact.exact_records),
    "profile": Trial(LINKABILITY, linking.profile),
    "cp-link": Trial(LINKABILITY, linking.cp_link),
    "linkage": Trial(LINKABILITY, linking.linkage),
    "home": Trial(INFERENCE, home.home),
}
