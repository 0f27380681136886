"""Curves and interactions."""

import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.interpolate import CubicSpline
from scipy.special import expit
from scipy.stats import f

import sparsegic as sg
from sparsegic.criteria import Calibrated
from sparsegic.data.expansion import Expansion
from sparsegic.data.prepare import prepare
from sparsegic.engine.terms import settle_terms
from sparsegic.models.columns import Columns
from sparsegic.models.options import read_options
from sparsegic.terms.derived import Curve, Terms
from tests.storages import STORAGES

BOTH = {"smooth": True, "interactions": True}
TRUTH = {"age", "dose", "weight", "age:dose", "s(weight)"}


def trial(rng, n=400, p=60):
    """Neither the dose nor the weight has a slope."""
    X = (
        pd.DataFrame(rng.standard_normal((n, p)))
        .add_prefix("z")
        .rename(columns={"z3": "dose", "z1": "age", "z7": "weight"})
    )
    return X + 5, X.age + X.age * X.dose + 1.5 * abs(X.weight) - 1.2


def names(fit):
    return {unit.name for unit in fit.units}


def test_a_curve_with_its_line_spans_the_natural_splines(rng):
    values, ones = rng.lognormal(size=200), np.ones(200)
    curve = Curve.fit(0, values, ones, ones)
    oracle = CubicSpline(curve.knots, rng.standard_normal(5), bc_type="natural")
    grid = np.r_[-1e4, np.linspace(-3, 20, 60), 1e4]
    within = np.clip(grid, *curve.knots[[0, -1]])
    target, basis = (
        oracle(within) + oracle(within, 1) * (grid - within),
        np.c_[grid**0, grid, curve.evaluate(grid[None]).T],
    )
    assert basis @ np.linalg.lstsq(basis, target)[0] == pytest.approx(target, abs=1e-6)
    own = np.vstack([values, curve.evaluate(values[None])])
    assert np.corrcoef(own) == pytest.approx(np.eye(4), abs=1e-9)


def test_terms_bring_their_parents_and_the_refit_is_least_squares(rng):
    X, eta = trial(rng)
    fit = sg.select(X, y := eta + rng.standard_normal(400), **BOTH)
    assert names(fit) == TRUTH
    assert fit.names == ["age", "dose", "weight"]
    knots = np.quantile(X.weight, [0.025, 0.25, 0.5, 0.75, 0.975], method="inverted_cdf")
    spline, within = CubicSpline(knots, np.eye(5), bc_type="natural"), np.clip(X.weight, *knots[[0, -1]]).to_numpy()
    bases = spline(within) + spline(within, 1) * (X.weight.to_numpy() - within)[:, None]
    oracle = sm.OLS(y.to_numpy(), np.c_[X.age * X.dose, X.age, X.dose, bases]).fit()
    assert fit.predict(X[["weight", "dose", "age"]]) == pytest.approx(oracle.fittedvalues)
    assert fit.coefficients["age:dose"] == pytest.approx(oracle.params[0])
    assert np.ptp(fit.curve("weight", X.weight) - bases @ oracle.params[3:]) < 1e-8
    assert fit.rescore().criterion == pytest.approx(fit.criterion)


def test_a_parent_without_a_slope_is_brought_along_unpaid(rng):
    n, p, X = 400, 200, rng.standard_normal((400, 200))
    y = X[:, 0] + (product := np.prod(X[:, :2] - X[:, :2].mean(axis=0), axis=1)) + rng.standard_normal(n)
    fit = sg.select(X, y, interactions=True, criterion=Calibrated(0.05, multipliers={}))
    assert [unit.name for unit in fit.units] == ["x0", "x1", "x0:x1"]
    assert fit.deviance == pytest.approx(sm.OLS(y, np.c_[np.ones(n), X[:, :2], product]).fit().ssr)
    # The line is the best of p, and so is its partner.
    prices = [n * np.log1p(f.isf(share * 0.05 / p, 1, df) / df) for share, df in ((0.8, n - 2), (0.1, n - 3))]
    without_parent = sm.OLS(y, np.c_[np.ones(n), X[:, 0], product]).fit().ssr
    assert fit.criterion == pytest.approx(n * np.log(without_parent / n) + sum(prices))
    assert len(sg.select(X, y, interactions=True, max_size=2).units) <= 2


