"""Unpenalized refits of models whose units are in the pool."""

from dataclasses import dataclass

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import solve_gram, submatrix
from sparsegic.losses import Local
from sparsegic.solvers.newton import Optimum, newton
from sparsegic.solvers.pool import Pool
from sparsegic.solvers.problem import Problem

Model = tuple[int, ...]
"""Ascending slots of the pool."""

_GRAM_PRECISION = 1e-5  # below this share of the total, an RSS from the Gram matrix has too few digits


@dataclass(frozen=True, eq=False)
class Fit:
    """A model with its coefficients on the pool's rows."""

    model: Model
    slots: Ints
    rows: Ints
    coef: Floats
    fixed_coef: Floats
    deviance: float
    """With the family's ridge term, and no lower than the problem's floor."""
    whitener: Floats | None = None
    """For responses with an unknown covariance: what makes this fit's residuals uncorrelated and equal in size."""
    metric: Floats | None = None
    """For coupled predictors: what makes them about as independent, and as alike, as least squares has them."""
    converged: bool = True

    def whitened(self, coef: Floats) -> Floats:
        scaling = self.whitener if self.metric is None else self.metric
        return coef if scaling is None else scaling @ coef

    def predictor(self, pool: Pool) -> Floats:
        return pool.predictor(self.rows, self.coef, self.fixed_coef)

    def local(self, pool: Pool) -> Local:
        """The loss at this fit, with whitened residuals."""
        local = pool.problem.loss.at(self.predictor(pool))
        if self.metric is not None:
            return Local(local.deviance, solve_gram(self.metric, local.residual.T).T, local.curvature)
        return local if self.whitener is None else local._replace(residual=self.whitener @ local.residual)


def refit(pool: Pool, model: Model, near: Fit | None = None) -> Fit:
    """Fit a model, starting from a similar one where the loss needs iterations."""
    problem = pool.problem
    slots = np.array(model, np.int64)
    rows = pool.rows_of(slots)
    if problem.loss.family.quadratic:
        coef, deviance = _least_squares(pool, rows)
        whitener = None
        if problem.joint:
            deviance, whitener = problem.generalized_rss(problem.null_scatter - coef @ pool.null_score[:, rows].T)
        return Fit(model, slots, rows, coef, problem.null_coef, max(deviance, problem.floor), whitener)
    start = np.zeros((problem.loss.width, len(pool.block)))
    if near is not None:
        start[:, near.rows] = near.coef
    fixed_coef = problem.null_coef if near is None else near.fixed_coef
    optimum = _newton(pool, rows, start[:, rows], fixed_coef, problem.ridge, 1e-6)
    fixed_coef, coef = optimum.coef[:, : len(problem.fixed)], optimum.coef[:, len(problem.fixed) :]
    metric = problem.loss.metric(pool.predictor(rows, coef, fixed_coef)) if len(coef) > 1 else None
    return Fit(
        model, slots, rows, coef, fixed_coef, max(optimum.deviance, problem.floor), None, metric, optimum.converged
    )


def maximum_likelihood(pool: Pool, fit: Fit) -> tuple[Floats, Floats] | None:
    """The coefficients and fixed coefficients without the ridge, or None if they are infinite."""
    if pool.problem.loss.family.quadratic:
        return fit.coef, fit.fixed_coef
    loss, fixed = pool.problem.loss, pool.problem.fixed
    coef, _, finite, _ = _newton(pool, fit.rows, fit.coef, fit.fixed_coef, 0.0, 1e-8, loss.separating_deviance)
    coef = loss.unsmoothed(pool.model_rows(fit.rows), coef)
    fixed_coef, coef = coef[:, : len(fixed)], coef[:, len(fixed) :]
    return (coef, fixed_coef) if finite and not loss.is_saturated(pool.predictor(fit.rows, coef, fixed_coef)) else None


def regress(pool: Pool, fit: Fit, other: Problem) -> tuple[Floats, Floats]:
    """Least-squares coefficients of another problem's responses on the same model."""
    gram = submatrix(pool.gram, fit.rows)
    return solve_gram(gram, other.null.residual @ pool.block[fit.rows].T), other.null_coef


def _newton(
    pool: Pool, rows: Ints, coef: Floats, fixed_coef: Floats, ridge: float, tolerance: float, least: float = -np.inf
) -> Optimum:
    problem = pool.problem
    block = pool.model_rows(rows)
    ridges = np.zeros(len(block))
    ridges[len(problem.fixed) :] = ridge
    start = np.concatenate([fixed_coef, coef], axis=1)
    return newton(problem.loss, block, start, ridges, tolerance, hasty=ridge > 0, least=least)


def _least_squares(pool: Pool, rows: Ints) -> tuple[Floats, float]:
    problem = pool.problem
    gram, score = submatrix(pool.gram, rows), pool.null_score.take(rows, axis=1)
    coef = solve_gram(gram, score)
    rss = problem.null.deviance - float(np.vdot(coef, score))
    if rss > _GRAM_PRECISION * max(problem.null.deviance, problem.n * float(np.vdot(coef, coef))):
        return coef, rss
    # One step of refinement on the true residuals restores the digits.
    local = problem.loss.at(pool.predictor(rows, coef, problem.null_coef))
    coef = coef + solve_gram(gram, local.residual @ pool.block[rows].T)
    return coef, problem.loss.at(pool.predictor(rows, coef, problem.null_coef)).deviance
