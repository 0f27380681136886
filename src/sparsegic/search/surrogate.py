"""A quadratic model of the criterion over the pool, and the moves that explore it.

It is exact for least squares with units of one size. Otherwise it only proposes: the scoreboard has the last word.
"""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, largest, run_norms, runs_by_size, starts_of
from sparsegic.criteria import Pricing
from sparsegic.search import sweep
from sparsegic.solvers import Fit, Pool
from sparsegic.solvers.descent import descend
from sparsegic.solvers.refit import Model

_WORK = 1e8  # multiplications for each of the optional kinds of move
_EXACT_PRICES = 16  # past the size of the model that is expanded around
_PATH_POINTS = 4
_PAIR_PROBES = 24
_FULL_MODEL_COLUMNS = 256
_SWEEP_PRECISION = 1e-11  # sweeps cannot resolve an RSS below this share of the one they start from


class Neighbours(NamedTuple):
    """Changes of the criterion by one move from a model."""

    toggles: Floats
    swaps: Floats
    """A row for each unit of the model, a column for each slot that could replace it."""


class Surrogate:
    """The deviance expanded around one fit, with prices that add up."""

    def __init__(self, pool: Pool, pricing: Pricing, fit: Fit) -> None:
        self.pool, self.fit = pool, fit
        problem = pool.problem
        self._score_at_fit: Floats | None = None
        level, scale = fit.deviance, pricing.slope(1.0)
        if problem.loss.family.quadratic:
            gram, self._score, self._rss = pool.gram, pool.null_score, problem.null.deviance
            if fit.whitener is not None:
                self._score = fit.whitener @ pool.null_score
                self._rss = float(np.vdot(fit.whitener @ problem.null_scatter, fit.whitener))
            elif fit.deviance < 1e4 * _SWEEP_PRECISION * self._rss:
                self._score_at_fit = fit.local(pool).residual @ pool.block.T
        else:
            local, ridge = fit.local(pool), problem.loss.family.ridge
            if pricing.logarithmic:
                # Few rows may carry the observed curvature, and a model could seem to fit those exactly. In the
                # expected one, the expansion is a least-squares problem with a residual sum of squares of its own.
                local, level = local._replace(observed=None), max(level, float(np.sum(local.pearson**2)))
                scale = pricing.slope(fit.deviance) * level
            gram, coef = pool.hessian(local)[0], fit.whitened(fit.coef)
            self._score = local.residual @ pool.block.T + coef @ gram[fit.rows]
            self._rss = level + float(np.vdot(coef, self._score[:, fit.rows]))
            gram.flat[:: len(gram) + 1] += ridge
        costs, growth = _additive_prices(pool, pricing, len(fit.model))
        affordable = np.sort(costs[costs < np.inf])
        self.price = float(affordable[len(affordable) // 4]) if len(affordable) else 1.0
        """The price of a typical unit."""
        offsets = starts_of(pool.sizes**2)
        self._blocks = np.empty(offsets[-1])
        self._blocks[offsets[:-1]] = gram.diagonal()[pool.starts[:-1]]
        for runs, rows in runs_by_size(pool.starts):
            own = gram[rows[:, :, None], rows[:, None, :]].reshape(len(runs), -1)
            self._blocks[offsets[runs, None] + np.arange(own.shape[1])] = own
        width, q, most = len(gram), len(self._score), min(pricing.max_units, len(pool))
        widest = int(pool.sizes.max())
        self._state = sweep.State(
            gram=gram,
            starts=pool.starts,
            offsets=offsets,
            costs=costs,
            growth=growth,
            rebate=_rebate(pool, pricing),
            scale=float(scale),
            logarithmic=pricing.logarithmic,
            n_responses=q,
            table=np.empty((q + len(growth), width)),
            blocks=np.empty(offsets[-1]),
            place=np.empty(width, np.int64),
            swept=np.empty(q + len(growth), np.int64),
            member=np.empty(len(pool), bool),
            counts=np.zeros(3, np.int64),
            totals=np.zeros(3),
            best_values=np.full(most + 1, np.inf),
            best_members=np.zeros((most + 1, len(pool)), bool),
            pivot=np.empty(width),
            small=np.empty((widest + 1, widest)),
        )
        self._values = np.empty(len(pool))
        self._load(fit.slots[:0])
        self._state.best_values[0] = sweep.current_value(self._state)
        self._load(fit.slots)
        self._origin = sweep.current_value(self._state)

    def frontier(self) -> Floats:
        """For each number of units, the least criterion seen, relative to the fit's."""
        return self._state.best_values - self._origin

    def best_of_size(self, size: int) -> Model:
        return tuple(self._state.best_members[size].nonzero()[0].tolist())

    def explore(self, reach: int, lookahead: float, from_scratch: bool) -> None:
        """Look for better models of up to `reach` units: grow past the best size, exchange, and eliminate.

        Growth stops once the criterion is `lookahead` prices above its least.
        """
        s = self._state
        self._look_ahead(self.fit.slots, reach, lookahead)
        deepest = int(np.flatnonzero(np.isfinite(s.best_values))[-1])
        if from_scratch and self._affordable(deepest) > 2 * deepest:
            self._follow_path(min(2 * deepest + 2, reach))
            if len(s.gram) < min(len(s.growth), _FULL_MODEL_COLUMNS):
                self._eliminate_from(np.arange(len(self.pool)))
        tried: set[Model] = set()
        while True:
            best = int(s.best_values[: reach + 1].argmin())
            sizes = [size for size in (best, best + 1, best - 1, best + 2) if 0 <= size < len(s.best_values)]
            fresh = [size for size in sizes if s.best_values[size] < np.inf and self.best_of_size(size) not in tried]
            if not fresh or len(tried) > min(self._affordable(best) // (best + 1) - 1, 100):
                return
            tried.add(self.best_of_size(fresh[0]))
            self._load(s.best_members[fresh[0]].nonzero()[0])
            self._exchange()
            tried.add(tuple(s.member.nonzero()[0].tolist()))
            if fresh[0] in (best, best - 1):
                sweep.score_moves(s, self._values, sweep.ALL)
                probes = largest(np.where(s.member, -np.inf, -self._values), min(_PAIR_PROBES, self._affordable(best)))
                sweep.try_pairs(s, self._values, probes, False)
            if fresh[0] == best and not np.array_equal(s.member.nonzero()[0], self.fit.slots):
                self._look_ahead(s.member.nonzero()[0], reach, lookahead)
            else:
                sweep.greedy(s, self._values, False, 3, np.inf)

    def neighbours(self) -> Neighbours:
        s, fit = self._state, self.fit
        self._load(fit.slots)
        if self._score_at_fit is not None:
            s.table[: s.n_responses] = self._score_at_fit
            s.table[: s.n_responses, fit.rows] = fit.coef
            s.totals[sweep.RSS] = fit.deviance
            s.totals[sweep.FLOOR] = max(self.pool.problem.floor, _SWEEP_PRECISION * fit.deviance)
        if fit.whitener is not None:  # one column changes a determinant along one direction only
            s = s._replace(scale=s.scale / s.n_responses)
            s.totals[sweep.RSS] = fit.deviance / s.n_responses
        s = s._replace(best_values=np.full(len(s.best_values), -np.inf))  # these moves are not part of the frontier
        origin = sweep.current_value(s)
        toggles, swaps = np.empty(len(self.pool)), np.empty((len(fit.slots), len(self.pool)))
        sweep.score_moves(s, toggles, sweep.ALL)
        saved = [(array, array.copy()) for array in (s.table[: s.n_responses], s.totals)]
        for row, slot in zip(swaps, fit.model, strict=True):
            sweep.toggle(s, slot)
            sweep.score_moves(s, row, sweep.ALL)
            sweep.toggle(s, slot)
            for array, copy in saved:  # or a small RSS would drown in the rounding error of a large one
                array[:] = copy
        swaps[:, fit.slots] = np.inf
        return Neighbours(toggles - origin, swaps - origin)

    def average(self, temperature: float, walks: int, steps: int) -> Floats:
        """The mean coefficients of the pool's rows over seeded random walks among models."""
        rng, means = np.random.default_rng(0), np.zeros((walks, *self._score.shape))
        for mean in means:
            self._load(self.fit.slots)
            sweep.wander(self._state, self._values, rng.random(steps), temperature, mean)
        return means.mean(axis=0)

    def _load(self, slots: Ints) -> None:
        """Start from the empty model, so that rounding errors do not pile up."""
        s = self._state
        s.table[: s.n_responses], s.blocks[:], s.place[:], s.member[:], s.counts[:] = (
            self._score,
            self._blocks,
            -1,
            0,
            0,
        )
        s.totals[:] = self._rss, 0.0, max(self.pool.problem.floor, _SWEEP_PRECISION * self._rss)
        sweep.add_in_order(s, slots)

    def _affordable(self, size: int) -> int:
        """How many moves from a model of this many units fit the budget. Large models get the basic moves only."""
        width = len(self._state.gram) / len(self.pool)
        return int(_WORK / (width**2 * (size + 1) * len(self._state.gram)))

    def _exchange(self) -> None:
        """Swap units while that improves the model."""
        for _ in range(10):
            members = self._state.member.nonzero()[0]
            if self._affordable(len(members)) < 4 * len(members):
                return
            sweep.try_pairs(self._state, self._values, members, True)
            if self._state.member[members].all():
                return

    def _look_ahead(self, slots: Ints, reach: int, lookahead: float) -> None:
        self._load(slots)
        sweep.greedy(self._state, self._values, True, reach - len(slots), lookahead * self.price)
        self._exchange()
        sweep.greedy(self._state, self._values, False, len(self.pool), np.inf)

    def _eliminate_from(self, slots: Ints) -> None:
        self._load(slots)
        sweep.greedy(self._state, self._values, False, len(self.pool), np.inf)

    def _follow_path(self, most: int) -> None:
        """Follow the group lasso to `most` units. At a few points, score every threshold and then eliminate."""
        s, pool = self._state, self.pool
        coef, score = np.zeros_like(self._score), self._score.copy()
        weights = np.sqrt(pool.sizes) * np.where(s.costs < np.inf, 1.0, 1e30)
        top, marks = (run_norms(score, pool.starts) / weights).max(), 0
        for lam in top * 0.75 ** np.arange(1, 25) if top > 0 else ():
            descend(s.gram, score, coef, pool.starts, lam * weights, 1e-2 * lam * weights, sweeps=16)
            norms = run_norms(coef, pool.starts)
            if (size := int(np.count_nonzero(norms))) * _PATH_POINTS > marks * most:
                self._eliminate_from(largest(norms, size))
                marks = size * _PATH_POINTS // most + 1
            if size >= most:
                return


def _rebate(pool: Pool, pricing: Pricing) -> float:
    """What a column that two of a model's groups share is not paid again: the typical price of one more column."""
    if not pool.problem.groups.overlap or (size := min(int(pool.sizes.mean()), pricing.max_columns)) < 2:
        return 0.0
    return (pricing.price(size, 0, 0) - pricing.price(size // 2, 0, 0)) / (size - size // 2)


def _additive_prices(pool: Pool, pricing: Pricing, size: int) -> tuple[Floats, Floats]:
    """Each slot's price as a model's first unit, and the factor by which prices have risen at each model size."""
    sizes = np.bincount(pool.sizes).nonzero()[0]
    costs = np.array([pricing.price(own, 0, 0) for own in sizes.tolist()])[sizes.searchsorted(pool.sizes)]
    costs *= pricing.criterion.multipliers_of(pool.units)
    most = min(pricing.max_columns, len(pool.block))
    allowed = np.sort(pool.sizes[pool.sizes <= most])
    typical = int(allowed[len(allowed) // 2]) if len(allowed) else 1
    count = min(most // typical, pricing.max_units)
    prices = pricing.ladder(typical, count, size + _EXACT_PRICES) if count else np.ones(1)
    steps = np.arange(1, len(prices) + 1)
    return costs, np.interp(np.arange(most + 1), typical * steps, prices.cumsum() / (steps * prices[0]))
