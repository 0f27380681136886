import numpy as np
import pytest
from scipy import stats
from threadpoolctl import threadpool_limits

import sparsegic as sg
from benchmarks.dependence import simulated_settings
from sparsegic.resampling.job import Job
from tests.problems import clear_problem, glm


def test_associations_match_scipy():
    data = clear_problem(n=60, p=50)
    result = sg.associations(data.X, data.y)
    oracle = stats.pearsonr(data.X[:, [int(name[1:]) for name in result.names]], data.y[:, None])
    np.testing.assert_allclose([result.correlations, result.p_values], oracle)
    np.testing.assert_allclose(result.q_values, stats.false_discovery_control(oracle.pvalue))


def test_stability_is_seeded_and_credits_substitutes(rng):
    data = clear_problem(n=150, p=200)
    data.X[:, 199] = data.X[:, data.support[0]] + 0.01 * rng.standard_normal(150)
    result = sg.stability(data.X, data.y, 12)
    with threadpool_limits(1):
        assert sg.stability(data.X, data.y, 12) == result
    assert result.frequencies["x199"] + result.frequencies[f"x{data.support[0]}"] == pytest.approx(1)
    assert list(result.with_substitutes.values()) == [1, 1, 1]


def test_clusters_stay_whole_and_time_stays_in_blocks(rng):
    settings = simulated_settings()
    labels = np.arange(200) // 5
    folds = Job(*settings["40 clusters"].draw(rng), {"dependence": labels}).folds(5, rng)
    assert (folds.reshape(40, 5).std(axis=1) == 0).all()
    assert np.count_nonzero(np.diff(Job(*settings["AR(0.9)"].draw(rng), {}).folds(5, rng))) <= 5


@pytest.mark.parametrize("sizes", [None, (2,)])
def test_split_inference_finds_the_truth_and_covers_it(family, sizes):
    data = clear_problem(family, n=500, p=100, group_sizes=sizes)
    result = sg.split_inference(data.X, data.y, 7, family=family, groups=data.groups)
    assert sum(p < 0.05 for p in result.p_values.values()) == 3
    errors = glm(family, data.X[:, data.support], data.y).bse[1:]
    for j, error in zip(data.support, errors, strict=True):
        _, low, high = result.intervals[f"x{j}"]
        assert low < data.coef[j] < high
        assert 4 * error < high - low < 14 * error
    assert "intervals" in result.summary()


@pytest.mark.parametrize("name", ["AR(0.9)", "40 clusters"])
def test_split_inference_is_quiet_on_dependent_noise(name, rng):
    setting = simulated_settings()[name]
    results = [sg.split_inference(*setting.draw(rng), 5, **setting.options) for _ in range(4)]
    assert min(p for result in results for p in [1, *result.p_values.values()]) > 0.05


def test_cross_validation_redoes_the_selection(rng):
    X = rng.standard_normal((60, 1000))
    assert sg.cross_validate(X, rng.standard_normal(60), 5, criterion="aic").scores["R²"] < 0
    data = clear_problem("binomial")
    result = sg.cross_validate(data.X, data.y, 3)
    fold = Job(data.X, data.y, {}).folds(3, np.random.default_rng(0)) == 1
    np.testing.assert_allclose(
        result.predicted[fold], sg.select(data.X[~fold], data.y[~fold]).predict(data.X[fold], kind="mean")
    )
    assert result.scores["accuracy"] > 0.75


def test_an_empty_result_says_what_could_have_been_found(rng):
    X = rng.standard_normal((100, 300))
    note = sg.select(X, rng.standard_normal(100), error_rate=0.01).notes[0]
    correlation = float(note.split("a correlation of ")[1].split()[0])
    signals = (correlation * X[:, j] + np.sqrt(1 - correlation**2) * rng.standard_normal(100) for j in range(60))
    assert 0.65 < np.mean([sg.select(X, y, error_rate=0.01).model.size > 0 for y in signals]) < 0.95
