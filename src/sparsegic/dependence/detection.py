"""The quick tests by which the default notices dependent rows."""

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import orthonormalizer
from sparsegic.solvers import Problem

FIRES = 2.5
"""The z statistic of a residual test at which a correction is tried."""
_CLEAR = 4.0
_FADING = 0.8 ** np.arange(8)
_MIN_ROWS = 20
_SAMPLED_COLUMNS = 48
_MIN_MARKERS = 100
_CHI2_MEDIAN = 0.4549


def serial_statistic(residuals: Floats) -> float:
    """The larger z statistic of the correlation between neighbours, and of its fading sum over the next few lags.

    The second notices a weak but slow drift. Both are averaged over responses.
    """
    residuals = residuals - residuals.mean(axis=1, keepdims=True)
    squares, n = np.einsum("ij,ij->i", residuals, residuals), residuals.shape[1]
    if n < _MIN_ROWS:
        return 0.0
    scaled = residuals / np.sqrt(squares[:, None] * len(squares) + 1e-300)
    z = np.sqrt(n) * np.array([np.vdot(scaled[:, lag:], scaled[:, :-lag]) for lag in range(1, len(_FADING) + 1)])
    return float(max(z[0], _FADING @ z / np.linalg.norm(_FADING)))


def looks_serial(problem: Problem, selected: Ints, *residuals: Floats) -> bool:
    """Whether some of these residuals are serially correlated, other than by sorting or by repeated rows."""
    if max(map(serial_statistic, residuals)) < FIRES:
        return False
    values = np.vstack([problem.loss.data, problem.columns.gather(_spread_columns(problem))])
    new = np.r_[True, (values[:, 1:] != values[:, :-1]).any(axis=0)]
    # Without order in X, correlated errors cost power but cause no false selections, so the evidence must be stronger.
    ordered = serial_statistic(values[len(problem.loss.data) :]) > 1 or any(
        serial_statistic(column[None]) > _CLEAR for column in problem.columns.gather(selected[:_SAMPLED_COLUMNS])
    )
    return max(serial_statistic(r[:, new]) for r in residuals) > (FIRES if ordered else _CLEAR) and not _merely_sorted(
        problem
    )


def in_order(values: Floats) -> bool:
    """Whether the values mostly move one way, or hardly ever change, as after sorting within blocks."""
    steps = np.diff(values)
    rises, falls = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
    return rises + falls > 0 and (max(rises, falls) >= 0.8 * (rises + falls) or rises + falls < len(values) / 20)


def _merely_sorted(problem: Problem) -> bool:
    """Whether the rows are ordered by a response, perhaps within blocks, and X shows no order beyond that.

    A trending series also rises throughout, but its predictors stay serially correlated given the response.
    """
    loss = problem.loss
    for y in loss.y if len(loss.data) == len(loss.y) else np.vstack([loss.y, loss.data]):
        if in_order(y):
            rank = np.unique(y, return_inverse=True)[1] / len(y)
            trend = np.array([np.ones(len(y)), y - y.mean(), rank, rank**2, rank**3])
            trend = trend if len(loss.data) == len(loss.y) else np.vstack([trend, loss.data, problem.null.residual])
            basis = orthonormalizer(trend @ trend.T) @ trend
            sample = problem.columns.gather(_spread_columns(problem))
            return bool(serial_statistic(sample - sample @ basis.T @ basis) < max(FIRES, 0.2 * np.sqrt(len(y))))
    return False


def looks_related(problem: Problem) -> bool:
    """Whether X holds allele counts whose typical marginal statistic is inflated, as relatives make it."""
    columns = problem.groups.distinct
    if len(columns) < _MIN_MARKERS or problem.n < _MIN_ROWS:
        return False
    mean, deviation = problem.columns.mean[columns], problem.columns.deviation[columns]
    if (deviation**2 > mean * (2 - mean) + 1e-9).any():  # which values from 0 to 2 cannot do
        return False
    sample = problem.columns.design.read(_spread_columns(problem))
    coded = np.isin(sample, (0, 1, 2)).mean() > 0.8  # missing calls may have been filled with means
    if not coded or sample.min() < 0 or sample.max() != 2:
        return False
    residual = problem.null.residual
    scores = problem.columns.cross(columns, residual) ** 2
    scores /= np.sum(residual**2 / problem.loss.weights, axis=1, keepdims=True) + 1e-300
    return bool(np.median(scores) / _CHI2_MEDIAN > 1.05 + 6 / np.sqrt(len(columns)))


def _spread_columns(problem: Problem) -> Ints:
    columns = problem.groups.columns
    return columns[:: max(len(columns) // _SAMPLED_COLUMNS, 1)]
