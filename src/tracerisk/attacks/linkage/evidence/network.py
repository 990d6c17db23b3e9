"""The fitted network that turns a pair's evidence into the log likelihood ratio of its being one person."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.features import SWAPPED
from tracerisk.core.arrays import Floats
from tracerisk.core.jit import fast_kernel

SHIPPED = Path(__file__).with_name("model.json")


class Network(NamedTuple):
    """One hidden layer of rectified units."""

    weights: Floats
    """A row for each unit."""
    biases: Floats
    output: Floats

    @classmethod
    def load(cls, path: Path) -> "Network":
        """Read a model. Its units are doubled with a and b swapped, so that their order does not matter."""
        fields = json.loads(path.read_text())
        weights, biases, output = (np.array(fields[name], np.float32) for name in cls._fields)
        return cls(
            np.ascontiguousarray(np.vstack([weights, weights[:, SWAPPED]])),
            np.tile(biases, 2),
            np.tile(output, 2) / 2,
        )

    def __call__(self, features: Floats) -> Floats:
        scores = np.zeros(len(features))
        _forward(features, *self, scores)
        return scores


@fast_kernel
def _forward(features: Floats, weights: Floats, biases: Floats, output: Floats, scores: Floats) -> None:
    # Not a matrix product: BLAS would start threads of its own.
    for row in range(len(features)):
        for unit in range(len(biases)):
            total = biases[unit]
            for column in range(features.shape[1]):
                total += weights[unit, column] * features[row, column]
            scores[row] += output[unit] * max(total, np.float32(0))
