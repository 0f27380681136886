import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparsegic as sg
from tests.problems import clear_problem


@parametrize_with_checks(
    [sg.GICRegressor(), sg.GICClassifier(), sg.Screener(), sg.Screener("forward")],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{storage}_data": "weights are precisions; `frequency` repeats rows"
        for storage in ("dense", "sparse")
    },
)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", [sg.GICRegressor, sg.GICClassifier])
def test_feature_names(frame, estimator):
    data = clear_problem("binomial", p=40)
    X = frame({f"g{j}": data.X[:, j] for j in range(40)})
    model = estimator(keep=["g0"]).fit(X, data.y)
    assert model.result_.names == [f"g{j}" for j in data.support]
    assert model.get_feature_names_out().tolist() == ["g0", *model.result_.names]
    assert model.predict(X).shape == (300,)


def test_pipelines():
    data = clear_problem()
    screened = make_pipeline(sg.Screener(size=50), sg.GICRegressor(n_candidates=400))
    selecting = make_pipeline(sg.GICRegressor(), Ridge(1e-6))
    assert cross_val_score(screened, data.X, data.y, cv=3).min() > 0.7
    np.testing.assert_allclose(
        selecting.fit(data.X, data.y).predict(data.X), sg.select(data.X, data.y).predict(data.X), atol=1e-6
    )
