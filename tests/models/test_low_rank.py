"""Trace regression and completion."""

import json

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import least_squares

import sparsegic as sg
from benchmarks.matrix_problems import completion_problem, planted, trace_problem
from sparsegic.criteria.ranks import largest_root, noise_edge, tracy_widom
from sparsegic.design import matrices
from tests.problems import CVXPY_LOSSES, glm


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("kind", ["trace", "completion", "factored completion"])
def test_nuclear_path_matches_cvxpy(family, kind, rng, monkeypatch):
    n, shape = 70, (12, 9)
    X, y = trace_problem(rng, n, 2 * planted(rng, shape, "low-rank", 2), 0.5, family)
    X, Z, weights = X + 1, rng.standard_normal((n, 2)), rng.uniform(0.5, 2, n)
    flat = X.reshape(n, -1)
    if kind != "trace":
        X, y = completion_problem(rng, n, planted(rng, shape, "low-rank", 2))
        flat, y = np.eye(108)[X.rows * 9 + X.columns], y if family == "gaussian" else (y > 0) * 1.0
        monkeypatch.setattr(matrices, "_DENSE_ENTRIES", 0 if "factored" in kind else 1000)
    path = sg.path(
        X, y, family=family, covariates=Z, sample_weight=weights, standardize=False, n_lambdas=3, min_ratio=0.1
    )
    coef, fixed = cp.Variable(shape), cp.Variable(3)
    eta = flat @ cp.vec(coef, "C") + fixed[0] + Z @ fixed[1:]
    assert path.ranks[0] == 0 < path.ranks[1]
    for i, lam in enumerate(path.lambdas):
        objective = weights / weights.sum() @ CVXPY_LOSSES[family](y, eta) + lam * cp.normNuc(coef)
        best = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
        coef.value, fixed.value = path.coef(i), np.r_[path.intercepts[i], path.covariate_coefs[i]]
        assert objective.value == pytest.approx(best, rel=1e-6)
        assert objective.value - best - 1e-7 <= path.gaps[i] < 1e-5


@pytest.mark.parametrize("search", ["auto", "path"])
@pytest.mark.parametrize("rank", [0, 1, 3])
def test_rank_is_found_with_far_fewer_rows_than_entries(search, rank, rng):
    coef = 3 * planted(rng, (50, 40), "low-rank", rank)
    X, y = trace_problem(rng, 400 * max(rank, 1), coef)
    fit = sg.select(X, y, structure="low-rank", search=search)
    assert fit.rank == rank == len(fit.singular_values) == np.linalg.matrix_rank(fit.coef)
    assert min(fit.criterion_by_rank, key=fit.criterion_by_rank.get) == rank
    assert np.linalg.norm(fit.coef - coef) <= 0.4 * np.linalg.norm(coef)
    assert np.sum((y - fit.predict(X)) ** 2) == pytest.approx(fit.deviance)
    assert f"rank {rank} of a 50 × 40" in fit.summary()
    assert json.loads(json.dumps(fit.to_dict()))["rank"] == rank


def test_the_refit_is_the_best_of_its_rank_and_the_criterion_follows_the_formula(rng):
    coef = 2 * planted(rng, (7, 5), "low-rank", 2)
    X, y = trace_problem(rng, 200, coef)
    z = rng.standard_normal(200)
    y = y + 3 * z + 10
    fit = sg.select(X, y, structure="low-rank", covariates=z)

    def residuals(theta):
        return y - np.tensordot(X, theta[:14].reshape(7, 2) @ theta[14:24].reshape(2, 5)) - theta[24] - theta[25] * z

    oracle = least_squares(residuals, rng.standard_normal(26), xtol=1e-14, ftol=1e-14)
    assert fit.deviance == pytest.approx(2 * oracle.cost, rel=1e-6)
    np.testing.assert_allclose(fit.predict(X, covariates=z), y - oracle.fun, atol=1e-3)
    assert fit.covariate_coef == pytest.approx(oracle.x[25], abs=1e-3)
    total = 200 * np.log(fit.deviance / 200)
    for r in range(2):
        a, b = np.sqrt(7 - r - 0.5), np.sqrt(5 - r - 0.5)
        edge = (a + b) ** 2 + 0.98 * (a + b) * (1 / a + 1 / b) ** (1 / 3)
        total -= fit.units[r].multiplier * 200 * np.log(1 - edge / (200 - r * (12 - r) - 2))
    assert fit.criterion == pytest.approx(total, abs=0.1)
    assert fit.rescore("aic").rank >= 2


def test_rescaled_rows_and_columns_and_constant_borders_keep_the_rank(rng):
    X, y = trace_problem(rng, 500, 2 * planted(rng, (10, 8), "low-rank", 2))
    plain, scales = (
        sg.select(X, y, structure="low-rank"),
        np.outer(10 ** rng.uniform(-3, 3, 10), 10 ** rng.uniform(-3, 3, 8)),
    )
    fit = sg.select(np.pad(X * scales + 5, [(0, 0), (0, 1), (0, 2)], constant_values=3), y, structure="low-rank")
    assert fit.criterion == pytest.approx(plain.criterion)
    np.testing.assert_allclose(fit.coef[:10, :8] * scales, plain.coef, atol=1e-3)


