import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsegic as sg
from benchmarks.matrix_problems import completion_problem, planted, responses_problem, trace_problem
from examples.own_loss import Gamma

pytestmark = pytest.mark.filterwarnings("ignore::sparsegic.DataWarning")
SAVED = Path(__file__).parent / "saved"


def table_problem(rng):
    frame = pd.DataFrame(rng.poisson(20, (120, 5)) * 1.0, columns=list("abcde")).assign(
        site=rng.choice(list("xyz"), 120)
    )
    frame.loc[3, "b"] = np.nan
    y = np.where(frame["a"] / 3 + 3 * (frame["site"] == "x") + rng.logistic(size=120) > 7.5, "ill", "well")
    return frame, y, {"transform": "log", "keep": ["b"]}


PROBLEMS = {
    "table": table_problem,
    "empty": lambda rng: (rng.standard_normal((30, 4)), rng.poisson(2, 30), {"family": "poisson"}),
    "paper": lambda rng: (X := rng.standard_normal((40, 5)), X[:, 1] + rng.random(40), {"criterion": lambda n: 2 / n}),
    "trace": lambda rng: (*trace_problem(rng, 150, 2 * planted(rng, (5, 4), "low-rank", 1)), {}),
    "rank zero": lambda rng: (*trace_problem(rng, 90, np.zeros((5, 4))), {"structure": "low-rank"}),
    "completion": lambda rng: (*completion_problem(rng, 300, 2 * planted(rng, (25, 20), "low-rank", 1)), {}),
    "entries": lambda rng: (*responses_problem(rng, 80, planted(rng, (6, 3), "sparse", 2)), {"structure": "sparse"}),
    "rows and rank": lambda rng: (
        *responses_problem(rng, 80, planted(rng, (6, 3), "rows", 2)),
        {"structure": "low-rank-rows"},
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_saved_model_opens_whole(name, rng, tmp_path):
    X, y, options = PROBLEMS[name](rng)
    fit = sg.select(X, y, **options)
    fit.save(tmp_path / "m.json")
    loaded = sg.load(tmp_path / "m.json")
    assert (loaded.to_dict(), loaded.summary()) == (fit.to_dict(), fit.summary())
    assert loaded.rescore("bic").criterion == fit.rescore("bic").criterion
    for averaged in (False, True):
        np.testing.assert_allclose(*(model.predict(X, kind="mean", averaged=averaged) for model in (loaded, fit)))
    assert [path.name for path in tmp_path.iterdir()] == ["m.json"]


def test_files_of_format_version_one_still_open():
    table = sg.load(SAVED / "v1-table.json")
    row = pd.DataFrame({"a": [31], "b": [np.nan], "site": ["x"]})
    c = table.coefficients
    link = table.intercept + 5 * c["a"] + c["b"] * table.schema.features.encoding.means[1] + c.get("site=x", 0)
    assert (table.names, table.classes.tolist()) == (["a", "site"], ["ill", "well"])
    assert table.predict(row, kind="link")[0] == pytest.approx(link)
    assert [
        (fit.structure, fit.rank) for fit in map(sg.load, (SAVED / "v1-trace.json", SAVED / "v1-entries.json"))
    ] == [("low-rank", 1), ("sparse", 1)]
    for path in SAVED.glob("v1-*"):
        assert sg.load(path).rescore().summary()


def test_files_of_format_version_two_still_open():
    markers, classes, cox, graph = (
        sg.load(SAVED / f"v2-{name}.json") for name in ("markers", "classes", "cox", "graph")
    )
    assert list(markers.markers[0].values()) == ["rs3", "1", 300, "A", "G"]
    assert (markers.family, markers.parameters["level"], markers.passes > 1) == ("quantile", 0.75, True)
    assert classes.predict(4 * np.array([[1, 0, 0], [-1, 0, 0]])).tolist() == ["high", "low"]
    assert (cox.rule.folds, [unit.name for unit in cox.units]) == (3, ["A"])
    assert cox.rescore().support.tolist() == [0, 1]
    assert graph.to_dict()["selected"] == [["x0", "x1"]]
    assert graph.precision[1, 0] == pytest.approx(-1, abs=0.3)


@pytest.mark.parametrize(("version", "criteria"), [(2, (93.775, -38.239)), (3, (145.129, -38.291))])
def test_a_file_rescores_with_the_misfit_that_chose_it(version, criteria):
    counts, responses = fits = [sg.load(SAVED / f"v{version}-{name}.json") for name in ("counts", "responses")]
    assert [fit.criterion for fit in fits] == pytest.approx(criteria, abs=1e-3)
    assert [fit.rescore(fit.rule).criterion for fit in fits] == pytest.approx(criteria, abs=1e-3)
    assert counts.predict(np.ones((1, 5))) == pytest.approx([20.7674], abs=1e-4)
    assert responses.predict(np.ones((1, 3)))[0] == pytest.approx([2.1599, 2.0778], abs=1e-4)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"intercept": [', '"intercept": [1, '), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "upgrade"),
        (lambda text: json.dumps([1]), "not a sparsegic model"),
    ],
)
def test_damaged_and_newer_files(damage, message, tmp_path):
    (tmp_path / "m.json").write_text(damage((SAVED / "v1-table.json").read_text()))
    with pytest.raises(sg.InputError, match=message):
        sg.load(tmp_path / "m.json")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    (tmp_path / "m.json").write_text("old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"m\.json"):
        sg.load(SAVED / "v1-table.json").save(tmp_path / "m.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_own_family_must_be_given_again(rng, tmp_path):
    X = rng.standard_normal((50, 3))
    fit = sg.select(X, rng.gamma(4, np.exp(X[:, 0])), family=Gamma(4))
    fit.save(tmp_path / "m.json")
    with pytest.raises(sg.InputError, match="family of your own"):
        sg.load(tmp_path / "m.json")
    np.testing.assert_allclose(sg.load(tmp_path / "m.json", Gamma(4)).predict(X), fit.predict(X))
