"""Each marker on its own, against statsmodels and PLINK 2."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.stats import norm

import sparsegic as sg
from benchmarks.genomes import draw_calls
from sparsegic.dependence import Clusters


def in_order(marginal, values):
    return values[marginal.columns.argsort()]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_effects_match_statsmodels_on_the_complete_rows(cohort, family):
    calls, table = cohort
    y, age = table["trait"].to_numpy(), table["age"].to_numpy()
    y = y if family == "gaussian" else 1.0 * (y + np.sin(age) > y.mean())
    marginal = sg.associations(sg.read_plink("x"), y, covariates=age[:, None], dependence="none")
    for j in (45, 46, 300, 599):
        rows = calls[j] >= 0
        fit = (sm.OLS if family == "gaussian" else sm.Logit)(y[rows], np.c_[rows, age, calls[j]][rows]).fit(disp=0)
        ours = marginal.effects, marginal.standard_errors, marginal.p_values, marginal.counts, marginal.frequencies
        theirs = fit.params[2], fit.bse[2], fit.pvalues[2], rows.sum(), calls[j, rows].mean() / 2
        assert [in_order(marginal, values)[j] for values in ours] == pytest.approx(theirs, rel=1e-5)


def test_a_step_from_the_empty_model_is_close_for_weak_columns(rng, monkeypatch):
    X, y = rng.standard_normal((2000, 40)), rng.random(2000) < 0.3
    exact = sg.associations(X, y)
    monkeypatch.setattr("sparsegic.engine.marginal._REFITS", 0)
    rough = sg.associations(X, y)
    np.testing.assert_allclose(
        [rough.effects, rough.standard_errors], [exact.effects, exact.standard_errors], rtol=0.02
    )


def test_effects_of_related_rows_are_those_of_generalized_least_squares(rng):
    X, families = draw_calls(rng, 200, 40, family_size=10).T, np.arange(200) // 10
    y = X[:, 3] + rng.normal(0, 2, 20)[families] + rng.standard_normal(200)
    marginal = sg.associations(X, y, dependence=families)
    share = Clusters(families).fit((y - X[:, 3])[None]).share
    fit = sm.GLS(
        y, np.c_[np.ones(200), X[:, 3]], share * (families == families[:, None]) + (1 - share) * np.eye(200)
    ).fit()
    assert (marginal.effects[0], marginal.standard_errors[0]) == pytest.approx((fit.params[1], fit.bse[1]), rel=0.03)


def test_p_values_that_underflow_keep_their_logarithms(rng):
    X = rng.standard_normal((50_000, 3))
    marginal = sg.associations(X, 0.2 * X[:, 1] + rng.standard_normal(50_000))
    assert marginal.p_values[0] == 0
    assert marginal.log_p_values[0] == pytest.approx(
        norm.logsf(marginal.effects[0] / marginal.standard_errors[0]), rel=0.03
    )


@pytest.mark.parametrize("binary", [False, True])
def test_the_file_matches_plink_2(cohort, plink, select_from, rng, binary):
    table = cohort[1].with_columns(pc=rng.standard_normal(len(cohort[1])))
    if binary:
        table = table.with_columns(trait=1 + (pl.col("trait") + 2 * pl.col("pc").sin() > 2).cast(int))
    table[5:].select("FID", "IID", "trait").write_csv("p.txt", separator=" ")
    table.select("FID", "IID", "age", "pc").write_csv("c.txt", separator=" ")
    glm = f"--glm omit-ref hide-covar {'no-firth' * binary} cols=+a1freq,+beta"
    plink(f"plink2 --bfile x --pheno p.txt --covar c.txt {glm} --out g")
    select_from("x.bed", "--pheno", "p.txt", "--covar", "c.txt", "--target", "trait", "--marginal", "m.csv")
    theirs = pl.read_csv(f"g.trait.glm.{'logistic' if binary else 'linear'}", separator="\t", null_values="NA")
    both = pl.read_csv("m.csv").join(theirs, left_on="column", right_on="ID").drop_nulls()
    assert both.height > 590
    assert both["counted allele"].equals(both["A1"])
    for pair in [("effect", "BETA"), ("standard error", "SE"), ("p", "P"), ("n", "OBS_CT"), ("frequency", "A1_FREQ")]:
        errors = np.abs(both[pair[0]] / both[pair[1]] - 1)
        # PLINK ends its logistic fits early, which moves a few standard errors by some per cent.
        assert errors.quantile(0.85 if binary else 1.0) < (2e-3 if binary else 2e-5)
