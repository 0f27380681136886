import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import sparsegic as sg
from sparsegic.simulation import draw_response

SETS = {"A": range(6), "B": range(4, 10), "inside A": range(2, 5), "C": range(8, 16), "D": [1, 9, 20, 21]}


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.standard_normal((400, 40))).add_prefix("g")


def test_the_model_is_a_union_and_shared_columns_are_paid_once(X, family, rng):
    y = draw_response(rng, X.to_numpy()[:, :10] @ rng.choice([-0.6, 0.6], 10), family)
    fit = sg.select(X, y, family=family, groups=SETS)
    assert ([(unit.name, unit.size) for unit in fit.units], fit.support.tolist()) == (
        [("A", 6), ("B", 4)],
        [*range(10)],
    )
    theirs = sm.GLM(y, sm.add_constant(X.iloc[:, :10]), getattr(sm.families, family.title())()).fit()
    np.testing.assert_allclose(fit.coef[:10], theirs.params[1:], atol=1e-6)
    disjoint = sg.select(X, y, family=family, groups=np.r_[[0] * 6, [1] * 4, 2 + np.arange(30)], n_candidates=32)
    same = sg.select(X, y, family=family, groups=SETS, n_candidates=32)
    assert same.criterion == pytest.approx(disjoint.criterion, rel=0.03)
    assert fit.rescore().criterion == pytest.approx(fit.criterion)


@pytest.mark.parametrize("seed", range(12))
def test_the_search_finds_the_exhaustive_minimum(seed):
    rng, data = np.random.default_rng(seed), sg.simulate(120, 14, 5, signal=1.2, seed=seed)
    groups = [rng.choice(14, rng.integers(2, 6), replace=False) for _ in range(7)]
    fit = sg.select(data.X, data.y, groups=groups)
    least = sg.select(data.X, data.y, groups=groups, criterion=fit.rule, search="exhaustive").criterion
    assert fit.criterion == pytest.approx(least, abs=1e-4)


def test_screening_scores_each_column_once(X, rng):
    y = X["g0"] + X["g5"] + rng.normal(0, 0.1, 400)
    result = sg.screen(X, y, groups=SETS, size=2)
    np.testing.assert_allclose(result.scores, sg.screen(X, y).scores)
    assert (result.groups, result.support.tolist()) == (["A", "B"], [*range(10)])


@pytest.mark.parametrize("name", ["sets.gmt", "sets.csv"])
def test_files_of_sets(X, rng, run, tmp_path, name):
    X.assign(y=X.iloc[:, :10].sum(axis=1) + rng.standard_normal(400)).to_csv(tmp_path / "t.csv", index=False)
    members = {label: ["absent", *(f"g{j}" for j in columns)] for label, columns in SETS.items()}
    (tmp_path / "sets.gmt").write_text("".join("\t".join([k, "", *v, "\r\n"]) for k, v in members.items()))
    (tmp_path / "sets.csv").write_text("gene,set\n" + "".join(f"{g},{k}\n" for k, v in members.items() for g in v))
    flags = ["--target", "y", "--groups", tmp_path / name, "--save", tmp_path / "m.json", "--report", tmp_path / "r"]
    result = json.loads(run("select", tmp_path / "t.csv", *flags, "--json")[1])
    assert (result["groups"], len(result["selected"]), result["n_candidates"]) == (["A", "B"], 10, 5 + 22)
    assert result["notes"] == ["Members of groups that X lacks: 1, such as 'absent'."]
    assert sg.load(tmp_path / "m.json").to_dict()["units"] == result["units"]


@pytest.mark.parametrize(("text", "message"), [("A x g1 g2\n", "line 1: tabs"), ("A\t\tg1\nA\t\tg2\n", "listed twice")])
def test_bad_gmt_files(tmp_path, text, message):
    (tmp_path / "s.gmt").write_text(text)
    with pytest.raises(sg.InputError, match=message):
        sg.read_gmt(tmp_path / "s.gmt")
