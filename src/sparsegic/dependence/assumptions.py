"""Checks of what whitening a series assumes: that its errors are unrelated to X, in their own row and in all others.

Each takes the columns and the errors of the whitened model on the rows as they are, as rows of arrays.
"""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import chdtri

from sparsegic._arrays import Floats
from sparsegic._linalg import orthonormal, unit_length
from sparsegic.dependence.correlation import Correlation
from sparsegic.dependence.detection import REGULAR, irregularity, serial_statistic
from sparsegic.dependence.serial import Serial, innovations

_LEVEL = 1e-3  # the chance that a check objects to a sound model
_MATERIAL = 0.1  # of the errors' variance; with many rows, smaller differences are significant but harmless
_MAX_LAG = 64
_MAX_COLUMNS = 32
_UNORDERED = 1.5  # a z statistic
_SPARE_ROWS = 15  # among fewer effective rows, unrelated trends line up too easily
_SURCHARGE = 5.0  # on a price, which makes chance about ten times rarer


def objection_to(columns: Floats, errors: Floats, correlation: Correlation) -> str | None:
    """Why these columns cannot be fitted on whitened rows, if they cannot."""
    columns, errors = unit_length(_centred(columns)), unit_length(_centred(errors))
    if len(columns) and any(_changes_coefficients(columns, own[None], correlation) for own in errors):
        return "it changes the coefficients by more than chance would"
    if len(columns) and any(_echoes(columns[:_MAX_COLUMNS], own) for own in correlation.whiten(errors)):
        return "a selected column is related to the errors of other rows, as a series' own lags are"
    return None


def leaves_effect(columns: Floats, errors: Floats, correlation: Correlation, price: float) -> bool:
    """Whether one of the columns explains the errors beyond chance, even among rows as dependent as these."""
    columns, n = unit_length(_centred(columns)), correlation.n
    for own in unit_length(_centred(errors)):
        products = columns @ own
        # Taking a trend out of another leaves a series that looks less persistent than it is, except in its neighbours.
        persistence = _neighbours(unit_length(columns - np.outer(products, own))) * _neighbours(own[None])
        inflations = np.maximum(own_inflation(correlation, columns, own[None]), (1 + persistence) / (1 - persistence))
        gains = -np.log(np.maximum(1 - products**2, 1e-12))
        if ((n / inflations - _SPARE_ROWS) * gains > price + _SURCHARGE).any():
            return True
    return False


def own_inflation(correlation: Correlation, directions: Floats, residuals: Floats) -> Floats:
    """The inflation of each score, from the order that its direction has of its own and does not owe to its effect.

    Both have rows of length one.
    """
    own = directions - np.sum(directions * residuals, axis=1, keepdims=True) * residuals
    ordered = [serial_statistic(row[None]) > _UNORDERED for row in own]
    return np.where(ordered, correlation.inflation(own), 1.0)


def leftover_inflation(directions: Floats, residuals: Floats) -> Floats:
    """Bartlett's formula for the inflation of each score, over the first lags. Both have rows of length one."""
    lags = range(1, int(np.sqrt(directions.shape[1])) + 1)
    sums = (np.einsum("ij,ij->i", own[:, k:], own[:, :-k]) for k in lags for own in (directions, residuals))
    products = np.reshape(list(sums), (len(lags), 2, len(directions))).prod(axis=1)
    return np.maximum(1 + 2 * products.sum(axis=0), 1.0)


def _changes_coefficients(columns: Floats, errors: Floats, correlation: Correlation) -> bool:
    """Hausman's test. If the assumption holds, a plain refit of the same columns finds nothing in the errors."""
    basis = orthonormal(columns)
    found = errors @ basis.T @ basis
    if not _MATERIAL < (share := float(np.sum(found**2))) < 1 - 1e-12:
        return share > _MATERIAL
    if irregularity(correlation, errors) > REGULAR:  # then the whitened model's noise is no yardstick
        correlation, share = Serial().fit(errors - found), share / (1 - share)
    return bool(correlation.n * share / correlation.inflation(found)[0] > chdtri(len(basis), _LEVEL))


def _echoes(columns: Floats, shocks: Floats) -> bool:
    """Haugh's test, of the correlations between the columns' innovations and earlier or later ones of the errors."""
    n, news = len(shocks), unit_length(innovations(columns))
    size, lags = next_fast_len(2 * n), np.arange(1, min(n // 8, _MAX_LAG) + 1)
    if len(lags) == 0:
        return False

    def lagged_sums(left: Floats, right: Floats) -> Floats:
        return irfft(rfft(left, size) * rfft(right, size).conj(), size)[:, np.r_[lags, -lags]]

    variances = np.maximum(lagged_sums(news**2, shocks**2), shocks @ shocks / n)  # the larger holds for heavy tails
    statistics = lagged_sums(news, shocks) ** 2 / (variances + 1e-300)
    return bool(statistics.max() > chdtri(1, _LEVEL / statistics.size))


def _centred(block: Floats) -> Floats:
    return block - block.mean(axis=1, keepdims=True)


def _neighbours(block: Floats) -> Floats:
    """Each centred row's correlation between neighbours, for rows of length one."""
    return np.minimum(1 - np.sum(np.diff(block) ** 2, axis=1) / 2, 1 - 1e-9)
