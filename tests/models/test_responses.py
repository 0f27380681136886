"""Several responses."""

import json

import cvxpy as cp
import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import sparsegic as sg
from benchmarks.matrix_problems import planted, responses_problem

STRUCTURES = ["rows", "sparse", "low-rank", "low-rank-rows"]


def log_det(residuals):
    return len(residuals) * np.linalg.slogdet(residuals.T @ residuals / len(residuals))[1]


def plant(rng, shape, structure):
    if structure != "low-rank-rows":
        return planted(rng, shape, structure, 2 if structure == "low-rank" else 4)
    coef = np.zeros(shape)
    coef[:8] = np.outer(rng.choice([-1, 1], 8), rng.standard_normal(shape[1])) / np.sqrt(shape[1])
    return coef


@pytest.mark.parametrize("structure", ["rows", "sparse", "low-rank"])
def test_paths_match_cvxpy(structure, rng):
    X, Y = responses_problem(rng, 30, planted(rng, (40, 4), structure, 2), 0.5)
    path = sg.path(X, Y, structure=structure, n_lambdas=3)
    coef, intercept = cp.Variable((40, 4)), cp.Variable((1, 4))
    scaled = cp.multiply(X.std(axis=0)[:, None], coef)
    norm = {"rows": cp.mixed_norm(scaled, 2, 1), "sparse": cp.sum(cp.abs(scaled)), "low-rank": cp.normNuc(scaled)}
    for i, lam in enumerate(path.lambdas):
        objective = cp.sum_squares(Y - X @ coef - np.ones((30, 1)) @ intercept) / 60 + lam * norm[structure]
        best = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
        coef.value, intercept.value = path.coef(i), path.intercepts[[i]]
        assert objective.value == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(("n", "p", "q"), [(400, 120, 10), (120, 30, 200)], ids=["few responses", "q > n"])
def test_auto_finds_the_structure_under_correlated_noise(structure, n, p, q, rng):
    coef = plant(rng, (p, q), structure) * (2 if q < n or structure == "sparse" else 5)
    X, Y = responses_problem(rng, n, coef, 0.3, 0.8)
    fit = sg.select(X, Y)
    assert fit.structure == structure
    assert fit.coef.shape == (p, q)
    np.testing.assert_array_equal(fit.coef != 0, coef != 0)
    assert fit.rank == np.linalg.matrix_rank(coef)
    assert json.loads(json.dumps(fit.to_dict()))["structure"] in fit.summary()
    if q < n:  # every structure is on the scale of the same likelihood
        assert fit.pricing.misfit(fit.deviance) == pytest.approx(log_det(Y - fit.predict(X)))


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("q", [6, 90])
def test_correlated_noise_selects_nothing(structure, q, rng):
    problems = [responses_problem(rng, 70, np.zeros((25, q)), 0.3, 0.8) for _ in range(10)]
    assert sum(sg.select(X, Y, structure=structure).coef.any() for X, Y in problems) <= 2


@pytest.mark.parametrize("search", ["auto", "path"])
def test_rows_of_a_wide_table_with_the_criterion_by_formula(search, rng):
    coef = 2 * planted(rng, (3000, 5), "rows", 4)
    X, Y = responses_problem(rng, 100, coef, 0.0, 0.8)
    fit = sg.select(X, Y, structure="rows", keep=[0], search=search)
    assert fit.support.tolist() == np.flatnonzero(coef[:, 0]).tolist()
    oracle = LinearRegression().fit(X[:, [0, *fit.support]], Y)
    np.testing.assert_allclose(fit.coef[[0, *fit.support]], oracle.coef_.T)
    total = log_det(Y - fit.predict(X))
    for k, multiplier in enumerate(sorted(unit.multiplier for unit in fit.units)):
        df = 100 - 2 - k - 5
        total += multiplier * 100 * np.log1p(5 * stats.f.isf(0.05 / (2999 - k), 5, df) / df)
    assert fit.criterion == pytest.approx(total)


