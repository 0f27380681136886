"""Whitening is used where the data bear it out, and nowhere else."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

import sparsegic as sg
from benchmarks.dependent_cases import DEPENDENT_NOISE, ORDERED_EFFECTS, binary_series, dilutions, series, walks
from benchmarks.noise_cases import failure_rate
from sparsegic.dependence.assumptions import leftover_inflation, objection_to
from sparsegic.dependence.serial import Autoregression


@pytest.mark.parametrize("case", DEPENDENT_NOISE)
def test_dependent_noise_is_rarely_selected(case):
    assert failure_rate(DEPENDENT_NOISE[case], 10) <= 0.2


@pytest.mark.parametrize("case", ORDERED_EFFECTS)
def test_an_order_hides_no_effect(case):
    assert failure_rate(ORDERED_EFFECTS[case], 6) <= 1 / 6


def priced_goods(rng):
    """Sorted by price within lots, so that whitening would see only the noise in size."""
    size = np.exp(0.5 * series(rng, 1500, 1, 0.98)[:, 0] + 0.15 * rng.standard_normal(1500))
    price = size * rng.lognormal(0, 0.15, 1500)
    order = np.lexsort([price, np.arange(1500) // 150])
    return np.c_[size, rng.standard_normal((1500, 4))][order], price[order]


def test_coefficients_stay_plain_where_whitening_would_change_them(rng):
    X, y = priced_goods(rng)
    fit, oracle = sg.select(X, y, dependence="time"), sm.OLS(y, sm.add_constant(X[:, 0])).fit()
    assert fit.support.tolist() == [0]
    np.testing.assert_allclose([fit.intercept, fit.coef[0]], oracle.params)
    assert "Whitening does not suit" in fit.notes[-1]


def test_evidence_follows_the_same_decision(rng):
    X, y = priced_goods(rng)
    interval = sg.split_inference(X, y, splits=3, dependence="time").intervals["x0"]
    assert interval.low < np.polyfit(X[:, 0], y, 1)[0] < interval.high
    marginal = sg.associations(X, y, dependence="time")
    assert marginal.correlations[0] == pytest.approx(np.corrcoef(X[:, 0], y)[0, 1])
    assert sg.associations(X, y, dependence="none").p_values[0] <= marginal.p_values[0] < 1e-6


def test_a_calibration_predicts_new_concentrations(rng):
    X, y, *_ = dilutions(rng)
    assert np.mean((sg.select(X[:144], y[:144]).predict(X[144:]) - y[144:]) ** 2) < 0.05 * y.var()


def test_a_whitened_series_keeps_its_mean(rng):
    X, y, *_ = walks(rng, effect=1.0)
    fit = sg.select(X, y, sample_weight=(weights := rng.uniform(0.8, 1.2, len(y))), dependence="time")
    assert "whitened" in fit.notes[-1]
    assert np.average(fit.predict(X) - y, weights=weights) == pytest.approx(0, abs=1e-8)


def test_each_objection_has_its_cause(rng):
    correlation, shocks = Autoregression(np.array([0.8]), 600), rng.standard_normal(605)
    errors = np.convolve(shocks, 0.8 ** np.arange(60))[None, :600]
    assert objection_to(series(rng, 600, 3, 0.8).T, errors, correlation) is None
    assert "other rows" in objection_to(shocks[None, 5:], errors, correlation)
    assert "coefficients" in objection_to(errors + rng.standard_normal(600), errors, correlation)


def test_leftover_inflation_is_that_of_two_autoregressions(rng):
    pair = series(rng, 20_000, 2, 0.7).T
    pair /= np.linalg.norm(pair, axis=1, keepdims=True)
    assert leftover_inflation(pair[:1], pair[1:]) == pytest.approx([1.49 / 0.51], rel=0.1)


@pytest.mark.parametrize("criterion", ["default", "ebic"])
def test_an_empty_result_names_the_dependence(criterion, rng, tmp_path):
    X, y, options, _ = binary_series(rng, criterion)
    fit = sg.select(X, y, **options)
    assert (fit.dependence, fit.model.size) == ("time", 0)
    assert fit.uncorrected_size == sg.select(X, y, dependence="none", **options).model.size > 0
    assert "because the rows are dependent" in fit.notes[0]
    fit.save(tmp_path / "m.json")
    loaded = sg.load(tmp_path / "m.json")
    assert (loaded.notes, loaded.rescore(criterion).criterion) == (fit.notes, fit.rescore(criterion).criterion)


def test_hidden_batches_are_pointed_out(rng):
    batch = rng.integers(3, size=120)
    X = rng.standard_normal((120, 800)) + rng.standard_normal((3, 800))[batch] * (rng.random(800) < 0.3)
    noise = rng.standard_normal(120)
    assert "hidden batch" in " ".join(sg.select(X, 2 * batch + noise).notes)
    assert "hidden batch" not in " ".join(sg.select(X, 2 * X[:, 5] + noise).notes)


def test_kept_columns_may_leave_no_candidate_to_look_ahead_to(rng):
    X = np.outer(np.arange(40.0), [1, 2, 3])
    assert sg.select(X, series(rng, 40, 1, 0.9)[:, 0], keep=[0], dependence="time").model.size == 0


def classes_in_runs(seed, n_classes, rho):
    X = lfilter([np.sqrt(1 - rho**2)], [1, -rho], np.random.default_rng(seed).standard_normal((300, 30)), axis=0)[150:]
    return X, np.arange(150) * n_classes // 150


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_drifting_columns_do_not_explain_classes_in_runs(family):
    tables = (classes_in_runs(seed, 2 + (family == "multinomial"), 0.9) for seed in range(12))
    assert sum(len(sg.select(X, y, family=family).support) > 0 for X, y in tables) <= 1


def test_a_table_sorted_by_class_keeps_its_effects():
    X, y = classes_in_runs(0, 5, 0.5)
    X[:, :2] += 1.5 * np.c_[y % 2, y // 2]
    fit = sg.select(X, y, family="multinomial")
    assert fit.support.tolist() == [0, 1]
    assert fit.dependence == "time"
