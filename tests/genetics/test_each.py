"""`select_each` gives what a loop over `select` gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sparsegic as sg
from benchmarks.genomes import draw_calls, write_plink

N = 250


@pytest.fixture
def study(rng):
    """Markers, and 20 traits with up to three effects each, some of which are linked."""
    X, Y = draw_calls(rng, N, 3000).T.astype(float), rng.standard_normal((N, 20))
    for k in range(20):
        Y[:, k] += X[:, 100 * k + np.array([0, 3, 50])[: k % 4]] @ [1.2, -1.0, 1.0][: k % 4]
    return X, Y


def assert_same(ours, theirs):
    assert (ours.names, ours.n, ours.n_candidates, ours.family, ours.dependence) == (
        theirs.names, theirs.n, theirs.n_candidates, theirs.family, theirs.dependence
    )  # fmt: skip
    for part in ("coef", "covariate_coef"):
        np.testing.assert_allclose(getattr(ours, part), getattr(theirs, part), rtol=1e-5)
    assert ours.intercept == pytest.approx(theirs.intercept, rel=1e-5)
    assert [[s.name for s in u.substitutes] for u in ours.units] == [
        [s.name for s in u.substitutes] for u in theirs.units
    ]


@pytest.mark.parametrize("case", ["plain", "gaps", "beside", "classes", "clusters", "groups", "bic"])
def test_each_model_is_that_of_select(study, rng, case):
    (X, Y), gaps = study, np.zeros(study[1].shape, bool)
    options = {
        "beside": {"covariates": X[:, :2] + rng.random((N, 2)), "keep": [7], "sample_weight": rng.uniform(0.5, 2, N)},
        "clusters": {"dependence": np.arange(N) // 5},
        "groups": {"groups": np.arange(3000) // 3},
        "bic": {"criterion": "ebic"},
    }.get(case, {})
    if case in ("gaps", "beside"):
        gaps[:, 5:] = rng.random((N, 15)) < 0.2
        X[:, 9] = gaps[:, 6] * 1.0  # constant in that trait's own rows
    if case == "classes":
        Y = np.c_[Y[:, :6] > np.median(Y[:, :6], axis=0), Y[:, 6:]]
    fits = sg.select_each(X, np.where(gaps, np.nan, Y), **options)
    for k, y in enumerate(Y.T):
        assert_same(
            fits[k], sg.select(X, y, **options | {"sample_weight": options.get("sample_weight", 1) * ~gaps[:, k]})
        )
    assert len(fits.discoveries) >= 12


def test_related_rows_and_large_models_get_passes_of_their_own(rng):
    X = draw_calls(rng, 300, 2000, family_size=15).T
    Y = np.c_[rng.normal(0, 1.5, 20).repeat(15) + X[:, 5], 3 * X[:, ::160].sum(axis=1)] + rng.standard_normal((300, 2))
    fits = sg.select_each(X, Y)
    assert (fits[0].dependence, len(fits[1].names)) == ("kinship", 13)
    for k in range(2):
        assert_same(fits[k], sg.select(X, Y[:, k]))


def test_traits_go_by_name_and_rows_by_label(study):
    X, Y = study
    frame = pd.DataFrame(
        {"a": Y[:, 1], "b": np.array(list("uvw"))[X[:, 40].astype(int) * (Y[:, 0] < 1)], "flat": 1.0}
    ).iloc[::-1]
    fits = sg.select_each(pd.DataFrame(X), frame)
    assert (list(fits), fits.discoveries, fits[1] is fits["b"]) == (["a", "b", "flat"], ["a", "b"], True)
    assert_same(fits["b"], sg.select(pd.DataFrame(X), frame["b"]))
    with pytest.raises(sg.InputError, match="trait 'flat': y has only one class"):
        sg.select_each(X, frame[["flat"]], family="binomial")


def test_the_false_discovery_rate_sets_one_error_rate(rng):
    X, Y = rng.standard_normal((100, 30)), rng.standard_normal((100, 60))
    Y[:, :20] += np.linspace(0.2, 0.7, 20) * X[:, :1]
    fits = sg.select_each(X, Y, fdr=0.2, dependence="none")
    assert fits.error_rate == pytest.approx(0.2 * len(fits.discoveries) / 60)
    assert fits.discoveries == [
        k for k in range(60) if sg.select(X, Y[:, k], error_rate=fits.error_rate, dependence="none").names
    ]
    assert {fit.error_rate for fit in fits.values()} == {fits.error_rate}
    assert sg.select_each(X, Y[:, 20:], fdr=0.05).discoveries == []


def test_windows_on_the_command_line(study, select_from, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, Y = study
    write_plink("x", [X.T.astype(int)], chromosome=1000)
    names = [f"g{k}" for k in range(20)]
    pl.DataFrame({"IID": [f"s{i}" for i in range(N)]} | dict(zip(names, Y.T, strict=True))).write_csv("y.csv")
    Path("genes.tsv").write_text(
        "gene\tchr\ttss\n" + "".join(f"g{k}\tchr{k // 10 + 1}\t{10_000 * k}\n" for k in range(20))
    )
    flags = "x.bed", "--pheno", "y.csv", "--target", "g*", "--each"
    result = select_from(*flags, "--positions", "genes.tsv", "--window", 1000, "--posterior", "--out", "o.csv")
    trait, alone = result["traits"]["g7"], sg.select(X[:, 690:711], Y[:, 7])
    assert (trait["selected"], trait["n_candidates"]) == ([f"rs{690 + j}" for j in alone.support], 21)
    assert trait["posterior"]["credible_sets"]
    assert pl.read_csv("o.csv").filter(trait="g7")["column"].to_list() == trait["selected"]
    assert "--report does not apply to --each" in select_from(*flags, "--report", "r.html")
    Path("genes.tsv").write_text("gene\tchr\ttss\ng0\t1\t5\ng1\t1\t5\n")
    assert "no position is given for the traits 'g2'" in select_from(*flags, "--positions", "genes.tsv")
