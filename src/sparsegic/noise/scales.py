"""The scale of the noise: that of the whole deviance, and each row's own."""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._jit import inner_kernel, kernel
from sparsegic.losses import Local
from sparsegic.solvers import Problem

_CHANCE = 4.0  # the squared z statistic of a trend below which it is taken for chance
_CLIP = 16.0  # times the mean square, so that no single outlier makes a trend
_STEPS = 8
_LONGEST_STEP = 1.5


def copies_of(problem: Problem) -> Floats:
    """How many independent draws of the noise each row stands for."""
    frequency = problem.loss.frequency
    return frequency if problem.sample.draws == problem.n else np.ones(len(frequency))


def dispersion(problem: Problem, local: Local, deviance: float) -> float:
    """What the misfit is divided by, so that an irrelevant column gains about χ²(1) at this fit.

    Where the scale is known, only unequal weights call for that. Elsewhere the misfit already divides by the mean
    deviance, and this puts Pearson's estimate in its place, if that is lower or the family's own scale is higher.
    Effects that are still missing make Pearson's far too large, and the noise law guards against one that is too low.
    """
    loss, sample = problem.loss, problem.sample
    if sample.scale == "known":
        weighted = np.ptp(loss.precision) > 0
        return max(float(local.curvature @ loss.precision / local.curvature.sum()), 1.0) if weighted else 1.0
    if loss.family.quadratic or deviance <= problem.floor:
        return 1.0
    ridge = max(deviance - local.deviance, 0.0)  # counts as noise, or an exact fit would leave none
    ceiling = max(deviance, sample.draws) if sample.scale == "nominal" else deviance
    return min(float(np.sum(local.pearson**2)) + ridge, ceiling) / deviance


def fitted_scales(residuals: Floats, covariate: Floats, copies: Floats, expected: bool = False) -> Floats:
    """Each row's scale, where the variance of the residuals is a power of the covariate. Both have a row a unit.

    A power must be positive, and is shrunk by its z statistic, so that rows of one scale usually get exactly that.
    Where a trend is `expected`, it is raised by its standard error instead: one that is too low lets noise through.
    """
    return _fitted_scales(
        np.ascontiguousarray(residuals), np.log(np.atleast_2d(covariate), order="C"), copies, expected
    )


@kernel
def _fitted_scales(residuals: Floats, logs: Floats, copies: Floats, expected: bool) -> Floats:
    n, length = 0.0, len(copies)
    for count in copies:
        n += count
    scales, (level, sizes) = np.empty(residuals.shape), np.empty((2, length))
    for unit in range(len(residuals)):
        own, mean, variance, mean_size = logs[unit % len(logs)], 0.0, 0.0, 1e-300
        for i in range(length):
            mean, mean_size = mean + copies[i] * own[i], mean_size + copies[i] * residuals[unit, i] ** 2
        mean /= n
        for i in range(length):
            variance += copies[i] * (own[i] - mean) ** 2
        deviation = np.sqrt(variance / n)
        to_level, to_size, total, squares, trend = 1 / (deviation + 1e-6), n / mean_size, 0.0, 0.0, 0.0
        for i in range(length):
            level[i], sizes[i] = (own[i] - mean) * to_level, residuals[unit, i] ** 2 * to_size
            clipped = min(sizes[i], _CLIP)
            total, squares = total + copies[i] * clipped, squares + copies[i] * clipped**2
            trend += copies[i] * clipped * level[i]
        variance = max(squares / n - (total / n) ** 2, 0.0) + 1e-12
        squared_z, slope = max(trend, 0.0) ** 2 / (n * variance), 0.0
        if deviation >= 1e-6 and expected:
            slope = _gamma_slope(sizes, level, copies, n) + np.sqrt(variance / n)
            slope = min(max(slope, -deviation), deviation)
        elif deviation >= 1e-6 and squared_z > _CHANCE:
            slope = _gamma_slope(sizes, level, copies, n) * (1 - _CHANCE / squared_z)
        for i in range(length):
            scales[unit, i] = _rough_exp(slope * level[i] / 2)
    return scales


@inner_kernel
def _gamma_slope(sizes: Floats, level: Floats, copies: Floats, n: float) -> float:
    """A Gamma regression on a standardized covariate, by scoring."""
    slope, height, farthest = 0.0, 0.0, 1e-6
    for value in level:
        farthest = max(farthest, abs(value))
    longest = _LONGEST_STEP / farthest  # or a few far rows would make it overshoot
    for _ in range(_STEPS):
        factor, along, total = np.exp(-height), 0.0, 0.0
        for i in range(len(sizes)):
            excess = copies[i] * (min(sizes[i] * factor * _rough_exp(-slope * level[i]), _CLIP) - 1)
            along, total = along + excess * level[i], total + excess
        slope, height = slope + min(max(along / n, -longest), longest), height + total / n
    return slope


@inner_kernel
def _rough_exp(value: float) -> float:
    """Good to four digits within ±12. Loops over it vectorize, unlike those over the library's."""
    t = value / 64
    return (1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t / 24)))) ** 64
