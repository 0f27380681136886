"""The least-squares problem that the sampler sees. It is exact for a Gaussian response.

For other losses it has the mean gradient and curvature over the posterior's linear predictors, and not those at one
fit. So rows that a single model fits perfectly keep the weight that other likely models give them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import eigh, inner_products, orthonormal, without
from sparsegic.search.chains import Draws
from sparsegic.solvers import Fit, Pool, Problem
from sparsegic.weighing.background import Background, Eigen

_LEAST_CURVATURE = 0.02  # of a row's in the empty model, which bounds the step that its residual can ask for
_FLAT_SHARE, _AMPLE_GAIN = 0.3, 60.0  # of the true gain; for each unit
_METRIC_DRAWS = 6
_SOLVING_STEPS, _SOLVED = 8, 0.03


class Expansion(NamedTuple):
    """Means over some linear predictors."""

    curvature: Floats
    residual: Floats
    pull: Floats
    """The curvature times the mean predictor."""
    coupling: Floats
    """Of several predictors: a row's Hessian is about its curvature times this matrix."""

    @classmethod
    def around(cls, problem: Problem, predictors: Floats) -> Expansion:
        loss = problem.loss
        locals_ = [loss.at(eta) for eta in predictors]
        curvature = np.mean([local.curvature for local in locals_], axis=0)
        curvature = np.maximum(curvature, _LEAST_CURVATURE * problem.null.curvature + 1e-100)
        metrics = [loss.metric(eta) for eta in predictors[:: len(predictors) // _METRIC_DRAWS + 1]]
        coupling = np.mean([np.eye(1) if metric is None else metric @ metric for metric in metrics], axis=0)
        residual = np.mean([local.residual for local in locals_], axis=0)
        return cls(curvature, residual, curvature * predictors.mean(axis=0), coupling)


def is_flat(pool: Pool, fit: Fit) -> bool:
    """Whether the fit is so near to perfect that its curvature shows little of what its units gain."""
    problem = pool.problem
    if problem.sample.scale != "known" or not fit.model:
        return False
    shown = float(np.sum(((fit.coef @ pool.block[fit.rows]) * fit.local(pool).root) ** 2))
    return shown < min(_FLAT_SHARE * (problem.null.deviance - fit.deviance), _AMPLE_GAIN * len(fit.model))


class Working:
    """Rows are scaled by the root of their curvature, and all vectors are orthogonal to the fixed columns.

    At a level t of the background the noise has the covariance I + tK, scaled so that its least eigenvalue is one.
    """

    def __init__(self, problem: Problem, expansion: Expansion, background: Background | None) -> None:
        self.problem, self.expansion, self.background = problem, expansion, background
        self.root, self.information = np.sqrt(expansion.curvature), float(expansion.curvature.sum())
        values, vectors = np.linalg.eigh(expansion.coupling)
        self.metric = vectors * np.sqrt(np.maximum(values, 0.05)) @ vectors.T
        """Takes the predictors, or their coefficients, to those of the working problem."""
        self._whole = (self.metric @ expansion.pull + np.linalg.solve(self.metric, expansion.residual)) / self.root
        self.fixed = orthonormal(self._within_strata(problem.fixed * self.root))
        self.response = self.project(self._whole)
        strata = problem.loss.strata
        self.df = problem.sample.draws - len(self.fixed) - (0 if strata is None else strata.max() + 1)
        self.levels = np.zeros(1) if background is None else background.levels
        self.eigen = self._decompose()
        floor = 1 + self.levels[:, None] * self.eigen.rest
        self.absorbed = 1 - floor / (1 + self.levels[:, None] * self.eigen.values)
        """For each level and eigenvector, the share of a vector that the background takes."""

    def project(self, rooted: Floats) -> Floats:
        return without(self._within_strata(rooted), self.fixed)

    def quadratics(self, pool: Pool) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The pool's Gram matrix and coordinates, and each level's scores, sum of squares and log determinant."""
        vectors, inside = self.eigen.vectors, self.response @ self.eigen.vectors.T
        if self.problem.loss.family.quadratic:  # the pool has done most of it
            gram, score = pool.gram, pool.null_score
            coordinates = inner_products(vectors * self.root, pool.block)
        else:
            block = self.project(pool.block * self.root)
            gram, score, coordinates = inner_products(block, block), self.response @ block.T, vectors @ block.T
        scores = score - (self.absorbed[:, None] * inside) @ coordinates
        rss = np.sum(self.response**2) - self.absorbed @ np.sum(inside**2, axis=0)
        return gram, np.ascontiguousarray(coordinates.T), scores, rss, -np.log1p(-self.absorbed).sum(axis=1)

    def residuals(self, pool: Pool, coef: Floats, shares: Floats) -> Floats:
        """What the pool's units leave. `coef` is a stack of coefficients, each times its share."""
        fitted = coef.reshape(-1, coef.shape[-1]) @ pool.block
        return shares[:, None, None] * self.response - self.project(fitted * self.root).reshape(
            len(coef), -1, len(self.root)
        )

    def noise(self, residuals: Floats, absorbed: Floats) -> Floats:
        """What the background then leaves."""
        vectors = self.eigen.vectors
        return residuals - (residuals @ vectors.T * absorbed) @ vectors

    def predictors(self, pool: Pool, draws: Draws, rng: np.random.Generator) -> Floats:
        """Draws of the linear predictors. Each row's has about the right law, whatever their joint one is."""
        absorbed = self.absorbed[draws.recent_levels]
        residuals = self.residuals(pool, draws.recent_coef, np.ones(len(absorbed)))
        means = (self._whole - self.noise(residuals, absorbed[:, None])) / self.root
        sizes = np.count_nonzero(draws.recent_coef[:, 0], axis=1) + len(self.fixed)
        variances = absorbed @ (self.eigen.vectors / self.root) ** 2 + sizes[:, None] / self.information
        errors = np.sqrt(draws.variance * variances)[:, None] * rng.standard_normal(means.shape)
        predictors = np.linalg.solve(self.metric, np.concatenate([means + errors, means - errors]))
        return self.problem.loss.without_strata(predictors, self.problem.loss.weights)

    def held_out_scatter(self, pool: Pool, draws: Draws) -> Floats:
        """The covariance of a new row's errors, by generalized cross-validation of each draw."""
        absorbed = self.absorbed[draws.recent_levels]
        noise = self.noise(self.residuals(pool, draws.recent_coef, np.ones(len(absorbed))), absorbed[:, None])
        fitted = 2 * np.count_nonzero(draws.recent_coef[:, 0], axis=1)  # a column that was chosen counts twice
        free = (1 - absorbed.sum(axis=1) / self.df) * np.maximum(1 - fitted / self.df, 0.1)
        noise /= free[:, None, None]
        return np.mean(noise @ noise.mT, axis=0) / self.df

    def background_duals(self, residuals: Floats, shares: Floats, exact: bool) -> Floats:
        """The background's mean, as the `duals` of `Background.coefficients`.

        `residuals` are by level. The eigenvectors may be few. If `exact`, the mean level then uses all of K.
        """
        background, scales = self.background, self.levels / (1 + self.levels * self.eigen.rest)
        assert background is not None
        if background.leftover < 1e-6 or not exact or not shares[1:].any():
            solved = np.tensordot(scales, self.noise(residuals, self.absorbed[:, None]), 1)
        else:
            present = shares[1:].sum()
            level = float(np.exp(shares[1:] @ np.log(self.levels[1:]) / present))
            solved = self._solve(residuals[1:].sum(axis=0), level) * level
        return np.linalg.solve(self.metric, solved * self.root) / self._mean_weight

    @cached_property
    def _mean_weight(self) -> float:
        return self.information / self.problem.sample.draws

    def _solve(self, right: Floats, level: float) -> Floats:
        """`(I + level·K)⁻¹ right`, by conjugate gradients that the known eigenvectors precondition."""
        background = self.background
        assert background is not None
        absorbed = 1 - (1 + level * self.eigen.rest) / (1 + level * self.eigen.values)
        solution, left, direction, before = 0 * right, right, 0 * right, np.inf
        for _ in range(_SOLVING_STEPS):
            guess = self.noise(left, absorbed)
            size = float(np.vdot(guess, left))
            if size <= _SOLVED**2 * np.vdot(self.noise(right, absorbed), right):
                break
            direction, before = guess + size / before * direction, size
            image = direction + level / self._mean_weight * self.project(
                background.times(direction * self.root) * self.root
            )
            step = size / np.vdot(direction, image)
            solution, left = solution + step * direction, left - step * image
        return solution

    def _within_strata(self, rooted: Floats) -> Floats:
        loss = self.problem.loss
        return rooted if loss.strata is None else loss.without_strata(rooted / self.root, self.root**2) * self.root

    def _decompose(self) -> Eigen:
        if self.background is None:
            return Eigen(np.zeros((0, len(self.root))), np.zeros(0), 0.0)
        factor = self.project(self.background.factor * self.root) / np.sqrt(self._mean_weight)
        values, vectors = eigh(inner_products(factor, factor))
        kept = np.flatnonzero(values > 1e-9 * max(values[-1], 1))
        others = self.df - len(kept)
        rest = (
            self.background.leftover * self.problem.sample.draws / others
            if others > 0
            else values[kept].min(initial=np.inf)
        )
        kept = kept[values[kept] > rest]
        return Eigen(
            (vectors[:, kept] / np.sqrt(values[kept])).T @ factor, values[kept], float(rest if len(kept) else 0.0)
        )
