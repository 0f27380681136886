"""The background: a small effect of every column, which is ridge regression and has the algebra of kinship."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import eigh, inner_products, orthonormal
from sparsegic.solvers import Problem

_EXACT_ROWS = 250  # up to here, all eigenvectors are quick to find
_HELD_ROWS = 2000  # up to here, XXᵀ costs less than the passes that it saves
_LEAST_RANK, _USUAL_RANK, _MOST_RANK = 16, 100, 400
_BASIS_VALUES, _BASIS_WORK = 2_000_000, 1e11
_LEVELS, _STEP = 7, 3.5
_STRONGEST = 48.0  # the background's variance over the noise's


class Eigen(NamedTuple):
    """A matrix by its leading eigenvectors, a row each. All its other eigenvalues are taken to be `rest`."""

    vectors: Floats
    values: Floats
    rest: float


class Background:
    """K = XXᵀ/p, of the standardized candidates."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem, self._columns = problem, problem.groups.distinct
        n, p = problem.columns.n_rows, len(self._columns)
        self._gram = None
        if n <= _EXACT_ROWS or n <= min(_HELD_ROWS, 2 * p):
            self._gram = problem.columns.row_gram(self._columns)
        if n <= _EXACT_ROWS and self._gram is not None:
            values, vectors = eigh(self._gram / p)
            basis = vectors.T
        else:
            rank = self._rank(n, p)
            basis = np.random.default_rng(seed).standard_normal((rank, n))
            for _ in range(1 if self._gram is None else 2):
                basis = orthonormal(self.times(basis))
            values, vectors = eigh(inner_products(self.times(basis), basis))
            basis = vectors.T @ basis
        kept = values > 1e-9 * values[-1]
        self.factor = basis[kept] * np.sqrt(values[kept, None])
        """Rows whose products make up the leading part of K."""
        total = n if self._gram is None else self._gram.trace() / p
        self.leftover = max(total - values.sum(), 0.0) / n
        """The mean diagonal of the other part."""
        self.levels = np.r_[0.0, _STRONGEST / _STEP ** np.arange(_LEVELS)[::-1]]
        """Of its variance over the noise's."""

    def _rank(self, n: int, p: int) -> int:
        """All of a narrow table's, and otherwise more for a larger one, within the limits of memory and of work."""
        wanted = p if p <= _MOST_RANK else np.clip(np.sqrt(n * p) / 10, _USUAL_RANK, _MOST_RANK)
        affordable = n / 2 if self.is_held else min(_BASIS_VALUES / n, _BASIS_WORK / (n * p))
        return int(min(wanted, max(affordable, _LEAST_RANK)))

    @property
    def is_held(self) -> bool:
        """Otherwise each product with K is a pass over X."""
        return self._gram is not None

    def times(self, block: Floats) -> Floats:
        if self._gram is not None:
            return block @ self._gram / len(self._columns)
        return self._problem.columns.row_gram_product(self._columns, block) / len(self._columns)

    def coefficients(self, duals: Floats) -> Floats:
        """Those of the standardized columns, for the effect `duals @ K`."""
        return self._problem.columns.cross(self._columns, duals) / len(self._columns)
