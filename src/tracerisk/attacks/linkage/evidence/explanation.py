"""Which kinds of evidence put a candidate ahead of its rivals."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from tracerisk.attacks.linkage.evidence.case import Case
from tracerisk.attacks.linkage.evidence.features import KINDS
from tracerisk.attacks.linkage.evidence.network import Network
from tracerisk.core.arrays import Floats


class Grounds(NamedTuple):
    """What a ranking rests on."""

    case: Case
    network: Network
    periods: Floats
    """The evidence from active periods on each of the case's pairs."""

    def explain(self, pair: int) -> dict[str, float]:
        """By kind, how many nats the pair's evidence is above that of the row's other candidates on average.

        The network's part is shared out by Shapley values: the mean gain from a kind, over every order in
        which the kinds could be changed from the rivals' values to the pair's.
        """
        pairs = self.case.pairs
        row = np.flatnonzero(pairs.u == pairs.u[pair])
        features, rival = self.case.comparison.features(*pairs.take(row)), row != pair
        own, rivals = features[~rival][0], max(int(rival.sum()), 1)
        usual = features[rival].sum(axis=0) / np.float32(rivals)
        shares = dict.fromkeys(KINDS.tolist(), 0.0)
        orders = list(permutations(shares))
        for order in orders:
            steps = np.array([np.where(np.isin(KINDS, order[:n]), own, usual) for n in range(len(order) + 1)])
            for kind, gain in zip(order, np.diff(self.network(steps)), strict=True):
                shares[kind] += float(gain) / len(orders)
        shares["periods"] = float(self.periods[pair] - self.periods[row[rival]].sum() / rivals)
        return dict(sorted(shares.items(), key=lambda share: -share[1]))
