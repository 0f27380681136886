import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import sparsegic as sg
from sparsegic._linalg import orthonormal
from sparsegic.noise.jackknife import jackknife_variance


def confounded(rng, n=300, p=80):
    """The columns c0 to c3 are strong for the dose and weak for the outcome. The dose's effect is 0.5."""
    X = pd.DataFrame(rng.standard_normal((n, p))).add_prefix("c")
    shared = X.iloc[:, :4].sum(axis=1)
    X["dose"] = shared + 0.7 * rng.standard_normal(n)
    return X, 0.5 * X["dose"] + 0.15 * shared + X["c9"] + rng.standard_normal(n)


def test_the_estimate_and_its_error_match_statsmodels(rng):
    (X, y), weights = confounded(rng), rng.uniform(0.5, 2, 300)
    found = sg.effect(X, y, treatment="dose", sample_weight=weights, keep=["c20"])
    oracle = sm.WLS(y, sm.add_constant(X[["dose", "c20", *found.controls]]), weights).fit(cov_type="HC3")
    assert {"c0", "c1", "c2", "c3", "c9"} <= set(found.controls)
    assert (found.estimate, found.standard_error) == pytest.approx((oracle.params["dose"], oracle.bse["dose"]))
    assert sg.effect(X, y, "dose", level=1 - sg.effect(X, y, -1).p_value).interval[0] == pytest.approx(0, abs=1e-3)


def test_log_odds_match_statsmodels(rng):
    X, eta = confounded(rng, 600)
    X["dose"], y = np.where(X["dose"] > 0.5, "drug", "placebo"), np.where(rng.random(600) < expit(eta), "well", "ill")
    found = sg.effect(X, y, "dose")
    oracle = sm.Logit(y == "well", sm.add_constant(X.assign(dose=1.0 * (X.dose == "drug"))[["dose", *found.controls]]))
    assert found.estimate == pytest.approx(oracle.fit(disp=0).params["dose"], rel=1e-5)
    assert "dose=drug on the log odds of well against ill" in found.caption()


def test_the_clustered_variance_and_its_degrees_of_freedom_by_brute_force(rng):
    X, clusters, y = rng.standard_normal((60, 4)), rng.integers(9, size=60), rng.standard_normal(60)
    influence, spared = np.linalg.pinv(X)[0], np.eye(60) - X @ np.linalg.pinv(X)
    shifts = np.tile(influence, (9, 1))  # of the estimate, for each cluster left out, as a linear function of y
    for k, shift in enumerate(shifts):
        shift[clusters != k] -= np.linalg.pinv(X[clusters != k])[0]
    values = np.linalg.eigvalsh(shifts @ shifts.T)
    expected = np.sum((shifts @ y) ** 2), values.sum() ** 2 / np.sum(values**2)
    assert jackknife_variance(orthonormal(X.T.copy()), influence, spared @ y, clusters, np.ones(60)) == pytest.approx(
        expected
    )


def test_frequencies_repeat_rows(rng):
    (X, y), counts = confounded(rng, 200, 12), rng.integers(1, 4, 200)
    rows, every = np.arange(200).repeat(counts), list(range(12))
    merged = sg.effect(X.to_numpy(), y, 12, keep=every, frequency=counts)
    assert merged.interval == pytest.approx(sg.effect(X.to_numpy()[rows], y.to_numpy()[rows], 12, keep=every).interval)


def test_intervals_cover_where_a_kept_treatment_is_biased():
    draws = [confounded(np.random.default_rng(seed), 150, 40) for seed in range(40)]
    intervals, kept = [sg.effect(X, y, "dose").interval for X, y in draws], [sg.select(*d, keep="dose") for d in draws]
    assert sum(low < 0.5 < high for low, high in intervals) >= 35
    assert np.mean([fit.coefficients["dose"] for fit in kept]) > 0.6
    assert "no estimate of its effect" in " ".join(kept[0].notes)


@pytest.mark.parametrize("kind", ["clusters", "time"])
def test_dependent_rows_widen_the_interval(rng, kind):
    X, labels = rng.standard_normal((400, 20)), np.arange(400) // 20
    X[:, 0], y = rng.standard_normal((2, 20))[:, labels] + 0.5 * rng.standard_normal((2, 400))
    plain, found = (sg.effect(X, y, 0, dependence=own) for own in ("none", labels if kind == "clusters" else "auto"))
    assert found.standard_error > 2 * plain.standard_error
    assert found.n_clusters == (20 if kind == "clusters" else None)


def test_a_curved_confounder_is_controlled_for(rng):
    X = rng.standard_normal((400, 30))
    X[:, 0] += X[:, 1] ** 2
    found = sg.effect(X, X[:, 1] ** 2 + rng.standard_normal(400), 0, smooth=True)
    assert "s(x1)" in found.controls
    assert abs(found.estimate) < 0.25


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X: X.c0 + X.c1, {}, "determined by 'c0', 'c1'"),
        (lambda X: 0 * X.c0, {}, "same in all rows"),
        (lambda X: X.dose.where(X.c0 < 2), {}, "missing values"),
        (lambda X: np.resize(["a", "b", "c"], len(X)), {}, "has the levels"),
        (lambda X: X.dose, {"family": "huber"}, "not for the huber family"),
        (lambda X: X.dose, {"level": 95}, "level must lie"),
        (lambda X: X.dose, {"max_size": 3}, "max_size"),
    ],
)
def test_refusals(rng, change, options, message):
    X, y = confounded(rng)
    with pytest.raises(sg.InputError, match=message):
        sg.effect(X.assign(dose=change(X)), y, "dose", **options)


def test_separated_classes_are_refused(rng):
    X, _ = confounded(rng)
    with pytest.raises(sg.InputError, match="separate the classes"):
        sg.effect(X, X.dose > 0, "dose")


def test_the_command(rng, run, tmp_path):
    (X, y), wards = confounded(rng), rng.integers(30, size=300)
    X.assign(y=y, ward=wards).to_csv(tmp_path / "d.csv", index=False)
    flags = "effect", tmp_path / "d.csv", "--target", "y", "--treatment"
    found = json.loads(run(*flags, "dose", "--clusters", "ward", "--json")[1])
    assert found["interval"] == pytest.approx(sg.effect(X, y, "dose", dependence=wards).interval)
    assert "95% from" in run(*flags, "dose")[1]
    assert [run(*flags, name)[0] for name in ("y", "does")] == [2, 2]
