"""Which units join the pool after a pass over X."""

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic._linalg import orthonormalizer
from sparsegic.criteria import Pricing
from sparsegic.search.rivals import ALMOST, neutral_pricing
from sparsegic.search.scan import Scanner, Scores
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.solvers import Fit

_REFILL_COLUMNS = 160
_POOL_VALUES = 3_000_000  # tall data get smaller refills, which bounds the pool's memory
_PROBE_PRODUCTS = 100_000_000  # what probes may add to a pass
_MOST_SUBSTITUTES = 6  # times a first pool
_SMALL_GRAM_PRODUCTS = 400_000_000  # which cost less than the passes and searches that a partial pool needs
_WIDE_COLUMNS = 2000
_NO_PROBES = np.zeros(0, np.int64)


class Refill:
    def __init__(self, board: Scoreboard) -> None:
        self.board, self.pool, self._scanner = board, board.pool, Scanner(board.pool)
        problem = board.pool.problem
        p = len(problem.groups.columns)
        typical = p / len(problem.groups)
        columns = min(_REFILL_COLUMNS * np.sqrt(typical), max(_POOL_VALUES / problem.n, 48))
        self.size = int(max(columns / typical, 8))
        """The units in a first pool."""
        self.n_probes = int(min(max(_PROBE_PRODUCTS / (problem.n * p), 12), 96, p / 40, self.size / 2))
        self._is_small = problem.columns.n_rows * p**2 < _SMALL_GRAM_PRODUCTS
        self.totals: tuple[float, int] | None = None
        """The sums of all units' gains and of their ranks, in the last pass for the best model."""
        self.is_shared = False
        """Whether passes that serve many searches fill the pool, so that this one need make none."""

    def start(self, seeds: Ints | None) -> None:
        """Fill the pool with all units if they are few, or else with the seeds or those that gain most."""
        pool = self.pool
        self._add_wide_groups()
        pool.add(pool.problem.groups.terms)
        if len(pool.seen) <= (3 if self._is_small else 1.5) * self.size:
            pool.add(np.arange(len(pool.seen)))
        elif seeds is not None:
            pool.add(seeds)
        elif not pool.seen.all():
            self.around_best(_NO_PROBES, 0, self.size)

    def around_best(self, probes: Ints, n_ahead: int, share: int) -> bool:
        """Add about `share` units of each kind that the scan scores. Return whether it left out some that would pay."""
        units, overflow = self._promising(probes, n_ahead, share)  # the scores are freed before the pool grows
        self.pool.add(units)
        return overflow

    def beyond(self, fit: Fit, count: int) -> None:
        """Add the units that best fit the residuals of another model, by a pass that carries only those."""
        scores = self._scanner.scan(fit, self.board.pricing, _NO_PROBES, 0, adjusted=False)
        self.pool.add(largest(np.sqrt(scores.alone) - np.sqrt(self._prices(scores)), count))

    def _promising(self, probes: Ints, n_ahead: int, share: int) -> tuple[Ints, bool]:
        fit = self.board.best
        scores = self._scanner.scan(fit, self._pricing, probes, n_ahead)
        self.totals = float(scores.alone.sum()), int(scores.ranks.sum())
        prices = self._prices(scores)
        # Square roots of χ² variables have one spread, whatever the units' sizes.
        alone = np.sqrt(scores.alone) - np.sqrt(prices)
        paying = int(np.count_nonzero(alone > 0))
        count = share + min(paying, len(fit.model))
        chosen = [largest(alone, count)]
        if len(probes) or fit.model:
            swapped = scores.exchanged - prices
            substitutes = np.count_nonzero((swapped > -ALMOST) & (scores.alone < prices / 2))
            chosen.append(
                largest(swapped, share + len(fit.model) + min(int(substitutes), _MOST_SUBSTITUTES * self.size))
            )
            chosen.append(largest(np.sqrt(scores.later) - np.sqrt(prices), share))
            chosen.append(np.flatnonzero((scores.ranks == 0) & ~self.pool.seen)[: 4 * self.size])  # equivalents
        return np.concatenate(chosen), paying > count

    @property
    def _pricing(self) -> Pricing:
        """Where no unit can enter, the closest ones are still wanted for the result."""
        return self.board.pricing if self.board.pricing.max_units else neutral_pricing(self.board.pricing)

    def _prices(self, scores: Scores) -> Floats:
        """Infinite for the units that cannot join the pool."""
        by_rank = np.r_[np.inf, self._pricing.prices(np.arange(1, scores.ranks.max() + 1))]
        return np.where(self.pool.seen, np.inf, by_rank[scores.ranks])

    def _add_wide_groups(self) -> None:
        """No pass scores these. Past the first few, only those whose rank fits under the cap are worth a place."""
        pool, groups = self.pool, self.pool.problem.groups
        wide = np.flatnonzero(self._scanner.wide)
        few = int(groups.sizes[wide].cumsum().searchsorted(_WIDE_COLUMNS))
        pool.add(wide[:few])
        for unit in wide[few:, None]:
            block = pool.problem.columns.gather(groups.columns_of(unit))
            if len(orthonormalizer(block.T @ block)) <= self.board.pricing.max_columns + len(pool.problem.fixed):
                pool.add(unit)
            pool.seen[unit] = True
