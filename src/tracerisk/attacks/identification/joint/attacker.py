"""Put the evidence together."""

from functools import cached_property

import numpy as np

from tracerisk.attacks.identification.joint.beliefs import decide
from tracerisk.attacks.identification.joint.scene import Scene
from tracerisk.attacks.identification.joint.shortlists import Shortlists
from tracerisk.attacks.identification.joint.sightings import Model, Seen
from tracerisk.attacks.identification.knowledge import Knowledge
from tracerisk.core.blocks import run_blocks, spans_by_cost
from tracerisk.core.blur import Blur
from tracerisk.core.candidates import Candidates
from tracerisk.core.traces import Traces


class Attacker:
    """Finds known people in one release. Its indexes are built when first needed, and kept."""

    def __init__(self, release: Traces, blur: Blur) -> None:
        self.release, self.blur = release, blur

    @cached_property
    def _scene(self) -> Scene:
        return Scene(self.release, self.blur)

    def identify(self, knowledge: Knowledge, *, top: int, present: float | None = None) -> Candidates:
        """The ``top`` traces for each of ``knowledge.ids``, with their chances."""
        scene, traces, people = self._scene, self.release.people, len(knowledge.ids)
        if knowledge.sightings is None:
            best = Candidates.empty(people, top)
            return Candidates(best.index, best.score, np.zeros((people, top)))
        rows = knowledge.sightings.index_of(knowledge.ids)
        seen, errors = Seen.of(scene, knowledge.sightings, rows, knowledge.blur)
        model = Model.of(scene, errors, knowledge.blur, self.blur.kept)
        pilot = seen.take(np.arange(0, people, len(seen.busy) // 500 + 1))
        model = model.fitted(pilot, model.search(pilot, min(traces, 64), [])[2])
        size = traces if traces * people <= 400_000 else min(traces, 32)
        blocks = [seen.take(np.arange(*b)) for b in spans_by_cost(np.diff(seen.offsets) + 1, 500)]
        lists = Shortlists.stack(run_blocks(_search, blocks, model, size, label="Matching sightings"))
        return decide(lists, traces, top, present)


def _search(seen: Seen, model: Model, size: int) -> Shortlists:
    index, others, explanations = model.search(seen, size, [])
    score = seen.sum(np.log(explanations.ratios(model.weights)[0]))
    return Shortlists(index, score, others + score[:, -1])
