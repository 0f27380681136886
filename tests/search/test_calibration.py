"""The remedies for data that break the plain prices: few false selections, and true effects still found."""

import numpy as np
import polars as pl
import pytest

import sparsegic as sg
from benchmarks.problems import NULL_CASES


@pytest.mark.parametrize("case", NULL_CASES)
def test_noise_is_rarely_selected(case):
    problems = (NULL_CASES[case](np.random.default_rng(seed)) for seed in range(15))
    assert sum(len(sg.select(X, y, **options).support) > 0 for X, y, options in problems) <= 3


@pytest.mark.parametrize("case", ["volatile rows", "noisy subgroup"])
def test_true_effects_survive_unequal_variance(case, rng):
    X, y, _ = NULL_CASES[case](rng)
    assert sg.select(X, y + 1.2 * (X[:, 5] - X[:, 9])).support.tolist() == [5, 9]


@pytest.mark.parametrize("p", [50, 3000])
def test_a_true_rare_column_and_its_twins_are_not_blocked(p, rng):
    X = rng.standard_normal((500, p))
    X[:, 7:10] = (np.arange(500) < 8)[:, None]
    assert sg.select(X, 3 * X[:, 7] + rng.standard_normal(500), error_rate=0.005).support.tolist() == [7]


def test_one_outlying_sample_does_not_hide_what_the_others_show(rng):
    X = rng.standard_normal((120, 200))
    y = X[:, 3] + rng.standard_normal(120)
    X[0], y[0] = X[0] - 9, -12
    assert sg.select(X, y).support.tolist() == [3]


def test_overdispersed_counts_keep_their_true_variables(rng):
    data = sg.simulate(400, 1000, 5, signal=1.0)
    y = rng.poisson(np.exp(3 + data.X @ data.coef) * rng.gamma(8, 1 / 8, 400))
    fit = sg.select(data.X, y, family="poisson", error_rate=0.005)
    assert fit.support.tolist() == data.support.tolist()
    assert fit.dispersion > 3


def test_unequal_weights_on_class_labels_are_not_evidence(rng):
    X = rng.standard_normal((300, 500))
    fits = [sg.select(X, rng.random(300) < 0.5, sample_weight=rng.exponential(size=300)) for _ in range(10)]
    assert sum(len(fit.support) > 0 for fit in fits) <= 1


def test_expression_data_with_an_outlying_array(public_data):
    table = pl.read_csv(public_data / "eyedata.csv.gz")
    assert len(sg.select(table.drop("y"), table["y"]).support) >= 1
