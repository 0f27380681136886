"""High-dimensional ordinary least-squares projection: Xᵀ(XXᵀ + rI)⁺ y.

X stands for the standardized columns with the fixed ones projected out, and rows scaled by their weights' roots.
"""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.errors import InputError
from sparsegic.solvers import Problem

_TOLERANCE = 1e-7
_RANK_CUTOFF = 1e-13
_ROWS_PER_PASS = 25  # forming XXᵀ costs about as much as one pass for each of this many rows


def holp(problem: Problem) -> Floats:
    """The least-squares solution of least norm."""
    return ridge_holp(problem, 0.0)


def ridge_holp(problem: Problem, ridge: float = 10.0) -> Floats:
    if not 0 <= ridge < np.inf:
        raise InputError(f"ridge must be zero or positive, not {ridge}")
    rows = _RowSpace(problem)
    columns, n = problem.groups.columns, problem.columns.n_rows
    target = rows.project(problem.null.residual / rows.root)
    if len(columns) < n:
        gram = problem.columns.column_gram(columns) * problem.n
        overlap = problem.columns.cross_all(columns, rows.fixed * rows.root)
        return _solve(gram - overlap.T @ overlap, ridge, problem.columns.cross_all(columns, target * rows.root))
    dual = _iterate(rows, target, ridge, n // _ROWS_PER_PASS) if len(columns) >= 4 * n else None
    if dual is None:
        gram = problem.columns.row_gram(columns) * rows.root * rows.root[:, None]
        dual = _solve(rows.project(rows.project(gram).T), ridge, target)
    return problem.columns.cross_all(columns, rows.project(dual) * rows.root)


class _RowSpace:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.root = np.sqrt(problem.loss.weights)
        self.fixed = problem.fixed * self.root / np.sqrt(problem.n)

    def project(self, vectors: Floats) -> Floats:
        """Remove what the fixed columns explain."""
        return vectors - vectors @ self.fixed.T @ self.fixed

    def multiply(self, vectors: Floats) -> Floats:
        """`vectors @ XXᵀ`, in one pass."""
        product = self.problem.columns.row_gram_product(self.problem.groups.columns, vectors * self.root)
        return self.project(product * self.root)


def _solve(gram: Floats, ridge: float, right: Floats) -> Floats:
    values, vectors = np.linalg.eigh(gram)
    kept = values > _RANK_CUTOFF * values.max(initial=0)
    return right @ vectors[:, kept] / (values[kept] + ridge) @ vectors[:, kept].T


def _iterate(rows: _RowSpace, target: Floats, ridge: float, max_passes: int) -> Floats | None:
    """(XXᵀ + rI)⁺ y by least residuals in a Krylov space, or None where forming XXᵀ would be quicker.

    Unlike conjugate gradients, this also converges when repeated rows make the system inconsistent.
    """
    if max_passes < 6 or len(target) > 1 or not target.any():
        return None
    basis, images = target / np.linalg.norm(target), np.zeros((0, target.shape[1]))
    mix, change = np.zeros(0), np.inf
    for _ in range(max_passes):
        images = np.vstack([images, rows.multiply(basis[-1:])])
        previous, mix = np.append(mix, 0.0), np.linalg.lstsq((images + ridge * basis).T, target[0], rcond=1e-10)[0]
        metric = images @ basis.T  # gives the squared norm of the scores
        last, change = change, np.sqrt(abs((mix - previous) @ metric @ (mix - previous)) / (mix @ metric @ mix))
        new = images[-1:]
        for _ in range(2):
            new = rows.project(new - new @ basis.T @ basis)
        rate = min(change / last, 0.9)
        exhausted = np.linalg.norm(new) < 1e-10 * np.linalg.norm(images[-1])
        if exhausted or (len(mix) > 2 and change * max(rate / (1 - rate), 0.1) < _TOLERANCE):
            return (mix @ basis)[None]
        basis = np.vstack([basis, new / np.linalg.norm(new)])
    return None
