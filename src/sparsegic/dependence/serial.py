"""Rows in time order: autoregressive errors, a drift, overlapping multi-step targets, or runs of one length."""

import math

import numpy as np
from scipy.linalg import lapack

from sparsegic._arrays import Floats
from sparsegic._jit import kernel
from sparsegic.dependence.correlation import Correlation, Form, likeliest_share
from sparsegic.dependence.related import Clusters

_MAX_ORDER = 24
_MAX_OVERLAP = 64
_TRIAL_ROWS = 2000  # enough to choose the overlap


class Serial(Form):
    name = "time"

    def fit(self, residuals: Floats) -> Correlation:
        residuals = residuals - residuals.mean(axis=1, keepdims=True)
        residuals /= residuals.std(axis=1, keepdims=True) + 1e-300
        n, trial = residuals.shape[1], residuals[:, :_TRIAL_ROWS]
        options: list[Correlation] = [quick_autoregression(residuals), _fit_drift(trial, n)]
        if lengths := range(2, min(n // 4, _MAX_OVERLAP) + 1):
            steps = min(lengths, key=lambda steps: Overlap(steps, 0.98, trial.shape[1]).misfit(trial))
            share = likeliest_share(lambda share: Overlap(steps, share, trial.shape[1]).misfit(trial))
            options.append(Overlap(steps, share, n))
            if n % steps == 0:  # a balanced panel, stored subject by subject, looks on average like an overlap
                options.append(Clusters(np.arange(n) // steps, f"runs of {steps} rows").fit(residuals))
        # Missing a slow drift costs false selections, so AIC's lenient price decides among the forms.
        return min(options, key=lambda option: option.misfit(residuals) - option.n_parameters * (math.log(n) - 2))


def _fit_drift(residuals: Floats, n: int) -> Drift:
    def misfit(persistence: float, share: float) -> float:
        return Drift(persistence, share, residuals.shape[1]).misfit(residuals)

    neighbours = float(np.clip(np.mean(residuals[:, 1:] * residuals[:, :-1]), 0.01, 0.999))
    # The two parameters' product is the correlation between neighbours, which leaves one to search.
    persistence = neighbours + (1 - neighbours) * likeliest_share(
        lambda step: misfit(trial := neighbours + (1 - neighbours) * step, neighbours / trial)
    )
    return Drift(persistence, likeliest_share(lambda share: misfit(persistence, share)), n)


def _burg(residuals: Floats) -> Floats:
    """Partial autocorrelations by Burg's method, as many as BIC supports."""
    forward, backward, partials = residuals, residuals, []
    for _ in range(max(min(residuals.shape[1] // 8, _MAX_ORDER), 1)):
        forward, backward = forward[:, 1:], backward[:, :-1]
        partial = 2 * np.vdot(forward, backward) / (np.vdot(forward, forward) + np.vdot(backward, backward) + 1e-300)
        partials.append(np.clip(partial, -0.9999, 0.9999))
        forward, backward = forward - partial * backward, backward - partial * forward
    misfits = np.cumsum(residuals.size * np.log1p(-np.square(partials)) + math.log(residuals.shape[1]))
    return np.array(partials[: misfits.argmin() + 1])


class _Band:
    """A lower triangular band matrix, with row k of `diagonals` holding entries (j + k, j)."""

    def __init__(self, diagonals: Floats) -> None:
        self.diagonals = diagonals

    def times(self, block: Floats, transposed: bool = False) -> Floats:
        product, n = block * self.diagonals[0], block.shape[1]
        for k, diagonal in enumerate(self.diagonals[1:], 1):
            early, late = slice(0, n - k), slice(k, n)
            product[:, early if transposed else late] += block[:, late if transposed else early] * diagonal[early]
        return product

    def solve(self, block: Floats, transposed: bool = False) -> Floats:
        if len(block) == 0:
            return block
        return lapack.dtbtrs(self.diagonals, block.T, "L", "T" if transposed else "N")[0].T


def quick_autoregression(centred: Floats, n_means: int = 0) -> Correlation:
    """Where the means of several stretches were removed, the correlation that this hides is put back."""
    partials, n = _burg(centred), centred.shape[1]
    partials[0] = np.clip(partials[0] + (1 + 2 * partials[0]) * n_means / n, -0.9999, 0.9999)
    return Autoregression(partials, n)


class _Series(Correlation):
    is_series = True


class Autoregression(_Series):
    """Each row is whitened by its best prediction from the rows before it."""

    def __init__(self, partials: Floats, n: int) -> None:
        self.n, order = n, len(partials)
        self.n_parameters = order
        diagonals, coef, variance = np.zeros((order + 1, n)), np.zeros(0), 1.0
        for row in range(order + 1):
            weights = np.r_[1, -coef] / math.sqrt(variance)
            for k, weight in enumerate(weights):
                diagonals[k, row - k : row - k + 1 if row < order else n - k] = weight
            if row < order:
                coef, variance = (
                    np.r_[coef - partials[row] * coef[::-1], partials[row]],
                    variance * (1 - partials[row] ** 2),
                )
        self._band, self.log_det = _Band(diagonals), -2 * float(np.log(diagonals[0]).sum())
        self.description = (
            f"autoregressive errors of order {order}, with a correlation of {partials[0]:.2f} between neighbours"
        )

    def whiten(self, block: Floats) -> Floats:
        return self._band.times(block)

    def whiten_adjoint(self, block: Floats) -> Floats:
        return self._band.times(block, transposed=True)

    def variance(self, block: Floats) -> Floats:
        return np.sum(self._band.solve(block, transposed=True) ** 2, axis=1)


class Drift(_Series):
    """A slow AR(1) makes up `share` of the variance, and the rest is independent, as in a GLM's residuals."""

    n_parameters = 2

    def __init__(self, persistence: float, share: float, n: int) -> None:
        self.n, self._difference = n, _Band(np.array([np.ones(n), np.full(n, -persistence)]))
        # The differenced errors have a tridiagonal covariance.
        diagonals = np.array([np.full(n, 1 + persistence**2 * (1 - 2 * share)), np.full(n, (share - 1) * persistence)])
        diagonals[0, 0] = 1.0
        self._root = _Band(lapack.dpbtrf(diagonals, lower=1)[0])
        self.log_det = 2 * float(np.log(self._root.diagonals[0]).sum())
        self.description = f"errors that drift ({share:.0%} of their variance, with a persistence of {persistence:.2f})"

    def whiten(self, block: Floats) -> Floats:
        return self._root.solve(self._difference.times(block))

    def whiten_adjoint(self, block: Floats) -> Floats:
        return self._difference.times(self._root.solve(block, transposed=True), transposed=True)

    def variance(self, block: Floats) -> Floats:
        return np.sum(self._root.times(self._difference.solve(block, transposed=True), transposed=True) ** 2, axis=1)


class Overlap(_Series):
    """Sums of `steps` successive shocks make up `share` of the variance. No short autoregression can whiten those."""

    n_parameters = 2

    def __init__(self, steps: int, share: float, n: int) -> None:
        correlations = share * (1 - np.arange(steps) / steps)
        correlations[0] = 1.0
        self.n, self._band = n, _Band(_toeplitz_root(correlations, n).T)
        self.log_det = 2 * float(np.log(self._band.diagonals[0]).sum())
        self.description = f"errors that overlap over {steps} steps ({share:.0%} of their variance)"

    def whiten(self, block: Floats) -> Floats:
        return self._band.solve(block)

    def whiten_adjoint(self, block: Floats) -> Floats:
        return self._band.solve(block, transposed=True)

    def variance(self, block: Floats) -> Floats:
        return np.sum(self._band.times(block, transposed=True) ** 2, axis=1)


@kernel
def _toeplitz_root(correlations: Floats, n: int) -> Floats:
    """The columns of the Cholesky factor of a stationary band, from their diagonals down, by Schur's algorithm.

    A column costs the band's width, and not its square.
    """
    width = len(correlations)
    columns, other = np.empty((n, width)), np.zeros(width + 1)
    for k in range(width):
        columns[0, k] = other[k] = correlations[k]
    for j in range(1, n):
        reflection = other[1] / columns[j - 1, 0]
        cosine = np.sqrt(1 - reflection**2)
        for k in range(width):
            columns[j, k] = (columns[j - 1, k] - reflection * other[k + 1]) / cosine
            other[k] = cosine * other[k + 1] - reflection * columns[j, k]
        if abs(reflection) < 1e-30:  # what follows would be subnormal numbers, which are slow
            other[:] = 0.0
    return columns
