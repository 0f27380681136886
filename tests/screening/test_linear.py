import numpy as np
import polars as pl
import pytest

import sparsegic as sg
from tests.problems import clear_problem


def standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def test_sis_is_the_covariance_with_standardized_columns():
    data = clear_problem()
    result = sg.screen(data.X, data.y, "sis", 10)
    expected = standardized(data.X).T @ data.y / len(data.y)
    np.testing.assert_allclose(result.scores, expected, atol=1e-12)
    assert result.support.tolist() == np.argsort(-np.abs(expected))[:10].tolist()


@pytest.mark.parametrize(("n", "p"), [(60, 500), (60, 61), (60, 60), (60, 59), (200, 30), (400, 12_000)])
@pytest.mark.parametrize("twist", ["none", "repeated rows", "repeated columns", "common factor"])
def test_holp_matches_the_pseudo_inverse(n, p, twist):
    data = sg.simulate(n, p, 3, design="equicorrelated", correlation=0.99 if twist == "common factor" else 0.1)
    if twist == "repeated rows":
        data.X[:5] = data.X[5:10]
    if twist == "repeated columns":
        data.X[:, :3] = data.X[:, 3:6]
    expected = np.linalg.pinv(standardized(data.X), 1e-10) @ (data.y - data.y.mean())
    np.testing.assert_allclose(sg.screen(data.X, data.y).scores, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize(("n", "p"), [(50, 200), (200, 30), (300, 9000)])
def test_ridge_holp_with_weights_and_kept_columns(n, p, rng):
    data, weights = sg.simulate(n, p), rng.uniform(0.5, 2, n)
    root = np.sqrt(weights / weights.mean())[:, None]
    centred = data.X - np.average(data.X, 0, weights)
    Z = centred / np.sqrt(np.average(centred**2, 0, weights)) * root
    fixed = np.linalg.qr(np.column_stack([root, Z[:, :2]]))[0]
    Z = Z[:, 2:] - fixed @ (fixed.T @ Z[:, 2:])
    expected = Z.T @ np.linalg.solve(Z @ Z.T + 7 * np.eye(n), data.y * root[:, 0])
    result = sg.screen(data.X, data.y, "ridge-holp", ridge=7, keep=[0, 1], sample_weight=weights)
    np.testing.assert_allclose(result.scores, np.r_[0, 0, expected], atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("method", ["sis", "holp", "ridge-holp"])
def test_groups_pass_whole_and_kept_columns_are_adjusted_for(method, family):
    data = clear_problem(family, p=900, group_sizes=(2, 4))
    assert set(sg.screen(data.X, data.y, method, 3, family=family, groups=data.groups).support) == set(data.support)
    X = np.column_stack([data.X, data.X @ data.coef, 2 * data.X @ data.coef])
    result = sg.screen(X, data.y, method, 5, family=family, keep=900)
    assert not {900, 901} & set(result.support)


def test_sis_ranks_the_leukemia_genes_as_published(public_data):
    table = pl.read_csv(public_data / "leukemia_train.csv.gz", infer_schema_length=None)
    ranking = sg.screen(table.drop("y"), table["y"], "sis", 12).support + 1
    assert ranking.tolist() == [3320, 4847, 2020, 1745, 5039, 1834, 461, 4196, 3847, 2288, 1249, 6201]
