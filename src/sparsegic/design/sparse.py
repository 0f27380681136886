"""A SciPy sparse matrix or array. Only gathered columns are ever made dense."""

from typing import Any

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._jit import kernel
from sparsegic.design.base import Design, Products


class Sparse(Design):
    """Canonical CSC of floats is read in place. Other layouts are converted to it once."""

    def __init__(self, matrix: Any) -> None:
        stored = matrix.tocsc()
        if not stored.has_canonical_format:
            stored = stored.copy()
            stored.sum_duplicates()
        values = stored.data if stored.dtype in (np.float32, np.float64) else stored.data.astype(np.float64)
        self._parts = stored.indptr, stored.indices, values
        self.shape, self.epsilon = stored.shape, float(np.finfo(values.dtype).eps)

    @property
    def column_cost(self) -> int:
        return len(self._parts[2]) // self.shape[1] + 1

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        block = np.repeat((-centre * factor)[:, None], self.shape[0], axis=1)
        _scatter(*self._parts, columns, centre, factor, block)
        return block

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        return _moments(*self._parts, columns, weights, probe, int(np.count_nonzero(weights)))

    def products_with(self, vectors: Floats) -> Products:
        by_row = np.ascontiguousarray(vectors.T)
        return lambda columns: _cross(*self._parts, columns, by_row).T

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        return _combine(*self._parts, columns, np.ascontiguousarray(coef), self.shape[0])


@kernel
def _scatter(
    starts: Array, rows: Array, values: Array, columns: Ints, centre: Floats, factor: Floats, block: Floats
) -> None:
    for j in range(len(columns)):
        for k in range(starts[columns[j]], starts[columns[j] + 1]):
            block[j, rows[k]] = (values[k] - centre[j]) * factor[j]


@kernel
def _moments(
    starts: Array, rows: Array, values: Array, columns: Ints, weights: Floats, probe: Floats, n_used: int
) -> Floats:
    sums = np.zeros((3, len(columns)))
    for j in range(len(columns)):
        first, last = starts[columns[j]], starts[columns[j] + 1]
        stored, origin = 0, 0.0
        for k in range(first, last):
            if weights[rows[k]] > 0:
                stored, origin = stored + 1, np.float64(values[k])
        origin = origin if stored == n_used else 0.0  # a full column may be constant, or far from zero
        linear, square, product = 0.0, 0.0, 0.0
        for k in range(first, last):
            deviation = values[k] - origin
            linear += weights[rows[k]] * deviation
            square += weights[rows[k]] * deviation * deviation
            product += probe[rows[k]] * deviation
        sums[0, j], sums[1, j], sums[2, j] = origin + linear, square - linear**2, product
    return sums


@kernel
def _cross(starts: Array, rows: Array, values: Array, columns: Ints, by_row: Floats) -> Floats:
    products = np.zeros((len(columns), by_row.shape[1]))
    for j in range(len(columns)):
        for k in range(starts[columns[j]], starts[columns[j] + 1]):
            row, value = rows[k], np.float64(values[k])
            for v in range(by_row.shape[1]):
                products[j, v] += value * by_row[row, v]
    return products


@kernel
def _combine(starts: Array, rows: Array, values: Array, columns: Ints, coef: Floats, n: int) -> Floats:
    total = np.zeros((len(coef), n))
    for v in range(len(coef)):
        for j in range(len(columns)):
            for k in range(starts[columns[j]], starts[columns[j] + 1]):
                total[v, rows[k]] += coef[v, j] * values[k]
    return total
