"""Pass beliefs along the co-location graph.

A meeting says two things of each person's trace: that it is active then, and that it is near the companion's
trace, whichever that is. The second is the sum-product message of loopy belief propagation. How often either
fails is fitted to the meetings themselves, so that meetings which the release does not show are ignored.
"""

from dataclasses import dataclass

import numpy as np

from tracerisk.attacks.identification.joint.beliefs import Beliefs
from tracerisk.attacks.identification.joint.encounters import Encounters, Graph, Observation, closeness
from tracerisk.attacks.identification.joint.lookup import Points
from tracerisk.attacks.identification.joint.scene import Scene
from tracerisk.attacks.identification.joint.shortlists import Shortlists
from tracerisk.attacks.identification.joint.spread import Chain
from tracerisk.core.arrays import Floats, Ints
from tracerisk.core.blocks import Span, run_blocks, spans_by_cost
from tracerisk.core.jit import kernel

_ROUNDS = 20
_DAMPING = 0.5
_SETTLED = 0.003
_FAILURES = np.array(
    [0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1 - 1e-9]
)
_PRIOR_MEETINGS = 4
_FIRST_FAILURE = 0.15
# Candidates whose chance is lower count as the crowd. The limit rises to keep a round within the budget.
_LEAST_CHANCE = 0.004
_ROUND_PAIRS = 40_000_000
_BLOCK_PAIRS = 40_000
_HINT_CHANCE = 0.1


@dataclass(frozen=True, eq=False)
class Hints:
    """Points at which a companion's likely trace puts ``owner``, in the order of the owners."""

    owner: Ints
    points: Points
    odds: Floats
    errors: list[Chain]


@dataclass(frozen=True, eq=False)
class Solution:
    """Shortlists with the evidence of the meetings added."""

    lists: Shortlists
    chance: Floats
    observation: Observation
    failure: float
    """The share of the meetings at which the two traces are not near each other."""

    def hints(self, graph: Graph, wanted: Ints) -> Hints:
        """Where to look for traces that are missing from the lists of the people marked in ``wanted``."""
        encounters, person = self.observation.encounters, graph.people.ravel()
        ends = np.flatnonzero(wanted[person]) ^ 1
        chance = self.chance[person[ends]]
        row, candidate = np.nonzero((chance > _HINT_CHANCE) & (encounters.records[ends, :, 0] >= 0))
        order = np.argsort(person[ends[row] ^ 1], kind="stable")
        row, candidate = row[order], candidate[order]
        points = encounters.true.take(encounters.records[ends[row], candidate, 0])
        right = chance[row, candidate] * (1 - self.failure)
        return Hints(person[ends[row] ^ 1], points, right / (1 - right), self.observation.errors)


def propagate(scene: Scene, graph: Graph, lists: Shortlists, present: float | None) -> Solution:
    """Add what the meetings say to the scores of ``lists``."""
    traces, person, size = scene.traces.people, graph.people.ravel(), lists.index.shape[1]
    observation = Observation.of(scene, graph, lists.index)
    beliefs = Beliefs.of(lists, traces, present)
    chance = np.exp(beliefs.log_chance)
    expected = 1 + np.einsum("ek,ek->e", chance[person], observation.activity - 1)
    unseen = _failure(np.ones(len(person)), expected, max(1 - scene.blur.kept, 0.05))
    lists = lists.plus(_sum_by(person, np.log(unseen + (1 - unseen) * observation.activity), len(chance)))

    pairs = graph.people[graph.offsets[:-1]]
    messages = np.zeros((len(pairs), 2, size), np.float32)
    blocks = spans_by_cost(np.diff(graph.offsets) * size, _BLOCK_PAIRS)
    failure, beliefs = _FIRST_FAILURE, Beliefs.of(lists, traces, present or beliefs.share)
    chance, ends = np.exp(beliefs.log_chance), np.bincount(person, minlength=len(chance))
    for step in range(_ROUNDS):
        least = _LEAST_CHANCE
        while least < 0.2 and ends @ (chance > least).sum(1) * size > _ROUND_PAIRS:
            least *= 1.5
        shared = graph, lists.index, observation.encounters, beliefs.log_odds, messages, least, failure
        tests = np.concatenate(run_blocks(_pass, blocks, *shared, label="Passing beliefs", local=True))
        failure = _failure(tests[:, 0], tests[:, 1], _FIRST_FAILURE)
        solved = lists.plus(_sum_by(pairs.ravel(), messages.reshape(-1, size), len(chance)))
        beliefs = Beliefs.of(solved, traces, present or beliefs.share)
        before, chance = chance, np.exp(beliefs.log_chance)
        if step >= 2 and np.abs(chance - before).sum(1).mean() < _SETTLED:
            break
    return Solution(solved, chance, observation, failure)


