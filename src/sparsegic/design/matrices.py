"""Designs whose coefficient is an array, seen as linear operators."""

from abc import ABC, abstractmethod
from functools import reduce
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._factored import Factored, Matrix, as_dense
from sparsegic._jit import kernel
from sparsegic._threads import parallel_map, split

_TASK_VALUES = 1 << 19
_DENSE_ENTRIES = 250_000  # above this, a completed matrix is only ever held as factors


class Operator(ABC):
    """A linear map from coefficients to predictors, with a row a response."""

    shape: tuple[int, ...]

    @abstractmethod
    def forward(self, coef: Matrix) -> Floats: ...

    @abstractmethod
    def adjoint(self, vectors: Floats) -> Matrix: ...

    @abstractmethod
    def to_user_scale(self, coef: Matrix) -> tuple[Matrix, Floats]:
        """The coefficients for raw X, and what the intercepts must be lowered by."""

    def forward_and_back(self, coef: Matrix, weights: Floats) -> tuple[Floats, Matrix] | None:
        """The predictor and the adjoint of its weighted values, where both come from one pass."""
        return None

    def forward_each(self, coefs: list[Matrix]) -> Floats:
        return np.vstack([self.forward(coef) for coef in coefs])


class Stack(Operator):
    """Samples that are dense arrays of one shape, centred by `mean` and multiplied by `factor` without a copy.

    With several responses, the samples are vectors and the coefficient has a column a response.
    """

    def __init__(self, values: Array, rows: Ints | None, mean: Floats, factor: Floats, n_responses: int = 1) -> None:
        self.values, self.rows, self.mean, self.factor = values, rows, mean, factor
        self.shape = values.shape[1:] if n_responses == 1 else (values.shape[1], n_responses)
        self._tasks = split(len(values) if rows is None else len(rows), _TASK_VALUES // mean.size)

    def forward(self, coef: Matrix) -> Floats:
        return self._combine(as_dense(coef).reshape(self.mean.size, -1).T)

    def forward_each(self, coefs: list[Matrix]) -> Floats:
        return self._combine(np.array([as_dense(coef).ravel() for coef in coefs]))

    def forward_and_back(self, coef: Matrix, weights: Floats) -> tuple[Floats, Matrix] | None:
        if self.rows is not None or coef.size != self.mean.size or self.values.dtype != np.float64:
            return None
        flat, scaled = self.values.reshape(len(self.values), -1), (coef * self.factor).ravel()
        eta, shift = np.empty(len(flat)), float(scaled @ self.mean.ravel())
        halves = split(len(flat), (len(flat) + 1) // 2 if len(self._tasks) > 1 else len(flat))
        parts = parallel_map(lambda rows: _there_and_back(flat[rows], scaled, shift, weights[rows], eta[rows]), halves)
        return eta[None], (reduce(np.add, parts).reshape(self.shape) - (weights @ eta) * self.mean) * self.factor

    def adjoint(self, vectors: Floats) -> Floats:
        return self.cross(vectors).T.reshape(self.shape)

    def cross(self, vectors: Floats) -> Floats:
        """Each vector's products with the flattened samples."""

        def accumulate(tasks: list[slice]) -> Floats:
            return reduce(np.add, (vectors[:, task] @ self._flat(task) for task in tasks))

        total = reduce(np.add, parallel_map(accumulate, self._shares()))
        return (total - vectors.sum(axis=1, keepdims=True) * self.mean.ravel()) * self.factor.ravel()

    def to_user_scale(self, coef: Matrix) -> tuple[Floats, Floats]:
        flat = as_dense(coef).reshape(self.mean.size, -1) * self.factor.reshape(-1, 1)
        return flat.reshape(self.shape), self.mean.ravel() @ flat

    def contract(self, other: Floats, transposed: bool) -> Floats:
        """The columns that make ⟨Xᵢ, A otherᵀ⟩ linear in A, a row an entry of A. The factor must have rank one."""
        factor = self.factor.T if transposed else self.factor
        own_scale = factor.max(axis=1, keepdims=True)
        other = other * (factor.max(axis=0) / factor.max())[:, None]
        centre = (self.mean.T if transposed else self.mean) @ other

        def part(task: slice) -> None:
            samples = self._flat(task).reshape(-1, *self.shape)
            product = (other.T @ samples).mT if transposed else samples.reshape(-1, len(other)) @ other
            block[:, task] = (
                ((product.reshape(len(samples), *centre.shape) - centre) * own_scale).reshape(len(samples), -1).T
            )

        block = np.empty((centre.size, self._tasks[-1].stop))
        parallel_map(part, self._tasks)
        return block

    def _combine(self, coefs: Floats) -> Floats:
        coefs = coefs * self.factor.ravel()
        parts = parallel_map(lambda tasks: [coefs @ self._flat(task).T for task in tasks], self._shares())
        return np.hstack([piece for part in parts for piece in part]) - (coefs @ self.mean.ravel())[:, None]

    def _shares(self) -> list[list[slice]]:
        return [self._tasks[share] for share in split(len(self._tasks), max(len(self._tasks) // 4, 1))]

    def _flat(self, task: slice) -> Floats:
        samples = self.values[task if self.rows is None else self.rows[task]]
        return samples.reshape(len(samples), -1).astype(np.float64, copy=False)


class Sampling(Operator):
    """Single entries of a matrix. No indicator matrix is formed."""

    def __init__(self, rows: Ints, columns: Ints, shape: tuple[int, int]) -> None:
        self.rows, self.columns, self.shape = rows, columns, shape

    def forward(self, coef: Matrix) -> Floats:
        if not isinstance(coef, Factored):
            return coef[self.rows, self.columns][None]
        return _sample(np.ascontiguousarray(coef.left), np.ascontiguousarray(coef.right), self.rows, self.columns)

    def adjoint(self, vectors: Floats) -> Matrix:
        from scipy.sparse import coo_array

        sparse: Any = coo_array((vectors[0], (self.rows, self.columns)), shape=self.shape)
        if self.shape[0] * self.shape[1] <= _DENSE_ENTRIES:
            return sparse.toarray()
        return Factored.rank_zero(self.shape, sparse.tocsr())

    def to_user_scale(self, coef: Matrix) -> tuple[Matrix, Floats]:
        return coef, np.zeros(1)

    def normal_equations(
        self, other: Floats, transposed: bool, weights: Floats, vectors: Floats
    ) -> tuple[Floats, Floats]:
        """For each row of A in A otherᵀ: its weighted Gram matrix, and its columns' products with the vectors."""
        own, partner = (self.columns, self.rows) if transposed else (self.rows, self.columns)
        count, rank = self.shape[transposed], other.shape[1]
        grams, products = np.zeros((count, rank, rank)), np.zeros((count, rank, len(vectors)))
        _accumulate(own, partner, np.ascontiguousarray(other), weights, vectors, grams, products)
        return grams, products


@kernel
def _there_and_back(samples: Floats, coef: Floats, shift: float, weights: Floats, eta: Floats) -> Floats:
    """Each sample's second use is fused with the next one's first, so that memory keeps streaming."""
    total, weight = np.zeros(len(coef)), 0.0
    for i in range(len(samples) + 1):
        row, previous, product = samples[min(i, len(samples) - 1)], samples[max(i - 1, 0)], -shift
        for j in range(len(coef)):
            product += row[j] * coef[j]
            total[j] += weight * previous[j]
        if i < len(samples):
            eta[i], weight = product, weights[i] * product
    return total


@kernel
def _sample(left: Floats, right: Floats, rows: Ints, columns: Ints) -> Floats:
    values = np.zeros((1, len(rows)))
    for i in range(len(rows)):
        total = 0.0
        for k in range(left.shape[1]):
            total += left[rows[i], k] * right[columns[i], k]
        values[0, i] = total
    return values


@kernel
def _accumulate(
    own: Ints, partner: Ints, other: Floats, weights: Floats, vectors: Floats, grams: Floats, products: Floats
) -> None:
    for i in range(len(own)):
        row, column = own[i], partner[i]
        for a in range(other.shape[1]):
            value = other[column, a]
            for b in range(other.shape[1]):
                grams[row, a, b] += weights[i] * value * other[column, b]
            for b in range(len(vectors)):
                products[row, a, b] += value * vectors[b, i]
