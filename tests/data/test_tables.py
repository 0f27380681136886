"""Data frames as they come: text, gaps, identifiers and counts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

import sparsegic as sg


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.standard_normal((150, 6)), columns=list("abcdef"))
    frame.insert(1, "site", rng.choice(["north", "south", "east"], 150))
    frame["sex"] = rng.choice(["F", "M"], 150)
    return frame, frame["c"] + 2 * (frame["site"] == "east") + (frame["sex"] == "M") + rng.normal(0, 0.5, 150)


@pytest.mark.parametrize("library", [pd.DataFrame, lambda frame: pl.DataFrame(frame.to_dict("list"))])
def test_text_columns_are_groups_under_their_own_name(table, library):
    frame, y = table
    fit = sg.select(library(frame), y, keep="sex")
    assert (fit.names, fit.support.tolist(), fit.to_dict()["kept"]) == (["site", "c"], [1, 3], ["sex"])
    oracle = smf.ols("y ~ site + c + sex", frame.assign(y=y)).fit()
    np.testing.assert_allclose(fit.predict(library(frame[["sex", "c", "site"]])), oracle.predict())
    assert fit.coefficients["c"] == fit.coef[3] == pytest.approx(oracle.params["c"])


@pytest.mark.filterwarnings("ignore::sparsegic.DataWarning")
def test_gaps_are_filled_alike_in_fitting_and_prediction(table):
    frame, y = table
    frame.loc[:4, "c"], frame.loc[10:19, "site"], y[140:] = np.nan, None, np.nan
    fit = sg.select(frame, y)
    filled = frame.fillna({"c": frame["c"][:140].mean(), "site": "gap"})
    np.testing.assert_allclose(
        fit.predict(frame), smf.ols("y ~ site + c + sex", filled.assign(y=y)).fit().predict(filled)
    )
    assert fit.n == 140
    assert fit.notes == [
        "Rows dropped for having no response: 10.",
        "Missing values filled with their column's mean: 5.",
    ]
    assert frame["c"].isna().sum() == 5


def test_a_row_without_a_response_may_lack_everything_else(table):
    frame, y = table
    vectors = {"sample_weight": np.ones(150), "offset": np.zeros(150), "dependence": np.arange(150) // 3 * 1.0}
    for vector in vectors.values():
        vector[0] = y[0] = np.nan
    assert sg.select(frame, y, **vectors).n == len(sg.cross_validate(frame, y, 2, **vectors).predicted) == 149


def test_a_level_with_a_single_row_is_pointed_out(table):
    frame, y = table
    frame.loc[0, "site"] = "nroth"
    assert "'nroth'" in sg.select(frame, y).notes[-1]


def test_identifiers_are_never_predictors(table):
    frame, y = table
    order = y.rank().astype(int)
    fit = sg.select(frame.assign(**{"Unnamed: 0": order, "sample_id": order, "name": [f"s{i}" for i in order]}), y)
    assert (fit.names, fit.n_candidates) == (["site", "c", "sex"], 8)
    assert "'Unnamed: 0', 'sample_id', 'name'" in fit.notes[0]


def test_a_stray_word_is_an_error_and_categories_stay_categories(table):
    frame, y = table
    spelled = frame["c"].astype(str)
    assert "c" in sg.select(frame.assign(c=spelled), y).coefficients
    spelled[7] = "oops"
    with pytest.raises(sg.InputError, match="row 7, column 'c': 'oops'"):
        sg.select(frame.assign(c=spelled), y)
    coded = frame.assign(site=pd.Categorical(frame["site"].map({"north": 1, "east": 2, "south": 3})))
    np.testing.assert_allclose(sg.select(coded, y).predict(coded), sg.select(frame, y).predict(frame))


def test_log_cpm_is_applied_again_at_prediction(rng):
    counts = rng.poisson(rng.lognormal(3, 1, (80, 200)) * rng.uniform(0.3, 3, (80, 1))).astype(float)
    counts[:, 190:] *= np.arange(80)[:, None] < 3
    logged = np.log2(1 + 1e6 * counts / counts.sum(axis=1, keepdims=True))
    frame, y = (
        pd.DataFrame(counts).add_prefix("g").assign(age=rng.normal(size=80)),
        logged[:, 5] + rng.normal(0, 0.3, 80),
    )
    assert "raw counts" in sg.select(frame, y, keep="age").notes[-1]
    fit = sg.select(frame, y, keep="age", transform="log-cpm", min_expression=1)
    assert (fit.names, fit.n_candidates) == (["g5"], 190)
    expected = fit.intercept + fit.coef[5] * logged[:, 5] + fit.coef[200] * frame["age"]
    np.testing.assert_allclose(fit.predict(frame.iloc[:3, ::-1]), expected[:3])
    with pytest.raises(sg.InputError, match="column 'age'"):
        sg.select(frame, y, transform="log")


@pytest.mark.filterwarnings("ignore::sparsegic.DataWarning")
def test_text_is_trimmed_for_prediction_as_it_was_for_fitting(rng):
    padded = pd.DataFrame({"site": rng.choice(["north ", " south", "west", "NA"], 120)})
    fit = sg.select(padded, 3.0 * (padded["site"] == "north ") + rng.standard_normal(120))
    clean = pd.DataFrame({"site": padded["site"].str.strip().replace("NA", None)})
    assert fit.names == ["site"]
    np.testing.assert_array_equal(fit.predict(padded), fit.predict(clean))
