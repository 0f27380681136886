"""The scale of the noise: that of the whole deviance, and each row's own."""

import numpy as np

from sparsegic._arrays import Floats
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
    n, scales = float(copies.sum()), np.ones(residuals.shape)
    shares, sizes = copies / n, residuals**2
    level = np.log(covariate)
    level = level - (level @ shares)[..., None]
    if (deviation := np.sqrt(level**2 @ shares)[..., None]).max() < 1e-6:
        return scales
    level = np.broadcast_to(level / (deviation + 1e-6), sizes.shape)
    sizes /= (sizes @ shares)[:, None] + 1e-300
    clipped = np.minimum(sizes, _CLIP)
    clipped -= (clipped @ shares)[:, None]
    variances = clipped**2 @ shares + 1e-12
    squared_z = n * np.maximum((clipped * level) @ shares, 0) ** 2 / variances
    if (trending := expected | (squared_z > _CHANCE)).any():
        sizes, level = sizes[trending], level[trending]
        slope, height = np.zeros((2, len(sizes), 1))
        for _ in range(_STEPS):  # a Gamma regression, by scoring
            excess = np.minimum(sizes * np.exp(-height - slope * level), _CLIP) - 1
            longest = _LONGEST_STEP / (np.abs(level).max(axis=1) + 1e-6)  # or a few far rows would make it overshoot
            slope += np.clip((excess * level) @ shares, -longest, longest)[:, None]
            height += (excess @ shares)[:, None]
        if expected:
            slope = np.clip(slope + np.sqrt(variances / n)[:, None], -deviation, deviation)
        else:
            slope *= 1 - _CHANCE / squared_z[trending, None]
        scales[trending] = np.exp(slope * level / 2)
    return scales
