"""The group lasso at one λ, restricted to the pool."""

from dataclasses import dataclass

import numpy as np

from sparsegic._arrays import Floats, Ints, run_norms, starts_of
from sparsegic._linalg import solve_gram
from sparsegic.solvers.descent import descend
from sparsegic.solvers.pool import Pool

_MAX_STEPS = 200


@dataclass(frozen=True)
class Point:
    """Coefficients of the pool's first rows (later ones are zero) and of the fixed rows."""

    coef: Floats
    fixed_coef: Floats

    def padded(self, pool: Pool) -> Floats:
        coef = np.zeros((len(self.coef), len(pool.block)))
        coef[:, : self.coef.shape[1]] = self.coef
        return coef


def solve(pool: Pool, penalties: Floats, start: Point, tolerance: float) -> Point:
    """Minimize deviance/2 + Σ penalty·‖b_slot‖, to a relative `tolerance` in the optimality conditions."""
    solver = _least_squares if pool.problem.loss.family.quadratic else _proximal_newton
    return solver(pool, penalties, start.padded(pool), start.fixed_coef, tolerance)


def _violations(pool: Pool, coef: Floats, score: Floats, penalties: Floats) -> tuple[float, Ints]:
    """The largest relative breach of the optimality conditions, and the slots that are in the model or close to it."""
    norms = run_norms(coef, pool.starts)
    active = norms > 0
    pull = np.divide(penalties, norms, np.zeros(len(norms)), where=active)
    excess = run_norms(score - coef * pull.repeat(pool.sizes), pool.starts) / penalties - ~active
    return float(excess.max(initial=0)), np.flatnonzero(active | (excess > -0.03))


def _least_squares(pool: Pool, penalties: Floats, coef: Floats, fixed_coef: Floats, tolerance: float) -> Point:
    for _ in range(_MAX_STEPS):
        score = pool.null_score - coef @ pool.gram
        worst, slots = _violations(pool, coef, score, penalties)
        if worst <= tolerance:
            break
        rows = pool.rows_of(slots)
        working = coef.take(rows, axis=1)
        gram, _ = pool.hessian(pool.problem.null, rows)
        descend(gram, score.take(rows, axis=1), working, starts_of(pool.sizes[slots]), penalties[slots], tolerance / 8)
        coef[:, rows] = working
    return Point(coef, fixed_coef)


def _proximal_newton(pool: Pool, penalties: Floats, coef: Floats, fixed_coef: Floats, tolerance: float) -> Point:
    problem = pool.problem
    eta = coef @ pool.block + fixed_coef @ problem.fixed
    local = problem.loss.at(eta)
    value = local.deviance / 2 + penalties @ run_norms(coef, pool.starts)
    held, previous = np.zeros(len(pool), bool), np.inf
    for _ in range(_MAX_STEPS):
        score, fixed_score = local.residual @ pool.block.T, local.residual @ problem.fixed.T
        worst, wanted = _violations(pool, coef, score, penalties)
        worst = max(worst, float(np.abs(fixed_score).max() / penalties.min(initial=np.inf)))
        if worst <= tolerance:
            break
        # The Hessian is the costly part, so it is kept while it covers the model and the error falls fast.
        if worst > previous / 4 or previous == np.inf or not held[wanted].all():
            held[wanted] = True
            slots = np.flatnonzero(held)
            rows = pool.rows_of(slots)
            gram, give = pool.hessian(local, rows)
            fixed_gram = (problem.fixed * local.curvature) @ problem.fixed.T
        previous = worst
        working = coef.take(rows, axis=1)
        profiled = score.take(rows, axis=1) - fixed_score @ give.T
        descend(
            gram,
            profiled,
            working,
            starts_of(pool.sizes[slots]),
            penalties[slots],
            max(worst / 100, tolerance / 8),
            100,
        )
        step = np.zeros_like(coef)
        step[:, rows] = working - coef[:, rows]
        fixed_step = solve_gram(fixed_gram, fixed_score) - step[:, rows] @ give
        move = step @ pool.block + fixed_step @ problem.fixed
        for length in 0.5 ** np.arange(50):
            local = problem.loss.at(eta + length * move)
            trial = local.deviance / 2 + penalties @ run_norms(coef + length * step, pool.starts)
            if trial <= value + 1e-12 * abs(value):
                break
        else:
            break
        coef, fixed_coef, eta, value = (
            coef + length * step,
            fixed_coef + length * fixed_step,
            eta + length * move,
            trial,
        )
    return Point(coef, fixed_coef)
