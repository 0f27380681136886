"""Problems whose coefficient is a matrix of a planted structure."""

import numpy as np

import sparsegic as sg
from sparsegic.simulation import draw_response


def chained(rng, shape, correlation, axis):
    """Standard normal values whose correlation along one axis falls geometrically."""
    lags = np.abs(np.subtract.outer(*[np.arange(shape[axis])] * 2))
    root = np.linalg.cholesky(correlation**lags)
    return np.moveaxis(np.moveaxis(rng.standard_normal(shape), axis, -1) @ root.T, -1, axis)


def planted(rng, shape, structure, size):
    """A matrix with `size` singular values, rows or entries, each of a length between 1 and 1.5."""
    lengths, coef = rng.uniform(1, 1.5, size), np.zeros(shape)
    if structure == "low-rank":
        left, right = (np.linalg.qr(rng.standard_normal((side, size)))[0] for side in shape)
        return left * lengths @ right.T
    if structure == "rows":
        rows = rng.standard_normal((size, shape[1]))
        coef[rng.choice(shape[0], size, replace=False)] = rows * (lengths / np.linalg.norm(rows, axis=1))[:, None]
    else:
        coef.flat[rng.choice(coef.size, size, replace=False)] = lengths * rng.choice([-1, 1], size)
    return coef


def trace_problem(rng, n, coef, correlation=0.0, family="gaussian"):
    X = chained(rng, (n, coef.size), correlation, 1).reshape(n, *coef.shape)
    return X, draw_response(rng, np.tensordot(X, coef), family)


def responses_problem(rng, n, coef, correlation=0.0, noise_correlation=0.0):
    """The responses' scales differ up to tenfold."""
    X, q = chained(rng, (n, len(coef)), correlation, 1), coef.shape[1]
    noise = np.sqrt(1 - noise_correlation) * rng.standard_normal((n, q))
    noise += np.sqrt(noise_correlation) * rng.standard_normal((n, 1))
    return X, (X @ coef + noise) * 10 ** rng.uniform(-0.5, 0.5, q)


def completion_problem(rng, n, coef):
    rows, columns = np.divmod(rng.choice(coef.size, n, replace=False), coef.shape[1])
    return sg.Entries(rows, columns, coef.shape), coef[rows, columns] * np.sqrt(coef.size) + rng.standard_normal(n)
