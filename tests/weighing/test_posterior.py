import json
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import sparsegic as sg
from benchmarks.genomes import draw_calls, filled
from sparsegic.losses import FAMILIES
from tests.problems import clear_problem
from tests.storages import STORAGES


@pytest.fixture
def twins(rng):
    """x0 and x1 are nearly the same, and one of them matters. So does x2."""
    X = rng.standard_normal((150, 600))
    X[:, 1] = X[:, 0] + 0.02 * rng.standard_normal(150)
    return X, X[:, 0] - X[:, 2] + rng.standard_normal(150)


def test_near_duplicates_share_one_credible_set(twins):
    post = sg.posterior(*twins)
    assert post.inclusion[:3] == pytest.approx([0.5, 0.5, 1], abs=0.15)
    assert [sorted(own.names) for own in post.credible_sets()] == [["x2"], ["x0", "x1"]]
    assert min(own.coverage for own in post.credible_sets()) >= 0.95
    assert [len(own.columns) for own in post.credible_sets(0.35)[:2]] == [1, 1]
    assert (post.discoveries().tolist(), post.discoveries(0.35).tolist()[:3], post.converged) == ([2], [0, 1, 2], True)
    np.testing.assert_array_equal(post.inclusion, sg.posterior(*twins).inclusion)
    assert not np.array_equal(post.inclusion, sg.posterior(*twins, seed=1).inclusion)


def test_columns_outside_the_pool_hold_the_probability_that_they_would_inside(rng, monkeypatch):
    X = rng.standard_normal((120, 900))
    y = X[:, :6] @ np.linspace(0.3, 1.2, 6) + rng.standard_normal(120)
    monkeypatch.setattr("sparsegic.search.chains._WORK", 3e9)
    pooled = sg.posterior(X, y).inclusion
    monkeypatch.setattr("sparsegic.weighing.outside._WHOLE_POOL", 900)
    whole = sg.posterior(X, y).inclusion
    np.testing.assert_allclose(pooled, whole, atol=0.07)
    assert pooled[whole < 0.003].sum() == pytest.approx(whole[whole < 0.003].sum(), rel=0.4)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_finds_clear_effects_and_predicts(family):
    data = sg.simulate(
        700, 400, 3, family={"huber": "gaussian", "quantile": "gaussian"}.get(family, family), signal=1.5, correlation=0
    )
    post = sg.posterior(data.X[:400], data.y[:400], family=family)
    assert post.inclusion[data.support].min() > 0.95
    assert np.delete(post.inclusion, data.support).sum() < 3.5
    ours, refitted = (fit.predict(data.X[400:], kind="link").ravel() for fit in (post, post.selection))
    assert np.mean((ours - refitted) ** 2) < 0.06 * refitted.var()


def test_separated_classes(rng):
    X = rng.standard_normal((400, 500))
    post = sg.posterior(X[:80], np.where(X[:80, 7] > 0, "ill", "well"))
    assert (post.inclusion[7] > 0.99, post.discoveries().tolist()) == (True, [7])
    assert np.mean((post.predict(X[80:]) == "ill") == (X[80:, 7] > 0)) > 0.93


def test_groups_text_kept_columns_and_gaps(rng, tmp_path):
    X = pd.DataFrame(rng.standard_normal((200, 6)), columns=list("abcdef")).assign(
        site=rng.choice(list("nsew"), 200), one=1
    )
    y = X["a"] + X["c"] + 2 * (X["site"] == "s") + rng.standard_normal(200)
    post = sg.posterior(X.assign(f=X["f"].mask(X["a"] > 2)), y, groups={"c": "pair", "d": "pair"}, keep="a")
    assert post.inclusion[[0, 2, 3, 6, 7]] == pytest.approx([1, 1, 1, 1, 0], abs=0.01)
    assert post.discoveries(0.01).tolist() == [2, 3, 6]
    post.save(tmp_path / "m.json")
    for other in (sg.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(post))):
        assert (str(other), other.to_dict()) == (str(post), post.to_dict())
        np.testing.assert_array_equal(other.predict(X), post.predict(X))


def test_overlapping_groups(rng):
    X = rng.standard_normal((150, 6))
    groups = {"u": [0, 1], "v": [1, 2], "w": [3, 4]}
    post = sg.posterior(X, y := X[:, 0] + X[:, 1] + rng.standard_normal(150) / 3, groups=groups)
    assert post.discoveries(0.01).tolist() == [0, 1]
    assert np.mean((post.predict(X) - y) ** 2) < 0.15


