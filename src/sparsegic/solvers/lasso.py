"""A penalized fit at one λ, restricted to the pool. A concave penalty is replaced by its tangent, step by step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, run_norms, starts_of
from sparsegic._linalg import solve_gram
from sparsegic.losses.loss import flat, unflat
from sparsegic.solvers.descent import descend
from sparsegic.solvers.penalties import Lasso
from sparsegic.solvers.pool import Pool

_MAX_STEPS = 3000


@dataclass(frozen=True)
class Point:
    """Coefficients of the pool's first rows (later ones are zero) and of the fixed rows."""

    coef: Floats
    fixed_coef: Floats

    def padded(self, pool: Pool) -> Floats:
        coef = np.zeros((len(self.coef), len(pool.block)))
        coef[:, : self.coef.shape[1]] = self.coef
        return coef


class Level(NamedTuple):
    """A penalty at one λ, on the scale of half the deviance."""

    penalty: Lasso
    slopes: Floats
    """Each slot's, at zero. Tolerances are relative to these."""
    ridge: float
    n: float

    @classmethod
    def of(cls, penalty: Lasso, lam: float, weights: Floats, n: float) -> "Level":
        return cls(penalty, n * lam * penalty.lasso_share * weights, n * lam * (1 - penalty.lasso_share), n)

    def tangent(self, norms: Floats) -> Floats:
        return self.slopes if self.penalty.convex else self.slopes * self.penalty.relief(self.n * norms / self.slopes)


class _Check(NamedTuple):
    worst: float
    """The largest relative breach of the optimality conditions."""
    slots: Ints
    """Those that are in the model or close to it."""
    slopes: Floats


def solve(pool: Pool, level: Level, start: Point, tolerance: float) -> Point:
    """Minimize deviance/2 plus the penalty, to a relative `tolerance` in the optimality conditions."""
    solver = _least_squares if pool.problem.loss.family.quadratic else _proximal_newton
    return solver(pool, level, start.padded(pool), start.fixed_coef, tolerance)


def _check(pool: Pool, coef: Floats, score: Floats, level: Level) -> _Check:
    norms = run_norms(coef, pool.starts)
    active, slopes = norms > 0, level.tangent(norms)
    pull = np.divide(slopes, norms, np.zeros(len(norms)), where=active)
    excess = run_norms(score - coef * pull.repeat(pool.sizes), pool.starts) / level.slopes - ~active
    return _Check(float(excess.max(initial=0)), np.flatnonzero(active | (excess > -0.03)), slopes)


def _least_squares(pool: Pool, level: Level, coef: Floats, fixed_coef: Floats, tolerance: float) -> Point:
    for _ in range(_MAX_STEPS):
        score = pool.null_score - coef @ pool.gram - level.ridge * coef
        worst, slots, slopes = _check(pool, coef, score, level)
        if worst <= tolerance:
            break
        rows = pool.rows_of(slots)
        working, gram = coef.take(rows, axis=1), pool.hessian(pool.problem.null, rows)[0]
        gram.flat[:: len(gram) + 1] += level.ridge
        slack = level.slopes[slots] * (tolerance / 8 if level.penalty.convex else max(worst / 20, tolerance / 8))
        descend(gram, score.take(rows, axis=1), working, starts_of(pool.sizes[slots]), slopes[slots], slack)
        coef[:, rows] = working
    return Point(coef, fixed_coef)


def _proximal_newton(pool: Pool, level: Level, coef: Floats, fixed_coef: Floats, tolerance: float) -> Point:
    problem, width = pool.problem, len(coef)
    eta = coef @ pool.block + fixed_coef @ problem.fixed
    local = problem.loss.at(eta)
    held, previous = np.zeros(len(pool), bool), np.inf

    def penalty(coef: Floats, slopes: Floats) -> float:
        return float(slopes @ run_norms(coef, pool.starts) + level.ridge * np.vdot(coef, coef) / 2)

    for _ in range(_MAX_STEPS):
        score = local.residual @ pool.block.T - level.ridge * coef
        fixed_score = flat(local.residual @ problem.fixed.T)
        worst, wanted, slopes = _check(pool, coef, score, level)
        worst = max(worst, float(np.abs(fixed_score).max() / level.slopes.min(initial=np.inf)))
        if worst <= tolerance:
            break
        # The Hessian is the costly part, so it is kept while it covers the model and the error falls fast.
        if worst > previous / 4 or previous == np.inf or not held[wanted].all():
            held[wanted] = True
            slots = np.flatnonzero(held)
            rows = pool.rows_of(slots)
            gram, give, fixed_gram = pool.hessian(local, rows)
            gram.flat[:: len(gram) + 1] += level.ridge
        previous = worst
        working = flat(coef.take(rows, axis=1)).copy()
        profiled = flat(score.take(rows, axis=1)) - fixed_score @ give.T
        slack = level.slopes[slots] * max(worst / 100, tolerance / 8)
        descend(gram, profiled, working, starts_of(width * pool.sizes[slots]), slopes[slots], slack, 100)
        step = np.zeros_like(coef)
        step[:, rows] = unflat(working, width) - coef[:, rows]
        fixed_step = unflat(solve_gram(fixed_gram, fixed_score) - flat(step[:, rows]) @ give, width)
        move, value = step @ pool.block + fixed_step @ problem.fixed, local.deviance / 2 + penalty(coef, slopes)
        for length in 0.5 ** np.arange(50):
            local = problem.loss.at(eta + length * move)
            if local.deviance / 2 + penalty(coef + length * step, slopes) <= value + 1e-12 * abs(value):
                break
        else:
            break
        coef, fixed_coef, eta = coef + length * step, fixed_coef + length * fixed_step, eta + length * move
    return Point(coef, fixed_coef)
