import math

import numpy as np
import pytest
from hypothesis import given
from scipy.optimize import linear_sum_assignment

from tests.attacks.linkage.towns import assert_best_of, seeds, town
from tests.builders import traces_of
from tests.naive import baselines as naive
from tracerisk.attacks.linkage.methods import linker
from tracerisk.core.units import DAY_US


def rank(method, a, b, top=2, **changes):
    return linker(method, changes).rank(a, b, top=top)


def in_cells(**users):
    """Traces from each user's (day, cell), on a row of cells of 0.01 degrees along the equator."""
    return traces_of(
        (u, 86400 * day, 0.005, 0.005 + cell / 100) for u, stops in users.items() for day, cell in stops
    )


# u meets v in cell 0 on day 0. On day 1 u is in cell 5 and w is in cell 0.
A, B = in_cells(u=[(0, 0), (1, 5)]), in_cells(v=[(0, 0)], w=[(1, 0)])
P_0, P_5 = 3 / (3 * 2), 1 / (3 * 2)


def w0(p, p1, p2):
    return math.log((1 - p + p * (1 - p1) * (1 - p2)) / ((1 - p * p1) * (1 - p * p2)))


def lacking(p, pj, p1, p2):
    return math.log((1 - pj) / (1 - p * pj)) - w0(p, p1, p2)


def test_pois_in_a_worked_example():
    found = rank("pois", A, B, shown_a=0.2, shown_b=0.1)
    with_v = -math.log(P_0) - w0(P_0, 0.2, 0.1) + lacking(P_5, 0.1, 0.2, 0.1)
    with_w = lacking(P_0, 0.1, 0.2, 0.1) + lacking(P_5, 0.1, 0.2, 0.1) + lacking(P_0, 0.2, 0.2, 0.1)
    assert found.score[0, :2] == pytest.approx([with_v, with_w])
    assert found.index[found.linked].tolist() == [0]


def test_simp_in_a_worked_example():
    found = rank("simp", A, B, cell="0.01deg", shown_a=0.2, shown_b=0.1)
    odds = math.exp(-math.log(P_0) - w0(P_0, 0.2, 0.1) + lacking(P_5, 0.1, 0.2, 0.1)) * 0.2 * 0.1
    assert found.index.tolist() == [[0, -1]]
    assert found.probability[0] == pytest.approx([odds / (odds + 1), 0])
    assert not found.linked.any()


def test_gkr_kde_in_a_worked_example():
    found = rank("gkr-kde", in_cells(u=[(0, 0), (1, 5)]), in_cells(v=[(0, 0)], w=[(0, 6)], x=[(0, 8)]), top=3)
    # Cell 5, which holds half of one account's visits, is the heaviest. Cells are 1,112 m apart.
    weight_0, weight_6 = ((spread / 0.5**0.1) ** (-1 / 0.9) for spread in (0.5**0.1 + 1, 1))
    both_ways = (1 / 2 + 1 / 1) / 2
    expected = [
        weight_0**2 * 0.5 * both_ways,
        math.exp(-((1111.95 / 300) ** 2) / 2) * weight_6 * 0.5 * both_ways,
    ]
    assert found.index.tolist() == [[0, 1, -1]]
    assert found.score[0, :2] == pytest.approx(expected, rel=1e-4)


def test_wyci_in_a_worked_example():
    found = rank(
        "wyci", in_cells(u=[(0, 0), (1, 0), (2, 5)]), in_cells(v=[(0, 0), (1, 0), (2, 0)], w=[(0, 9)])
    )
    crowd = (5 / 7) ** 2 * (1 / 7)
    assert np.exp(found.score[0]) * crowd == pytest.approx([(3.1 / 3.3) ** 2 * 0.1 / 3.3, (0.1 / 1.3) ** 3])


@given(seeds)
def test_scores_equal_their_twins(seed):
    a, b = town(seed, most=8, spread_m=2000)
    assert_best_of(rank("pois", a, b, 4, interval="1d"), naive.pois(a, b, DAY_US), 4)
    assert_best_of(rank("wyci", a, b, 4), naive.wyci(a, b), 4)
    density = naive.gkr_kde(a, b)
    assert_best_of(rank("gkr-kde", a, b, 4), np.where(density > 0, density, -np.inf), 4)
    with np.errstate(divide="ignore"):
        assert_best_of(
            rank("simp", a, b, 4, cell="0.01deg"), np.log2(naive.simp(a, b, DAY_US, 0.003, 0.015)), 4
        )


@given(seeds)
def test_pois_links_a_matching_of_the_greatest_weight(seed):
    a, b = town(seed, most=5, venues=8, spread_m=3000)
    found, weights = rank("pois", a, b, 1, interval="1d"), np.maximum(naive.pois(a, b, DAY_US), 0)
    assert found.score[found.linked].sum() == pytest.approx(
        weights[linear_sum_assignment(weights, True)].sum()
    )
    assert len(set(found.index[found.linked])) == found.linked.sum()


@pytest.mark.parametrize("cell", ["0.01deg", "1km"])
def test_gkr_kde_finds_neighbours_across_longitude_180(cell):
    east, west = traces_of([("u", 0, 10.002, 179.998)]), traces_of([("v", 0, 10.002, -179.998)])
    assert rank("gkr-kde", east, west, cell=cell).index[0, 0] == 0


@pytest.mark.parametrize("method", ["simp", "gkr-kde", "wyci"])
def test_rows_are_those_of_the_whole(method):
    (a, b), rows = town(0), np.array([7, 2])
    assert np.array_equal(linker(method).rank(a, b, top=2, rows=rows).score, rank(method, a, b).score[rows])


@pytest.mark.parametrize("cell", ["7deg", "360deg", "900km"])
def test_gkr_kde_finds_a_cell_that_reaches_past_a_pole(cell):
    south = traces_of([("u", 0, -89.9, 10)])
    north = traces_of([("u", 0, 89.9, 10)])
    assert [rank("gkr-kde", side, side, cell=cell).score[0, 0] for side in (south, north)] == [1, 1]
