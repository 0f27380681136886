"""The quick tests by which the default notices an order among the rows."""

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import orthonormal, without
from sparsegic.dependence.correlation import Correlation
from sparsegic.dependence.serial import Serial, quick_autoregression
from sparsegic.solvers import Problem

FIRES = 2.5
"""The z statistic of a residual test at which a correction is tried."""
REGULAR = 0.2
"""The irregularity below which whitened residuals pass for steady noise."""
_CLEAR = 4.0
_FADING = 0.8 ** np.arange(8)
_MIN_ROWS = 20
_SAMPLED_COLUMNS = 48
_NORMAL_MAD = 0.6745


def serial_statistic(residuals: Floats) -> float:
    """The larger z statistic of the correlation between neighbours, and of its fading sum over the next few lags.

    The second notices a weak but slow drift. Both are averaged over responses.
    """
    return float(_larger_statistic(_lagged_statistics(residuals).mean(axis=0)))


def serial_statistics(block: Floats) -> Floats:
    """`serial_statistic` of each row."""
    return _larger_statistic(_lagged_statistics(block))


def _lagged_statistics(block: Floats) -> Floats:
    n, block = block.shape[1], block - block.mean(axis=1, keepdims=True)
    if n < _MIN_ROWS:
        return np.zeros((len(block), len(_FADING)))
    sums = np.array([np.vecdot(block[:, lag:], block[:, : n - lag]) for lag in range(len(_FADING) + 1)])
    return (np.sqrt(n) * sums[1:] / (sums[0] + 1e-300)).T


def _larger_statistic(by_lag: Floats) -> Floats:
    return np.maximum(by_lag[..., 0], by_lag @ _FADING / np.sqrt(_FADING @ _FADING))


def looks_serial(problem: Problem, selected: Ints, *residuals: Floats) -> bool:
    """Whether some of these residuals are serially correlated, other than by repeated rows, in a way that matters."""
    if max(map(serial_statistic, residuals)) < FIRES:
        return False
    sample = spread_columns(problem)
    values = np.vstack([problem.loss.data, sample])
    new = np.r_[True, (values[:, 1:] != values[:, :-1]).any(axis=0)]
    strongest = max((own[:, new] for own in residuals), key=serial_statistic)
    if serial_statistic(beyond_response(problem, sample)) > 1 or has_own_order(problem, selected, _CLEAR):
        return serial_statistic(strongest) > FIRES
    # Without order in X, correlated errors cause no false selections. Whitening can only add power, if it fits well.
    return serial_statistic(strongest) > _CLEAR and irregularity(Serial().fit(strongest), strongest) < REGULAR


def has_own_order(problem: Problem, columns: Ints, level: float = FIRES) -> bool:
    """Whether one of these columns is serially correlated by more than it owes to the response."""
    block = beyond_response(problem, problem.columns.gather(columns[:_SAMPLED_COLUMNS]))
    return bool((serial_statistics(block) > level).any())


def inflation_within_runs(problem: Problem, block: Floats) -> float:
    """The upper quartile of what these columns' own order does to the variance of their scores."""
    residuals, own = problem.null.pearson, beyond_response(problem, block[:_SAMPLED_COLUMNS])
    orders = (quick_autoregression(row, len(residuals) + 1) for row in own[:, None])
    return float(np.quantile([order.inflation(residuals).mean() for order in orders], 0.75))


def beyond_response(problem: Problem, block: Floats) -> Floats:
    """What a smooth function of the response leaves of each row. Sorting by the response cannot order that."""
    values = np.vstack([problem.loss.data, problem.null.residual])
    ranks = np.array([np.unique(row, return_inverse=True)[1] for row in values]) / values.shape[1]
    terms = np.vstack([values, ranks, ranks**2, ranks**3])
    terms -= terms.mean(axis=1, keepdims=True)
    basis = orthonormal(terms)
    return without(block, basis) if len(basis) < values.shape[1] / 4 else block


def irregularity(correlation: Correlation, residuals: Floats) -> float:
    """How far the whitened residuals are from steady normal noise: about 0 for that, and 1 for a few jumps.

    It is the share of their variance that their median size does not account for, less its standard error.
    """
    if correlation.log_det < -2 * correlation.n * np.log(correlation.n):  # as smooth as a formula, so no noise at all
        return 1.0
    white = correlation.whiten(residuals - residuals.mean(axis=1, keepdims=True))
    typical = np.median(np.abs(white - np.median(white, axis=1, keepdims=True)), axis=1) / _NORMAL_MAD
    return float(np.abs(1 - typical**2 / (white.var(axis=1) + 1e-300)).mean() - 2.3 / np.sqrt(correlation.n))


def spread_columns(problem: Problem) -> Floats:
    columns = problem.groups.columns
    return problem.columns.gather(columns[:: max(len(columns) // _SAMPLED_COLUMNS, 1)])
