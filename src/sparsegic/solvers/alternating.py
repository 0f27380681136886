"""The best fit of a given rank, by Newton steps on the two factors in turn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._factored import Factored, svd
from sparsegic._linalg import solve_gram
from sparsegic.design.matrices import Sampling, Stack
from sparsegic.losses import Local
from sparsegic.solvers.newton import newton
from sparsegic.solvers.problem import Problem

_MAX_SWEEPS = 300


class RankFit(NamedTuple):
    coef: Factored
    fixed_coef: Floats
    deviance: float
    converged: bool = True


def refine(
    problem: Problem,
    operator: Stack | Sampling,
    start: RankFit,
    converged: Callable[[float, float], bool],
) -> RankFit:
    """Sweep until `converged` accepts two successive deviances. A new direction needs only its right factor."""
    fit, previous, ridge = start, np.inf, problem.ridge
    for sweep in range(_MAX_SWEEPS):
        for transposed in (False, True):
            coef = fit.coef.T if transposed else fit.coef
            other, triangle = np.linalg.qr(coef.right)
            turned = fit._replace(coef=Factored(coef.left @ triangle.T, other))
            if isinstance(operator, Stack):
                fit = _dense_step(problem, operator, turned, transposed, ridge)
            else:
                fit = _sampled_step(problem, operator, turned, transposed, ridge)
            fit = fit._replace(coef=fit.coef.T if transposed else fit.coef, deviance=max(fit.deviance, problem.floor))
        if sweep and converged(previous, fit.deviance):
            return fit._replace(converged=True)
        previous = fit.deviance
    return fit._replace(converged=False)


def widened(
    problem: Problem, operator: Stack | Sampling, fit: RankFit, rng: np.random.Generator | None = None
) -> RankFit:
    """The same fit with one more direction: the steepest, or with `rng` a random blend of steep ones."""
    local = problem.loss.at(operator.forward(fit.coef) + fit.fixed_coef @ problem.fixed)
    residual, scale = local.residual, np.ones(operator.shape[1])
    if isinstance(operator, Sampling):  # or the most observed rows would take the direction for themselves
        rows, columns = (np.bincount(index, problem.loss.weights) for index in (operator.rows, operator.columns))
        residual = residual / np.sqrt(rows[operator.rows] * columns[operator.columns])
        scale[: len(columns)] = 1 / np.sqrt(np.maximum(columns, 1))
    steep = svd(operator.adjoint(residual), count=1 if rng is None else 4, tolerance=1e-3).right
    direction = scale * (steep @ (np.ones(steep.shape[1]) if rng is None else rng.standard_normal(steep.shape[1])))
    return fit._replace(coef=fit.coef + Factored(np.zeros((operator.shape[0], 1)), direction[:, None]))


def _dense_step(problem: Problem, operator: Stack, fit: RankFit, transposed: bool, ridge: float) -> RankFit:
    n_fixed, own = len(problem.fixed), fit.coef.left
    block = np.concatenate([problem.fixed, operator.contract(fit.coef.right, transposed)])
    ridges = np.r_[np.zeros(n_fixed), np.full(own.size, ridge)]
    coef, deviance, *_ = newton(
        problem.loss, block, np.hstack([fit.fixed_coef, own.reshape(1, -1)]), ridges, 0.0, steps=1
    )
    return RankFit(Factored(coef[0, n_fixed:].reshape(own.shape), fit.coef.right), coef[:, :n_fixed], deviance)


def _sampled_step(problem: Problem, operator: Sampling, fit: RankFit, transposed: bool, ridge: float) -> RankFit:
    """Each row of the factor has its own small system. Only the fixed coefficients tie them together."""
    own, other, fixed = fit.coef.left, fit.coef.right, problem.fixed

    def evaluate(own: Floats, fixed_coef: Floats) -> Local:
        coef = Factored(other, own) if transposed else Factored(own, other)
        return problem.loss.at(operator.forward(coef) + fixed_coef @ fixed)

    local = evaluate(own, fit.fixed_coef)
    # A row with few entries is not determined by them. This ridge weighs as much as one entry at the present noise
    # level, so it vanishes for exact data.
    ridge = (
        local.deviance / problem.null.deviance if problem.loss.family.quadratic else ridge + 0.25 * problem.loss.unit
    ) / len(other)
    curved = fixed * local.curvature
    grams, products = operator.normal_equations(other, transposed, local.curvature, np.vstack([local.residual, curved]))
    products[:, :, 0] -= ridge * own
    solved = np.linalg.solve(grams + (ridge + 1e-13 / len(other)) * np.eye(own.shape[1]), products)
    shared = np.einsum("ira,irb->ab", products, solved)
    fixed_step = solve_gram(curved @ fixed.T - shared[1:, 1:], local.residual @ fixed.T - shared[:1, 1:])
    step = solved[:, :, 0] - solved[:, :, 1:] @ fixed_step[0]
    for length in 0.5 ** np.arange(30):
        trial = RankFit(Factored(own + length * step, other), fit.fixed_coef + length * fixed_step, 0.0)
        deviance = evaluate(trial.coef.left, trial.fixed_coef).deviance
        if deviance + ridge * np.sum(trial.coef.left**2) <= local.deviance + ridge * np.sum(own**2):
            return trial._replace(deviance=deviance)
    return fit._replace(deviance=local.deviance)
