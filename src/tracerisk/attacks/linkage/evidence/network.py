"""The fitted model: a network that weighs a pair's evidence, and the calibration of its standing."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.features import SWAPPED
from tracerisk.core.arrays import Floats
from tracerisk.core.jit import fast_kernel

SHIPPED = Path(__file__).with_name("model.json")


class Network(NamedTuple):
    """One hidden layer of rectified units. Gives the log likelihood ratio of a pair's being one person."""

    weights: Floats
    """A row for each unit."""
    biases: Floats
    output: Floats

    def symmetric(self) -> "Network":
        """The mean of this network and itself with a and b swapped, so that their order does not matter."""
        weights = np.ascontiguousarray(np.vstack([self.weights, self.weights[:, SWAPPED]]))
        return Network(weights, np.tile(self.biases, 2), np.tile(self.output, 2) / 2)

    def plus(self, slopes: Floats, constant: float) -> "Network":
        """This network with a linear term added, as two units of which one is always on."""
        line = np.append(slopes, constant).astype(np.float32)
        units = np.stack([line, -line])
        output = np.append(self.output, np.array([1, -1], np.float32))
        return Network(np.vstack([self.weights, units[:, :-1]]), np.append(self.biases, units[:, -1]), output)

    def __call__(self, features: Floats) -> Floats:
        scores = np.zeros(len(features))
        _forward(features, *self, scores)
        return scores


class Model(NamedTuple):
    network: Network
    calibration: Floats
    """A coefficient for each column of ``standing``, and then the constant."""

    @classmethod
    def load(cls, path: Path) -> "Model":
        fields = json.loads(path.read_text())
        network = Network(*(np.array(fields[name], np.float32) for name in Network._fields))
        return cls(network.symmetric(), np.array(fields["calibration"]))


@fast_kernel
def _forward(features: Floats, weights: Floats, biases: Floats, output: Floats, scores: Floats) -> None:
    # Not a matrix product: BLAS would start threads of its own, and its sums depend on a row's position.
    for row in range(len(features)):
        score = 0.0
        for unit in range(len(biases)):
            total = biases[unit]
            for column in range(features.shape[1]):
                total += weights[unit, column] * features[row, column]
            score += output[unit] * max(total, np.float32(0))
        scores[row] = score
