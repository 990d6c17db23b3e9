"""The figures of the attacks, the risk that they add up to, and whether it is within a threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tracerisk.assessment.figures import Estimate, Outcome, wilson
from tracerisk.assessment.trials import INFERENCE, TRIALS
from tracerisk.core.errors import InputError


@dataclass(frozen=True)
class Attack:
    name: str
    criterion: str
    knowledge: Mapping[str, Any]
    rate: float
    interval: tuple[float, float]
    chance: float
    trials: int
    out_of_reach: int
    """The people whom this attack could not have found. They are no targets, and dilute no rate."""
    variants: Mapping[str, float]
    exposed: float | None
    unprotected: Estimate | None
    """The same attack on the data under fresh pseudonyms alone, where a protection was audited."""

    @classmethod
    def of(cls, name: str, outcome: Outcome, people: int, unprotected: Outcome | None = None) -> "Attack":
        return cls(
            name,
            TRIALS[name].criterion,
            outcome.knowledge,
            **vars(outcome.estimate()),
            out_of_reach=people - outcome.reachable,
            variants=outcome.variants,
            exposed=outcome.exposed,
            unprotected=unprotected.estimate() if unprotected else None,
        )


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str


@dataclass(frozen=True)
class Risk:
    """The highest rate among the singling-out and linkability attacks."""

    attack: str
    rate: float
    interval: tuple[float, float]
    chance: float


def risk_of(attacks: Sequence[Attack], skipped: Sequence[Skipped]) -> Risk | None:
    """None where only an inference attack was asked for."""
    if not attacks:
        reasons = " ".join(f"{attack.name}: {attack.reason}" for attack in skipped)
        raise InputError(f"No attack could run, so there is no risk figure. {reasons}")
    top = max((a for a in attacks if a.criterion != INFERENCE), key=lambda a: a.rate, default=None)
    return Risk(top.name, top.rate, top.interval, top.chance) if top else None


@dataclass(frozen=True)
class Verdict:
    max_risk: float
    passed: bool
    reasons: tuple[str, ...]
    """Why it did not pass."""
    lowest_showable: float
    """The lowest threshold that so few targets could show, if every attack only guessed."""


def judge(attacks: Sequence[Attack], max_risk: float, *, findings: int, partial: bool) -> Verdict:
    """Pass only where every attack's whole interval is within ``max_risk`` and nothing else is amiss."""
    limit = _percent(max_risk)
    reasons = [
        f"The {attack.name} attack may succeed for up to {_percent(attack.interval[1])}, which is above "
        f"{limit}."
        for attack in attacks
        if attack.interval[1] > max_risk
    ]
    lowest, fewest = max((wilson(attack.chance, attack.trials)[1], attack.name) for attack in attacks)
    if reasons and lowest > max_risk:
        reasons.append(
            f"There are too few people to show a risk within {limit}: even if the {fewest} attack only "
            f"guessed, the lowest threshold that it could show is {_percent(lowest)}."
        )
    if findings:
        reasons.append("There are findings, which no rate shows.")
    if partial:
        reasons.append("The audit is partial, because --only was used.")
    return Verdict(max_risk, not reasons, tuple(reasons), lowest)


def _percent(share: float) -> str:
    return f"{share * 100:.4g}%"
