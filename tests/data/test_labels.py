"""Labelled arguments go by their labels, and masked values are missing."""

from decimal import Decimal

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pyarrow
import pytest

import sparsegic as sg


@pytest.fixture(params=["numbers", "names"])
def frame(request, rng):
    index = None if request.param == "numbers" else [f"s{i}" for i in range(90)]
    frame = pd.DataFrame(rng.standard_normal((90, 8)), index, list("abcdefgh"))
    return frame.assign(y=2 * frame["c"] - frame["f"] + rng.standard_normal(90))


def shuffled(values, seed=0):
    return values.sample(frac=1, random_state=seed)


def test_every_argument_about_rows_is_matched_by_its_index(frame, rng):
    X, y = frame[list("abcdef")], frame["y"]
    arguments = {
        "covariates": frame[["g"]],
        "sample_weight": frame["h"] ** 2 + 1,
        "offset": frame["h"] / 2,
        "dependence": pd.Series(np.arange(90) // 3, frame.index),
    }
    mixed = {name: shuffled(values, seed) for seed, (name, values) in enumerate(arguments.items(), 1)}
    fit, expected = sg.select(X, shuffled(y), **mixed), sg.select(X, y, **arguments)
    assert fit.coefficients == pytest.approx(expected.coefficients)
    assert "Matched to the rows by their index" in fit.notes[-1]
    np.testing.assert_allclose(
        fit.predict(X, covariates=mixed["covariates"], offset=mixed["offset"]),
        fit.predict(X, covariates=frame[["g"]].to_numpy(), offset=frame["h"].to_numpy() / 2),
    )
    scores = [sg.cross_validate(X, own, 3, **given).scores for own, given in ((y, arguments), (shuffled(y), mixed))]
    assert scores[0] == pytest.approx(scores[1])
    weighted = sg.select(X.to_numpy(), y, sample_weight=mixed["sample_weight"])
    np.testing.assert_allclose(weighted.coef, sg.select(X, y, sample_weight=arguments["sample_weight"]).coef)


def test_times_events_and_strata(frame):
    X, y = frame.drop(columns="y"), pd.DataFrame({"time": np.exp(frame["y"]), "event": frame["a"] < 1})
    strata = frame["b"] > 0
    fit = sg.select(X, shuffled(y), family="cox", strata=shuffled(strata, 1))
    assert fit.coefficients == pytest.approx(sg.select(X, y, family="cox", strata=strata).coefficients)


@pytest.mark.parametrize("wrap", [lambda matrix: matrix, sg.Kinship])
def test_a_kinship_frame_is_matched_in_both_directions(frame, rng, wrap):
    X, y = frame.drop(columns="y"), frame["y"] + rng.standard_normal(30).repeat(3)
    kinship = pd.DataFrame(np.kron(np.eye(30), np.ones((3, 3))), frame.index, frame.index)
    fit = sg.select(X, y, dependence=wrap(shuffled(shuffled(kinship).T, 1)))
    assert fit.coefficients == pytest.approx(sg.select(X, y, dependence=kinship.to_numpy()).coefficients)


def test_a_fresh_numbering_goes_by_position_and_other_labels_are_refused(frame):
    X, y = shuffled(frame.drop(columns="y"))[:70], shuffled(frame["y"])[:70]
    expected = sg.select(X, y).coefficients
    assert sg.select(X, y.reset_index(drop=True)).coefficients == expected
    assert sg.select(X.reset_index(drop=True), y).coefficients == expected
    assert sg.select(X, frame["y"]).coefficients == expected
    with pytest.raises(sg.InputError, match=r"y is matched to the rows by its index, which lacks the labels"):
        sg.select(X, shuffled(frame["y"], 1)[:70])


def test_series_about_columns_are_matched_by_name(frame):
    X, y = frame.drop(columns="y"), frame["y"]
    groups = pd.Series(list("uuvvwwxx"), X.columns)
    assert sg.select(X, y, groups=shuffled(groups)).names == sg.select(X, y, groups=list(groups)).names == list("cdef")
    assert sg.select(X, y, groups=pd.Series({"d": "v", "c": "v", "other": "v", "a": None})).names == list("cdf")
    assert sg.select(X, y, keep=shuffled(groups) == "v").to_dict()["kept"] == ["c", "d"]
    with pytest.raises(sg.InputError, match="names none of them"):
        sg.select(X, y, groups=groups.rename(str.upper))


def test_a_number_that_could_be_a_name_or_a_position_is_refused(frame):
    X, y = frame.drop(columns="y"), frame["y"]
    with pytest.raises(sg.InputError, match="1 could be the name of a column or the position"):
        sg.select(X.set_axis(range(1, 9), axis=1), y, keep=[1])
    assert sg.select(X.set_axis(range(1, 9), axis=1), y, keep=["1"]).to_dict()["kept"] == ["1"]
    assert sg.select(X.set_axis(range(2000, 2008), axis=1), y, keep=[2002]).names == ["2005"]
    assert sg.select(X.set_axis(range(8), axis=1), y, keep=[2]).names == ["5"]


def test_masked_values_are_missing(frame):
    X, y = frame.drop(columns="y"), np.ma.masked_equal(np.r_[-999, frame["y"][1:]], -999)
    assert sg.select(X, y).coefficients == pytest.approx(sg.select(X[1:], y[1:]).coefficients)
    with pytest.raises(sg.InputError, match="offset has NaN at row 0"):
        sg.select(X, frame["y"], offset=y)
    with pytest.raises(sg.InputError, match="NaN at row 0, column 8"):
        sg.select(dask.array.ma.masked_equal(dask.array.from_array(np.c_[X, y.data], (30, 4)), -999), frame["y"])
    with pytest.raises(ValueError, match="NaN"):
        sg.GICRegressor().fit(X.to_numpy(), y)


def test_responses_of_other_libraries(frame):
    X, y = frame.drop(columns="y"), frame["y"].round(3)
    assert sg.select(X, y.map(lambda value: Decimal(str(value)))).coefficients == sg.select(X, y).coefficients
    assert sg.select(X, pyarrow.table({"y": y})).coefficients == sg.select(X, y).coefficients
    assert sg.select(X, pyarrow.table({"y": y, "z": y + frame["a"]})).to_dict()["responses"] == ["y", "z"]


def test_lazy_frames_and_copies_of_memory_maps(frame, tmp_path):
    with pytest.raises(sg.InputError, match="lazy frame"):
        sg.select(dask.dataframe.from_pandas(frame), frame["y"])
    np.save(tmp_path / "X.npy", np.tile(frame.drop(columns="y"), 100))
    copy = np.load(tmp_path / "X.npy", mmap_mode="r").astype("f4")
    assert sg.select(copy, frame["y"]).names == ["x2", "x5"]
    with pytest.raises(sg.InputError, match="pass others as they are"):
        sg.on_disk(copy)
