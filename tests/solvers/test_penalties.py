"""Paths of the further penalties, families and groups: convex ones against CVXPY, others by their conditions."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.special import expit

import sparsegic as sg

N, P = 50, 18
GROUPS = {"single": np.arange(P), "groups": np.arange(P) // 3}


def problem(family):
    data = sg.simulate(N, P, 4, family=family, signal=1, seed=2)
    return (data.X - data.X.mean(axis=0)) / data.X.std(axis=0), data.y


def mean_loss(path, y, eta):
    name, settings = path.family, path.parameters
    if name == "cox":  # without ties
        at_risk = [cp.log_sum_exp(eta[y[:, 0] >= time]) for time in y[y[:, 1] > 0, 0]]
        return (cp.sum(cp.hstack(at_risk)) - y[:, 1] @ eta) / N
    if name == "multinomial":
        return (cp.sum(cp.log_sum_exp(eta, axis=1)) - cp.sum(cp.multiply(np.eye(4)[y.astype(int)], eta))) / N
    spread, h = settings.get("dispersion", 1), settings.get("smoothing", 1)
    losses = {
        "gaussian": lambda: cp.square(y - eta) / 2,
        "binomial": lambda: cp.logistic(eta) - cp.multiply(y, eta),
        "negative-binomial": lambda: (
            cp.multiply(y + 1 / spread, cp.logistic(eta + np.log(spread))) - cp.multiply(y, eta)
        ),
        "gamma": lambda: cp.multiply(y, cp.exp(-eta)) + eta,
        "huber": lambda: cp.huber(y - eta, 1.345 * settings["scale"]) / 2,
        "quantile": lambda: settings["level"] * (y - eta) + h * cp.logistic((eta - y) / h),
    }
    return cp.sum(losses[name]()) / N


def assert_optimal(X, y, path, penalty_of, width=None):
    coef, intercept = cp.Variable((P, width) if width else P), cp.Variable((1, width) if width else ())
    for k, lam in enumerate(path.lambdas):
        objective = mean_loss(
            path, y, X @ coef + (np.ones((N, 1)) @ intercept if width else intercept)
        ) + lam * penalty_of(coef)
        least = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
        np.testing.assert_allclose(path.coef(k), coef.value, atol=2e-3)
        coef.value, intercept.value = path.coef(k), path.intercepts[k].reshape(intercept.shape)
        assert objective.value <= least + 1e-7
        assert path.gaps[k] < 1e-5


def group_norm(labels, coef, weights=None):
    sizes = np.bincount(labels)
    return (
        np.sqrt(sizes)
        * (1 if weights is None else weights)
        @ cp.hstack([cp.norm(cp.vec(coef[labels == g], "C")) for g in range(len(sizes))])
    )


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("name", ["cox", "multinomial", "negative-binomial", "gamma", "huber", "quantile"])
def test_lasso_paths_of_the_further_families(name, groups):
    (X, y), labels = problem(name), GROUPS[groups]
    path = sg.path(X, y, family=name, groups=labels, n_lambdas=3, min_ratio=0.1)
    assert_optimal(X, y, path, lambda coef: group_norm(labels, coef), 4 if name == "multinomial" else None)


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("name", ["gaussian", "binomial"])
def test_elastic_net(name, groups):
    (X, y), labels = problem(name), GROUPS[groups]
    path = sg.path(X, y, groups=labels, penalty=sg.ElasticNet(0.3), n_lambdas=3, min_ratio=0.05)
    assert path.coefs[[0]].nnz == 0
    assert_optimal(X, y, path, lambda coef: 0.3 * group_norm(labels, coef) + 0.35 * cp.sum_squares(coef))


@pytest.mark.parametrize("groups", GROUPS)
def test_adaptive_lasso(groups):
    (X, y), labels = problem("gaussian"), GROUPS[groups]
    first = next(
        row for row in sg.path(X, y, groups=labels).coefs.toarray() if np.count_nonzero(row) >= N / np.log(N + 1)
    )
    norms = np.sqrt(np.bincount(labels, first**2))
    weights = norms.max() / np.maximum(norms, 1e-4)
    path = sg.path(X, y, groups=labels, penalty="adaptive", n_lambdas=3, min_ratio=0.02)
    assert_optimal(X, y, path, lambda coef: group_norm(labels, coef, weights))


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("name", ["gaussian", "binomial"])
@pytest.mark.parametrize("penalty", ["mcp", "scad"])
def test_concave_paths_are_stationary(penalty, name, groups):
    data, labels = sg.simulate(150, 300, 4, family=name, signal=1.5), np.arange(300) // (1 if groups == "single" else 3)
    X = (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)
    path, relieved = sg.path(X, data.y, groups=labels, penalty=penalty, n_lambdas=15, min_ratio=0.12), False
    for lam, coef, intercept in zip(path.lambdas, path.coefs.toarray(), path.intercepts, strict=True):
        eta, lam = X @ coef + intercept, lam * np.sqrt(np.bincount(labels)[0])
        score, norm = (
            X.T @ (data.y - (eta if name == "gaussian" else expit(eta))) / 150,
            np.sqrt(np.bincount(labels, coef**2)),
        )
        slope = np.maximum(lam - norm / 3, 0) if penalty == "mcp" else np.clip((3.7 * lam - norm) / 2.7, 0, lam)
        excess = np.sqrt(np.bincount(labels, (score - coef * (slope / np.maximum(norm, 1e-300))[labels]) ** 2))
        assert (excess <= lam * (1e-5 + (norm == 0))).all()
        relieved |= (slope == 0).any()
    assert relieved


def test_overlapping_groups_follow_the_latent_group_lasso():
    X, y = problem("gaussian")
    groups = [list(range(first, first + 6)) for first in range(0, 13, 4)]
    path = sg.path(X, y, groups=groups, n_lambdas=4, min_ratio=0.1)
    for k, lam in enumerate(path.lambdas):
        parts, intercept = cp.Variable((4, 6)), cp.Variable()
        coef = sum(np.eye(P)[:, own] @ part for own, part in zip(groups, parts, strict=True))
        objective = mean_loss(path, y, X @ coef + intercept) + lam * np.sqrt(6) * cp.sum(cp.norm(parts, axis=1))
        cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
        np.testing.assert_allclose(path.coef(k), coef.value, atol=1e-3)


@pytest.mark.parametrize("penalty", ["adaptive", "scad", "mcp", "elastic-net"])
def test_each_path_can_supply_the_candidates(penalty, family):
    data = sg.simulate(250, 400, 3, family=family, signal=1 if family == "poisson" else 2.5, group_sizes=(2,))
    fit = sg.select(data.X, data.y, family=family, groups=data.groups, penalty=penalty)
    assert (fit.search, fit.support.tolist()) == ("path", data.support.tolist())


def test_a_path_with_nothing_left_to_enter(rng):
    x, y = rng.standard_normal((2, 30))
    path = sg.path(np.column_stack([x, x]), y, keep=[0])
    assert (path.coefs[:, [1]].nnz, path.gaps.max() < 1e-12) == (0, True)


@pytest.mark.parametrize("name", ["binomial", "cox"])
def test_concave_paths_stay_finite_past_a_perfect_fit(name):
    data = sg.simulate(30, 300, 2, family=name)
    assert np.isfinite(sg.path(data.X, data.y, family=name, penalty="mcp", min_ratio=0.01).coefs.data).all()


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize(("design", "correlation"), [("chain", 0.5), ("chain", 0.995), ("equicorrelated", 0.95)])
def test_long_paths_on_wide_data_meet_the_tolerance(design, correlation, scale, width):
    """Their pools are large enough for sweeps in single precision."""
    data, labels = sg.simulate(200, 3000, 8, design=design, correlation=correlation), np.arange(3000) // width
    X, y = (data.X - data.X.mean(axis=0)) / data.X.std(axis=0), scale * (data.y + 100)
    path = sg.path(X, y, groups=labels, n_lambdas=25, min_ratio=0.005)
    for lam, coef, intercept in zip(path.lambdas * np.sqrt(width), path.coefs.toarray(), path.intercepts, strict=True):
        score, norm = X.T @ (y - X @ coef - intercept) / (200 * lam), np.sqrt(np.bincount(labels, coef**2))
        excess = np.sqrt(np.bincount(labels, (score - coef / np.maximum(norm, 1e-300)[labels]) ** 2))
        assert (excess <= 2e-6 + (norm == 0)).all()


@pytest.mark.parametrize("family", ["cox", "multinomial", "gaussian"])
def test_wide_paths_of_coupled_losses_agree_by_rows_and_by_the_hessian(rng, monkeypatch, family):
    X = rng.standard_normal((300, 700))
    eta = X[:, :8] @ rng.standard_normal((8, 4)) / 2 + rng.gumbel(size=(300, 4))
    y = {"cox": np.c_[np.exp(-eta[:, 0]), rng.random(300) < 0.8], "multinomial": eta.argmax(axis=1), "gaussian": eta}
    options = {"family": family, "n_lambdas": 10, "min_ratio": 0.08, "sample_weight": rng.uniform(0.5, 2, 300)}
    by_rows = sg.path(X, y[family], **options)
    monkeypatch.setattr("sparsegic.solvers.lasso._SMALL_HESSIAN", np.inf)
    monkeypatch.setattr("sparsegic.solvers.lasso._SMALL_GRAM", np.inf)
    assert np.count_nonzero(by_rows.coef(9)) > 130
    assert abs(by_rows.coefs - sg.path(X, y[family], **options).coefs).max() < 1e-4
