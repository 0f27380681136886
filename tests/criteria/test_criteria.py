"""The documented formulas, computed independently from a result's fields."""

import math

import numpy as np
import pytest
from scipy import stats

import sparsegic as sg
from tests.problems import clear_problem, glm


@pytest.mark.parametrize("sizes", [None, (1, 3, 2)])
def test_default_criterion_follows_the_formula(family, sizes):
    data = clear_problem(family, n=500, group_sizes=sizes)
    fit = sg.select(data.X, data.y, family=family, groups=data.groups, keep=[399])
    n, fixed, d = fit.n, 2, 0
    assert fit.error_rate == pytest.approx(500**-0.5)
    total = (fit.deviance if family == "binomial" else n * math.log(fit.deviance / n)) / fit.rule.dispersion
    for k, (m, multiplier) in enumerate(sorted((unit.size, unit.multiplier) for unit in fit.units)):
        tail, nu = fit.error_rate / (fit.n_candidates - k), n - d - m - fixed
        price = n * math.log(1 + m * stats.f.isf(tail, m, nu) / nu) if family != "binomial" else stats.chi2.isf(tail, m)
        if family == "binomial" and m > 1:
            mean = glm(family, data.X[:, 399], data.y).mu
            price /= 1 - (m + 3 * (d + 1) + 2) / (8 * np.sum(mean * (1 - mean))) - ((m + d + 1) / n) ** 2
        total, d = total + multiplier * price, d + m
    assert fit.model.size == 3
    assert fit.criterion == pytest.approx(total)


@pytest.mark.parametrize(
    ("name", "penalty"),
    [
        ("aic", lambda k, n, p: 2 * k),
        ("bic", lambda k, n, p: k * math.log(n)),
        ("ebic", lambda k, n, p: k * math.log(n) + 2 * math.log(math.comb(p, k))),
        ("hbic", lambda k, n, p: k * math.log(math.log(n)) * math.log(p)),
        ("ricc", lambda k, n, p: 2 * k * (math.log(p) + math.log(math.log(p)))),
    ],
)
def test_named_criteria_and_rescoring(name, penalty):
    data = clear_problem(n=120, p=60)

    def expected(support):
        rss = glm("gaussian", data.X[:, support], data.y).deviance
        return 120 * math.log(rss / 120) + penalty(len(support), 120, 60)

    direct, default = sg.select(data.X, data.y, criterion=name), sg.select(data.X, data.y)
    assert direct.criterion == pytest.approx(expected(direct.support))
    rescored = default.rescore(name)
    assert rescored.criterion == pytest.approx(min(expected(c.support) for c in default.candidates))
    np.testing.assert_allclose(rescored.predict(data.X), glm("gaussian", data.X[:, rescored.support], data.y).mu)
    assert default.rescore().criterion == default.criterion
    assert name in rescored.summary()


def test_named_criteria_stop_at_their_own_cap_on_wide_data(rng):
    fit = sg.select(rng.standard_normal((100, 2000)), rng.standard_normal(100), criterion="aic")
    assert len(fit.support) == math.ceil(100 / math.log(2000))
    assert "size cap" in fit.summary()


def test_the_papers_criterion_with_a_number_a_function_and_a_cap():
    data = clear_problem()
    a_n = 2 * math.log(400) / 300
    fit = sg.select(data.X, data.y, criterion=a_n)
    assert fit.support.tolist() == data.support.tolist()
    assert fit.criterion == pytest.approx(glm("gaussian", data.X[:, fit.support], data.y).deviance / 600 + 3 * a_n)
    assert sg.select(data.X, data.y, criterion=lambda n, p: 2 * math.log(p) / n).criterion == pytest.approx(
        fit.criterion
    )
    assert len(sg.select(data.X, data.y, criterion=sg.GIC(a_n, cap=2)).support) == 2
    with pytest.raises(sg.InputError, match="'rows'"):
        sg.select(data.X, data.y, criterion=lambda rows: 1 / rows)


def test_theory_constants_select_with_enough_rows_and_say_so_without():
    data = clear_problem(n=20_000, p=30, s=2, group_sizes=(2,))
    fit = sg.select(data.X, data.y, groups=data.groups, criterion=sg.Theory(variance=1.0))
    a_n = 32 * 2 * (2 * math.log(5) + math.log(15) + (math.log(5) - 1) * math.log(15)) / 20_000
    assert fit.support.tolist() == data.support.tolist()
    assert fit.criterion == pytest.approx(fit.deviance / 40_000 + 2 * a_n)
    assert "cap is zero" in sg.select(data.X[:100], data.y[:100], criterion="theory").summary()
