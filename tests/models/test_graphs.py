import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import sparsegic as sg
from benchmarks.models import graph_data
from sparsegic.solvers.precision import fit_precision


def test_edges_are_found_and_the_precision_matches_cvxpy():
    X, true = graph_data(1, 600, 12, "random")
    graph = sg.select_graph(X * (scale := np.geomspace(1e-3, 1e3, 12)) + 50)
    assert graph.edges.tolist() == np.argwhere(true).tolist()
    theta, free = cp.Variable((12, 12), symmetric=True), true | true.T | np.eye(12, dtype=bool)
    objective = cp.trace(np.cov(X.T, bias=True) @ theta) - cp.log_det(theta)
    cp.Problem(cp.Minimize(objective), [theta[~free] == 0]).solve(solver="CLARABEL")
    np.testing.assert_allclose(graph.precision * scale * scale[:, None], theta.value, atol=1e-3)


def test_rises_are_close_to_those_of_refits():
    X, true = graph_data(0, 200, 15, "random")
    correlations, edges = np.corrcoef(X.T), np.argwhere(true)
    fit = fit_precision(correlations, edges)
    exact = [fit_precision(correlations, np.delete(edges, k, 0)).misfit - fit.misfit for k in range(len(edges))]
    np.testing.assert_allclose(fit.rises, exact, rtol=0.1)


def test_more_columns_than_rows():
    X, true = graph_data(0, 90, 120)
    found = np.triu(sg.select_graph(X).adjacency)
    assert (found & ~true).sum() <= 2
    assert (found & true).sum() > 80


@pytest.mark.parametrize("noise", ["normal", "skewed", "volatile rows", "confounded"])
def test_noise_rarely_gets_edges(noise, rng):
    def edges():
        X, shared = rng.standard_normal((100, 25)), rng.standard_normal((100, 1))
        changed = {"skewed": np.exp(X), "volatile rows": X * np.exp(shared / 2), "confounded": X + 2 * shared}
        return len(sg.select_graph(changed.get(noise, X), covariates=shared if noise == "confounded" else None).edges)

    assert sum(edges() > 0 for _ in range(15)) <= 3


def test_awkward_columns(rng):
    X = pd.DataFrame(graph_data(0, 200, 4)[0], columns=list("abcd"))
    graph = sg.select_graph(X.assign(flat=1.0)[["flat", *"abcd"]])
    assert (graph.edges.tolist(), graph.precision[0, 0]) == ([[1, 2], [2, 3], [3, 4]], 0)
    with pytest.raises(sg.InputError, match="'a' is an exact linear function of 'twin'"):
        sg.select_graph(X.assign(twin=2 * X["a"]))
    with pytest.raises(sg.InputError, match="'site' holds text"):
        sg.select_graph(X.assign(site=rng.choice(list("xy"), 200)))


@pytest.mark.parametrize("kind", ["chain", "null"])
def test_the_command_line(run, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame(graph_data(0, 200, 4, kind)[0], columns=["a", "<b>", "$c", "=d"])
    X.to_csv("t.csv", index=False)
    result = json.loads(run("graph", "t.csv", "--json", "--save", "g.json", "--out", "e.csv", "--report", "r.html")[1])
    assert len(result["selected"]) == len(pd.read_csv("e.csv")) == (3 if kind == "chain" else 0)
    assert sg.load("g.json").to_dict() == result
    np.testing.assert_allclose(sg.load("g.json").precision, sg.select_graph(X).precision)
    assert "<b>" not in (tmp_path / "r.html").read_text()
    assert "holds a graph" in run("predict", "g.json", "t.csv")[2]
