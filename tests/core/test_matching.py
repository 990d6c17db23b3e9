import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.naive import matching as naive
from tracerisk.core.arrays import offsets_of
from tracerisk.core.candidates import Candidates, offer
from tracerisk.core.matching import one_to_one


def marginals(rows):
    column, log_odds = zip(*(pair for row in rows for pair in row), strict=True)
    return one_to_one(offsets_of([len(row) for row in rows]), np.array(column), np.array(log_odds))


@given(st.lists(st.integers(-3, 3), max_size=12), st.integers(1, 5), st.randoms())
def test_a_row_keeps_the_best_offers_in_any_order(scores, top, random):
    offers = list(enumerate(map(float, scores)))
    random.shuffle(offers)
    kept = Candidates.empty(1, top)
    for candidate, score in offers:
        offer(kept.index[0], kept.score[0], candidate, score)
    found = [pair for pair in zip(kept.index[0], kept.score[0], strict=True) if pair[0] >= 0]
    assert found == naive.best(offers, top)


@given(st.lists(st.tuples(st.floats(-8, 60), st.floats(-8, 60), st.integers(0, 99)), min_size=1, max_size=6))
def test_marginals_are_exact_without_cycles(draws):
    # Each row joins one new column to one that exists, which grows a tree.
    rows = [[(old % (i + 1), first), (i + 1, second)] for i, (first, second, old) in enumerate(draws)]
    assert marginals(rows) == pytest.approx(naive.one_to_one(rows), abs=1e-9)


def test_overwhelming_odds_stay_finite_and_one_to_one():
    found = marginals([[(0, 5000.0), (1, 4990.0)], [(0, 9000.0)], [(2, -5000.0)]])
    assert found == pytest.approx([0, 1, 1, 0], abs=1e-6)
