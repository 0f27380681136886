"""A penalized fit at one λ, restricted to the pool."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, run_norms, starts_of
from sparsegic._jit import kernel
from sparsegic._linalg import solve_gram, submatrix
from sparsegic.losses import Local
from sparsegic.losses.loss import flat, unflat
from sparsegic.solvers.descent import NO_KNEES, descend, descend_by_rows
from sparsegic.solvers.penalties import Lasso
from sparsegic.solvers.pool import Pool

_MAX_STEPS = 3000
_MAX_HALVINGS = 25
_PATIENCE = 30  # steps without headway, after which rounding error is what is left
_NEAR = 0.01  # a slot joins the working set when its score is within this share of its penalty
_SMALL_GRAM = 450  # columns, up to which least squares always keeps one
_SMALL_HESSIAN = 100  # coefficients, up to which it is formed for several classes, and twice as many for survival
_LARGEST_HESSIAN = 2000
_FEW_ROWS = 1500  # up to here, a sweep over the rows costs less than keeping a Gram matrix


@dataclass(frozen=True)
class Point:
    """Coefficients of the pool's first rows (later ones are zero) and of the fixed rows."""

    coef: Floats
    fixed_coef: Floats
    score: Floats | None = None
    """Those rows' products with the residual, roughly."""
    eta: Floats | None = None
    converged: bool = True
    """False if the steps ran out before the tolerance was met."""

    def padded(self, pool: Pool) -> Floats:
        coef = np.zeros((len(self.coef), len(pool.block)))
        coef[:, : self.coef.shape[1]] = self.coef
        return coef

    def beyond(self, earlier: Point, share: float) -> Point:
        """A guess further along the line from an earlier point. What is out of the model stays out."""
        coef = self.coef * (1 + share)
        coef[:, : earlier.coef.shape[1]] -= share * earlier.coef
        score = None
        if self.score is not None and earlier.score is not None and self.score.shape == earlier.score.shape:
            score = self.score + share * (self.score - earlier.score)
        return Point(coef * (self.coef != 0), self.fixed_coef + share * (self.fixed_coef - earlier.fixed_coef), score)


class Level(NamedTuple):
    """A penalty at one λ, on the scale of half the deviance."""

    penalty: Lasso
    slopes: Floats
    """Each slot's, at zero. Tolerances are relative to these."""
    ridge: float
    n: float

    @classmethod
    def of(cls, penalty: Lasso, lam: float, weights: Floats, n: float) -> Level:
        return cls(penalty, n * lam * penalty.lasso_share * weights, n * lam * (1 - penalty.lasso_share), n)

    def tangent(self, coef: Floats, starts: Ints) -> Floats:
        if self.penalty.convex:
            return self.slopes
        first, last = self.knees().T
        return self.slopes * np.clip((last - run_norms(coef, starts)) / (last - first), 1e-12, 1)

    def knees(self) -> Floats:
        return NO_KNEES if (knees := self.penalty.knees) is None else np.outer(self.slopes / self.n, knees)

    def excess(self, coef: Floats, score: Floats, starts: Ints) -> Floats:
        """Each slot's relative breach of the optimality conditions. It is negative where a slot is safely out."""
        return _excess(coef, score, starts, self.tangent(coef, starts), self.slopes, self.ridge)


def solve(pool: Pool, level: Level, start: Point, tolerance: float) -> Point:
    """Minimize deviance/2 plus the penalty, to a relative `tolerance` in the optimality conditions."""
    loss, coef = pool.problem.loss, start.padded(pool)
    if loss.family.quadratic and not _suits_rows(pool, 4 * int(np.count_nonzero(coef[0])), _SMALL_GRAM):
        return _by_gram(pool, level, coef, start.fixed_coef, tolerance)
    point, score, held = Point(coef, start.fixed_coef), start.score, np.zeros(len(pool), bool)
    if score is None or score.shape != coef.shape:
        score = pool.rough_products(loss.at(pool.predictor(np.arange(coef.shape[1]), coef, start.fixed_coef)).residual)
    while True:
        excess = level.excess(point.coef, score, pool.starts)
        if point.eta is not None and not (excess[~held] > -1e-4).any():
            return replace(point, score=score)
        held |= excess > -_NEAR
        point, local = _Newton(pool, level, np.flatnonzero(held)).run(point, tolerance)
        score = pool.rough_products(local.residual)