def test_weights_frequencies_and_offsets(twins, rng):
    (X, y), counts = twins, rng.integers(3, size=150)
    counted, repeated = (
        sg.posterior(X, y, frequency=counts),
        sg.posterior(X.repeat(counts, 0), y.repeat(counts), dependence="none"),
    )
    assert counted.inclusion.sum() < 60  # of 100 distinct rows, which enough columns would fit exactly
    assert counted.inclusion[2] == pytest.approx(repeated.inclusion[2], abs=0.02)
    weighted, fewer = (
        sg.posterior(X, y + 5, sample_weight=100.0 * (counts > 0), offset=5),
        sg.posterior(X[counts > 0], y[counts > 0]),
    )
    np.testing.assert_allclose(weighted.inclusion, fewer.inclusion, atol=0.1)
    np.testing.assert_allclose(weighted.predict(X, offset=0), fewer.predict(X), atol=0.2)


def test_screened_columns_are_weighed_as_the_original_many(rng):
    X = rng.standard_normal((100, 20))
    y = 0.42 * X[:, 0] + rng.standard_normal(100)
    assert sg.posterior(X, y).inclusion[0] > 0.7 > 0.3 > sg.posterior(X, y, n_candidates=10**6).inclusion[0]


@pytest.mark.parametrize("rows", [200, 600, 2600])
def test_many_tiny_effects_are_predicted_as_by_the_best_ridge(rng, rows):
    X = rng.standard_normal((rows + 500, 40)) @ rng.standard_normal((40, 400)) / 6 + rng.standard_normal(
        (rows + 500, 400)
    )
    signal = X @ rng.standard_normal(400) / 25
    y, train = signal[:rows] + rng.standard_normal(rows), X[:rows]
    ridge = X[rows:] @ np.linalg.solve(train.T @ train + 625 * np.eye(400), train.T @ y)
    ours, best = (np.mean((guess - signal[rows:]) ** 2) for guess in (sg.posterior(train, y).predict(X[rows:]), ridge))
    assert ours < 1.3 * best


def test_relatives_are_no_evidence_but_do_predict(rng):
    X = filled(draw_calls(rng, 600, 3000, family_size=20))
    y, new = rng.standard_normal(30).repeat(20) + 0.7 * rng.standard_normal(600), np.arange(600) % 5 == 0
    post, fit = sg.posterior(X[~new], y[~new]), sg.select(X[~new], y[~new])
    assert (fit.dependence, len(post.discoveries())) == ("kinship", 0)
    for predicted in (post.predict(X[new]), fit.predict(X[new], averaged=True)):
        assert np.mean((predicted - y[new]) ** 2) < 0.6 * y.var()


def test_dependent_and_skewed_noise_give_no_discovery(rng):
    walks = rng.standard_normal((200, 61)).cumsum(axis=0)
    assert len(sg.posterior(walks[:, 1:], walks[:, 0]).discoveries()) == 0
    assert (
        sum(len(sg.posterior(rng.lognormal(size=(30, 500)), rng.lognormal(size=30)).discoveries()) for _ in range(6))
        == 0
    )


@pytest.mark.parametrize(("n", "p"), [(5, 3), (12, 2000), (40, 1)])
def test_small_exact_and_constant_data(rng, n, p):
    X = rng.standard_normal((n, p))
    assert sg.posterior(X, np.ones(n)).inclusion.max() == 0
    assert sg.posterior(0 * X, X[:, 0]).predict(X) == pytest.approx(np.full(n, X[:, 0].mean()))
    exact = sg.posterior(X, 3 * X[:, 0] + 1e6)
    assert exact.discoveries(0.01).tolist() == [0]
    np.testing.assert_allclose(exact.predict(2 * X) - 1e6, 6 * X[:, 0], atol=1e-2)


def test_chains_that_disagree_are_reported(twins, monkeypatch):
    monkeypatch.setattr("sparsegic.weighing.probabilities._AGREED", 1e-4)
    post = sg.posterior(*twins)
    assert (post.converged, "chains disagree" in " ".join(str(post).split())) == (False, True)


def test_what_cannot_be_weighed_is_refused(twins):
    X, y = twins
    with pytest.raises(sg.InputError, match="one response"):
        sg.posterior(X, np.c_[y, y**2])
    with pytest.raises(sg.InputError, match="unknown option 'criterion'"):
        sg.posterior(X, y, criterion="bic")
    with pytest.raises(sg.InputError, match="fdr must lie"):
        sg.posterior(X[:, :5], y).discoveries(10)


