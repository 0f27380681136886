import anndata
import array_api_strict
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparsegic as sg
from benchmarks.genomes import draw_calls, write_plink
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


@pytest.fixture
def messy(rng):
    X = pd.DataFrame(rng.standard_normal((150, 4)), columns=list("abcd")).assign(site=rng.choice(["n", "s", "e"], 150))
    y = X["b"] + 2 * (X["site"] == "s") + rng.standard_normal(150) / 2
    return X.mask(rng.random(X.shape) < 0.02), y.mask(X["a"] > 2)


@pytest.mark.filterwarnings("ignore::sparsegic.DataWarning")
def test_frames_with_text_and_gaps_work_as_in_select(messy):
    X, y = messy
    fit, model = sg.select(X, y), sg.GICRegressor().fit(X, y[::-1])
    np.testing.assert_allclose(model.predict(X.iloc[:, ::-1]), fit.predict(X))
    assert model.score(X, y[::-1]) == pytest.approx(r2_score(y.dropna(), fit.predict(X)[y.notna()]))
    assert model.transform(X.iloc[:, ::-1]).equals(X[["b", "site"]])
    labels = (y > 1).map({True: "high", False: "low"}).mask(y.isna())
    assert make_pipeline(sg.Screener(size=3), sg.GICClassifier()).fit(X, labels).score(X, labels) > 0.8


def test_a_grid_search_scores_with_offsets_and_covariates(rng):
    X, offset, covariates = rng.standard_normal((120, 9)), rng.normal(0, 3, 120), rng.standard_normal((120, 1))
    y = X[:, 0] + offset + covariates[:, 0] + rng.standard_normal(120) / 9
    search = GridSearchCV(sg.GICRegressor(), {"max_size": [0, 1]}, cv=2, error_score="raise")
    with pytest.raises(sg.InputError, match="enable_metadata_routing"):
        search.fit(X, y, offset=offset, covariates=covariates)
    with config_context(enable_metadata_routing=True):
        assert search.fit(X, y, offset=offset, covariates=covariates).best_score_ > 0.99


def test_anndata_and_genotypes_are_matched_by_name(rng, tmp_path):
    write_plink(tmp_path / "x", [draw_calls(rng, 100, 30)])
    genotypes = sg.read_plink(tmp_path / "x")
    frame = pd.DataFrame(genotypes.values.read(np.arange(30)).T, columns=genotypes.names)
    y = 2 * frame["rs7"] + rng.standard_normal(100) / 2
    for X in (genotypes, anndata.AnnData(frame.rename(index=str))):
        model = sg.GICRegressor().fit(X, y)
        np.testing.assert_allclose(model.transform(X), frame[["rs7"]])
        np.testing.assert_allclose(model.transform(frame.iloc[:, ::-1]), frame[["rs7"]])
        np.testing.assert_allclose(model.predict(frame.iloc[:, ::-1]), model.predict(X))


def test_arrays_on_a_device_are_taken_wherever_arrays_are():
    def sent(values):
        return array_api_strict.asarray(values, device=array_api_strict.Device("device1"))

    data, clusters = clear_problem(p=40), np.arange(300) // 3
    X, y = data.X, data.y
    for dependence in (clusters, np.equal.outer(clusters, clusters) * 1.0):
        fit = sg.select(X, sent(y), dependence=sent(dependence))
        assert fit.coefficients == sg.select(X, y, dependence=dependence).coefficients
    model = sg.GICRegressor().fit(X, sent(y))
    assert model.score(sent(X), sent(y)) == pytest.approx(model.score(X, y))
    np.testing.assert_allclose(model.transform(sent(X)), X[:, data.support])
    there, here = (sg.diagnostics.diagnose(*arrays).parts["theory"] for arrays in ((sent(X), sent(y)), (X, y)))
    assert there.a_n == pytest.approx(here.a_n)