@pytest.mark.parametrize("seed", range(6))
def test_the_search_finds_the_least_criterion_of_all_hierarchical_models(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((150, 4)) + 0.5 * rng.standard_normal((150, 1))
    y = X[:, 0] + 0.35 * X[:, 0] * X[:, 1] + 0.3 * X[:, 2] ** 2 + rng.standard_normal(150)
    expansion, pairs = Expansion(prepare(X, y), True, True), [*product([-1], range(4)), *combinations(range(4), 2)]
    options = read_options(criterion=sg.select(X, X[:, 0] + rng.standard_normal(150)).rule)
    board = Columns(expansion.with_terms(Terms(expansion.make_terms(pairs))), options, "sparse").steps.board
    slots = range(len(board.pool))
    least = min(board.value(board.fit(model)) for size in range(5) for model in combinations(slots, size))
    assert sg.select(X, y, criterion=options.rule, **BOTH).criterion <= least + 1e-6


@pytest.mark.parametrize(
    "family", ["binomial", "poisson", "multinomial", "cox", "negbin", "gamma", "huber", "quantile"]
)
def test_every_family(rng, family):
    X, eta = trial(rng, 700, 20)
    y = {
        "binomial": rng.random(700) < expit(2 * eta),
        "multinomial": np.argmax(np.outer(eta, [2, 0, -2]) + rng.gumbel(size=(700, 3)), axis=1),
        "cox": np.c_[rng.exponential(np.exp(-eta)), rng.random(700) < 0.8],
        "gamma": rng.gamma(3, np.exp(eta / 2)),
    }.get(family, rng.poisson(np.exp(1 + eta / 3)) if family in ("poisson", "negbin") else eta + rng.standard_t(3, 700))
    post = sg.posterior(X, y, family=family, **BOTH)
    assert names(post.selection) == TRUTH
    assert min(post.terms["age:dose"], post.terms["s(weight)"], *post.inclusion[[1, 3, 7]]) > 0.95
    assert abs(np.corrcoef(post.predict(X, kind="link").reshape(700, -1)[:, 0], eta)[0, 1]) > 0.95


def test_straight_lines_seldom_get_a_false_term():
    draws = (sg.simulate(n=200, p=100, s=3, seed=seed) for seed in range(40))
    assert sum(any(set(":(") & set(name) for name in names(sg.select(d.X, d.y, **BOTH))) for d in draws) <= 2


def test_a_parent_with_no_slope_does_not_draw_all_columns_into_the_pool(rng):
    X, eta = trial(rng, p=3000)
    model = settle_terms(prepare(X, eta + rng.standard_normal(400)), read_options(**BOTH))
    assert np.count_nonzero(model.pool_units() < 3000) < 1000


def test_text_columns_interact_by_level(rng):
    X, _ = trial(rng, p=10)
    X["arm"], X["sex"] = rng.choice(["a", "b", "c"], 400, p=[0.5, 0.25, 0.25]), rng.choice(["f", "m"], 400)
    y = 2 * X.age + 2 * (X.arm == "b") * X.age + 3 * ((X.arm == "c") & (X.sex == "m")) + rng.standard_normal(400)
    fit = sg.select(X, y, **BOTH)
    assert names(fit) == {"age", "arm", "sex", "age:arm", "arm:sex"}
    assert fit.predict(X) == pytest.approx(sm.OLS.from_formula("y ~ age*arm + arm*sex", X.assign(y=y)).fit().predict())
    assert fit.coefficients["age:arm=b"] == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"smooth": True}, {"s(weight)"}),
        ({"smooth": ["age", "dose"], "interactions": ["age", "weight"]}, set()),
        ({"interactions": ["age", "dose", "z0"]}, {"age:dose"}),
        ({"interactions": "dose"}, {"age:dose"}),
        ({"keep": ["dose", "weight"], **BOTH}, {"age:dose", "s(weight)"}),
        ({"groups": {"age": "patient", "weight": "patient"}, **BOTH}, {"age:dose", "s(weight)"}),
        ({"groups": {"a": ["age", "z0"], "b": ["z0", "dose"]}, **BOTH}, {"age:dose", "s(weight)"}),
        ({"dependence": np.arange(400) // 8, "covariates": np.arange(400) % 2, **BOTH}, {"age:dose", "s(weight)"}),
        ({"sample_weight": np.arange(400) % 4, "screen": "holp", **BOTH}, {"age:dose", "s(weight)"}),
        ({"frequency": 1 + (np.arange(400) < 9), "criterion": "ebic", **BOTH}, {"age:dose", "s(weight)"}),
        ({"max_size": 3, **BOTH}, {"s(weight)"}),
    ],
)
def test_options_combine(rng, options, expected):
    X, eta = trial(rng)
    fit = sg.select(X, eta + 0.7 * rng.standard_normal(400) + abs(X.weight - 5), **options)
    assert {name for name in names(fit) if set(":(") & set(name)} == expected
    assert np.isfinite(fit.predict(X, covariates=options.get("covariates"), averaged=True)).all()


@pytest.mark.parametrize("storage", ["sparse", "zarr, tiles", "plink", "dask, tiles", "array API"])
def test_every_storage_gives_the_dense_result(rng, tmp_path, storage):
    X = rng.binomial(2, 0.4, (200, 1000)).astype(float)
    y = 2 * X[:, 5] + 2 * (X[:, 5] - 1) * (X[:, 900] - 1) + 2 * (X[:, 40] == 1) + rng.standard_normal(200)
    dense, fit = sg.select(X, y, **BOTH), sg.select(stored := STORAGES[storage](X, tmp_path), y, **BOTH)
    assert names(dense) == {"x5", "x40", "x900", "s(x40)", "x5:x900"}
    assert fit.predict(stored) == pytest.approx(dense.predict(X), abs=1e-4)


