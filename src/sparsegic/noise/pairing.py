"""How rarely a random pairing of two lists of values reaches a given correlation.

The chance is about exp(−n·I), where I is the least mutual information of any joint law that has the two lists as its
margins and that correlation. This is the saddlepoint approximation to the permutation test. For normal margins
2n·I is −n log(1 − ρ²), the gain of least squares, and for two lists of classes it is the G statistic.
"""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._jit import inner_kernel, kernel
from sparsegic._linalg import cholesky

_BINS_PER_DEVIATION = 3.0
_MAX_STEPS = 40
_MAX_HALVINGS = 30
_PRECISION = 1e-7


@kernel
def pairing_information(left: Floats, right: Floats, shares: Floats, enough: Floats) -> Floats:
    """I for each row of `left` and `right`, at their observed correlation, or any lower bound above `enough`.

    `shares` are the weights of the columns, and sum to one.
    """
    information = np.zeros(len(left))
    for unit in range(len(left)):
        a, b = _standardized(left[unit], shares), _standardized(right[unit], shares)
        correlation = 0.0
        for i in range(len(shares)):
            correlation += shares[i] * a[i] * b[i]
        if correlation > 0:
            information[unit] = _least_information(
                _histogram(a, shares), _histogram(b, shares), correlation, enough[unit]
            )
    return information


@kernel
def _standardized(values: Floats, shares: Floats) -> Floats:
    mean, variance, result = 0.0, 1e-300, np.empty(len(values))
    for i in range(len(values)):
        mean += shares[i] * values[i]
    for i in range(len(values)):
        variance += shares[i] * (values[i] - mean) ** 2
    for i in range(len(values)):
        result[i] = (values[i] - mean) / np.sqrt(variance)
    return result


@kernel
def _histogram(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The means and shares of the bins that are not empty. Bins have one width, so outliers keep their own values."""
    low, high = values[0], values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    count = int((high - low) * _BINS_PER_DEVIATION) + 1
    means, mass = np.zeros(count), np.zeros(count)
    for i in range(len(values)):
        index = int((values[i] - low) * _BINS_PER_DEVIATION)
        means[index] += shares[i] * values[i]
        mass[index] += shares[i]
    used = 0
    for index in range(count):
        if mass[index] > 0:
            means[used], mass[used] = means[index] / mass[index], mass[index]
            used += 1
    return means[:used], mass[:used]


@kernel
def _least_information(
    left: tuple[Floats, Floats], right: tuple[Floats, Floats], correlation: float, enough: float
) -> float:
    """Maximize the dual by damped Newton steps. Every point of the dual is a lower bound.

    Its variables are a log weight for each left bin, which holds that margin, and last the tilt toward correlation.
    """
    left_variance, right_variance, size = 0.0, 0.0, len(left[0]) + 1
    for i in range(len(left[0])):
        left_variance += left[1][i] * left[0][i] ** 2
    for j in range(len(right[0])):
        right_variance += right[1][j] * right[0][j] ** 2
    lost = max(1 - left_variance * right_variance, 0.0)  # what the bins round away enters as normal noise
    point, trial, gradient, step = np.zeros(size), np.zeros(size), np.empty(size), np.empty(size)
    hessian, floors, chances = np.empty((size, size)), np.full(size, 1e-14), np.empty(size)
    value = _dual(left, right, correlation, lost, point, gradient, hessian, chances)
    for _ in range(_MAX_STEPS):
        if value > enough:
            break
        cholesky(hessian, size, floors)
        promised = 0.0
        for i in range(size):
            step[i] = gradient[i]
            for k in range(i):
                step[i] -= hessian[i, k] * step[k]
            step[i] *= hessian[i, i]
            promised += step[i] ** 2
        if promised < _PRECISION * value:
            break
        longest = 0.0
        for i in range(size - 1, -1, -1):
            for k in range(i + 1, size):
                step[i] -= hessian[k, i] * step[k]
            step[i] *= hessian[i, i]
            longest = max(longest, abs(step[i]))
        length, reached = min(1.0, 4 / longest) if longest > 0 else 0.0, -np.inf
        for _ in range(_MAX_HALVINGS):
            for i in range(size):
                trial[i] = point[i] + length * step[i]
            reached = _dual(left, right, correlation, lost, trial, gradient, hessian, chances)
            if reached > value:
                break
            length /= 2
        if not reached > value:
            break
        point, trial, value = trial, point, reached
    return value


@inner_kernel
def _dual(
    left: tuple[Floats, Floats],
    right: tuple[Floats, Floats],
    correlation: float,
    lost: float,
    point: Floats,
    gradient: Floats,
    hessian: Floats,
    chances: Floats,
) -> float:
    """Return the dual's value, and fill in its gradient and the lower triangle of minus its Hessian."""
    (a, a_shares), (b, b_shares) = left, right
    last, tilt = len(a), point[len(a)]
    value = tilt * correlation - lost * tilt**2 / 2
    for i in range(last + 1):
        for k in range(i + 1):
            hessian[i, k] = 0.0
    for i in range(last):
        value += a_shares[i] * point[i]
        gradient[i], hessian[i, i] = a_shares[i], 1e-6 * a_shares[i]
    gradient[last], hessian[last, last] = correlation - lost * tilt, lost
    for j in range(len(b)):
        peak, total, mean = -np.inf, 0.0, 0.0
        for i in range(last):
            chances[i] = point[i] + tilt * a[i] * b[j]
            peak = max(peak, chances[i])
        for i in range(last):
            chances[i] = a_shares[i] * np.exp(chances[i] - peak)
            total += chances[i]
        for i in range(last):
            chances[i] /= total
            mean += chances[i] * a[i] * b[j]
        value -= b_shares[j] * (peak + np.log(total))
        gradient[last] -= b_shares[j] * mean
        for i in range(last):
            mass, deviation = b_shares[j] * chances[i], a[i] * b[j] - mean
            gradient[i] -= mass
            hessian[i, i] += mass
            for k in range(i + 1):
                hessian[i, k] -= mass * chances[k]
            hessian[last, i] += mass * deviation
            hessian[last, last] += mass * deviation**2
    return value
