"""Independent random streams from one seed."""

import numpy as np

from tracerisk.core.errors import at_least


def stream(seed: int | None, name: str) -> np.random.Generator:
    """The generator of the consumer called ``name``; seeded by the operating system where ``seed`` is None.

    Streams are keyed by name, so adding a consumer changes no other's draws.
    """
    entropy = None if seed is None else at_least(0, seed, "--seed")
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=tuple(name.encode())))
