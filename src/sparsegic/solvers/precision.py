"""The maximum-likelihood precision matrix with a given pattern of zeros."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from sparsegic._arrays import Floats, Ints
from sparsegic._memory import require_room
from sparsegic.errors import InputError

_MAX_STEPS = 100
_MAX_HALVINGS = 40


class PrecisionFit(NamedTuple):
    precision: Floats
    misfit: float
    """tr(SΘ) − log det Θ: the deviance of one row."""
    rises: Floats
    """About how much the misfit would rise without each edge."""


def fit_precision(correlations: Floats, edges: Ints, start: Floats | None = None) -> PrecisionFit:
    """Newton's method on the diagonal and the edges. `start` may have entries outside them."""
    p = len(correlations)
    require_room(3 * (p + len(edges)) ** 2, f"fitting {len(edges):,} edges among {p:,} columns", "use fewer columns")
    i, j = (np.r_[np.arange(p), ends] for ends in edges.T)

    def matrix(values: Floats) -> Floats:
        half = np.zeros((p, p))
        half[i, j] = values
        return half + half.T

    starts = [np.eye(p)] if start is None else [start, np.eye(p)]
    for candidate in starts:
        values = candidate[i, j] / (1 + (i == j))
        misfit, root = _evaluate(correlations, matrix(values))
        if misfit < np.inf:
            break
    for _ in range(_MAX_STEPS):
        covariance = _inverse(root)
        left, right = covariance[i], covariance[j]
        crossed = left.take(j, axis=1)
        hessian = left.take(i, axis=1) * right.take(j, axis=1) + crossed * crossed.T
        gradient = correlations[i, j] - covariance[i, j]
        factor, step, failed = lapack.dposv(hessian.T, -gradient, overwrite_a=True)
        if failed:
            break
        if (promised := -step @ gradient) < 1e-12:
            # For one edge alone, this turns the quadratic estimate into the exact likelihood ratio.
            wald = values[p:] ** 2 / _inverse(factor[p:, p:]).diagonal()
            rises = -np.log(np.maximum(1 - wald / np.maximum(1 - wald, 1e-12), 1e-300))
            return PrecisionFit(matrix(values + step), misfit - promised, rises)
        for _ in range(_MAX_HALVINGS):
            trial, root = _evaluate(correlations, matrix(values + step))
            if trial < misfit + 1e-12 * abs(misfit):
                break
            step /= 2
        values, misfit = values + step, trial
    raise InputError("the precision matrix has no finite estimate: some columns are nearly exact functions of others")


def _evaluate(correlations: Floats, precision: Floats) -> tuple[float, Floats]:
    root, failed = lapack.dpotrf(precision)
    return np.inf if failed else float(np.vdot(correlations, precision) - 2 * np.log(root.diagonal()).sum()), root


def _inverse(root: Floats) -> Floats:
    """From an upper Cholesky factor."""
    upper = np.triu(lapack.dpotri(root)[0]) if len(root) else root
    return upper + np.triu(upper, 1).T