def test_zero_weights_float32_and_exact_data(rng):
    coef = planted(rng, (10, 8), "low-rank", 2)
    X, y = trace_problem(rng, 400, coef)
    used = np.arange(400) % 5 > 0
    weighted, subset = sg.select(X, y, sample_weight=used), sg.select(X[used], y[used])
    assert weighted.structures == pytest.approx(subset.structures)
    np.testing.assert_allclose(sg.select(X.astype(np.float32), np.tensordot(X, coef)).coef, coef, atol=1e-5)
    assert sg.select(X, np.ones(400)).rank == 0


def test_binomial_trace_regression(rng):
    X, y = trace_problem(rng, 1500, 1.5 * planted(rng, (12, 10), "low-rank", 2), family="binomial")
    fit = sg.select(X, np.where(y, "yes", "no"))
    assert (fit.structure, fit.rank) == ("low-rank", 2)
    assert np.mean(fit.predict(X) == np.where(y, "yes", "no")) > 0.75


def test_volatile_samples_do_not_make_a_rank(rng):
    scale = np.where(np.arange(300) < 10, 5.0, 1.0)
    problems = [(rng.standard_normal((300, 10, 10)) * scale[:, None, None], rng.normal(0, scale)) for _ in range(8)]
    assert sum(sg.select(X, y, structure="low-rank").rank for X, y in problems) <= 1


@pytest.mark.parametrize("structure", ["low-rank", "rows", "sparse"])
def test_auto_names_the_planted_structure(structure, rng):
    coef = planted(rng, (20, 12), structure, 2)
    X, y = trace_problem(rng, 500, coef)
    fit = sg.select(X, y)
    assert fit.structure == structure == min(fit.structures, key=fit.structures.get)
    assert fit.error_rate == pytest.approx(500**-0.5 / 3)
    assert "chosen" in fit.summary()
    if structure != "low-rank":
        np.testing.assert_allclose(fit.predict(X), glm("gaussian", X[:, coef != 0], y).mu)


@pytest.mark.parametrize(
    ("shape", "n", "search"), [((80, 60), 2500, "auto"), ((80, 60), 2500, "path"), ((900, 700), 40_000, "auto")]
)
def test_completion(shape, n, search, rng):
    coef = planted(rng, shape, "low-rank", 3)
    X, y = completion_problem(rng, n, coef)
    matrix = np.full(shape, np.nan)
    matrix[X.rows, X.columns] = y + 3
    fit = sg.select(*sg.Entries.observed(matrix), search=search)
    unseen = np.nonzero(np.isnan(matrix))
    error = fit.predict(sg.Entries(*unseen)) - 3 - coef[unseen] * np.sqrt(coef.size)
    assert fit.rank == 3
    assert np.mean(error**2) < 0.5
    with pytest.raises(sg.InputError, match="outside"):
        fit.predict(sg.Entries([shape[0]], [0]))


def test_too_few_rows_for_any_rank(rng):
    fit = sg.select(rng.standard_normal((61, 64, 64)), np.arange(61) % 2)
    assert "No rank can pay its price" in fit.notes[-1] + fit.notes[0]
    assert "would need about" in fit.summary().replace("\n", " ")


def test_quantiles_match_simulation(rng):
    assert tracy_widom(0.05) == pytest.approx(0.98, abs=0.005)
    noise = rng.standard_normal((4000, 60, 14))
    assert np.mean(np.linalg.norm(noise[:, :20], 2, axis=(1, 2)) ** 2 > noise_edge(20, 14, 0.05)) == pytest.approx(
        0.05, abs=0.015
    )
    correlations = np.linalg.norm(np.linalg.qr(noise)[0][:, :8], 2, axis=(1, 2))
    assert np.mean(-np.log(1 - correlations**2) > largest_root(8, 14, 52, 0.05)) == pytest.approx(0.05, abs=0.015)


def test_estimators_and_command_line(run, tmp_path, rng):
    X, y = trace_problem(rng, 400, 2 * planted(rng, (10, 8), "low-rank", 2))
    assert sg.GICRegressor().fit(X, y).score(X, y) > 0.8
    assert sg.GICClassifier(structure="low-rank").fit(X, y > 0).rank_ >= 1
    np.savez(tmp_path / "both.npz", X=X, outcome=y + 4 * np.arange(400), age=np.arange(400))
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", y)
    for file, *options in [("both.npz", "outcome", "--keep", "age"), ("X.npy", tmp_path / "y.npy")]:
        assert json.loads(run("select", tmp_path / file, "--json", "--target", *options)[1])["rank"] == 2
