import gc
import json
import multiprocessing
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import sparsegic as sg
from tests.problems import clear_problem, glm


def test_rises_and_substitutes_match_refits(rng):
    data = clear_problem(p=1000)
    first = data.support[0]
    data.X[:, 999] = data.X[:, first] + 0.03 * rng.standard_normal(300)
    fit = sg.select(data.X, data.y, criterion="ricc")

    def value(columns):
        rss = glm("gaussian", data.X[:, sorted(columns)], data.y).deviance
        return 300 * np.log(rss / 300) + 2 * len(columns) * (np.log(1000) + np.log(np.log(1000)))

    chosen = set(fit.support)
    for unit in fit.units:
        assert unit.rise == pytest.approx(value(chosen - set(unit.columns)) - fit.criterion)
    (substitute,) = [other for unit in fit.units for other in unit.substitutes]
    assert substitute.rise == pytest.approx(value(chosen ^ {first, 999}) - fit.criterion)
    assert substitute.name in fit.summary()
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["selected"] == fit.names


def test_names_cannot_control_the_terminal():
    data = clear_problem(p=2, s=2)
    text = sg.select(pd.DataFrame(data.X, columns=["a\x1b[2J", "b\nc"]), data.y).summary()
    assert "\x1b" not in text
    assert r"b\nc" in text


def test_a_model_fitted_with_an_offset_needs_one_to_predict():
    data = clear_problem("poisson")
    with pytest.raises(sg.InputError, match="offset"):
        sg.select(data.X, data.y, family="poisson", offset=np.full(300, 0.5)).predict(data.X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "gauss"}, "unknown family"),
        ({"criterion": "cp"}, "unknown criterion"),
        ({"criterion": "bic", "error_rate": 0.1}, "no use"),
        ({"error_rate": 5}, "between 0 and 1"),
        ({"search": "best"}, "unknown search"),
        ({"threshold": 0.1}, "search='path'"),
        ({"keep": ["x400"]}, "did you mean 'x40'"),
        ({"keep": [400]}, "400 columns"),
        ({"groups": [1, 2]}, "400 columns but groups has 2"),
        ({"n_candidates": 10}, "at least 400"),
        ({"sample_weight": -np.ones(300)}, "negative at row 0"),
        ({"frequency": np.full(300, 0.5)}, "fractional"),
    ],
)
def test_bad_options_are_named(options, message):
    data = clear_problem()
    with pytest.raises(sg.InputError, match=message):
        sg.select(data.X, data.y, **options)


def test_a_result_does_not_keep_the_data_alive():
    data = clear_problem()
    X = data.X.copy()
    fit, reference = sg.select(X, data.y), weakref.ref(X)
    del X
    gc.collect()
    assert reference() is None
    assert np.isfinite(fit.predict(data.X, averaged=True)).all()


def wide_support(seed):
    data = clear_problem(p=6000, seed=seed)
    return sg.select(data.X, data.y).support.tolist()


def test_concurrent_callers_agree_and_leave_blas_as_it_was():
    expected = [wide_support(seed) for seed in range(4)]
    before = threadpool_info()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(wide_support, range(4))) == expected
    assert threadpool_info() == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_select():
    expected = wide_support(0)
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply_async(wide_support, (0,)).get(60) == expected