def _suits_rows(pool: Pool, worth: int, least: int = 0) -> bool:
    """`worth` is the number of data rows at which the two kinds of sweep would cost the same."""
    return pool.block.shape[1] <= max(worth, _FEW_ROWS) and len(pool.block) > least


def _by_gram(pool: Pool, level: Level, coef: Floats, fixed_coef: Floats, tolerance: float) -> Point:
    for _ in range(_MAX_STEPS):
        score = pool.scores_at(coef)
        excess = level.excess(coef, score, pool.starts)
        if excess.max(initial=0) <= tolerance:
            return Point(coef, fixed_coef)
        rows = pool.rows_of(slots := (excess > -_NEAR).nonzero()[0])
        own = level._replace(slopes=level.slopes[slots])
        working, gram, score = coef.take(rows, axis=1), submatrix(pool.gram, rows), score.take(rows, axis=1)
        if level.ridge:
            gram.flat[:: len(gram) + 1] += level.ridge
            score -= level.ridge * working
        starts, slack = starts_of(pool.sizes[slots]), own.slopes * tolerance / 8
        descend(gram, score, working, starts, own.slopes, slack, knees=own.knees())
        coef[:, rows] = working
    return Point(coef, fixed_coef, converged=False)


class _Newton:
    """Proximal Newton steps on a working set of slots."""

    def __init__(self, pool: Pool, level: Level, slots: Ints) -> None:
        self.pool, self.loss, self.fixed = pool, pool.problem.loss, pool.problem.fixed
        self.rows, self.starts = pool.rows_of(slots), starts_of(pool.sizes[slots])
        self.level = level._replace(slopes=level.slopes[slots])
        self._unit = level.slopes.min(initial=np.inf)
        null, count = pool.problem.null, len(self.rows) * self.loss.width
        if null.exact is None:
            self._by_rows = _suits_rows(pool, 20 * count)
        else:
            by_class = null.chances is not None and count > _SMALL_HESSIAN
            self._by_rows = by_class or (null.decoupled is not None and count > 2 * _SMALL_HESSIAN)
        # Where the expansion is not exact, a line search needs a convex problem, so it gets the penalty's tangent.
        self._knees = self.level.knees() if self.loss.family.quadratic else NO_KNEES
        self._hessian: tuple[Floats, Floats, Floats] | None = None

    def run(self, start: Point, tolerance: float) -> tuple[Point, Local]:
        pool, level, quadratic = self.pool, self.level, self.loss.family.quadratic
        coef, fixed_coef, previous = start.coef.take(self.rows, axis=1), start.fixed_coef, np.inf
        aim, care, record, stalled = np.inf, 1.0, np.inf, 0
        patience = _PATIENCE * (1 if level.penalty.convex else 10)
        local = self.loss.at(eta := pool.predictor(self.rows, coef, fixed_coef))
        converged = True
        for _ in range(_MAX_STEPS):
            score, fixed_score = pool.products(self.rows, local.residual), local.residual @ self.fixed.T
            worst = max(level.excess(coef, score, self.starts).max(initial=0), np.abs(fixed_score).max() / self._unit)
            record, stalled = (worst, 0) if worst < 0.7 * record else (record, stalled + 1)
            if worst <= tolerance or stalled > patience:
                break
            if worst > previous / 4 and not quadratic:  # a costly Hessian is kept while the error falls fast
                self._hessian = None
            if stalled > 2 and local.decoupled is not None:  # many ties make those rows a poor guide
                self._by_rows = False
            # Among correlated columns, small moves in a sweep add up to a larger breach, so the slack must shrink.
            care *= 4 if worst > max(3 * aim, tolerance) and aim < tolerance * 100 and care < 1e3 else 1
            previous, slopes = worst, level.slopes if quadratic else level.tangent(coef, self.starts)
            aim = worst * (1e-5 if quadratic else min(worst / 2, 0.03) if level.penalty.convex else 0.05)
            slack = level.slopes * max(aim, tolerance / 1.5) / care
            steps = self._steps_by_rows(local, coef, score, fixed_score, slopes, slack) if self._by_rows else None
            step, fixed_step = steps or self._steps_by_gram(local, coef, score, fixed_score, slopes, slack)
            move, value = pool.predictor(self.rows, step, fixed_step), self._objective(local, coef, slopes)
            if (promised := float(np.vdot(move, local.residual))) > 8 * value > 0 and local.observed is not None:
                step, fixed_step, move = (part * (value / promised) for part in (step, fixed_step, move))
            for _ in range(_MAX_HALVINGS):
                trial = self.loss.at(eta + move)
                if quadratic or self._objective(trial, coef + step, slopes) <= value + 1e-12 * abs(value):
                    break
                step, fixed_step, move = step / 2, fixed_step / 2, move / 2
            else:
                break
            coef, fixed_coef, eta, local = coef + step, fixed_coef + fixed_step, eta + move, trial
        else:
            converged = False
        spread = np.zeros_like(start.coef)
        spread[:, self.rows] = coef
        return Point(spread, fixed_coef, None, eta, converged), local

    def _objective(self, local: Local, coef: Floats, slopes: Floats) -> float:
        return (local.deviance + self.level.ridge * np.vdot(coef, coef)) / 2 + slopes @ run_norms(coef, self.starts)

    def _steps_by_rows(
        self, local: Local, coef: Floats, score: Floats, fixed_score: Floats, slopes: Floats, slack: Floats
    ) -> tuple[Floats, Floats] | None:
        """The fixed rows are swept too, as units without a penalty."""
        count = len(self.fixed)
        rows, starts = (np.concatenate([np.arange(count), own + count]) for own in (self.rows, self.starts))
        both, scores = np.concatenate([0 * fixed_score, coef], axis=1), np.concatenate([fixed_score, score], axis=1)
        slopes = np.concatenate([np.zeros(count), slopes])
        slack = np.concatenate([[slack.min(initial=1)] * count, slack])
        both, scores = self.loss.to_user(both), self.loss.to_user(scores)
        terms = scores, both, starts, slopes, self.level.ridge, slack
        knees = np.concatenate([[[0.0, 1.0]] * count, self._knees]) if len(self._knees) else NO_KNEES
        weights = local.diagonal + 1e-300 if local.chances is None else self.loss.weights
        block = self.pool.rough
        if local.decoupled is not None:
            block, rows, weights = local.decoupled(block, rows), np.arange(len(rows)), np.ones(len(weights))
        converged = descend_by_rows(block, rows, weights, *terms, knees, local.chances)
        # Several responses have no Hessian to fall back on, and that of many classes would be too large.
        has_fallback = self.loss.width == 1 or (local.chances is not None and both.size <= _LARGEST_HESSIAN)
        self._by_rows, both = converged or not has_fallback, self.loss.from_user(both)
        return (both[:, count:] - coef, both[:, :count]) if self._by_rows else None

    def _steps_by_gram(
        self, local: Local, coef: Floats, score: Floats, fixed_score: Floats, slopes: Floats, slack: Floats
    ) -> tuple[Floats, Floats]:
        if self._hessian is None:
            self._hessian = self.pool.hessian(local, self.rows)
            self._hessian[0].flat[:: len(self._hessian[0]) + 1] += self.level.ridge
        (gram, give, fixed_gram), width, working = self._hessian, len(coef), flat(coef).copy()
        profiled = flat(score - self.level.ridge * coef) - flat(fixed_score) @ give.T
        descend(gram, profiled, working, width * self.starts, slopes, slack, 250, self._knees)
        step = working - flat(coef)
        return unflat(step, width), unflat(solve_gram(fixed_gram, flat(fixed_score)) - step @ give, width)


@kernel
def _excess(coef: Floats, score: Floats, starts: Ints, slopes: Floats, units: Floats, ridge: float) -> Floats:
    excess = np.empty(len(slopes))
    for slot in range(len(slopes)):
        square, breach = 0.0, 0.0
        for r in range(len(coef)):
            for j in range(starts[slot], starts[slot + 1]):
                square += coef[r, j] ** 2
        pull = slopes[slot] / np.sqrt(square) + ridge if square > 0 else 0.0
        for r in range(len(coef)):
            for j in range(starts[slot], starts[slot + 1]):
                breach += (score[r, j] - pull * coef[r, j]) ** 2
        excess[slot] = np.sqrt(breach) / units[slot] - (square == 0)
    return excess
