"""A penalized path over all of X: solved in the pool, and checked against X for several λ at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints, largest, run_norms
from sparsegic._jit import kernel
from sparsegic.solvers.lasso import Level, Point, solve
from sparsegic.solvers.penalties import AdaptiveLasso, Lasso
from sparsegic.solvers.pool import Pool
from sparsegic.solvers.problem import Problem

UNFINISHED_PATH = "Some fits of the penalized path reached their limit of steps before their tolerance."
_BATCH, _BATCH_VALUES = 32, 2_000_000  # the most values of λ in a pass, and of their residuals
_FIRST_VALUES = 3_000_000  # tall data start with a smaller pool
_HEADROOM = 4  # the pool's size over the model's
_CROWDED = 0.22  # a batch ends once this share of the pool's spare columns has entered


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
    converged: bool


def default_lambdas(top: float, count: int, ratio: float) -> Floats:
    """A geometric grid from the λ at which the first unit enters."""
    return (top if top > 0 else 1.0) * np.geomspace(1, ratio, count)


def default_ratio(n_rows: float, n_columns: int) -> float:
    return 0.05 if n_columns >= n_rows else 0.001


class _Check(NamedTuple):
    """What one pass found. A unit's pressure is the λ below which it would enter."""

    peaks: Floats
    """Three rows, of the pressures above each λ: the largest, the largest outside the pool, and the squared excess."""
    breaches: Floats
    """For each unit, its largest pressure relative to λ, where that exceeds one."""
    pressure: Floats
    """For each unit, at the last λ."""


