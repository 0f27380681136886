"""Rows in time order: autoregressive errors, a drift, overlapping multi-step targets, or runs of one length."""

import math
from functools import lru_cache

import numpy as np
from numpy.fft import rfft

from sparsegic._arrays import Floats
from sparsegic._jit import kernel
from sparsegic.dependence.bands import Band, banded_misfit, drift_root, overlap_root
from sparsegic.dependence.correlation import Correlation, Form, likeliest_share
from sparsegic.dependence.related import Clusters

_MAX_ORDER = 24
_MAX_OVERLAP = 64
_FIRST_SHARE, _CLOSE_OVERLAPS = 0.98, 3
_TRIAL_ROWS = 2000  # enough to choose the overlap


class Serial(Form):
    name = "time"

    def fit(self, residuals: Floats) -> Correlation:
        residuals = residuals - residuals.mean(axis=1, keepdims=True)
        residuals /= residuals.std(axis=1, keepdims=True) + 1e-300
        n, trial = residuals.shape[1], np.ascontiguousarray(residuals[:, :_TRIAL_ROWS])
        options: list[Correlation] = [quick_autoregression(residuals), _fit_drift(trial, n)]
        if n >= 8:
            steps, share = _fit_overlap(trial, min(n // 4, _MAX_OVERLAP))
            options.append(Overlap(steps, share, n))
            if n % steps == 0:  # a balanced panel, stored subject by subject, looks on average like an overlap
                options.append(Clusters(np.arange(n) // steps, f"runs of {steps} rows").fit(residuals))
        # Missing a slow drift costs false selections, so AIC's lenient price decides among the forms.
        return min(options, key=lambda option: option.misfit(residuals) - option.n_parameters * (math.log(n) - 2))


def _fit_drift(residuals: Floats, n: int) -> Drift:
    def misfit(persistence: float, share: float) -> float:
        return banded_misfit(drift_root(persistence, share, residuals.shape[1]), persistence, residuals)

    neighbours = float(np.clip(np.mean(residuals[:, 1:] * residuals[:, :-1]), 0.01, 0.999))
    # The two parameters' product is the correlation between neighbours, which leaves one to search.
    persistence = neighbours + (1 - neighbours) * likeliest_share(
        lambda step: misfit(trial := neighbours + (1 - neighbours) * step, neighbours / trial)
    )
    return Drift(persistence, likeliest_share(lambda share: misfit(persistence, share), thorough=False), n)


def _fit_overlap(residuals: Floats, longest: int) -> tuple[int, float]:
    """The steps and the share. Whittle's likelihood, which needs only the periodogram, lists the steps to try."""
    n = residuals.shape[1]

    def misfit(steps: int, share: float) -> float:
        return banded_misfit(overlap_root(steps, share, n), 0.0, residuals)

    inverses, log_dets = _overlap_spectra(n, longest)
    rough = np.log(np.abs(rfft(residuals)[:, 1:]) ** 2 @ inverses + 1e-300).mean(axis=0) + log_dets
    steps = min((2 + rough.argsort()[:_CLOSE_OVERLAPS]).tolist(), key=lambda steps: misfit(steps, _FIRST_SHARE))
    return steps, likeliest_share(lambda share: misfit(steps, share), thorough=False)


@lru_cache(1)
def _overlap_spectra(n: int, longest: int) -> tuple[Floats, Floats]:
    """The inverse of the expected periodogram, with a column for each number of steps from 2, and its mean log."""
    lags = np.arange(longest)[:, None]
    covariances = _FIRST_SHARE * np.maximum(1 - lags / np.arange(2, longest + 1), 0) * (1 - lags / n)
    covariances[0] = 0.5
    spectra = 2 * rfft(covariances, n, axis=0)[1:].real
    return 1 / spectra, np.log(spectra).mean(axis=0)


@kernel
def _burg(residuals: Floats) -> Floats:
    """Partial autocorrelations by Burg's method, as many as BIC supports."""
    (q, n), forward, backward = residuals.shape, residuals.copy(), residuals.copy()
    partials, misfit, least, best = np.zeros(max(min(n // 8, _MAX_ORDER), 1)), 0.0, np.inf, 0
    for order in range(len(partials)):
        product, squares = 0.0, 1e-300
        for r in range(q):
            ahead, behind = forward[r, order + 1 :], backward[r]
            for i in range(len(ahead)):
                product, squares = product + ahead[i] * behind[i], squares + ahead[i] ** 2 + behind[i] ** 2
        partial = 2 * product / squares
        for r in range(q):
            ahead, behind = forward[r, order + 1 :], backward[r]
            for i in range(len(ahead)):
                ahead[i], behind[i] = ahead[i] - partial * behind[i], behind[i] - partial * ahead[i]
        partials[order] = min(max(partial, -0.9999), 0.9999)
        misfit += q * n * np.log1p(-(partials[order] ** 2)) + np.log(n)
        if misfit < least:
            least, best = misfit, order
    return partials[: best + 1]


def quick_autoregression(centred: Floats, n_means: int = 0) -> Correlation:
    """Where the means of several stretches were removed, the correlation that this hides is put back."""
    partials, n = _burg(np.ascontiguousarray(centred)), centred.shape[1]
    partials[0] = np.clip(partials[0] + (1 + 2 * partials[0]) * n_means / n, -0.9999, 0.9999)
    return Autoregression(partials, n)


class _Series(Correlation):
    is_series = True


class Autoregression(_Series):
    """Each row is whitened by its best prediction from the rows before it."""

    def __init__(self, partials: Floats, n: int) -> None:
        self.n, order = n, len(partials)
        self.n_parameters = order
        columns, coef, variance = np.zeros((n, order + 1)), list[float](), 1.0
        for row, partial in enumerate([*partials.tolist(), 0.0]):
            for k, weight in enumerate([-1.0, *coef]):
                columns[row - k : row - k + 1 if row < order else n - k, k] = -weight / math.sqrt(variance)
            coef = [*(own - partial * other for own, other in zip(coef, coef[::-1], strict=True)), partial]
            variance *= 1 - partial**2
        self._band = Band(columns)
        self.log_det = -2 * self._band.log_det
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
        self.n, self._difference = n, Band(np.full((n, 2), [1.0, -persistence]))
        self._root = Band(drift_root(persistence, share, n))
        self.log_det = 2 * self._root.log_det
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
        self.n, self._band = n, Band(overlap_root(steps, share, n))
        self.log_det = 2 * self._band.log_det
        self.description = f"errors that overlap over {steps} steps ({share:.0%} of their variance)"

    def whiten(self, block: Floats) -> Floats:
        return self._band.solve(block)

    def whiten_adjoint(self, block: Floats) -> Floats:
        return self._band.solve(block, transposed=True)

    def variance(self, block: Floats) -> Floats:
        return np.sum(self._band.times(block, transposed=True) ** 2, axis=1)