def _failure(tested: Floats, ratio: Floats, guess: float) -> float:
    """The likeliest share of failures, where ``tested`` of each belief would give ``ratio`` without any."""
    likelihood = 1 - tested + _FAILURES[:, None] * tested + (1 - _FAILURES[:, None]) * ratio
    prior = _PRIOR_MEETINGS * (guess * np.log(_FAILURES) + (1 - guess) * np.log(1.001 - _FAILURES))
    return float(_FAILURES[np.argmax(np.log(np.maximum(likelihood, 1e-12)).sum(1) + prior)])


def _sum_by(person: Ints, rows: Floats, people: int) -> Floats:
    cell = person[:, None] * rows.shape[1] + np.arange(rows.shape[1])
    return np.bincount(cell.ravel(), rows.ravel(), people * rows.shape[1]).reshape(people, -1)


def _pass(
    block: Span,
    graph: Graph,
    index: Ints,
    encounters: Encounters,
    log_odds: Floats,
    messages: Floats,
    least: float,
    failure: float,
) -> Floats:
    """Renew the messages of a block of pairs. Return ``_failure``'s tests of their first meetings."""
    at, offsets = slice(*block), graph.offsets[block[0] : block[1] + 1]
    pairs = graph.people[offsets[:-1]]
    cavity = log_odds[pairs] - messages[at]
    most = np.maximum(cavity.max(2, keepdims=True), 0)
    belief = np.exp(cavity - most)
    belief /= belief.sum(2, keepdims=True) + np.exp(-most)
    new, tests = np.ones(belief.shape), np.zeros((len(pairs), 2, 2))
    _messages(
        offsets, index[pairs], encounters, belief, least, failure, np.empty((4, index.shape[1])), new, tests
    )
    messages[at] += _DAMPING * (np.log(np.maximum(new, 1e-6)) - messages[at])
    return tests[np.arange(len(pairs)), tests[:, :, 0].argmax(1)]


@kernel
def _messages(
    offsets: Ints,
    traces: Ints,
    encounters: Encounters,
    belief: Floats,
    least: float,
    failure: float,
    scratch: Floats,
    new: Floats,
    tests: Floats,
) -> None:
    """Weigh each likely candidate of one person against all those of the other.

    That gives the message to the likely one in full, and its term of the message to each of the others.
    """
    size, ratio, product = belief.shape[2], scratch[0], scratch[1]
    for p in range(len(belief)):
        for side in range(2):
            for x in range(size):
                if belief[p, side, x] <= least:
                    continue
                for y in range(size):
                    product[y] = traces[p, side, x] != traces[p, 1 - side, y]
                for meeting in range(offsets[p], offsets[p + 1]):
                    if closeness(encounters, 2 * meeting + side, x, ratio):
                        tested = fitted = 0.0
                        for y in range(size):
                            if ratio[y] >= 0:
                                tested += belief[p, 1 - side, y] * product[y]
                                fitted += belief[p, 1 - side, y] * product[y] * ratio[y]
                                product[y] *= failure + (1 - failure) * ratio[y]
                        if meeting == offsets[p]:
                            tests[p, side, 0] += belief[p, side, x] * tested
                            tests[p, side, 1] += belief[p, side, x] * fitted
                whole = 1.0
                for y in range(size):
                    whole += belief[p, 1 - side, y] * (product[y] - 1)
                    new[p, 1 - side, y] += belief[p, side, x] * (product[y] - 1)
                scratch[2 + side, x] = whole
        for side in range(2):
            for x in range(size):
                if belief[p, side, x] > least:
                    new[p, side, x] = scratch[2 + side, x]
