import numpy as np
import pytest
from scipy import stats
from scipy.sparse.linalg import aslinearoperator

import sparsegic as sg
from sparsegic.screening import SCREENERS
from tests.problems import clear_problem, glm


def test_spearman_matches_scipy_with_ties_and_frequencies(rng):
    X, y, counts = rng.integers(0, 4, (60, 30)), rng.poisson(2, 60), rng.integers(0, 3, 60)
    expected = stats.spearmanr(np.c_[y, X].repeat(counts, axis=0)).statistic[0, 1:]
    np.testing.assert_allclose(sg.screen(np.exp(X), y, "spearman", frequency=counts).scores, expected, atol=1e-12)


@pytest.mark.parametrize("sizes", [None, (3,)])
def test_forward_regression_matches_refitting_every_candidate(sizes):
    data = sg.simulate(50, 30, 4, design="factors", correlation=0.8, group_sizes=sizes)
    labels, chosen = np.arange(30) if sizes is None else data.groups, []
    for _ in range(5):
        rss = {
            g: glm("gaussian", data.X[:, np.isin(labels, [*chosen, g])], data.y).deviance
            for g in set(labels) - set(chosen)
        }
        chosen.append(min(rss, key=rss.get))
    assert list(dict.fromkeys(labels[sg.screen(data.X, data.y, "forward", 5, groups=data.groups).support])) == chosen


@pytest.mark.parametrize(("n", "p"), [(40, 150), (100, 20)])
def test_preconditioned_sis_matches_the_explicit_transform(n, p):
    data = sg.simulate(n, p, 3, design="equicorrelated")
    left, values, _ = np.linalg.svd(Z := stats.zscore(data.X), full_matrices=False)
    transform = left[:, values > 1e-8] / values[values > 1e-8] @ left[:, values > 1e-8].T
    expected = (transform @ data.y) @ (transform @ Z) / np.linalg.norm(transform @ Z, axis=0)
    np.testing.assert_allclose(sg.screen(data.X, data.y, "preconditioned").scores, expected, atol=1e-8)


def test_the_ridge_follows_the_noise(rng):
    X = rng.standard_normal((200, 210))
    y = X[:, :10].sum(axis=1) + 2 * rng.standard_normal(200)
    found = {method: np.sum(sg.screen(X, y, method, 15).support < 10) for method in ("holp", "ridge-holp")}
    assert found["ridge-holp"] == 10 > found["holp"]


@pytest.mark.parametrize("wrap", [np.asarray, aslinearoperator])
def test_a_users_linear_screener(wrap, rng):
    data, A = clear_problem(), rng.standard_normal((400, 300))
    np.testing.assert_allclose(sg.screen(data.X, data.y, wrap(A)).scores, A @ (data.y - data.y.mean()))
    assert sg.select(data.X, data.y, screen=wrap(A)).support.tolist() == data.support.tolist()
    with pytest.raises(sg.InputError, match="p × n"):
        sg.screen(data.X, data.y, wrap(A.T))


@pytest.mark.parametrize("method", ["forward", "tilted", "isis", "holp", "preconditioned"])
def test_a_marginally_hidden_variable_is_kept(method, rng):
    X = rng.standard_normal((200, 1000)) + rng.standard_normal((200, 1))
    y = X[:, :3].sum(axis=1) - 1.5 * X[:, 900] + rng.standard_normal(200)
    assert {0, 1, 2, 900} <= set(sg.screen(X, y, method, 12).support)


@pytest.mark.parametrize("method", SCREENERS)
def test_every_screener_with_each_way_to_cut(method, family):
    data = clear_problem(family, n=400, p=1500, correlation=0.2, seed=2)
    top = sg.screen(data.X, data.y, method, 10, family=family, keep=[0])
    assert len(top.support) == 10
    assert set(top.support[:3]) == set(data.support)
    assert set(sg.screen(data.X, data.y, method, "criterion", family=family).support) == set(data.support)
    cut = np.abs(top.scores[top.support[:3]]).min() * 0.99
    assert set(sg.screen(data.X, data.y, method, threshold=cut, family=family, keep=[0]).support) == set(data.support)
    assert sg.select(data.X, data.y, family=family, screen=method).support.tolist() == data.support.tolist()


@pytest.mark.parametrize("method", SCREENERS)
def test_groups_and_several_responses(method, rng):
    data = clear_problem(p=900, group_sizes=(2, 3))
    Y = np.c_[data.y, 100 * (data.X @ data.coef + rng.standard_normal(300))]
    if method == "tilted":
        with pytest.raises(sg.InputError, match="single variables and one response"):
            sg.screen(data.X, Y, method)
        return
    result = sg.screen(data.X, Y, method, "criterion", groups=data.groups)
    assert set(data.support) <= set(result.support)
    assert len(result.groups) <= 4
    assert result.scores.shape == (900, 2)
    assert method in result.summary()


@pytest.mark.parametrize("method", SCREENERS)
def test_degenerate_data(method, rng):
    X = rng.standard_normal((12, 40))
    for X_, y in [(X, np.ones(12)), (0 * X, X[:, 0]), (X[:, :1], X[:, 1]), (X, X[:, 3]), (X[:, [1, 1, 2]], X[:, 5])]:
        assert np.isfinite(sg.screen(X_, y, method).scores).all()
