"""Checks of what whitening a series assumes: that its errors are unrelated to X, in their own row and in all others.

Each takes the columns and the errors of the whitened model on the rows as they are, as rows of arrays.
"""

from itertools import product

import numpy as np
from numpy.fft import irfft, rfft
from scipy.special import chdtri

from sparsegic._arrays import Floats
from sparsegic._linalg import orthonormal, unit_length, without
from sparsegic.dependence.correlation import Correlation
from sparsegic.dependence.detection import REGULAR, irregularity, serial_statistics
from sparsegic.dependence.serial import Serial, quick_autoregression

_LEVEL = 1e-3  # the chance that a check objects to a sound model
_MATERIAL = 0.1  # of the errors' variance; with many rows, smaller differences are significant but harmless
_MAX_LAG = 64
_MAX_COLUMNS = 32
_UNORDERED = 1.5  # a z statistic
_PERSISTENT = 0.75  # a column with more correlation between neighbours can follow a trend by chance
_SURCHARGE = 5.0  # on a price, which makes chance about ten times rarer


def objection_to(columns: Floats, errors: Floats, correlation: Correlation) -> str | None:
    """Why these columns cannot be fitted on whitened rows, if they cannot."""
    columns, errors = unit_length(_centred(columns)), unit_length(_centred(errors))
    if len(columns) and any(_changes_coefficients(columns, own[None], correlation) for own in errors):
        return "it changes the coefficients by more than chance would"
    if len(columns) and any(_echoes(columns[:_MAX_COLUMNS], own) for own in correlation.whiten(errors)):
        return "a selected column is related to the errors of other rows, as a series' own lags are"
    return None


def leaves_effect(columns: Floats, errors: Floats, price: float) -> bool:
    """Whether the errors explain one of the columns beyond chance, given that column's own serial correlation.

    A relation is spurious only if both sides are dependent, so whitening for either side gives a valid test.
    """
    for column, own in product(unit_length(_centred(columns[:_MAX_COLUMNS])), unit_length(_centred(errors))):
        left = (column - column @ own * own)[None]
        if np.vdot(left[:, 1:], left[:, :-1]) > _PERSISTENT * np.vdot(left, left):
            continue
        fits = (quick_autoregression, Serial().fit)  # the second is slower, and notices a weak drift too
        if all(_whitened_gain(column, own, fit(left)) > price + _SURCHARGE for fit in fits):
            return True
    return False


def own_inflation(correlation: Correlation, directions: Floats, residuals: Floats) -> Floats:
    """The inflation of each score, from the order that its direction has of its own and does not owe to its effect.

    Both have rows of length one.
    """
    own = directions - np.sum(directions * residuals, axis=1, keepdims=True) * residuals
    return np.where(serial_statistics(own) > _UNORDERED, correlation.inflation(own), 1.0)


def leftover_inflation(directions: Floats, residuals: Floats) -> Floats:
    """Bartlett's formula for the inflation of each score, over the first lags. Both have rows of length one."""
    lags = range(1, int(np.sqrt(directions.shape[1])) + 1)
    sums = (np.einsum("ij,ij->i", own[:, k:], own[:, :-k]) for k in lags for own in (directions, residuals))
    products = np.reshape(list(sums), (len(lags), 2, len(directions))).prod(axis=1)
    return np.maximum(1 + 2 * products.sum(axis=0), 1.0)


def _whitened_gain(response: Floats, predictor: Floats, correlation: Correlation) -> float:
    """The gain of generalized least squares, divided by what unequal variances add to it."""
    white = correlation.whiten(np.array([np.ones(len(response)), response, predictor]))
    response, predictor = unit_length(without(white[1:], unit_length(white[:1])))
    left = response - response @ predictor * predictor
    share = max(float(left @ left), 1e-12)
    return -len(left) * float(np.log(share)) / max(len(left) * float(left**2 @ predictor**2) / share, 1.0)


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
    n, news = len(shocks), unit_length(np.vstack([quick_autoregression(own).whiten(own) for own in columns[:, None]]))
    size, lags = 1 << (n + _MAX_LAG).bit_length(), np.arange(1, min(n // 8, _MAX_LAG) + 1)
    if len(lags) == 0:
        return False

    def lagged_sums(left: Floats, right: Floats) -> Floats:
        return irfft(rfft(left, size) * rfft(right, size).conj(), size)[:, np.r_[lags, -lags]]

    variances = np.maximum(lagged_sums(news**2, shocks**2), shocks @ shocks / n)  # the larger holds for heavy tails
    statistics = lagged_sums(news, shocks) ** 2 / (variances + 1e-300)
    return bool(statistics.max() > chdtri(1, _LEVEL / statistics.size))


def _centred(block: Floats) -> Floats:
    return block - block.mean(axis=1, keepdims=True)
