"""A penalized path over all of X: solved in the pool, and checked against X for several λ at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparsegic._arrays import Floats, Ints, largest, run_norms
from sparsegic.solvers.lasso import Level, Point, solve
from sparsegic.solvers.penalties import AdaptiveLasso, Lasso
from sparsegic.solvers.pool import Pool
from sparsegic.solvers.problem import Problem

_BATCH = 12  # values of λ a pass
_FIRST_COLUMNS = 128


@dataclass(frozen=True)
class Solution:
    """The minimizer of deviance/2n plus the penalty, or for a concave one a stationary point."""

    lam: float
    slots: Ints
    norms: Floats
    coef: Floats
    fixed_coef: Floats
    gap: float
    """An upper bound on the objective's distance from its minimum; NaN for a concave penalty."""


def default_lambdas(top: float, count: int, ratio: float) -> Floats:
    """A geometric grid from the λ at which the first unit enters."""
    return (top if top > 0 else 1.0) * np.geomspace(1, ratio, count)


def default_ratio(n_rows: float, n_columns: int) -> float:
    return 0.05 if n_columns >= n_rows else 0.001


class PenalizedPath:
    """Follows the path, growing the pool with the units that the optimality conditions call for."""

    def __init__(self, pool: Pool, weights: Floats, penalty: Lasso, tolerance: float) -> None:
        self.pool, self.penalty, self.tolerance = pool, penalty, tolerance
        self.weights = _adapted(pool.problem, weights, penalty.power) if isinstance(penalty, AdaptiveLasso) else weights
        self._pressure = self._dual_norms([pool.problem.null.residual])[0]
        exact = pool.problem.null.deviance <= pool.problem.floor
        self.lambda_max = 0.0 if exact else float(self._pressure.max(initial=0))

    def follow(self, lambdas: Floats) -> Iterator[Solution]:
        """Yield the solution at each of the descending `lambdas`. Work is done only as far as they are taken."""
        pool, problem = self.pool, self.pool.problem
        last = Point(np.zeros((problem.loss.width, 0)), problem.null_coef)
        done, warm = 0, list[Point]()
        while done < len(lambdas):
            batch = lambdas[done : done + _BATCH]
            self._gather_likely(last, batch[-1])
            points: list[Point] = []
            for lam in batch:
                start = warm[len(points)] if len(points) < len(warm) else (points or [last])[-1]
                points.append(solve(pool, self._level(lam), start, self.tolerance))
                crowded = np.count_nonzero(points[-1].coef.any(axis=0)) > 0.7 * len(pool.block)
                if crowded and not pool.seen.all():
                    break  # the pool is surely too small for what follows
            fitted = np.vstack([point.coef for point in points]) @ pool.block
            fitted += np.vstack([point.fixed_coef for point in points]) @ problem.fixed
            etas = np.split(fitted, len(points))
            duals = [problem.dual_point(problem.loss.at(eta)) for eta in etas]
            pressures = self._dual_norms(duals)
            breaches = np.where(pool.seen, 0.0, pressures / batch[: len(points), None] - 1 - self.tolerance)
            clean = breaches.max(axis=1, initial=0) <= 0
            accepted = len(points) if clean.all() else int(clean.argmin())
            for i in range(accepted):
                yield self._solution(float(batch[i]), points[i], etas[i], duals[i], pressures[i])
            done, warm = done + accepted, points[accepted:] if self.penalty.convex else []
            last = points[accepted - 1] if accepted else last
            self._pressure = pressures[-1]
            worst = breaches.max(axis=0)
            pool.add(largest(np.where(worst > 0, worst, -np.inf), max(len(pool), _FIRST_COLUMNS)))

    def _level(self, lam: float) -> Level:
        return Level.of(self.penalty, lam, self.weights[self.pool.units], self.pool.problem.n)

    def _gather_likely(self, last: Point, lam: float) -> None:
        """Add the units closest to entering, in step with the model's size."""
        pool, groups = self.pool, self.pool.problem.groups
        active = int(np.count_nonzero(last.coef.any(axis=0)))
        room = max(_FIRST_COLUMNS, 3 * active) - len(pool.block)
        count = max(room, _FIRST_COLUMNS // 2) * len(groups) // max(len(groups.columns), 1) + 1
        pool.add(largest(np.where(pool.seen | (self._pressure < 0.6 * lam), -np.inf, self._pressure), count))

    def _dual_norms(self, duals: list[Floats]) -> Floats:
        """For each dual point and unit, the λ below which the unit would enter. One pass."""
        problem = self.pool.problem
        products = problem.columns.cross(problem.groups.columns, np.vstack(duals))
        products = products.reshape(len(duals), len(duals[0]), -1 if products.size else 0)
        return run_norms(products, problem.groups.starts) / (problem.n * self.penalty.lasso_share * self.weights)

    def _solution(self, lam: float, point: Point, eta: Floats, dual: Floats, pressure: Floats) -> Solution:
        pool, problem = self.pool, self.pool.problem
        coef = point.padded(pool)
        norms = run_norms(coef, pool.starts)
        level, slots = self._level(lam), np.flatnonzero(norms)
        penalty = level.slopes @ norms
        if level.ridge:  # every point is then feasible for the dual, at a cost
            excess = np.maximum(pressure - lam, 0) * problem.n * self.penalty.lasso_share * self.weights
            penalty += level.ridge * (norms @ norms) / 2 + excess @ excess / (2 * level.ridge)
        else:
            dual = dual * lam / max(lam, pressure.max(initial=0))
        gap = penalty + problem.loss.fenchel_gap(eta, dual) - np.vdot(dual, eta - point.fixed_coef @ problem.fixed)
        gap = max(float(gap) / problem.n, 0.0) if self.penalty.convex else np.nan
        return Solution(lam, slots, norms[slots], coef[:, pool.rows_of(slots)], point.fixed_coef, gap)


def _adapted(problem: Problem, weights: Floats, power: float) -> Floats:
    first, norms = PenalizedPath(Pool(problem), weights, Lasso(), 1e-7), np.zeros(len(weights))
    grid = default_lambdas(first.lambda_max, 50, default_ratio(problem.n, len(problem.groups.columns)))
    for solution in first.follow(grid):
        if solution.coef.shape[1] >= problem.n / np.log(problem.n + 1):
            break
    norms[first.pool.units[solution.slots]] = solution.norms
    return weights / np.maximum((norms / max(norms.max(initial=0), 1e-300)) ** power, 1e-30)
