"""The three tests, and for each attack what the attacker knows and how someone could come to know it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tracerisk.report.wording import Document
from tracerisk.report.wording.figures import count, listed, percent, quantity
from tracerisk.report.wording.protections import noise


@dataclass(frozen=True)
class Criterion:
    title: str
    question: str


CRITERIA = {
    "singling-out": Criterion("Singling out", "Can one {unit}'s trace be picked out from all the others?"),
    "linkability": Criterion("Linkability", "Can a trace be tied to other records of the same {unit}?"),
    "inference": Criterion("Inference", "Does a trace give away something new, such as a home?"),
}


@dataclass(frozen=True)
class Attacker:
    """``brief`` and ``knows`` are patterns, which an attack's ``knowledge`` fills in."""

    criterion: str
    title: str
    brief: str
    """Completes "An attacker who knows"."""
    knows: str
    source: str


_STAND_IN = "The earlier half of the data, standing in for another source"
_HELD = "{held}: typically {median_records} for each target."
ATTACKERS = {
    "sightings": Attacker(
        "singling-out",
        "Seen a few times",
        "{places}",
        "{places} at which the target was. Places are {noise}, and times {window}.",
        "Photos and posts with a place on them, receipts, or having been there too.",
    ),
    "co-location": Attacker(
        "singling-out",
        "Seen with others",
        "{sightings} and {meetings}",
        "{places} of the target, up to {meetings} with others in the data, and as many places and times "
        "of each of those others.",
        "Group photos, posts that name companions or a duty roster.",
    ),
    "unique-points": Attacker(
        "singling-out",
        "Roughly placed",
        "{rough_places}",
        "{places} of the target, to the nearest {cell} and {interval}. The attacker only looks them up.",
        "Everyday knowledge of a neighbour, a colleague or a former partner. A spreadsheet is enough.",
    ),
    "exact-records": Attacker(
        "linkability",
        "A copy of some records",
        "{records}",
        "{records} of the target, to the last digit, to be matched by time, by position or by both.",
        "A billing system, a partner's logs, an earlier release or a leak that holds the same events.",
    ),
    "profile": Attacker(
        "linkability",
        "Known habits",
        "past habits",
        "Where the target used to go, and in what order, from typically {median_records}.",
        "An earlier release, a public history of check-ins, or long acquaintance.",
    ),
    "cp-link": Attacker(
        "linkability",
        "A second data set, by its patterns",
        "{traces}",
        f"{_HELD} The published CP-Link method compares the places where each trace stays.",
        "Another app, a telephone company or a data broker.",
    ),
    "linkage": Attacker(
        "linkability",
        "A second data set, by all its evidence",
        "{traces}",
        f"{_HELD} Every shared place and moment counts, and a rare one counts most.",
        "Another app, a telephone company or a data broker.",
    ),
    "home": Attacker(
        "inference",
        "Finding the home",
        "only the release",
        "Nothing but the release. The attack succeeds if it puts the home within {within} of where the "
        "original data puts it.",
        "Receiving the release. An address then often leads to a name.",
    ),
}
_VARIANTS = {
    "time": "by time alone",
    "position": "by position alone",
    "both": "by both",
    "pieces": "on each pseudonym alone",
    "rejoined": "on pseudonyms joined up again",
    "spread over the period": "with knowledge spread over the period",
    "within one piece": "with knowledge from within one pseudonym",
}


def _filled(pattern: str, knowledge: Document) -> str:
    # A missing number belongs to another attack, whose words this pattern does not ask for.
    number = defaultdict(int, knowledge)
    seen, window = number["sightings"] or number["points"], knowledge.get("sighting_window", "0s")
    places = "place and time" if seen == 1 else "places and times"
    auxiliary = knowledge.get("data") == "auxiliary"
    return pattern.format(
        places=f"{seen:,} {places}",
        rough_places=f"{seen:,} rough {places}",
        sightings=count(seen, "sighting"),
        meetings=count(number["meetings"], "meeting"),
        records=count(number["records"], "exact record"),
        median_records=count(number["median_records"], "record"),
        noise=noise(knowledge.get("sighting_noise", "none")),
        window="exact" if window == "0s" else f"off by up to {quantity(window)}",
        traces="a second set of traces" if auxiliary else "earlier traces",
        held="The traces in the auxiliary file" if auxiliary else _STAND_IN,
        **{name: quantity(knowledge.get(name, "")) for name in ("cell", "interval", "within")},
    )


def brief(attack: Document) -> str:
    return _filled(ATTACKERS[attack["name"]].brief, attack["knowledge"])


def knows(attack: Document) -> str:
    return _filled(ATTACKERS[attack["name"]].knows, attack["knowledge"])


def exposure(share: float, unit: str) -> str:
    return f"On average, a success lays open {percent(share)} of that {unit}'s records."


def remarks(attack: Document, unit: str) -> Iterator[str]:
    """What stands behind an attack's rate."""
    if variants := attack["variants"]:
        rates = (f"{percent(rate)} {_VARIANTS.get(name, name)}" for name, rate in variants.items())
        yield f"It finds {listed(rates)}; the highest counts."
    if (exposed := attack["exposed"]) is not None:
        yield exposure(exposed, unit)
    if attack["knowledge"].get("searched") == "later records":
        yield "Only the later half of the release is searched."
    if beyond := attack["out_of_reach"]:
        why = (
            "no home in the data, or no record in the release"
            if attack["name"] == "home"
            else "nothing to match"
        )
        yield f"The rate leaves out {count(beyond, unit)} with {why}."


def under(criterion: str, attacks: list[Document]) -> list[Document]:
    """Those of the attacks, run or skipped, that belong to a test."""
    return [attack for attack in attacks if ATTACKERS[attack["name"]].criterion == criterion]


def not_run(skipped: list[Document]) -> dict[str, str]:
    """The reason for each group of names that share one."""
    names = defaultdict(list)
    for item in skipped:
        names[item["reason"]].append(item["name"])
    return {listed(group): reason for reason, group in names.items()}