def test_a_selection_averages_its_substitutes_and_lists_them_all(rng):
    X = rng.standard_normal((200, 1500))
    X[:, 1:400] = X[:, :1] + 0.01 * rng.standard_normal((200, 399))
    y = X[:, 0] + rng.standard_normal(200)
    fit = sg.select(X, y)
    assert (len(fit.units[0].substitutes), "and 396 more" in str(fit)) == (399, True)
    mean = fit.averaged_model
    assert (mean.coef[0, mean.columns < 400].sum(), mean.coef.max()) == pytest.approx((fit.coef.sum(), 0), abs=0.06)
    assert pickle.loads(pickle.dumps(fit)).averaging.coef.tolist() == mean.coef.tolist()


@pytest.mark.parametrize("kind", [sg.GICRegressor, sg.GICClassifier])
def test_averaged_estimators_predict_from_the_posterior(twins, kind):
    X, y = twins[0], twins[1] if kind is sg.GICRegressor else twins[1] > 0
    model, post = kind(averaged=True, max_size=1).fit(X, y), sg.posterior(X, y)
    np.testing.assert_array_equal(model.predict(X), post.predict(X))
    np.testing.assert_allclose(X @ model.coef_.ravel() + model.intercept_, post.predict(X, kind="link"))
    assert model.transform(X).shape == (150, 1)


def test_validation_compares_with_the_kept_columns_alone(rng):
    X = rng.standard_normal((200, 50))
    y = rng.random(200) < expit(2 * X[:, 0])
    useful, useless = sg.cross_validate(X, y, 5), sg.cross_validate(X, y, 5, keep=0)
    assert (useful.no_better, useless.no_better) == ([], ["selected", "averaged"])
    assert "no better than the baseline" in " ".join(str(useless).split())
    assert useful.models["baseline"]["AUC"].value == 0.5
    pairs = [X[i, 0] > X[j, 0] if y[i] else X[j, 0] > X[i, 0] for i, j in combinations(range(200), 2) if y[i] != y[j]]
    area, error = useless.models["baseline"]["AUC"]
    assert (area, 0.005 < error < 0.06) == (pytest.approx(np.mean(pairs), abs=0.03), True)


def test_the_command_line(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = clear_problem(n=100, p=30)
    (frame := pd.DataFrame(data.X).add_prefix("g")).assign(y=data.y).to_csv("t.csv", index=False)
    outputs = "--save", "m.json", "--out", "o.csv", "--report", "r.html"
    found = json.loads(run("select", "t.csv", "--target", "y", "--fdr", 0.01, "--cv", 3, "--json", *outputs)[1])
    assert sorted(found["posterior"]["discoveries"]) == sorted(found["selected"])
    assert pd.read_csv("o.csv")["probability"].min() > 0.99
    assert "credible set" in (tmp_path / "r.html").read_text("utf-8")
    predicted = json.loads(run("predict", "m.json", "t.csv", "--json")[1])["prediction"]
    np.testing.assert_allclose(predicted, sg.posterior(frame, data.y).predict(frame), atol=0.1)
    assert "false discovery rate of 10%" in run("select", "t.csv", "--target", "y", "--posterior")[1]


@pytest.mark.parametrize("storage", ["sparse AnnData", "zarr, tiles", "plink", "dask, tiles", "array API"])
@pytest.mark.parametrize("held", [True, False])
def test_every_kind_of_storage_gives_the_dense_result(rng, tmp_path, monkeypatch, storage, held):
    if not held:
        monkeypatch.setattr("sparsegic.weighing.background._EXACT_ROWS", 0)
        monkeypatch.setattr("sparsegic.weighing.background._HELD_ROWS", 0)
    X = rng.binomial(2, 0.3, (90, 1200)).astype(float)
    y = X[:, 5] - X[:, 700] + rng.standard_normal(90) / 2
    post, dense = sg.posterior(stored := STORAGES[storage](X, tmp_path), y), sg.posterior(X, y)
    np.testing.assert_allclose(post.inclusion, dense.inclusion, atol=0.05)
    np.testing.assert_allclose(post.predict(stored), dense.predict(X), atol=0.1)
    assert post.selection.passes < (40 if held else 80)  # gathering from tiles reads them all


def test_a_selections_average_keeps_nearly_separated_classes_apart(rng):
    X = rng.standard_normal((300, 30))
    fit = sg.select(X, X[:, 0] + X[:, 1] + rng.standard_normal(300) / 20 > 0)
    assert np.mean(fit.predict(X, averaged=True) == fit.predict(X)) > 0.99
