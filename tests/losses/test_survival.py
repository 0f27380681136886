"""Start and stop times, and survival curves, against sums over the risk sets written out."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import sparsegic as sg
from sparsegic.data.prepare import prepare
from sparsegic.resampling.scores import concordance


def cohort(rng, n=300, p=30):
    """Whole days, so that stops tie with each other and with starts."""
    X, start = rng.standard_normal((n, p)), rng.integers(0, 15, n) * (rng.random(n) < 0.7)
    wait, limit = rng.exponential(15 * np.exp(X[:, 1] - X[:, 0])), rng.uniform(0, 50, n)
    return X, np.c_[start, start + np.ceil(np.minimum(wait, limit)), wait < limit], rng.choice(["a", "b"], n)


def efron(y, eta, strata):
    """The log partial likelihood, and the hazard at each stratum's event times."""
    (start, stop, event), total, hazards = y.T, 0.0, {}
    for stratum, time in sorted(set(zip(strata[event > 0], stop[event > 0], strict=True))):
        at_risk = (strata == stratum) & (start < time) & (time <= stop)
        failing = at_risk & (stop == time) & (event > 0)
        sums = np.exp(eta[at_risk]).sum() - np.arange(failing.sum()) / failing.sum() * np.exp(eta[failing]).sum()
        total, hazards[stratum, time] = total + eta[failing].sum() - np.log(sums).sum(), np.sum(1 / sums)
    return total, hazards


@pytest.mark.parametrize("spread", [1, 25])
def test_the_deviance_with_late_entry_even_where_risks_differ_vastly(rng, spread):
    X, y, strata = cohort(rng)
    loss, eta = prepare(X, y, family="cox", strata=strata).problem.loss, spread * (X[:, 2] - X[:, 2].mean())
    expected = 2 * (efron(y, 0 * eta, strata)[0] - efron(y, eta, strata)[0])
    assert loss.at(eta[None]).deviance - loss.at(0 * eta[None]).deviance == pytest.approx(expected, rel=1e-8)


def test_the_hessian_with_late_entry(rng):
    X, y, strata = cohort(rng)
    loss, block, coef = prepare(X, y, family="cox", strata=strata).problem.loss, X.T[:3].copy(), np.ones((1, 3))
    slopes = [
        (loss.at((coef - h) @ block).residual - loss.at((coef + h) @ block).residual)[0] for h in 1e-5 * np.eye(3)
    ]
    assert loss.at(coef @ block).hessian(block) == pytest.approx(np.array(slopes) @ block.T / 2e-5, rel=1e-5)


def test_coefficients_match_statsmodels(rng):
    X, y, strata = cohort(rng)
    fit = sg.select(X, y, family="cox", strata=strata)
    # statsmodels counts a row as at risk at its very start.
    oracle = sm.PHReg(y[:, 1], X[:, :2], y[:, 2], entry=y[:, 0] + 0.5, strata=strata, ties="efron").fit()
    assert fit.coefficients == pytest.approx(dict(zip(["x0", "x1"], oracle.params, strict=True)), rel=1e-5)


def test_cutting_follow_up_into_intervals_changes_nothing(rng):
    X, y, _ = cohort(rng)
    cut = np.flatnonzero((y[:, 0] < 10) & (y[:, 1] > 10))
    pieces = np.vstack([y, y[cut]])
    pieces[cut, 1:], pieces[len(y) :, 0] = (10, 0), 10
    order = np.r_[np.arange(len(y)), cut].argsort(kind="stable")
    whole, split = sg.select(X, y, family="cox"), sg.select(np.vstack([X, X[cut]])[order], pieces[order], family="cox")
    assert split.coefficients == pytest.approx(whole.coefficients, rel=1e-5)
    assert split.predict_survival(X[:5], [5, 20]) == pytest.approx(whole.predict_survival(X[:5], [5, 20]), rel=1e-4)


@pytest.mark.parametrize("function", [sg.select, sg.posterior])
def test_survival_curves_from_a_saved_model(rng, tmp_path, function):
    (X, y, strata), offset, times = cohort(rng), rng.normal(0, 0.2, 300), [-1, 3, 3.5, 20, 1000]
    function(X, y, family="cox", strata=strata, offset=offset).save(tmp_path / "model.json")
    fit = sg.load(tmp_path / "model.json")
    eta = fit.predict(X, offset=offset, kind="link")
    hazards = efron(y, eta, strata)[1]
    cumulative = [[sum(h for (s, t), h in hazards.items() if s == own and t <= end) for end in times] for own in strata]
    curves = fit.predict_survival(X, times, strata=strata, offset=offset)
    assert curves == pytest.approx(np.exp(-np.exp(eta)[:, None] * cumulative), abs=1e-8)
    assert fit.predict_survival(X[:1], 3, strata=strata[0], offset=offset[0]) == pytest.approx(curves[:1, 1:2])


def test_concordance_compares_only_rows_at_risk(rng):
    X, y, _ = cohort(rng, 80)
    (start, stop, event), risks = y.T, X[:, 0].round()
    outlives = (stop > stop[:, None]) | ((stop == stop[:, None]) & (event == 0))
    pairs = (event[:, None] > 0) & outlives & (start < stop[:, None])
    expected = np.mean((np.sign(risks[:, None] - risks)[pairs] + 1) / 2)
    assert concordance(np.array([stop, event, 0 * stop, start]), risks, np.ones(80)) == pytest.approx(expected)


def test_refusals(rng):
    X, y, strata = cohort(rng)
    fit = sg.select(X, y, family="cox", strata=strata)
    for call, message in (
        (lambda: fit.predict_survival(X, 1), "fitted with strata"),
        (lambda: fit.predict_survival(X, 1, strata="c"), "stratum 'c'"),
        (lambda: fit.predict_survival(X, [np.nan], strata="a"), "times has NaN"),
        (lambda: sg.select(X, X[:, 0]).predict_survival(X, 1), "no survival curves"),
        (lambda: sg.select(X, y[:, [1, 0, 2]], family="cox"), "row 0 starts at"),
    ):
        with pytest.raises(sg.InputError, match=message):
            call()


def test_the_command_line_has_ratios_baselines_and_curves(rng, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, strata = cohort(rng)
    stage = np.where(X[:, 0] > 1, "late", np.where(X[:, 0] > 0.3, "middle", "early"))
    table = pd.DataFrame(
        {"t0": y[:, 0], "t1": y[:, 1], "died": y[:, 2], "site": strata, "stage": stage, "dose": X[:, 1]}
    )
    table.to_csv("cohort.csv", index=False)
    flags = "select", "cohort.csv", "--start", "t0", "--target", "t1", "--event", "died", "--strata", "site"
    status, out, _ = run(*flags, "--save", "m.json", "--out", "t.csv", "--cv", 3, "--report", "r.html")
    fit = sg.select(table[["stage", "dose"]], y, family="cox", strata=strata)
    assert status == 0
    assert "hazard ratio" in out
    assert "stage=early" in out
    written = pd.read_csv("t.csv").set_index("column")
    assert written["hazard ratio"].to_dict() == pytest.approx({k: np.exp(v) for k, v in fit.coefficients.items()})
    assert written["baseline level"]["stage=late"] == fit.to_dict()["baselines"]["stage"] == "early"
    out = run("predict", "m.json", "cohort.csv", "--times", "5,20", "--strata", "site", "--json")[1]
    assert json.loads(out)["survival at 20"] == pytest.approx(fit.predict_survival(table, 20, strata=strata)[:, 0])
