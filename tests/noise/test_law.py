"""The default prices on data that break the normal approximation: few false selections, and true effects found."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import sparsegic as sg
from benchmarks.noise_cases import NOTHING_TRUE, SOMETHING_TRUE, failure_rate

RUNS, MOST_FAILURES = 80, 9
SEPARATELY = [
    "rare columns, log-normal response",
    "noisy subgroup",
    "overdispersed counts, 25 rows",
    "overdispersed proportions, 120 rows",
    "skewed X and y, 80 rows",
    "survey weights, gaussian",
    "rare classes",
    "an outlier with its own column",
    "a user's family with the wrong scale",
]


def failures(make, runs):
    return round(runs * failure_rate(make, runs))


def test_the_bar_tells_an_error_rate_of_a_fifth_from_the_promised_one():
    assert stats.binom.cdf(MOST_FAILURES, RUNS, 0.2) < 0.05 < 0.99 < stats.binom.cdf(MOST_FAILURES, RUNS, 0.05)


@pytest.mark.parametrize("case", SEPARATELY)
def test_noise_is_rarely_selected(case):
    assert failures(NOTHING_TRUE[case], RUNS) <= MOST_FAILURES


def test_noise_is_rarely_selected_in_the_other_cases():
    counts = {case: failures(make, 6) for case, make in NOTHING_TRUE.items() if case not in SEPARATELY}
    assert max(counts.values()) <= 2
    assert sum(counts.values()) <= 6 * len(counts) * MOST_FAILURES / RUNS


@pytest.mark.parametrize("case", SOMETHING_TRUE)
def test_true_effects_are_found(case):
    assert failures(SOMETHING_TRUE[case], 6) <= 1


@pytest.mark.parametrize("case", ["volatile rows", "noisy subgroup"])
def test_true_effects_come_alone_despite_unequal_variance(case, rng):
    X, y, *_ = NOTHING_TRUE[case](rng)
    assert sg.select(X, y + 1.2 * (X[:, 5] - X[:, 9])).support.tolist() == [5, 9]


@pytest.mark.parametrize("factor", [1e-6, 1e3])
def test_the_unit_of_a_rate_does_not_matter(factor, rng):
    X, y, options, _ = SOMETHING_TRUE["an effect on rates"](rng)
    fit, scaled = sg.select(X, y, **options), sg.select(X, factor * y, **options)
    assert scaled.support.tolist() == fit.support.tolist() == [0]
    assert scaled.units[0].rise == pytest.approx(fit.units[0].rise, rel=0.01)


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