class PenalizedPath:
    """Follows the path, growing the pool with the units that the optimality conditions call for."""

    def __init__(self, pool: Pool, weights: Floats, penalty: Lasso, tolerance: float) -> None:
        self.pool, self.penalty, self.tolerance, problem = pool, penalty, tolerance, pool.problem
        self.weights = _adapted(problem, weights, penalty.power) if isinstance(penalty, AdaptiveLasso) else weights
        self._pressure = self._check([problem.null.residual], np.ones(1)).pressure
        top, spread = (
            float(self._pressure.max(initial=0)),
            (problem.columns.deviation * problem.columns.factor).max(initial=0),
        )
        rounding = 1e-9 * spread * np.sqrt(problem.null_scatter.trace() / problem.n)
        self.lambda_max = top if problem.null.deviance > problem.floor and top > rounding else 0.0
        self._crowded = _CROWDED
        self._first_columns = int(np.clip(_FIRST_VALUES / problem.columns.n_rows, 48, 160))

    def follow(self, lambdas: Floats) -> Iterator[Solution]:
        """Yield the solution at each of the descending `lambdas`. Work is done only as far as they are taken."""
        pool, problem = self.pool, self.pool.problem
        empty = Point(np.zeros((problem.loss.width, 0)), problem.null_coef)
        solved, warm, done = [(np.inf, empty), (self.lambda_max, empty)], list[Point](), 0
        while done < len(lambdas):
            batch = lambdas[done : done + max(min(_BATCH, _BATCH_VALUES // problem.null.residual.size), 4)]
            self._gather_likely(solved[-1][1], batch[-1])
            points = self._solve_batch(batch.tolist(), solved, warm)
            etas = self._predictors(points)
            duals = [problem.dual_point(problem.loss.at(eta)) for eta in etas]
            peaks, breaches, self._pressure = self._check(duals, batch := batch[: len(points)])
            clean = peaks[1] <= batch * (1 + self.tolerance)
            accepted = len(points) if clean.all() else int(clean.argmin())
            for i, lam in enumerate(batch[:accepted].tolist()):
                solved = [solved[-1], (lam, points[i])]
                yield self._solution(lam, points[i], etas[i], duals[i], peaks[:, i])
            if accepted + 3 < len(points) and (problem.null.exact or problem.null.observed is not None):
                self._crowded /= 2  # these losses' fits cost far more than a pass, so fewer must be made in vain
            done, warm = done + accepted, points[accepted:] if self.penalty.convex else []
            wanted = np.where((breaches > 1 + self.tolerance) & ~pool.seen, breaches, -np.inf)
            pool.add(largest(wanted, max(len(pool), self._first_columns)))

    def _solve_batch(self, batch: list[float], solved: list[tuple[float, Point]], warm: list[Point]) -> list[Point]:
        """As far as the pool is likely to hold all that enters."""
        pool, points, weights = self.pool, list[Point](), self.weights[self.pool.units]
        (earlier_lam, earlier), (last_lam, last) = solved
        active, complete = _active(warm[-1] if warm else last), pool.seen.all()
        for lam in batch:
            if len(points) < len(warm):
                start = warm[len(points)]
            elif self.penalty.convex and earlier_lam > last_lam:
                start = last.beyond(earlier, min((last_lam - lam) / (earlier_lam - last_lam), 1.0))
            else:
                start = last
            points.append(solve(pool, Level.of(self.penalty, lam, weights, pool.problem.n), start, self.tolerance))
            earlier_lam, earlier, last_lam, last = last_lam, last, lam, points[-1]
            crowded = _active(last) > active + self._crowded * (len(pool.block) - active)
            if crowded and not complete and len(points) >= len(warm):
                break
        return points

    def _predictors(self, points: list[Point]) -> list[Floats]:
        if len(known := [point.eta for point in points if point.eta is not None]) == len(points):
            return known
        coef = np.vstack([point.coef for point in points])
        rows = np.flatnonzero(coef.any(axis=0))
        both = np.hstack([np.vstack([point.fixed_coef for point in points]), coef[:, rows]])
        return np.split(both @ np.concatenate([self.pool.problem.fixed, self.pool.block[rows]]), len(points))

    def _gather_likely(self, last: Point, lam: float) -> None:
        """Add the units closest to entering, in step with the model's size."""
        pool, groups = self.pool, self.pool.problem.groups
        typical = len(groups.columns) / max(len(groups), 1)
        room = max(self._first_columns * np.sqrt(typical), _HEADROOM * _active(last)) - len(pool.block)
        count = int(max(room, self._first_columns / 2) / max(typical, 1)) + 1
        pool.add(largest(np.where(pool.seen | (self._pressure < 0.6 * lam), -np.inf, self._pressure), count))

    def _check(self, duals: list[Floats], lambdas: Floats) -> _Check:
        """One pass, for a dual point at each λ."""
        problem, groups = self.pool.problem, self.pool.problem.groups
        products_of, scales = (
            problem.columns.products_with(np.vstack(duals)),
            problem.n * self.penalty.lasso_share * self.weights,
        )
        breaches, pressure = np.zeros((2, len(groups)))

        def check(units: slice) -> Floats:
            starts = groups.starts[units.start : units.stop + 1]
            products = np.ascontiguousarray(products_of(groups.columns[starts[0] : starts[-1]]))
            by_unit = scales[units], self.pool.seen[units], breaches[units], pressure[units]
            return _pressures(products, starts - starts[0], lambdas, *by_unit)

        width, depth = max(len(groups.columns) / max(len(groups), 1), 1), len(duals) * len(duals[0])
        parts = np.array(
            [np.zeros((3, len(duals))), *problem.columns.design.each_block(check, len(groups), width, depth)]
        )
        return _Check(np.vstack([parts[:, :2].max(axis=0), parts[:, 2].sum(axis=0)]), breaches, pressure)

    def _solution(self, lam: float, point: Point, eta: Floats, dual: Floats, peaks: Floats) -> Solution:
        pool, problem = self.pool, self.pool.problem
        norms = run_norms(point.coef, pool.starts)
        slots, gap = norms.nonzero()[0], np.nan
        if self.penalty.convex:
            level = Level.of(self.penalty, lam, self.weights[pool.units[slots]], problem.n)
            penalty = level.slopes @ norms[slots]
            if level.ridge:  # every point is then feasible for the dual, at a cost
                penalty += level.ridge * (norms @ norms) / 2 + peaks[2] / (2 * level.ridge)
            else:
                dual = dual * (lam / max(lam, peaks[0]))
            gap = max(
                float(
                    penalty
                    + problem.loss.fenchel_gap(eta, dual)
                    - np.vdot(dual, eta - np.dot(point.fixed_coef, problem.fixed))
                )
                / problem.n,
                0.0,
            )
        coef = point.coef.take(pool.rows_of(slots), axis=1)
        return Solution(lam, slots, norms[slots], coef, point.fixed_coef, gap, point.converged)


def _active(point: Point) -> int:
    return int(np.count_nonzero(point.coef[0]))


def _adapted(problem: Problem, weights: Floats, power: float) -> Floats:
    first, norms = PenalizedPath(Pool(problem), weights, Lasso(), 1e-7), np.zeros(len(weights))
    grid = default_lambdas(first.lambda_max, 50, default_ratio(problem.n, len(problem.groups.columns)))
    for solution in first.follow(grid):
        if solution.coef.shape[1] >= problem.n / np.log(problem.n + 1):
            break
    norms[first.pool.units[solution.slots]] = solution.norms
    return weights / np.maximum((norms / max(norms.max(initial=0), 1e-300)) ** power, 1e-30)


@kernel
def _pressures(
    products: Floats, starts: Ints, lambdas: Floats, scales: Floats, seen: Bools, breaches: Floats, pressure: Floats
) -> Floats:
    """Fill in the last two, and return the peaks, as `_Check` describes them. Squares spare most of the roots."""
    width, count = len(products) // len(lambdas), len(scales)
    peaks, squares, inverses = np.zeros((3, len(lambdas))), np.empty(products.shape[1]), 1 / scales**2
    for k in range(len(lambdas)):
        for j in range(len(squares)):
            squares[j] = products[k * width, j] ** 2
        for r in range(k * width + 1, (k + 1) * width):
            for j in range(len(squares)):
                squares[j] += products[r, j] ** 2
        for unit in range(count if count < len(squares) else 0):
            square = 0.0
            for j in range(starts[unit], starts[unit + 1]):
                square += squares[j]
            squares[unit] = square
        bar = lambdas[k] ** 2
        for unit in range(count):
            pressure[unit] = squares[unit] * inverses[unit]
        for unit in range(count):
            if pressure[unit] > bar:
                root = np.sqrt(pressure[unit])
                breaches[unit] = max(breaches[unit], root / lambdas[k])
                peaks[0, k], peaks[1, k] = max(peaks[0, k], root), max(peaks[1, k], 0.0 if seen[unit] else root)
                peaks[2, k] += ((root - lambdas[k]) * scales[unit]) ** 2
    for unit in range(count):
        pressure[unit] = np.sqrt(pressure[unit])
    return peaks
