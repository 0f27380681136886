from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsegic as sg
from benchmarks.problems import small_random_problem
from tests.problems import clear_problem, glm


def test_exhaustive_search_matches_brute_force():
    data = sg.simulate(40, 7, 3, design="factors", correlation=0.9)
    models = [list(model) for k in range(8) for model in combinations(range(7), k)]
    values = [40 * np.log(glm("gaussian", data.X[:, m], data.y).deviance / 40) + len(m) * np.log(40) for m in models]
    fit = sg.select(data.X, data.y, criterion="bic", search="exhaustive")
    assert fit.support.tolist() == models[np.argmin(values)]
    assert fit.criterion == pytest.approx(min(values))


@given(st.integers(0, 10**6))
def test_default_search_finds_the_exhaustive_minimum(seed):
    X, y, options = small_random_problem(seed, most_columns=9)
    fit = sg.select(X, y, **options)
    oracle = sg.select(X, y, criterion=fit.rule, search="exhaustive", **options)
    assert fit.criterion == pytest.approx(oracle.criterion, abs=1e-4)


def test_an_infeasible_exhaustive_search_is_refused(rng):
    with pytest.raises(sg.InputError, match="max_size=2 or less"):
        sg.select(rng.standard_normal((50, 1000)), rng.standard_normal(50), search="exhaustive")


@pytest.mark.parametrize("sizes", [None, (2, 3)])
@pytest.mark.parametrize("options", [{}, {"search": "path"}, {"screen": "holp"}])
def test_refits_of_the_true_model_match_statsmodels(family, sizes, options, rng):
    data = clear_problem(family, p=1500, group_sizes=sizes)
    weights, offset = rng.uniform(0.8, 1.2, 300), rng.normal(0, 0.05, 300)
    fit = sg.select(
        data.X, data.y, family=family, groups=data.groups, keep=[0], sample_weight=weights, offset=offset, **options
    )
    assert fit.support.tolist() == data.support.tolist()
    columns = [0, *fit.support]
    oracle = glm(family, data.X[:, columns], data.y, var_weights=weights, offset=offset)
    np.testing.assert_allclose([fit.intercept, *fit.coef[columns]], oracle.params, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(fit.predict(data.X, offset=offset, kind="mean"), oracle.mu, rtol=1e-6, atol=1e-8)


def test_path_search_with_a_given_lambda_and_threshold():
    data = clear_problem()
    lasso = sg.path(data.X, data.y, lambdas=0.08).coefs.toarray()[0] * data.X.std(axis=0)
    fit = sg.select(data.X, data.y, search="path", lambdas=0.08, threshold=0.03)
    assert 3 < len(fit.support) < np.count_nonzero(lasso)
    assert fit.support.tolist() == np.flatnonzero(np.abs(lasso) > 0.03).tolist()
    assert sg.select(data.X, data.y, search="path", lambdas=0.08).support.tolist() == data.support.tolist()


def test_a_variable_with_no_marginal_signal_is_found(rng):
    X = rng.standard_normal((200, 3000)) + rng.standard_normal((200, 1))
    y = X[:, :3].sum(axis=1) - 1.5 * X[:, 2000] + rng.standard_normal(200)
    assert 2000 not in sg.screen(X, y, "sis").support
    assert sg.select(X, y).support.tolist() == [0, 1, 2, 2000]


def test_effects_that_hide_each_other_are_found():
    data = sg.simulate(1000, 5000, 120, signal=10, design="blocks")
    assert data.errors(sg.select(data.X, data.y).support) == (0, 0)


def test_a_pair_that_only_helps_together_is_found(rng):
    X = rng.standard_normal((200, 3000))
    X[:, 2500] = 0.9 * X[:, 40] + 0.44 * X[:, 2500]
    assert sg.select(X, X[:, 40] - X[:, 2500] + 0.2 * rng.standard_normal(200)).support.tolist() == [40, 2500]


@pytest.mark.parametrize(
    ("family", "n", "s", "signal"), [("gaussian", 300, 25, 4), ("gaussian", 2000, 200, 10), ("poisson", 800, 30, 1.3)]
)
def test_many_variables_are_found(family, n, s, signal):
    data = sg.simulate(n, 3000, s, family=family, signal=signal)
    assert sum(data.errors(sg.select(data.X, data.y, family=family).support)) <= 1


@pytest.mark.parametrize(("n", "p", "s"), [(1200, 600, 200), (1000, 5000, 120)])
def test_a_crowd_of_equal_effects_does_not_stall_the_search(n, p, s, rng):
    X = rng.standard_normal((n, p))
    fit = sg.select(X, X[:, :s].sum(axis=1) + rng.standard_normal(n), error_rate=0.005)
    assert (fit.support.tolist(), fit.notes) == (list(range(s)), [])
