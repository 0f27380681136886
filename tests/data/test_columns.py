"""Which columns are levels, dates or copies of the response, and what new rows may lack."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import sparsegic as sg


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.standard_normal((240, 4)), columns=list("abcd"))


@pytest.mark.parametrize(
    "levels",
    [["<=20", "20-50", "5+"], ["1", "2", "3", "4", "5+"], ["< 50", ">= 50"], ["1", "2", "refused"], ["-", "+"]],
)
def test_a_few_grades_are_levels(X, rng, levels):
    X["grade"] = rng.choice(levels, 240)
    y = X["a"] + 3.0 * (X["grade"] == levels[0]) + rng.standard_normal(240)
    fit, oracle = sg.select(X, y), sg.select(X.astype({"grade": "category"}), y)
    assert (fit.names, fit.coefficients) == (["a", "grade"], oracle.coefficients)
    first = X["grade"] == levels[0]
    np.testing.assert_allclose(fit.predict(X[first]), oracle.predict(X)[first])


def test_an_ambiguous_column_is_refused_with_a_remedy_that_works(X, rng):
    X["cylinders"] = ["rotary", *rng.choice(["4", "6", "8"], 239)]
    y = 2.0 * (X["cylinders"] == "6") + rng.standard_normal(240)
    with pytest.raises(sg.InputError, match=r"'rotary' is not a plain number.*categorical=\['cylinders'\]"):
        sg.select(X, y)
    fit = sg.select(X, y, categorical=["cylinders"])
    assert fit.names == ["cylinders"]
    np.testing.assert_allclose(fit.predict(X[1:].astype({"cylinders": float})), fit.predict(X)[1:])
    assert sg.select(X[["a"]], y, covariates=X[["cylinders"]], categorical="cylinders").covariate_coef.shape == (3,)
    for function in (sg.screen, sg.path, sg.associations, sg.diagnostics.diagnose):
        assert function(X, y, categorical="cylinders") is not None


def test_codes_in_an_array_can_be_declared(X, rng):
    codes = rng.integers(3, size=240)
    fit = sg.select(array := np.c_[X, codes], y := 2.0 * (codes == 1) + rng.standard_normal(240), categorical=[4])
    np.testing.assert_allclose(fit.predict(array), y.mean() + pd.Series(y - y.mean()).groupby(codes).transform("mean"))


def test_a_limit_among_measurements_is_still_an_error(X):
    X["a"] = X["a"].abs().round(2).astype(str).mask(X["a"] < 0.3, "<LOD")
    with pytest.raises(sg.InputError, match="'<LOD' is not a plain number"):
        sg.select(X, X["b"] + X["c"])


def test_too_many_levels_are_refused_at_once(rng):
    X = pd.DataFrame({"zip": np.char.add("z", rng.integers(20_000, size=100_000).astype(str))})
    with pytest.raises(sg.InputError, match="levels of column 'zip' would need about"):
        sg.select(X, rng.standard_normal(100_000))


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%d", "%Y/%m/%d", "%Y%m%dT000000"])
def test_repeated_dates_are_numbers(X, rng, spelling):
    def dates(days):
        stamps = pd.to_datetime(days, unit="D")
        return stamps.strftime(spelling) if spelling else stamps

    days = 18_000 + rng.integers(0, 40, 240)
    y = X["a"] + days / 10 + rng.standard_normal(240)
    fit, oracle = sg.select(X.assign(day=dates(days)), y), sg.select(X.assign(day=days), y)
    assert fit.coefficients == pytest.approx(oracle.coefficients)
    np.testing.assert_allclose(fit.predict(X.assign(day=dates(days + 99))), oracle.predict(X.assign(day=days + 99)))


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y"])
def test_dates_in_other_spellings_are_left_out(X, rng, spelling):
    X["day"] = pd.to_datetime(18_000 + rng.integers(0, 4, 240), unit="D").strftime(spelling)
    fit = sg.select(X, y := X["a"] + rng.standard_normal(240))
    assert (fit.n_candidates, "not used: 'day'" in fit.notes[0]) == (4, True)
    assert sg.select(X, y, categorical="day").n_candidates == 5


def test_a_copy_of_the_response_is_left_out_unless_kept(X, rng):
    y = X["a"] + rng.standard_normal(240) / 2
    case, event = y > 0, rng.random(240) < 0.7
    for response, family, copies in [
        (y, None, {"again": y.mask(X["b"] > 1).astype("f4")}),
        (case, None, {"coded": 2 - case, "word": np.where(case, "ill", "well")}),
        (np.c_[np.exp(-y), event], "cox", {"days": (30.4 * np.exp(-y)).round(2), "alive": ~event}),
    ]:
        fit = sg.select(X.assign(**copies), response, family=family)
        assert fit.coefficients == pytest.approx(sg.select(X, response, family=family).coefficients)
        assert all(repr(name) in fit.notes[0] for name in copies)
    assert sg.select(X.assign(again=y), y, keep="again").coefficients == pytest.approx({"again": 1})


def test_a_new_level_gets_the_columns_average_effect(X, rng, tmp_path):
    X["site"] = rng.choice(["No ", "north", "south"], 240, p=[0.6, 0.3, 0.1])
    sg.select(X.astype({"site": "category"}), X["a"] + 2 * (X["site"] == "north") + X["b"] / 9).save(tmp_path / "m")
    fit = sg.load(tmp_path / "m")
    with pytest.warns(sg.DataWarning, match="'site' has levels that the model was not fitted to: 'west'"):
        assert fit.predict(X.assign(site="west")).mean() == pytest.approx(fit.predict(X).mean())


def test_gaps_in_new_rows_are_counted_and_an_empty_column_is_refused(X, rng, tmp_path):
    y = X["a"] + X["b"] + rng.standard_normal(240) / 2
    sg.select(X.assign(b=X["b"].mask(X["c"] > 0)), y).save(tmp_path / "m")
    fit = sg.load(tmp_path / "m")
    with pytest.warns(sg.DataWarning, match="treated as when fitting: 1, in 'b'"):
        assert np.isfinite(fit.predict(X[:1].assign(b=np.nan, d=np.nan))).all()
    for name, gap in [("a", np.nan), ("b", None), ("b", "NA")]:
        with pytest.raises(sg.InputError, match=f"'{name}', which is empty in every row"):
            fit.predict(X.assign(**{name: gap}))


def test_an_exposure_without_its_log(X, rng):
    people, years = rng.integers(2000, 90_000, 240), rng.uniform(0.5, 6, 240)
    with pytest.raises(sg.InputError, match=r"offset runs from .* give its logarithm"):
        sg.select(X, rng.poisson(people / 1000), family="poisson", offset=people)
    counts = rng.poisson(5 * years)
    assert "give its logarithm" in sg.select(X, counts, family="poisson", offset=years).notes[-1]
    assert "offset" not in " ".join(
        sg.select(X, rng.poisson(people / 1000), family="poisson", offset=np.log(people)).notes
    )


@pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial", "cox"])
def test_a_kept_column_that_separates_is_reported(X, rng, family):
    X["sex"] = rng.integers(2, size=240)
    ill = (X["a"] + rng.logistic(size=240) / 2 > 0) * X["sex"]
    y = {"multinomial": np.where(ill, 2, X["b"] + rng.normal(size=240) > 0), "cox": np.c_[rng.random(240), ill]}
    fit = sg.select(X, y.get(family, ill), family=family, keep="sex")
    assert fit.separated
    assert not sg.select(X, y.get(family, ill), family=family, keep="d", max_size=0).separated
    if family == "binomial":
        women = X["sex"] == 1
        oracle = sm.Logit(ill[women], sm.add_constant(X["a"][women])).fit(disp=0)
        assert fit.coefficients["a"] == pytest.approx(oracle.params["a"], rel=0.02)


def test_matched_sets_stay_whole_in_resampling(rng):
    X, sets = rng.standard_normal((300, 50)), np.arange(300) // 2
    first = rng.logistic(size=150) < 1.5 * (X[::2, 0] - X[1::2, 0])
    y = np.c_[np.ones(300), np.c_[first, ~first].ravel()]
    assert sg.split_inference(X, y, 5, family="cox", strata=sets).p_values["x0"] < 0.01


def test_a_class_too_small_to_resample_is_named(X):
    with pytest.raises(sg.InputError, match=r"the class 'yes' has too few rows \(1\)"):
        sg.cross_validate(X, ["no"] * 239 + ["yes"], 5)


def test_words_that_differ_in_capitals_are_one_level(X, rng):
    clean = X.assign(site=rng.choice(["north", "south"], 240))
    y = 2.0 * (clean["site"] == "north") + rng.standard_normal(240)
    typed = clean.assign(site=clean["site"].mask(X["a"] > 1, clean["site"].str.title() + "."))
    fit = sg.select(typed, y)
    assert (fit.coefficients, "north = North." in fit.notes[0]) == (sg.select(clean, y).coefficients, True)
    np.testing.assert_array_equal(fit.predict(clean.assign(site=clean["site"].str.upper())), fit.predict(clean))
