"""The deviance over the pool as a quadratic: exact for least squares, and otherwise expanded around one fit."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria import Pricing
from sparsegic.solvers import Fit, Pool

SWEEP_PRECISION = 1e-11
"""Sweeps cannot resolve an RSS below this share of the one that they start from."""


class Quadratic(NamedTuple):
    """A least-squares problem in plain arrays. The misfit is scale·RSS, or scale·log RSS."""

    gram: Floats
    score: Floats
    """The columns' products with the responses, a row a response."""
    starts: Ints
    """Where each unit's columns begin."""
    rss: float
    """That of the empty model."""
    floor: float
    scale: float
    logarithmic: bool
    centre: Ints
    """The units of the fit that it was made at."""
    centre_deviance: float
    centre_score: Floats | None
    """For a fit too close for sweeps to resolve: its residuals' products, and its coefficients for its own columns."""
    determinant: bool
    """Whether the RSS stands in for the determinant of several responses' scatter."""
    give: Floats
    """What the fixed coefficients fall by for each column's coefficient."""


def expand(pool: Pool, fit: Fit, pricing: Pricing) -> Quadratic:
    problem, scale, centre_score = pool.problem, pricing.slope(1.0), None
    if problem.loss.family.quadratic:
        (gram, give, _), score, rss = pool.hessian(problem.null), pool.null_score, problem.null.deviance
        if fit.whitener is not None:
            score, rss = fit.whitener @ score, float(np.vdot(fit.whitener @ problem.null_scatter, fit.whitener))
        elif fit.deviance < 1e4 * SWEEP_PRECISION * rss:
            centre_score = fit.local(pool).residual @ pool.block.T
            centre_score[:, fit.rows] = fit.coef
    else:
        local, level = fit.local(pool), fit.deviance
        if pricing.logarithmic:
            # Few rows may carry the observed curvature, and a model could seem to fit those exactly. In the
            # expected one, the expansion is a least-squares problem with a residual sum of squares of its own.
            local, level = local._replace(observed=None), max(level, float(np.sum(local.pearson**2)))
            scale = pricing.slope(fit.deviance) * level
        (gram, give, _), coef = pool.hessian(local), fit.whitened(fit.coef)
        score = local.residual @ pool.block.T + coef @ gram[fit.rows]
        rss = level + float(np.vdot(coef, score[:, fit.rows]))
        gram.flat[:: len(gram) + 1] += problem.ridge
    return Quadratic(
        gram=gram,
        score=score,
        starts=pool.starts,
        rss=rss,
        floor=problem.floor,
        scale=float(scale),
        logarithmic=pricing.logarithmic,
        centre=fit.slots,
        centre_deviance=fit.deviance,
        centre_score=centre_score,
        determinant=fit.whitener is not None,
        give=give,
    )
