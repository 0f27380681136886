"""The further families, against finite differences and independent implementations."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression, QuantileRegressor

import sparsegic as sg
from sparsegic.data.prepare import prepare
from sparsegic.losses import Gamma
from sparsegic.losses.loss import flat, unflat
from sparsegic.resampling.scores import concordance
from sparsegic.screening import SCREENERS

NAMES = ["cox", "multinomial", "negative-binomial", "gamma", "huber", "quantile"]


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


def clear(name, p=60):
    data = sg.simulate(250, p, 3, family=name, correlation=0.3, signal=2 if name in ("huber", "quantile") else 1.3)
    if name == "cox":
        data.y[:, 0] = np.ceil(4 * data.y[:, 0])  # many ties
    return data


def test_derivatives_match_finite_differences(name, rng):
    data, n, h = clear(name), 250, 1e-6
    rows = {"sample_weight": rng.uniform(0.5, 2, n), "frequency": rng.integers(1, 4, n)}
    rows |= {"strata": rng.integers(3, size=n)} if name == "cox" else {}
    loss = prepare(data.X, data.y, family=name, **rows).problem.loss
    block, coef = rng.standard_normal((4, n)), rng.normal(0, 0.3, (1, 4 * loss.width))

    def at(coef):
        local = loss.at(unflat(coef, loss.width) @ block)
        return np.r_[local.deviance / 2, -flat(local.residual @ block.T)[0]]

    slopes = np.array([(at(coef + step) - at(coef - step)) / (2 * h) for step in h * np.eye(coef.size)])
    np.testing.assert_allclose(slopes[:, 0], at(coef)[1:], rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(slopes[:, 1:], loss.at(unflat(coef, loss.width) @ block).hessian(block), atol=1e-4)
    assert np.isfinite([loss.at(sign * 1e4 * block[: loss.width]).deviance for sign in (1, -1)]).all()


@pytest.mark.parametrize("family", [Gamma(), sg.Huber(0.7), sg.Quantile(0.8, 0.3)], ids=repr)
def test_fenchel_gap_matches_numerical_minimization(family):
    def tilted(eta):
        return family.evaluate(np.ones(1), np.array([eta]))[0][0] + 0.3 * eta

    gap = family.fenchel_gap(np.ones(1), np.array([-0.8]), np.array([0.3]))[0]
    assert gap == pytest.approx(tilted(-0.8) - minimize_scalar(tilted).fun)


def test_cox_matches_statsmodels(rng):
    data, strata, offset = clear("cox"), rng.choice(list("abc"), 250), rng.normal(0, 0.2, 250)
    fit = sg.select(data.X, data.y, family="cox", strata=strata, offset=offset, keep=[0])
    columns = np.r_[data.support, 0]
    theirs = sm.PHReg(data.y[:, 0], data.X[:, columns], data.y[:, 1], strata=strata, offset=offset, ties="efron").fit()
    assert fit.support.tolist() == data.support.tolist()
    np.testing.assert_allclose(fit.coef[columns], theirs.params, rtol=1e-5)
    assert np.log(fit.predict(data.X, offset=0)).mean() == pytest.approx(0, abs=1e-6)


def test_multinomial_matches_scikit_learn():
    data = clear("multinomial")
    labels = np.array(list("wxyz"))[data.y.astype(int)]
    fit, X = sg.select(data.X, labels), data.X[:, data.support]
    theirs = LogisticRegression(alpha=0, tol=1e-10, max_iter=1000).fit(X, labels)
    assert (fit.family, fit.support.tolist(), fit.rank) == ("multinomial", data.support.tolist(), None)
    np.testing.assert_allclose(fit.coef[data.support], theirs.coef_.T, atol=1e-4)
    np.testing.assert_allclose(fit.predict_proba(data.X), theirs.predict_proba(X), atol=1e-5)
    assert fit.predict(data.X).tolist() == theirs.predict(X).tolist()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["negative-binomial", "gamma", "huber"])
def test_refit_and_parameter_match_statsmodels(name):
    data = clear(name)
    fit, X = sg.select(data.X, data.y, family=name), sm.add_constant(data.X[:, data.support])
    theirs = {
        "negative-binomial": lambda: sm.NegativeBinomial(data.y, X).fit(method="newton", disp=0, maxiter=200),
        "gamma": lambda: sm.GLM(data.y, X, sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-12),
        "huber": lambda: sm.RLM(data.y, X).fit(conv="coefs", tol=1e-12, maxiter=200),
    }[name]()
    ours = np.r_[fit.intercept, fit.coef[data.support], next(iter(fit.parameters.values()))]
    np.testing.assert_allclose(ours, np.r_[theirs.params, theirs.scale][:5], rtol=1e-4)


@pytest.mark.parametrize("level", [0.25, 0.5, 0.9])
def test_quantile_matches_scikit_learn(level, rng):
    data, weights = sg.simulate(1500, 40, 3, family="quantile"), rng.uniform(1, 3, 1500)
    fit = sg.select(data.X, data.y, family=sg.Quantile(level), sample_weight=weights)
    theirs = QuantileRegressor(quantile=level, alpha=0).fit(data.X[:, data.support], data.y, weights)
    np.testing.assert_allclose(
        np.r_[fit.intercept, fit.coef[data.support]], np.r_[theirs.intercept_, theirs.coef_], 1e-6
    )


def test_frequencies_repeat_rows_and_weights_of_zero_remove_them(name, rng):
    data, counts = clear(name), rng.integers(0, 3, 250)
    rows = np.arange(250).repeat(counts)
    fit = sg.select(data.X, data.y, family=name, frequency=counts, sample_weight=100)
    repeated = sg.select(data.X[rows], data.y[rows], family=name, dependence="none")
    np.testing.assert_allclose(fit.coef, repeated.coef, atol=1e-4)
    assert fit.criterion == pytest.approx(repeated.criterion, rel=1e-3)


@pytest.mark.parametrize("name", ["gamma", "huber", "quantile"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_units_of_y_do_not_matter(name, scale):
    data = clear(name)
    fit, scaled = (sg.select(data.X, data.y * factor, family=name) for factor in (1, scale))
    np.testing.assert_allclose(scaled.predict(data.X) / scale, fit.predict(data.X), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["negative-binomial", "gamma", "huber", "quantile"])
def test_constant_and_exact_responses(name, rng):
    X = rng.standard_normal((60, 200))
    assert sg.select(X, np.full(60, 3.0), family=name).predict(X) == pytest.approx(3)
    eta = 3 + X[:, 4] - X[:, 9]
    assert sg.select(X, eta if name in ("huber", "quantile") else np.exp(eta), family=name).support.tolist() == [4, 9]


def test_duplicates_constants_and_sorted_rows(name):
    data = clear(name)
    order = np.lexsort(np.atleast_2d(data.y.T))
    X = np.column_stack([data.X, np.ones(250), data.X[:, data.support[0]]])
    fit = sg.select(X[order], data.y[order], family=name)
    assert (fit.support.tolist(), fit.dependence) == (data.support.tolist(), "none")
    assert [other.name for other in fit.units[0].substitutes if other.equivalent] == ["x61"]


@pytest.mark.parametrize("name", ["cox", "multinomial"])
def test_a_perfect_predictor_gets_finite_coefficients(name, rng):
    X = rng.standard_normal((90, 100))
    y = np.column_stack([np.exp(X[:, 5]), np.ones(90)]) if name == "cox" else np.digitize(X[:, 5], [-0.5, 0.5])
    fit = sg.select(X, y, family=name)
    assert (fit.support.tolist(), fit.separated, np.isfinite(fit.coef).all()) == ([5], True, True)


def test_the_default_search_finds_the_exhaustive_minimum(name):
    data = sg.simulate(90, 8, 3, family=name, correlation=0.8, signal=0.9, seed=3)
    family = (fit := sg.select(data.X, data.y, family=name)).schema.response.family
    family = type(family)(**fit.parameters)
    found = (sg.select(data.X, data.y, family=family, criterion=fit.rule, search=s) for s in ("auto", "exhaustive"))
    assert next(found).criterion == pytest.approx(next(found).criterion, abs=1e-3)


def test_screeners_keep_clear_effects(name):
    data = clear(name, 600)
    for method in set(SCREENERS) - ({"tilted"} if name == "multinomial" else set()):
        assert set(data.support) <= set(sg.screen(data.X, data.y, method, 40, family=name).support), method


def test_evidence_and_estimators(name):
    data, options = clear(name), {"family": name}
    assert {f"x{j}" for j in data.support} <= set(sg.associations(data.X, data.y, **options).names[:5])
    scores = sg.cross_validate(data.X, data.y, 3, **options).scores
    assert scores.get("concordance", scores.get("accuracy", scores.get("R²"))) > 0.3
    model = sg.GICClassifier() if name == "multinomial" else sg.GICRegressor(name)
    assert model.fit(data.X, data.y).score(data.X, data.y) > 0.4
    assert model.support_.tolist() == data.support.tolist()
    if name != "multinomial":
        p_values = sg.split_inference(data.X, data.y, 3, **options).p_values
        assert {unit for unit, p in p_values.items() if p < 0.05} == {f"x{j}" for j in data.support}


def test_concordance_counts_pairs(rng):
    time, event, risk = rng.integers(8, size=50), rng.integers(2, size=50), rng.integers(6, size=50)
    known = (event[:, None] == 1) & ((time[:, None] < time) | ((time[:, None] == time) & (event == 0)))
    expected = (np.sign(risk[:, None] - risk)[known].mean() + 1) / 2
    assert concordance(np.array([time, event, 0 * time], float), risk * 1.0, np.ones(50)) == pytest.approx(expected)


def test_the_command_line_saves_predicts_and_reports(name, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = clear(name)
    response = {"y": data.y[:, 0], "status": data.y[:, 1].astype(bool)} if name == "cox" else {"y": data.y}
    pd.DataFrame(data.X).add_prefix("x").assign(**response).to_csv("t.csv", index=False)
    flags = {"cox": ["--event", "status"], "quantile": ["--quantile", 0.4]}.get(name, ["--family", name])
    outputs = ["--save", "m.json", "--report", "r.html", "--out", "o.csv", "--marginal", "a.csv"]
    status, out, _ = run("select", "t.csv", "--target", "y", *flags, *outputs)
    fit, loaded = sg.select(data.X, data.y, family=sg.Quantile(0.4) if name == "quantile" else name), sg.load("m.json")
    assert (status, out, loaded.parameters) == (0, f"{loaded}\n", pytest.approx(fit.parameters))
    predicted = json.loads(run("predict", "m.json", "t.csv", "--json")[1])
    np.testing.assert_allclose(predicted["prediction"], fit.predict(data.X), rtol=1e-6)
    assert len(predicted) == (6 if name == "multinomial" else 2)
    assert np.corrcoef(*(loaded.predict(data.X, kind="link", averaged=a).ravel() for a in (False, True)))[0, 1] > 0.98


@pytest.mark.parametrize(
    ("file", "flags", "family", "size"),
    [
        ("srbct", ["--target", "y", "--family", "multinomial"], "multinomial", 3),
        ("sorlie", ["--target", "time", "--event", "status"], "cox", 1),
        (
            "oaks_counts",
            ["--target", "E_alphitoides", "--family", "negbin", "--transform", "log", "--max-size", "1"],
            "negative-binomial",
            1,
        ),
    ],
)
def test_public_tables(public_data, run, file, flags, family, size):
    result = json.loads(run("select", public_data / f"{file}.csv.gz", *flags, "--json")[1])
    assert (result["family"], len(result["selected"])) == (family, size)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.arange(20.0), {"family": "cox"}, "two columns"),
        (np.column_stack([np.arange(20), np.arange(20) % 2 + 1]), {"family": "cox"}, "must be 1, or 0"),
        (np.column_stack([np.arange(20), np.zeros(20)]), {"family": "cox"}, "every time is censored"),
        (np.arange(20.0), {"strata": np.arange(20) % 2}, "only to the cox family"),
        (np.arange(20.0), {"family": "gamma"}, "above zero; y is 0 at row 0"),
        (np.arange(20.0) - 1, {"family": "negbin"}, "cannot be negative"),
        (list("ab" * 9 + "aB"), {}, "'B' has a single row"),
        (list("abcdefghijklmnopqrst"), {}, "too many"),
        (list("abcd" * 5), {"offset": np.arange(20)}, "takes none"),
    ],
)
def test_bad_responses(rng, y, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.select(rng.standard_normal((20, 5)), y, **options)


@pytest.mark.parametrize("name", ["huber", "quantile"])
def test_a_response_that_is_mostly_one_value(name, rng):
    X = rng.standard_normal((200, 300))
    fit = sg.select(X, np.maximum(3 * X[:, 0] + rng.normal(0, 0.3, 200), 0.5), family=name)
    assert fit.support.tolist() == [0]
    assert list(fit.parameters.values())[name == "quantile"] > 0.05
