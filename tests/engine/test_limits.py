"""A solver or a search that runs out of steps says so in the result."""

import numpy as np
import pytest

import sparsegic as sg
from benchmarks.dependence import simulated_settings
from benchmarks.matrix_problems import planted, responses_problem, trace_problem
from benchmarks.noise_cases import NOTHING_TRUE
from tests.problems import clear_problem


def table(family="gaussian", **options):
    data = clear_problem("poisson" if family == "negbin" else family, p=2000)
    return lambda rng: (data.X, data.y, {"family": family, **options})


def matrices(**options):
    return lambda rng: (*trace_problem(rng, 200, 2 * planted(rng, (6, 5), "low-rank", 1)), options)


def entries(rng):
    return *responses_problem(rng, 80, planted(rng, (6, 3), "sparse", 3), 0.5, 0.8), {"structure": "sparse"}


def clustered(rng):
    X, noise = simulated_settings()["40 clusters"].draw(rng)
    shocks = rng.standard_normal(200)
    return np.c_[shocks, X], 3 * shocks + noise, {"dependence": np.arange(200) // 5}


@pytest.mark.parametrize(
    ("limit", "steps", "make", "words"),
    [
        ("engine.loop.MAX_REPRICINGS", 1, lambda rng: NOTHING_TRUE["volatile rows"](rng)[:3], "prices"),
        ("engine.correction._MAX_ESTIMATES", 1, clustered, "correlation"),
        ("search.default.MAX_REFILLS", 0, table(), "search"),
        ("solvers.newton._MAX_STEPS", 1, table("poisson", max_size=1), "fit"),
        ("solvers.nuisance._MAX_ROUNDS", 1, table("negbin"), "parameter"),
        ("solvers.lasso._MAX_STEPS", 1, table("binomial", search="path"), "path"),
        ("solvers.alternating._MAX_SWEEPS", 1, matrices(structure="low-rank"), "fit"),
        ("solvers.proximal._MAX_STEPS", 1, matrices(structure="low-rank", search="path"), "fit"),
        ("models.entries._MAX_REFITS", 1, entries, "fit"),
    ],
)
def test_a_selection_names_the_limit_that_it_hit(limit, steps, make, words, rng, monkeypatch, tmp_path):
    X, y, options = make(rng)
    assert sg.select(X, y, **options).converged
    monkeypatch.setattr(f"sparsegic.{limit}", steps)
    sg.select(X, y, **options).save(tmp_path / "m.json")
    fit = sg.load(tmp_path / "m.json")
    assert not fit.to_dict()["converged"]
    assert any(words in note for note in fit.limits if note in fit.notes)


def test_a_path_marks_each_fit_that_ran_out_of_steps(monkeypatch):
    data = clear_problem("binomial")
    assert sg.path(data.X, data.y, n_lambdas=5).converged.all()
    monkeypatch.setattr("sparsegic.solvers.lasso._MAX_STEPS", 1)
    path = sg.path(data.X, data.y, n_lambdas=5)
    assert not path.converged[1:].any()
    assert "limit of steps" in repr(path)
