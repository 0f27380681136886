import numpy as np
import pytest
from scipy import stats

from sparsegic.noise.pairing import pairing_information


def evidence(left, right, counts=None):
    counts = np.ones(len(left)) if counts is None else counts
    n = counts.sum()
    return (
        2
        * n
        * pairing_information(np.array([left], float), np.array([right], float), counts / n, np.full(1, np.inf))[0]
    )


def test_two_lists_of_classes_give_the_g_statistic():
    table = np.array([[470, 20], [3, 7]])
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert evidence([0, 0, 1, 1], [0, 1, 0, 1], table.ravel() * 1.0) == pytest.approx(g, rel=1e-4)


@pytest.mark.parametrize("slope", [0.05, 0.3, 1.0])
def test_normal_lists_give_the_gain_of_least_squares(slope, rng):
    x = rng.standard_normal(20_000)
    y = slope * x + rng.standard_normal(20_000)
    assert evidence(x, y) == pytest.approx(-20_000 * np.log(1 - np.corrcoef(x, y)[0, 1] ** 2), rel=0.03)


def test_the_tail_is_that_of_permutations(rng):
    x, y = np.arange(300) < 10, rng.exponential(size=300)
    draws = np.array([rng.choice(300, 10, replace=False) for _ in range(60_000)])
    carriers = draws[y[draws].sum(axis=1).argsort()[-30]]
    paired = np.r_[y[carriers], np.delete(y, carriers)]
    expected = stats.norm.isf(30 / 60_000) ** 2
    assert 300 * np.corrcoef(x, paired)[0, 1] ** 2 > 1.4 * expected
    assert evidence(x, paired) == pytest.approx(expected, rel=0.15)


def test_one_row_is_worth_its_chance_of_landing_there_however_far_out_it_is():
    assert evidence(np.arange(200) == 0, np.r_[1e6, np.zeros(199)]) == pytest.approx(2 * (np.log(200) + 1), rel=0.01)


def test_a_bound_that_is_enough_ends_the_work(rng):
    x = rng.standard_normal((1, 200))
    y, shares = x + rng.standard_normal(200), np.full(200, 1 / 200)
    assert 0.01 < pairing_information(x, y, shares, np.full(1, 0.01)) < pairing_information(x, y, shares, np.ones(1))
