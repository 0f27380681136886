"""Every storage must give what NumPy gives on the dense float64 array."""

import numpy as np
import pytest

import sparsegic as sg
from sparsegic._threads import own_threads
from sparsegic.data.features import read_features
from sparsegic.design import Dense, RowSubset, Standardized, streaming
from tests.storages import STORAGES

DESIGNS = {
    "c": Dense,
    "fortran": lambda X: Dense(np.asfortranarray(X)),
    "float32": lambda X: Dense(X.astype(np.float32)),
    "float32-fortran": lambda X: Dense(np.asfortranarray(X, np.float32)),
    "int8": lambda X: Dense(X.astype(np.int8)),
    "big-endian": lambda X: Dense(X.astype(">f8")),
    "strided": lambda X: Dense(np.repeat(np.repeat(X, 2, 0), 2, 1)[::2, ::2]),
    "reversed": lambda X: Dense(X[::-1, ::-1].copy()[::-1, ::-1]),
    "shifted": lambda X: Dense(X + 1e9),
    "subset": lambda X: RowSubset(Dense(np.vstack([X + 5, X])), np.arange(len(X), 2 * len(X))),
}


@pytest.mark.parametrize("storage", [*DESIGNS, *STORAGES])
@pytest.mark.parametrize("pick", ["all", "most", "scattered"])
@own_threads()
def test_operations_match_numpy(storage, pick, rng, tmp_path):
    X = rng.integers(0, 3, (41, 2500)).astype(float)
    X[:, 7] = 2
    weights = rng.uniform(0.5, 2, len(X))
    columns = {
        "all": np.arange(2500),
        "most": np.delete(np.arange(2500), [3, 90]),
        "scattered": rng.permutation(2500)[:300],
    }[pick]
    centred = X - np.average(X, 0, weights)
    deviation = np.sqrt(np.average(centred**2, 0, weights))
    Z = (centred / np.where(deviation > 1e-9, deviation, np.inf))[:, columns]
    shares, vectors, coef = (
        weights / weights.sum(),
        rng.standard_normal((3, len(X))),
        rng.standard_normal((2, len(columns))),
    )

    stored = DESIGNS[storage](X) if storage in DESIGNS else read_features(STORAGES[storage](X, tmp_path)).design
    design = Standardized(stored, weights)

    def check(actual, expected):
        np.testing.assert_allclose(
            actual, expected, atol=(1e-5 if storage == "shifted" else 1e-11) * np.abs(expected).max()
        )

    assert np.flatnonzero(~design.varies).tolist() == [7]
    check(design.gather(columns), Z.T)
    check(design.cross(columns, vectors), vectors @ Z)
    check(design.combine(columns, coef), coef @ Z.T)
    check(design.row_gram(columns), Z @ Z.T)
    check(design.row_gram_product(columns, vectors), vectors @ Z @ Z.T)
    check(design.each_piece(lambda block: vectors @ block.T**2, columns), vectors @ Z**2)
    check(design.column_gram(columns[:50]), (Z.T[:50] * shares) @ Z[:, :50])
    blocks = [(Z.T[a:b] * shares) @ Z[:, a:b] for a, b in [(0, 1), (1, 4), (4, 20)]]
    check(design.group_correlations(columns[:20], np.array([0, 1, 4, 20])), np.concatenate([b.ravel() for b in blocks]))


@pytest.mark.parametrize("storage", STORAGES)
def test_results_match_the_dense_array(storage, rng, tmp_path):
    X = rng.integers(0, 3, (90, 1500)).astype(float)
    y = X[:, 3] - X[:, 700] + X[:, 1499] + rng.normal(0, 0.4, 90)
    stored, weights = STORAGES[storage](X, tmp_path), rng.integers(0, 9, 90)
    for options in (
        {},
        {"groups": np.arange(1500) // 3, "sample_weight": weights, "keep": [700]},
        {"dependence": np.arange(90) // 3},
    ):
        fit, dense = (sg.select(table, y, **options) for table in (stored, X))
        assert {3, 1499} <= set(fit.support)
        np.testing.assert_allclose(fit.coef, dense.coef, atol=1e-9)
    np.testing.assert_allclose(fit.predict(stored), dense.predict(X))
    np.testing.assert_allclose(*(sg.screen(table, y > 1).scores for table in (stored, X)), atol=1e-9)
    paths = (sg.path(table, y, n_lambdas=5, min_ratio=0.3) for table in (stored, X))
    np.testing.assert_allclose(*(path.coefs.toarray() for path in paths), atol=1e-6)


@pytest.mark.skipif(not streaming.AVAILABLE, reason="this processor lacks AVX-512")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n", "p", "count"), [(5, 3, 1), (17, 150, 4), (1024, 48, 5), (2055, 101, 13)])
def test_streamed_products_match_numpy(rng, dtype, order, n, p, count):
    X, vectors = np.asarray(rng.standard_normal((n, p + 3)), dtype, order), rng.standard_normal((count, n))
    products = streaming.streamed_products(streaming.padded(vectors), X, 2, p + 2)
    np.testing.assert_allclose(products[:count], vectors @ X[:, 2:-1], atol=1e-11)
