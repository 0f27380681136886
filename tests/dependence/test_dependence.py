import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.linalg import toeplitz
from statsmodels.tsa.arima_process import arma_acf

import sparsegic as sg
from benchmarks.dependence import simulated_settings
from benchmarks.matrix_problems import planted
from sparsegic.dependence.related import Clusters, Kinship, _Mixture
from sparsegic.dependence.serial import Autoregression, Drift, Overlap
from sparsegic.simulation import draw_response
from tests.problems import assert_same_fit, clear_problem

SETTINGS = simulated_settings()
STEPS, LABELS = np.arange(30), np.arange(30) % 7
LOADINGS = np.random.default_rng(0).standard_normal((30, 4))
KINSHIP = LOADINGS @ LOADINGS.T / np.mean(np.sum(LOADINGS**2, axis=1))


@pytest.mark.parametrize(
    ("correlation", "matrix"),
    [
        (Autoregression(np.array([0.6, -0.3]), 30), toeplitz(arma_acf([1, -0.78, 0.3], [1], 30))),
        (Drift(0.9, 0.4, 30), 0.4 * toeplitz(0.9**STEPS) + 0.6 * np.eye(30)),
        (Overlap(5, 0.9, 30), 0.9 * toeplitz(np.maximum(1 - STEPS / 5, 0)) + 0.1 * np.eye(30)),
        (_Mixture(Clusters(LABELS), 0.3), 0.3 * np.equal.outer(LABELS, LABELS) + 0.7 * np.eye(30)),
        (_Mixture(Kinship(KINSHIP), 0.3), 0.3 * KINSHIP + 0.7 * np.eye(30)),
    ],
)
def test_each_correlation_matches_its_dense_matrix(correlation, matrix):
    W = correlation.whiten(np.eye(30)).T
    np.testing.assert_allclose(W @ matrix @ W.T, np.eye(30), atol=1e-10)
    np.testing.assert_allclose(correlation.whiten_adjoint(np.eye(30)), W, atol=1e-10)
    np.testing.assert_allclose(correlation.variance(LOADINGS.T), np.diag(LOADINGS.T @ matrix @ LOADINGS))
    assert correlation.log_det == pytest.approx(np.linalg.slogdet(matrix)[1])


@pytest.mark.parametrize("name", SETTINGS)
def test_noise_is_rarely_selected_and_signals_are_found(name, rng):
    setting = SETTINGS[name]
    fits = [sg.select(*setting.draw(rng), **setting.options) for _ in range(15)]
    assert sum(fit.model.size > 0 for fit in fits) <= 3
    assert "whitened" in fits[0].notes[-1]
    X, noise = setting.draw(rng)
    y = 5 + 0.6 * (X[:, 3] - X[:, 50]) + noise
    assert sg.select(X, y, error_rate=0.005, **setting.options).support.tolist() == [3, 50]
    assert set(sg.screen(X, y, "sis", 2, **setting.options).support) == {3, 50}


def test_coefficients_match_a_mixed_model(rng):
    X, noise = SETTINGS["40 clusters"].draw(rng)
    labels, z = np.arange(200) // 5, rng.standard_normal(200)
    y = 100 + X[:, 3] + X[:, 0] + 2 * z + noise
    fit = sg.select(X + 1e4, y, dependence=labels.astype(str), keep=[0], covariates=z, error_rate=0.005)
    oracle = sm.MixedLM(y, sm.add_constant(np.c_[X[:, [3, 0]], z]), labels).fit()
    np.testing.assert_allclose([*fit.coef[[3, 0]], *fit.covariate_coef], oracle.fe_params[1:], atol=0.005)
    np.testing.assert_allclose(fit.predict(X + 1e4, covariates=z), oracle.predict(), atol=0.02)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("name", ["AR(0.9)", "40 clusters"])
def test_other_families_get_higher_prices(family, name, rng):
    problems = [(X, draw_response(rng, noise, family)) for X, noise in (SETTINGS[name].draw(rng) for _ in range(12))]
    fits = [sg.select(X, y, family=family, **SETTINGS[name].options) for X, y in problems]
    assert sum(fit.model.size > 0 for fit in fits) <= 3
    assert any("Prices were raised" in fit.notes[-1] for fit in fits)


@pytest.mark.parametrize("design", ["chain", "equicorrelated"])
@pytest.mark.parametrize("key", ["response", "response within sites", "predictor"])
def test_a_sorted_table_loses_nothing(family, design, key):
    data = clear_problem(family, design=design)
    keys = {
        "response": [data.y],
        "response within sites": [-data.y, np.arange(300) % 3],
        "predictor": [data.X[:, data.support[0]]],
    }
    order = np.lexsort(keys[key])
    fit = sg.select(data.X[order], data.y[order], family=family)
    assert fit.dependence == "none"
    assert_same_fit(fit, sg.select(data.X, data.y, family=family))
    np.testing.assert_allclose(
        *(sg.screen(data.X[rows], data.y[rows], family=family).scores for rows in (order, ...)), atol=1e-7
    )


def test_trending_series_are_whitened(rng):
    fits = [sg.select(rng.normal(0.2, 1, (200, 80)).cumsum(axis=0), rng.normal(1.5, 1, 200).cumsum()) for _ in range(5)]
    assert [fit.dependence for fit in fits] == ["time"] * 5
    assert sum(fit.model.size for fit in fits) <= 3  # uncorrected, each run selects many


def test_relatives_are_noticed_in_allele_counts(rng):
    parents = rng.random((20, 4, 2000)) < rng.uniform(0.1, 0.5, 2000)
    family, blocks = rng.permutation(400) % 20, np.arange(2000)
    X = sum(
        parents[family[:, None], first + rng.integers(2, size=(400, 100))[:, blocks // 20], blocks] * 1
        for first in (0, 2)
    )
    y = 1.2 * rng.standard_normal(20)[family] + X[:, 77] + rng.standard_normal(400)
    fit = sg.select(X, y)
    assert (fit.dependence, fit.support.tolist()) == ("kinship", [77])
    assert sg.select(X, y, dependence="none").model.size > 1
    assert sg.select(rng.permuted(X, axis=0), y).dependence == "none"


def test_matrix_structures_are_whitened_too(rng):
    root = np.linalg.cholesky(toeplitz(0.9 ** np.arange(300)))
    X, noise = root @ rng.standard_normal((300, 48)), root @ rng.standard_normal((300, 4))
    several = sg.select(X, noise + X @ planted(rng, (48, 4), "rows", 3), structure="rows")
    assert (several.dependence, several.model.size) == ("time", 3)
    trace = sg.select(X.reshape(300, 8, 6), noise[:, 0] + X @ planted(rng, (8, 6), "low-rank", 1).ravel())
    assert (trace.dependence, trace.rank) == ("time", 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_lags_become_groups(frame, rng):
    series = {name: rng.standard_normal(200) for name in "abcdef"}
    y = np.roll(series["c"], 2) + rng.standard_normal(200)
    X, groups, first = sg.lags(frame(series), 3)
    assert isinstance(X, frame)
    np.testing.assert_array_equal(X["c_lag2"], series["c"][1:-2])
    assert [unit.name for unit in sg.select(X, y[first:], groups=groups).units] == ["c"]


@pytest.mark.parametrize(
    ("dependence", "message"),
    [("temporal", "unknown"), (np.ones(300), "one cluster"), (np.eye(5), "300 rows"), (np.tri(300), "symmetric")],
)
def test_bad_dependence_is_named(dependence, message):
    data = clear_problem()
    with pytest.raises(sg.InputError, match=message):
        sg.select(data.X, data.y, dependence=dependence)
