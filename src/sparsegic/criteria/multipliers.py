"""Factors that raise one unit's price where the data break the normal approximation behind it.

`x` is the unit's direction, adjusted for the rest of the model, and `r` the residuals of the model without it.
`shares` are the rows' frequencies, scaled to sum to one. Under them, x and r have mean square one.
"""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._jit import kernel

TREND = 2.5
"""The z statistic at which a test of the residual variance fires."""

_BINS_PER_DEVIATION = 4.0
_CLIP = 2.0
_MAX_TILT = 4.0  # times the tilt that normal data would need


def tail_multiplier(x: Floats, r: Floats, shares: Floats, n: float, price: float) -> float:
    """The squared score at which Σ xᵢ rᵢ, under resampling, has the tail exponent price/2, over n·price.

    Resampling either r or x bounds the tail under permutation, so the smaller result is taken: heavy-tailed noise then
    costs nothing where the columns are normal. Infinite if so few rows carry the column that chance alone explains any
    score. x must be signed so that x·r ≥ 0.
    """
    (x, x_shares), (r, r_shares) = _histogram(x, shares), _histogram(r, shares)
    ratio = _saddlepoint_ratio(x, x_shares, r, r_shares, price / n)
    return ratio if ratio <= 1 else min(ratio, _saddlepoint_ratio(r, r_shares, x, x_shares, price / n))


@kernel
def _histogram(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Standardized bin means and their shares. Bins have one width, so that outliers keep their own values."""
    low, high = values[0], values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    count = int((high - low) * _BINS_PER_DEVIATION) + 1
    sums, mass = np.zeros(count), np.zeros(count)
    for i in range(len(values)):
        index = int((values[i] - low) * _BINS_PER_DEVIATION)
        sums[index] += shares[i] * values[i]
        mass[index] += shares[i]
    used, mean, square = 0, 0.0, 0.0
    for index in range(count):
        if mass[index] > 0:
            sums[used], mass[used] = sums[index] / mass[index], mass[index]
            mean += mass[used] * sums[used]
            square += mass[used] * sums[used] ** 2
            used += 1
    for index in range(used):
        sums[index] = (sums[index] - mean) / np.sqrt(max(square - mean**2, 1e-12))
    return sums[:used], mass[:used]


@kernel
def _saddlepoint_ratio(x: Floats, x_shares: Floats, r: Floats, r_shares: Floats, target: float) -> float:
    """Solve 2 (t K′(t) − K(t)) = target by safeguarded Newton steps, with K the cumulant function of one row."""
    tilt = np.sqrt(target)
    low, high = 0.0, _MAX_TILT * tilt
    for _ in range(60):
        cumulant, slope, curvature = 0.0, 0.0, 0.0
        for i in range(len(x)):
            peak = tilt * x[i] * (r[-1] if x[i] > 0 else r[0])
            total, first, second = 0.0, 0.0, 0.0
            for j in range(len(r)):
                term = r_shares[j] * np.exp(tilt * x[i] * r[j] - peak)
                total += term
                first += term * r[j]
                second += term * r[j] ** 2
            cumulant += x_shares[i] * (peak + np.log(total))
            slope += x_shares[i] * x[i] * first / total
            curvature += x_shares[i] * x[i] ** 2 * (second / total - (first / total) ** 2)
        excess = 2 * (tilt * slope - cumulant) - target
        if abs(excess) < 1e-3 * target:
            return slope**2 / (target + excess)
        low, high = (tilt, high) if excess < 0 else (low, tilt)
        if high - low < 1e-4 * high:
            break
        tilt -= excess / (2 * tilt * curvature)
        if not low < tilt < high:
            tilt = (low + high) / 2
    return np.inf


def variance_multiplier(x: Floats, r: Floats, shares: Floats) -> float:
    """The score's sandwich variance over its plain one."""
    return float(shares @ (x * r) ** 2)


def winsorized(values: Floats, shares: Floats) -> Floats:
    """The values with their extremes pulled in, at mean zero and mean square one."""
    for _ in range(3):
        values = np.clip(values, -_CLIP, _CLIP)
        values = values - shares @ values
        values /= np.sqrt(shares @ values**2) + 1e-300
    return values


def variance_trend(r: Floats, spread: Floats, shares: Floats, n: float) -> float:
    """The z statistic for residuals that are larger in rows with larger `spread`."""
    size = np.abs(r)
    size, spread = size - shares @ size, spread - shares @ spread
    scale = np.sqrt((shares @ size**2) * (shares @ spread**2))
    return float(np.sqrt(n) * (shares @ (size * spread)) / scale) if scale > 1e-12 else 0.0
