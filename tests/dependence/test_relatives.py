"""Kinship from the right markers, and several sources at once."""

import json
import re

import numpy as np
import polars as pl
import pytest

import sparsegic as sg
from benchmarks.dependent_cases import locus, relatives, series
from benchmarks.genomes import draw_calls, write_plink
from sparsegic.data.prepare import prepare
from sparsegic.dependence import Clusters, Kinship, Serial
from sparsegic.dependence.blend import Blend


@pytest.fixture
def cohort(rng, tmp_path):
    """Shuffled families, six chromosomes, and a locus on the second."""
    calls = draw_calls(rng, 500, 3000, family_size=25)[:, rng.permutation(500)]
    calls[700] = rng.binomial(2, 0.5, 500)
    background = rng.standard_normal(2000) @ calls[1000:]
    y = 1.2 * background / background.std() + 0.8 * calls[700] + rng.standard_normal(500)
    write_plink(tmp_path / "x", [calls], y, chromosome=500)
    return tmp_path / "x", y


@pytest.mark.parametrize("region", ["2", "2:69000-71000"])
def test_a_region_takes_its_kinship_from_the_rest_of_the_file(cohort, region):
    stem, y = cohort
    others = sg.read_plink(stem, region=list("13456")).values.read(np.arange(2500))
    others = (others - others.mean(axis=1, keepdims=True)) / others.std(axis=1, keepdims=True)
    X = sg.read_plink(stem, region=region)
    fit, oracle = sg.select(X, y), sg.select(X, y, dependence=others.T @ others)
    assert (fit.dependence, fit.names) == ("kinship", ["rs700"])
    assert fit.criterion == pytest.approx(oracle.criterion)


def test_a_marker_is_not_absorbed_by_its_own_chromosome(cohort):
    stem, y = cohort
    X = sg.read_plink(stem)
    fit = sg.select(X, y)
    assert "rs700" in fit.names
    assert "2" in re.search(r"without chromosomes? ([\d, ]+)", " ".join(fit.notes))[1]


@pytest.mark.parametrize("dependence", ["auto", "kinship"])
def test_one_region_alone_gives_no_kinship(dependence, rng):
    fit = sg.select(*locus(rng)[:2], dependence=dependence)
    assert (fit.dependence, fit.support.tolist()) == ("none", [0])
    assert "too closely linked" in " ".join(fit.notes)


@pytest.mark.parametrize("draw", [lambda rng, shape: rng.standard_normal(shape), lambda rng, s: rng.poisson(3, s)])
def test_other_columns_are_not_taken_for_markers(draw, rng):
    shared = draw(rng, (150, 1))
    assert sg.select(draw(rng, (150, 300)) + shared, shared[:, 0] + rng.standard_normal(150)).dependence == "none"


@pytest.mark.parametrize("factored", [False, True])
def test_a_blend_finds_each_source_s_share(factored, rng, monkeypatch):
    if factored:
        monkeypatch.setattr("sparsegic.dependence.factored.MAX_DECOMPOSED_ROWS", 0)
    loadings, labels = rng.standard_normal((600, 150)) / np.sqrt(150), np.arange(600) // 4
    truth = 0.5 * loadings @ loadings.T + 0.2 * np.equal.outer(labels, labels) + 0.3 * np.eye(600)
    residuals = rng.standard_normal((20, 600)) @ np.linalg.cholesky(truth).T
    whitener = Blend([Kinship(loadings @ loadings.T), Clusters(labels)]).fit(residuals).whiten(np.eye(600))
    np.testing.assert_allclose(np.linalg.inv(whitener @ whitener.T), truth, atol=0.06)


def test_naming_one_source_leaves_the_other_checks_on(rng):
    X, y, options, _ = relatives(rng, cages=True)
    cages = options["dependence"]
    assert sg.select(X, y, dependence=cages).dependence == "kinship+clusters"
    assert sg.select(X, y, dependence=[cages, "none"]).dependence == "clusters"
    assert sg.select(X, y, dependence=list(cages)).dependence == "kinship+clusters"
    sites = rng.integers(10, size=300)
    X, y = series(rng, 300, 60, 0.9), series(rng, 300, 1, 0.9)[:, 0] + rng.normal(0, 0.3, 10)[sites]
    fit = sg.select(X, y, dependence=sites)
    assert (fit.dependence, fit.model.size) == ("clusters+time", 0)


def test_several_sources_reach_the_evidence(rng):
    X, y, options, _ = relatives(rng, cages=True, effect=1.5)
    inference = sg.split_inference(X, y, splits=3, dependence=("kinship", options["dependence"]))
    assert [name for name, p_value in inference.p_values.items() if p_value < 0.01] == ["x0"]


def test_the_command_line_takes_kinship_and_clusters(rng, tmp_path, run):
    X, y, options, _ = relatives(rng, cages=True, effect=1.5)
    pl.DataFrame(X[:, :50]).with_columns(y=y, cage=options["dependence"]).write_csv(tmp_path / "t.csv")
    np.save(tmp_path / "k.npy", np.cov(X))
    flags = ["--target", "y", "--clusters", "cage", "--kinship", tmp_path / "k.npy", "--json"]
    result = json.loads(run("select", tmp_path / "t.csv", *flags)[1])
    assert (result["dependence"], result["selected"]) == ("kinship+clusters", ["column_0"])


def test_a_second_whitening_counts_the_cost_of_the_first(rng, monkeypatch):
    monkeypatch.setattr("sparsegic.data.prepare._WHITENING_WORK", 1000)
    X, y = rng.standard_normal((50, 60)), rng.standard_normal((1, 50))
    related = prepare(X, y[0]).whitened(Kinship(X @ X.T).mixture(0.5))
    assert related.whitened(Serial().fit(y)).problem.columns.design.estimated