def test_rows_search_finds_the_exhaustive_minimum(rng):
    for _ in range(10):
        X, Y = responses_problem(rng, 50, 0.6 * planted(rng, (8, 3), "rows", 3), 0.8, 0.5)
        fit = sg.select(X, Y, structure="rows")
        oracle = sg.select(X, Y, structure="rows", criterion=fit.rule, search="exhaustive")
        assert fit.criterion == pytest.approx(oracle.criterion)


def test_reduced_rank_is_maximum_likelihood(rng):
    X, Y = responses_problem(rng, 200, planted(rng, (12, 7), "low-rank", 2), 0.5, 0.8)
    fit, full = sg.select(X, Y, structure="low-rank"), LinearRegression().fit(X, Y)
    root = np.linalg.cholesky(np.cov((Y - full.predict(X)).T))
    axes = np.linalg.svd((full.predict(X) - Y.mean(axis=0)) @ np.linalg.inv(root).T)[2][:2]
    np.testing.assert_allclose(fit.coef, full.coef_.T @ np.linalg.inv(root).T @ axes.T @ axes @ root.T, atol=1e-10)


def test_low_rank_of_a_wide_table_selects_rows_too(rng):
    X, Y = responses_problem(rng, 100, 1.5 * plant(rng, (1000, 12), "low-rank-rows"))
    fit = sg.select(X, Y, structure="low-rank")
    assert (fit.structure, fit.rank, fit.support.tolist()) == ("low-rank-rows", 1, list(range(8)))


@pytest.mark.parametrize("structure", [*STRUCTURES, "auto"])
def test_constant_collinear_and_exact_responses(structure, rng):
    X = rng.standard_normal((100, 20))
    Y = X[:, [3]] + rng.standard_normal((100, 3))
    fit = sg.select(X, np.column_stack([Y, Y.sum(axis=1), np.full(100, 0.1)]), structure=structure)
    assert np.abs(fit.coef).sum(axis=1).argmax() == 3
    np.testing.assert_allclose(fit.predict(X)[:, 4], 0.1)
    np.testing.assert_allclose(sg.select(X, X[:, [3, 5]], structure=structure).predict(X), X[:, [3, 5]], atol=1e-6)
    assert not sg.select(X, np.ones((100, 3)), structure=structure).coef.any()
    assert "Selected" in sg.select(0 * X, Y, structure=structure).summary()


@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_an_exact_response_is_found_however_its_correlation_rounds(noise, rng):
    for _ in range(20):
        X = rng.standard_normal((100, 20))
        Y = X[:, [3, 5]] + [0, noise] * rng.standard_normal((100, 2))
        np.testing.assert_allclose(sg.select(X, Y, structure="low-rank").predict(X)[:, 0], X[:, 3], atol=1e-6)


@pytest.mark.parametrize("structure", STRUCTURES[:3])
def test_the_papers_criterion_is_on_the_sum_of_squares(structure, rng):
    coef = plant(rng, (20, 6), structure)
    X = rng.standard_normal((400, 20))
    Y = X @ coef + rng.standard_normal((400, 6))
    fit = sg.select(X, Y, structure=structure, criterion=0.1)
    assert fit.criterion == pytest.approx(
        np.sum((Y - fit.predict(X)) ** 2) / 800 + 0.1 * (2 if structure == "low-rank" else 4)
    )


def test_estimator_and_command_line(run, tmp_path, rng):
    X, Y = responses_problem(rng, 150, 2 * planted(rng, (10, 3), "rows", 4))
    assert sg.GICRegressor().fit(X, Y).coef_.shape == (3, 10)
    pl.DataFrame(np.c_[X, Y], schema=list("abcdefghijxyz")).write_csv(tmp_path / "t.csv")
    result = json.loads(run("select", tmp_path / "t.csv", "--target", "x,y,z", "--structure", "rows", "--json")[1])
    assert (result["responses"], len(result["selected"])) == (["x", "y", "z"], 4)
