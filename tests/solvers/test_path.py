import cvxpy as cp
import numpy as np
import pytest

import sparsegic as sg
from sparsegic.simulation import draw_response
from tests.problems import CVXPY_LOSSES, clear_problem


@pytest.mark.parametrize("sizes", [(1,), (1, 4, 2)])
@pytest.mark.parametrize("extras", [False, True])
def test_objective_matches_cvxpy_within_the_gap(family, sizes, extras, rng):
    n, p = 50, 70
    data = clear_problem(family, n, p, design="equicorrelated", group_sizes=sizes)
    X, labels = data.X * rng.uniform(0.5, 3, p) + 1, rng.permutation(data.groups)
    weights, offset = (rng.uniform(0.2, 2, n), rng.normal(0, 0.3, n)) if extras else (np.ones(n), np.zeros(n))
    keep = [0, 1] if extras else []
    options = {"groups": labels, "keep": keep, "sample_weight": weights, "offset": offset, "standardize": not extras}
    path = sg.path(X, data.y, family=family, n_lambdas=4, **options)

    scale = np.ones(p) if extras else X.std(axis=0)
    beta, intercept = cp.Variable(p), cp.Variable()
    members = [np.setdiff1d(np.flatnonzero(labels == label), keep) for label in np.unique(labels)]
    norm = sum(np.sqrt(len(g)) * cp.norm(cp.multiply(scale[g], beta[g])) for g in members if len(g))
    loss = weights / weights.sum() @ CVXPY_LOSSES[family](data.y, X @ beta + intercept + offset)
    assert path.coefs[[0]].nnz == len(keep) < path.coefs[[1]].nnz
    for i, lam in enumerate(path.lambdas):
        objective = loss + lam * norm
        best = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
        beta.value, intercept.value = path.coefs[[i]].toarray()[0], path.intercepts[i]
        assert objective.value == pytest.approx(best, rel=1e-6, abs=1e-6)
        assert objective.value - best - 1e-7 <= path.gaps[i] < 1e-5


@pytest.mark.parametrize("design", ["chain", "factors"])
def test_optimality_holds_over_all_columns_of_a_wide_matrix(family, design):
    data = clear_problem(family, 150, 4000, 10, design=design)
    path = sg.path(data.X, data.y, family=family, min_ratio=0.02)
    eta = path.coefs @ data.X.T + path.intercepts[:, None]
    mean = {"gaussian": eta, "binomial": 1 / (1 + np.exp(-eta)), "poisson": np.exp(eta)}[family]
    pull = (data.y - mean) @ (data.X / data.X.std(axis=0)) / 150 / path.lambdas[:, None]
    coefs = path.coefs.toarray()
    assert np.abs(pull).max() < 1 + 1e-5
    np.testing.assert_allclose(pull[coefs != 0], np.sign(coefs[coefs != 0]), atol=1e-5)


def test_a_loose_tolerance_gives_an_honest_gap(family):
    data = clear_problem(family, 80, 200, design="equicorrelated", correlation=0.8)
    loose, tight = (sg.path(data.X, data.y, family=family, tolerance=t) for t in (0.05, 1e-8))

    def objectives(path):
        losses = [
            CVXPY_LOSSES[family](data.y, cp.Constant(eta)).value.mean()
            for eta in path.coefs @ data.X.T + path.intercepts[:, None]
        ]
        return losses + path.lambdas * (abs(path.coefs) @ data.X.std(axis=0))

    excess = objectives(loose) - objectives(tight)
    assert excess.max() > 1e-7
    assert (excess <= loose.gaps + 1e-12).all()


def test_lambdas_keep_their_order_and_wide_groups_work():
    data = clear_problem(n=20, p=90, s=1, group_sizes=(30,))
    down, mixed = (
        sg.path(data.X, data.y, groups=data.groups, lambdas=grid) for grid in ([0.3, 0.1, 0.02], [0.1, 0.02, 0.3])
    )
    np.testing.assert_allclose(mixed.coefs.toarray(), down.coefs.toarray()[[1, 2, 0]], atol=1e-8)
    assert down.coefs.nnz >= 30
    assert down.gaps.max() < 1e-6


def test_nearly_collinear_columns_converge(family, rng):
    X = rng.standard_normal((60, 80)).cumsum(axis=1).cumsum(axis=1)
    y = draw_response(rng, (X[:, 30] - X[:, 33]) / (X[:, 30] - X[:, 33]).std(), family)
    assert sg.path(X, y, family=family, n_lambdas=10, min_ratio=1e-4).gaps.max() < 1e-5


def test_nothing_to_fit_gives_zeros(rng):
    for X, y in [(np.zeros((9, 3)), rng.standard_normal(9)), (rng.standard_normal((9, 3)), np.full(9, 0.1))]:
        path = sg.path(X, y)
        assert path.coefs.nnz == 0
        np.testing.assert_allclose(path.intercepts, y.mean())


@pytest.mark.parametrize("kind", ["table", "classes", "several", "matrices"])
def test_a_path_predicts_at_every_lambda(rng, kind):
    X, beside = rng.standard_normal((80, 12)), rng.standard_normal((80, 2))
    eta = X[:, :3] + beside[:, :1] + rng.standard_normal((80, 3))
    y = {"classes": np.array(list("abc"))[eta.argmax(axis=1)], "several": eta}.get(kind, eta[:, 0])
    given = X.reshape(80, 3, 4) if kind == "matrices" else X
    path = sg.path(given, y, covariates=beside, n_lambdas=5)
    shape = (12, *path.intercepts.shape[1:])
    expected = [
        X @ path.coef(k).reshape(shape) + beside @ path.covariate_coefs[k] + path.intercepts[k] for k in range(5)
    ]
    assert path.predict(given, covariates=beside, kind="link") == pytest.approx(np.stack(expected, axis=1))
    assert path.predict(given, 0, covariates=beside, kind="link") == pytest.approx(expected[0])
    if kind == "classes":
        assert np.mean(path.predict(given, -1, covariates=beside) == y) > 0.6


def test_a_path_completes_a_matrix(rng):
    rows, columns = np.divmod(rng.permutation(120)[:90], 10)
    entries = sg.Entries(rows, columns, (12, 10))
    path = sg.path(entries, np.sin(rows) * columns, n_lambdas=4)
    assert path.predict(entries)[:, 3] == pytest.approx(path.coef(3)[rows, columns] + path.intercepts[3])