def test_a_saved_posterior_is_whole(rng, tmp_path):
    X, eta = trial(rng)
    (post := sg.posterior(X, eta + rng.standard_normal(400), **BOTH)).save(tmp_path / "model.json")
    loaded = sg.load(tmp_path / "model.json")
    assert (str(loaded), str(loaded.selection)) == (str(post), str(post.selection))
    assert loaded.predict(3 * X) == pytest.approx(post.predict(3 * X))
    assert loaded.selection.rescore(error_rate=1e-3).criterion == post.selection.rescore(error_rate=1e-3).criterion
    assert loaded.discoveries(0.01).tolist() == [1, 3, 7]


def test_resampling_estimators_and_many_traits(rng):
    X, eta = trial(rng, p=15)
    y = eta + 0.5 * rng.standard_normal(400)
    assert sg.cross_validate(X, y, 3, **BOTH).scores["R²"] > 0.85
    assert max(sg.split_inference(X, y, 3, **BOTH).p_values[name] for name in ("age:dose", "s(weight)")) < 1e-6
    assert names(sg.select(X, y, criterion=sg.CV(3), **BOTH)) >= TRUTH
    assert sg.GICRegressor(**BOTH).fit(X, y).score(X, y) > 0.85
    assert names(sg.select_each(X, {"y": y}, **BOTH)["y"]) == TRUTH


def test_a_rare_level_gets_no_slope(rng):
    X = pd.DataFrame({"age": rng.standard_normal(300), "arm": ["rare"] * 3 + ["a", "a", "b"] * 99})
    fit = sg.select(X, 2 * X.age * (1 + (X.arm == "b")) + rng.standard_normal(300), interactions=True)
    assert set(fit.coefficients) == {"age", "arm=b", "arm=rare", "age:arm=b"}


def test_filled_gaps_give_a_two_valued_column_no_curve(rng):
    values, gaps = rng.random(300) < 0.5, rng.random(300) < 0.3
    X = pd.DataFrame(
        {"sign": np.where(gaps, np.nan, values), "dose": np.where(gaps[::-1], np.nan, rng.normal(size=300))}
    )
    y = 3 * gaps + X.dose.fillna(0) ** 2 + rng.standard_normal(300)
    assert names(sg.select(X, y, smooth=True)) == {"dose", "s(dose)"}


def test_degenerate_tables(rng):
    X = rng.standard_normal((120, 3))
    assert names(sg.select(X, X[:, 0] + X[:, 0] * X[:, 1], **BOTH)) == {"x0", "x1", "x0:x1"}
    assert names(sg.select(X[:, :1], X[:, 0] ** 2, keep=[0], **BOTH)) == {"s(x0)"}
    assert sg.posterior(X[:, :1], X[:, 0] ** 2, keep=[0], **BOTH).terms["s(x0)"] > 0.99
    for table, y in ((X, 0 * X[:, 0]), (0 * X, X[:, 0]), (X[:4], rng.standard_normal(4)), (X > 0, rng.random(120))):
        assert sg.posterior(table, y, **BOTH).selection.units == []


def test_refusals(rng):
    X, y = trial(rng)
    for table, response, options, message in (
        (X, np.c_[y, -y + X.z0], BOTH, "one response"),
        (X, y, {"search": "path", **BOTH}, "default search"),
        (X, y, {"smooth": ["wieght"]}, "wieght"),
        (X.assign(arm=np.resize(["a", "b"], 400)), y, {"smooth": "arm"}, "'arm' has levels"),
    ):
        with pytest.raises(sg.InputError, match=message):
            sg.select(table, response, **options)


def test_the_command_line_selects_reports_and_predicts(rng, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, eta = trial(rng, p=12)
    X.assign(y=eta + rng.standard_normal(400)).to_csv("trial.csv", index=False)
    X[["dose", "weight", "age"]].to_csv("new.csv", index=False)
    flags = "select", "trial.csv", "--target", "y", "--json"
    outputs = "--save", "m.json", "--report", "r.html", "--out", "t.csv"
    assert set(json.loads(run(*flags, "--smooth", "--interactions", *outputs)[1])["selected"]) == TRUTH
    assert "Each curved effect" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert json.loads(run("predict", "m.json", "new.csv", "--json")[1])["prediction"] == pytest.approx(
        sg.load("m.json").predict(X)
    )
    found = json.loads(run(*flags, "--interaction-columns", "age,dose", "--posterior", "--out", "t.csv")[1])
    assert found["selected"] == ["age", "dose", "age:dose"]
    assert pd.read_csv("t.csv")["probability"].min() > 0.95
