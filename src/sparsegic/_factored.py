"""A matrix held as thin factors, plus perhaps a sparse part, for sizes at which a dense one would not fit."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Floats

_OVERSAMPLING = 8
_MAX_ITERATIONS = 100


class Factors(NamedTuple):
    """A thin singular value decomposition: the matrix is `left * singular_values @ right.T`."""

    left: Floats
    singular_values: Floats
    right: Floats

    def leading(self, rank: int) -> Factors:
        return Factors(self.left[:, :rank], self.singular_values[:rank], self.right[:, :rank])

    def factored(self) -> Factored:
        return Factored(self.left * self.singular_values, self.right)

    def dense(self) -> Floats:
        return self.left * self.singular_values @ self.right.T


@dataclass(frozen=True, eq=False)
class Factored:
    """`left @ right.T + sparse`."""

    left: Floats
    right: Floats
    sparse: Any = None

    @classmethod
    def rank_zero(cls, shape: tuple[int, ...], sparse: Any = None) -> Factored:
        return cls(np.zeros((shape[0], 0)), np.zeros((shape[1], 0)), sparse)

    def __add__(self, other: Factored) -> Factored:
        parts = [part for part in (self.sparse, other.sparse) if part is not None]
        sparse = sum(parts[1:], parts[0]) if parts else None
        return Factored(np.hstack([self.left, other.left]), np.hstack([self.right, other.right]), sparse)

    def __mul__(self, factor: float) -> Factored:
        return Factored(self.left * factor, self.right, None if self.sparse is None else self.sparse * factor)

    def __sub__(self, other: Factored) -> Factored:
        return self + other * -1.0

    def __matmul__(self, block: Floats) -> Floats:
        product = self.left @ (self.right.T @ block)
        return product if self.sparse is None else product + self.sparse @ block

    @property
    def T(self) -> Factored:
        return Factored(self.right, self.left, None if self.sparse is None else self.sparse.T)


Matrix = Any
"""A dense array or a Factored: the solvers use only the arithmetic that both have."""


def as_dense(matrix: Matrix) -> Floats:
    return matrix.left @ matrix.right.T if isinstance(matrix, Factored) else matrix


def inner(left: Matrix, right: Matrix) -> float:
    """The trace inner product. A Factored on the right must have no sparse part."""
    if isinstance(right, Factored):
        return float(np.vdot(left @ right.right, right.left))
    return float(np.vdot(left, right))


def svd(matrix: Matrix, above: float = 0.0, count: int | None = None, tolerance: float = 1e-9) -> Factors:
    """The singular triplets whose values exceed `above` (and rounding error), at most `count` of them."""
    if not isinstance(matrix, Factored):
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        whole = Factors(left, values, right.T)
    elif matrix.sparse is None:
        whole = _within(matrix, np.linalg.qr(matrix.right)[0])
    else:
        whole = _iterate(matrix, above, count, tolerance)
    values = whole.singular_values
    return whole.leading(int(np.count_nonzero(values[:count] > max(above, 1e-12 * values.max(initial=0)))))


def _within(matrix: Factored, basis: Floats) -> Factors:
    """The decomposition of the matrix projected on orthonormal right vectors."""
    left, values, rotation = np.linalg.svd(matrix @ basis, full_matrices=False)
    return Factors(left, values, basis @ rotation.T)


def _iterate(matrix: Factored, above: float, count: int | None, tolerance: float) -> Factors:
    """Subspace iteration from the factors' own span, widened until it reaches below `above`."""
    rng, limit = np.random.default_rng(0), min(len(matrix.left), len(matrix.right))
    basis, previous = svd(Factored(matrix.left, matrix.right), above / 4).right, np.inf
    basis = np.hstack([basis, rng.standard_normal((len(basis), _OVERSAMPLING))])
    for _ in range(_MAX_ITERATIONS):
        whole = _within(matrix, np.linalg.qr(basis)[0])
        kept = whole.singular_values[whole.singular_values > above][:count]
        total = float(np.sum((kept - above) ** 2))
        basis = matrix.T @ whole.left
        if len(kept) + _OVERSAMPLING // 2 > basis.shape[1] < limit:
            basis = np.hstack([basis, rng.standard_normal((len(basis), max(_OVERSAMPLING, len(kept) // 2)))])
        elif abs(total - previous) <= tolerance * total and (len(kept) or _ > 10):
            break
        previous = total
    return whole
