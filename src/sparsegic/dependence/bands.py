"""Lower triangular band matrices, and the Cholesky factors of the banded covariances of series."""

import numpy as np
from scipy.linalg import lapack

from sparsegic._arrays import Floats
from sparsegic._jit import kernel
from sparsegic.dependence.correlation import profiled_misfit

_CONVERGED = 1e-9  # a reflection whose square is rounding error


class Band:
    """Row j of `columns` holds the entries (j + k, j). Methods act on each row of a block."""

    def __init__(self, columns: Floats) -> None:
        self.columns = columns

    @property
    def log_det(self) -> float:
        return float(np.log(self.columns[:, 0]).sum())

    def times(self, block: Floats, transposed: bool = False) -> Floats:
        return _band_product(np.ascontiguousarray(self.columns.T), np.ascontiguousarray(block), transposed)

    def solve(self, block: Floats, transposed: bool = False) -> Floats:
        if len(block) == 0:
            return block
        return lapack.dtbtrs(self.columns.T, block.T, "L", "T" if transposed else "N")[0].T


@kernel
def _band_product(diagonals: Floats, block: Floats, transposed: bool) -> Floats:
    product, n = np.zeros(block.shape), block.shape[1]
    for r in range(len(block)):
        for k in range(min(len(diagonals), n)):
            source, target = (block[r, k:], product[r]) if transposed else (block[r], product[r, k:])
            for i in range(n - k):
                target[i] += diagonals[k, i] * source[i]
    return product


@kernel
def overlap_root(steps: int, share: float, n: int) -> Floats:
    """By Schur's algorithm for a stationary band, in which a column costs the band's width and not its square."""
    columns, other = np.empty((n, steps)), np.zeros(steps + 1)
    for k in range(steps):
        columns[0, k] = other[k] = share * (1 - k / steps) if k else 1.0
    for j in range(1, n):
        reflection = other[1] / columns[j - 1, 0]
        cosine = np.sqrt(1 - reflection**2)
        secant, largest = 1 / cosine, 0.0
        for k in range(steps):
            columns[j, k] = (columns[j - 1, k] - reflection * other[k + 1]) * secant
            other[k] = cosine * other[k + 1] - reflection * columns[j, k]
            largest += other[k] ** 2
        if largest < _CONVERGED**2:
            return _continued(columns, j)
    return columns


@kernel
def drift_root(persistence: float, share: float, n: int) -> Floats:
    """For the errors less `persistence` times the last, whose covariance is tridiagonal."""
    variance, covariance = 1 + persistence**2 * (1 - 2 * share), (share - 1) * persistence
    columns, square = np.empty((n, 2)), 1.0
    for j in range(n):
        columns[j, 0] = np.sqrt(square)
        columns[j, 1] = covariance / columns[j, 0]
        before, square = square, variance - covariance**2 / square
        if abs(square - before) < 1e-15 * square:
            return _continued(columns, j)
    return columns


@kernel
def _continued(columns: Floats, last: int) -> Floats:
    """The factor has converged, so all later columns are the same."""
    values, width = columns.reshape(-1), columns.shape[1]
    for k in range(width):
        value = columns[last, k]
        for at in range(last * width + k, len(values), width):
            values[at] = value
    return columns


@kernel
def banded_misfit(root: Floats, persistence: float, residuals: Floats) -> float:
    """As `Correlation.misfit`, without the price, where `root` is for the errors less `persistence` times the last."""
    (n, width), white = root.shape, np.zeros((len(residuals) + 1, root.shape[0] + root.shape[1]))
    for i in range(n):
        white[0, i] = 1 - persistence * (i > 0)
    for r in range(len(residuals)):
        for i in range(n):
            white[r + 1, i] = residuals[r, i] - (persistence * residuals[r, i - 1] if i else 0.0)
    log_det, product = 0.0, 1.0
    for j in range(n):
        inverse, product = 1 / root[j, 0], product * root[j, 0]
        if not 1e-100 < product < 1e100:
            log_det, product = log_det + np.log(product), 1.0
        for r in range(len(white)):
            white[r, j] = value = white[r, j] * inverse
            for k in range(np.uint64(1), np.uint64(width)):
                white[r, np.uint64(j) + k] -= value * root[j, k]
    return profiled_misfit(white, n, 2 * (log_det + np.log(product)))
