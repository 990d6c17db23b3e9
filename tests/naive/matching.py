"""Slow, obvious twins of the kernels that rank and match candidates."""

import math
from itertools import product


def best(offers, top):
    return sorted(offers, key=lambda offer: (-offer[1], offer[0]))[:top]


def one_to_one(rows):
    """The marginal of each (column, log odds) of each row, by listing every matching."""
    marginals, total = [[0.0] * len(row) for row in rows], 0.0
    for choice in product(*[[None, *range(len(row))] for row in rows]):
        taken = [(i, at) for i, at in enumerate(choice) if at is not None]
        if len({rows[i][at][0] for i, at in taken}) == len(taken):
            weight = math.exp(sum(rows[i][at][1] for i, at in taken))
            total += weight
            for i, at in taken:
                marginals[i][at] += weight
    return [weight / total for row in marginals for weight in row]
