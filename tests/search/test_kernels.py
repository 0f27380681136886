"""The sweep and scan kernels, against least squares from scratch."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsegic as sg
from sparsegic._arrays import positions_in, starts_of
from sparsegic.criteria import BIC, Dimensions, PriceTable, Pricing
from sparsegic.data.prepare import prepare
from sparsegic.models.columns import ColumnSteps
from sparsegic.models.options import Options
from sparsegic.search import sweep
from sparsegic.search.explorer import Explorer
from sparsegic.search.quadratic import Quadratic
from sparsegic.search.scan import Scanner
from sparsegic.solvers import Pool, refit

SEEDS = st.integers(0, 10**6)


def rss(X, Y):
    return np.sum((Y - X @ np.linalg.lstsq(X, Y, 1e-8)[0]) ** 2)


class Case:
    """Correlated columns, of which the last repeats the first. A model's value is 40 log RSS plus its costs."""

    def __init__(self, seed, widest):
        rng = np.random.default_rng(seed)
        self.starts, self.costs = starts_of(rng.integers(1, widest + 1, 7)), rng.uniform(2, 6, 7)
        self.X = X = rng.standard_normal((40, self.starts[-1])) + rng.standard_normal((40, 1))
        X[:, -1] = X[:, 0]
        self.Y = Y = X[:, 1:2] - X[:, 2:3] + rng.standard_normal((40, rng.integers(1, 3)))
        self.centre = np.flatnonzero(rng.random(6) < 0.4)
        parts = X.T @ X, Y.T @ X, self.starts, np.sum(Y**2), 1e-12, 40.0, True, self.centre, 0.0, None, False, None
        self.explorer = Explorer(Quadratic(*parts), PriceTable(self.costs, np.ones(X.shape[1] + 1), 0.0, 7))

    def rss(self, units):
        return rss(self.X[:, positions_in(self.starts, np.array(sorted(units), int))], self.Y)

    def value(self, units):
        return 40 * np.log(self.rss(units)) + self.costs[list(units)].sum()


@given(SEEDS, st.integers(1, 3), st.lists(st.integers(0, 6), max_size=25))
def test_toggles_keep_the_value_of_a_fresh_fit(seed, widest, units):
    case = Case(seed, widest)
    model = set(case.centre)
    for unit in units:
        model ^= {unit}
        assert sweep.toggle(case.explorer._state, unit) == pytest.approx(case.value(model))


@given(SEEDS, st.integers(1, 3))
def test_every_single_move_is_scored(seed, widest):
    case = Case(seed, widest)
    model, (toggles, swaps) = set(case.centre), case.explorer.neighbours()
    np.testing.assert_allclose(toggles + case.value(model), [case.value(model ^ {unit}) for unit in range(7)])
    for row, dropped in zip(swaps + case.value(model), case.centre, strict=True):
        expected = [np.inf if unit in model else case.value(model ^ {dropped, unit}) for unit in range(7)]
        np.testing.assert_allclose(row, expected)


@given(SEEDS)
def test_the_best_pair_is_found(seed):
    case, gains = Case(seed, 1), np.empty(7)
    model = set(case.centre)
    sweep.pair_gains(case.explorer._state, gains, np.zeros((3, len(gains))))
    least = min(case.rss(model | set(pair)) for pair in combinations(range(7), 2))
    assert len(model) > 4 or gains.max() == pytest.approx(case.rss(model) - least)


@given(SEEDS, st.integers(1, 3))
def test_the_frontier_holds_true_values(seed, widest):
    case = Case(seed, widest)
    case.explorer.explore(7, 5, from_scratch=True)
    for size, gap in enumerate(case.explorer.frontier()):
        assert gap == np.inf or gap + case.value(case.centre) == pytest.approx(
            case.value(case.explorer.best_of_size(size))
        )


@given(SEEDS, st.integers(1, 3))
def test_a_scan_scores_each_unit_alone_in_exchange_and_later(seed, width):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((60, 4 + 6 * width)) + rng.standard_normal((60, 1))
    y, labels = X[:, 0] - X[:, 5] + rng.standard_normal(60), np.r_[0:4, np.arange(6 * width) // width + 4]
    problem = prepare(X, y, groups=labels).problem
    (pool := Pool(problem)).add(np.arange(4))
    fit, pricing = refit(pool, (0, 1)), Pricing(BIC(), Dimensions.of(problem))
    scores = Scanner(pool).scan(fit, pricing, np.array([2, 3]), 1)

    def left(*units):
        return rss(np.c_[np.ones(60), X[:, np.isin(labels, units)]], y) * 60 / fit.deviance

    for unit in range(4, 10):
        swapped = [left(kept, unit) - np.log(60) for kept in (0, 1)]
        paired = [left(0, 1, probe, unit) + np.log(60) for probe in (2, 3)]
        assert scores.alone[unit] == pytest.approx(60 - left(0, 1, unit))
        assert scores.exchanged[unit] == pytest.approx(60 - min(swapped + paired))
        assert width > 1 or scores.later[unit] == pytest.approx(left(0, 1, 2) - left(0, 1, 2, unit))
    assert scores.ranks.tolist() == [0, 0, 1, 1] + [width] * 6


@pytest.mark.parametrize("centre", [(), (0, 3), (0, 1, 4)])
def test_single_moves_of_a_factor_with_many_levels_are_exact(rng, centre):
    levels = rng.integers(70, size=(2, 600))
    X = np.c_[*np.eye(70)[levels, 1:], rng.standard_normal((600, 4)) + levels[0, :, None] / 20]
    groups = np.r_[np.repeat([0, 1], 69), 2:6]
    y = rng.standard_normal(70)[levels[0]] + X[:, -3] + rng.standard_normal(600)
    board = ColumnSteps(prepare(X, y, groups=groups).problem, Options()).board
    quadratic, prices = board.expanded(board.fit(centre))
    toggles = Explorer(quadratic, prices._replace(costs=0 * prices.costs)).neighbours().toggles

    def misfit(units):
        return 600 * np.log(np.linalg.lstsq(np.c_[np.ones(600), X[:, np.isin(groups, list(units))]], y)[1][0])

    assert toggles == pytest.approx([misfit({*centre} ^ {unit}) - misfit(centre) for unit in range(6)], abs=1e-3)


def test_a_relabelled_factor_with_many_levels_is_named_as_equivalent(rng):
    level = rng.integers(80, size=800)
    X = np.c_[np.eye(80)[level, 1:], np.eye(80)[rng.permutation(80)[level], 1:], rng.standard_normal((800, 5))]
    y = rng.standard_normal(80)[level] + X[:, -1] + rng.standard_normal(800)
    factor, line = sg.select(X, y, groups=np.r_[np.repeat([0, 1], 79), 2:7]).units
    assert (factor.name, line.name) == ("0", "6")
    assert [(own.name, own.equivalent) for own in factor.substitutes] == [("1", True)]
