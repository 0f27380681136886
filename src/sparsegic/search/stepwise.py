"""The default search: explore the pool, and refill it from all of X until that brings nothing better."""

from collections.abc import Callable

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic._linalg import orthonormalizer
from sparsegic.search.calibration import Calibration
from sparsegic.search.evidence import neutral_pricing
from sparsegic.search.scan import Scanner
from sparsegic.search.scoreboard import TIE, Scoreboard, moved
from sparsegic.search.surrogate import Neighbours, Surrogate
from sparsegic.solvers.refit import Model

_REFILL_COLUMNS = 160
_POOL_VALUES = 3_000_000  # tall data get smaller refills, which bounds the pool's memory
_PROBE_PRODUCTS = 100_000_000  # what probes may add to a pass
_REACH_COLUMNS = 160  # how far one exploration may go past twice the present size
_GLM_REACH = 20  # a quadratic model of another loss is trusted this many units past its fit
_SPARE_SIZES = 8  # candidates are kept up to this many units past the chosen size
_LOOKAHEAD = 5  # prices that the criterion may rise while a model grows
_CROWD = 6  # units within a third of a price of changing sides; noise gives one or two
_WIDE_COLUMNS = 2000
_GLM_REFITS = 4  # of each kind of move


class StepwiseSearch:
    """Minimizes the criterion by adding, dropping and swapping units, with look-ahead."""

    def __init__(self, board: Scoreboard, calibration: Calibration, report: Callable[[str], None]) -> None:
        self.board, self.pool, self.calibration, self.report = board, board.pool, calibration, report
        problem = board.pool.problem
        self.scanner = Scanner(board.pool)
        self.totals: tuple[float, int] | None = None
        """The sums of all units' gains and of their ranks, in the last scan."""
        self._exact = problem.loss.family.quadratic and not problem.joint and not problem.groups.overlap
        p = len(problem.groups.columns)
        typical = p / len(problem.groups)
        columns = min(_REFILL_COLUMNS * np.sqrt(typical), max(_POOL_VALUES / problem.n, 48))
        self.refill_size = int(max(columns / typical, 8))
        self._n_probes = int(min(max(_PROBE_PRODUCTS / (problem.n * p), 12), 96, p / 40, self.refill_size / 2))
        self._reach = int(max(min(_REACH_COLUMNS / typical, np.inf if self._exact else _GLM_REACH), 3))
        self._boldness = 0
        self._surrogate: Surrogate | None = None
        self._neighbours = Neighbours(np.zeros(0), np.zeros((0, 0)))

    def run(self, seeds: Ints | None, max_rounds: int) -> None:
        """Search from the units in `seeds`, or from those with the largest marginal gains."""
        pool, board = self.pool, self.board
        self._start(seeds)
        scanned: Model | None = None
        gaps, overflow = np.zeros(0), False
        for number in range(1, max_rounds + 1):
            last = pool.seen.all() or number == max_rounds
            previous, gaps = gaps, self.improve()
            if board.best.model == scanned or last or len(board.best.model) >= _GLM_REACH:
                gaps = self._settle(gaps)
            self.report(f"round {number}: {len(board.best.model)} selected from a pool of {len(pool)}")
            if last or (board.best.model == scanned and not overflow and not _closing(previous, gaps)):
                break
            scanned = board.best.model
            overflow = self._refill()
        self._refit_frontier(np.inf)

    def gather_rivals(self) -> None:
        """After another search: bring the best model's substitutes and near misses into the pool."""
        self._start(None)

    def _start(self, seeds: Ints | None) -> None:
        pool = self.pool
        self._add_wide_groups()
        if len(pool.seen) <= 1.5 * self.refill_size:
            pool.add(np.arange(len(pool.seen)))
        elif seeds is not None:
            pool.add(seeds)
        elif not pool.seen.all():
            self._refill()

    def _add_wide_groups(self) -> None:
        """No pass scores these. Past the first few, only those whose rank fits under the cap are worth a place."""
        pool, groups = self.pool, self.pool.problem.groups
        wide = np.flatnonzero(self.scanner.wide)
        few = int(groups.sizes[wide].cumsum().searchsorted(_WIDE_COLUMNS))
        pool.add(wide[:few])
        for unit in wide[few:, None]:
            block = pool.problem.columns.gather(groups.columns_of(unit))
            if len(orthonormalizer(block.T @ block)) <= self.board.pricing.max_columns + len(pool.problem.fixed):
                pool.add(unit)
            pool.seen[unit] = True

    def _settle(self, gaps: Floats) -> Floats:
        """Alternate calibration and search until the best model has been priced by its own residuals."""
        while self.calibration.update(self._neighbours):
            gaps = self.improve(from_scratch=self.calibration.upheaval)
        return gaps

    def improve(self, from_scratch: bool = True) -> Floats:
        """Search the pool. Return, for each size above the best model's, how far the criterion stays above its."""
        board = self.board
        while len(self.pool):
            fit = board.best
            self._surrogate = surrogate = Surrogate(self.pool, board.pricing, fit)
            surrogate.explore(2 * len(fit.model) + self._reach, _LOOKAHEAD + self._boldness, from_scratch)
            self._refit_frontier(0.0 if self._exact else 1.0)
            if board.best is fit:
                self._neighbours = surrogate.neighbours()
                self._refit_neighbours(surrogate.price)
            if board.best is fit:
                # Many effects of like size hide each other, and pay only once most are in: look much further then.
                crowded = np.count_nonzero(np.abs(self._neighbours.toggles) < surrogate.price / 3) >= _CROWD
                boldness, self._boldness = self._boldness, len(fit.model) if crowded and self._exact else 0
                if self._boldness <= 2 * boldness + _LOOKAHEAD:
                    return surrogate.frontier()[len(fit.model) + 1 :]
            if len(board.best.model) >= _GLM_REACH:
                self.calibration.raise_dispersion()
            from_scratch = False
        return np.zeros(0)

    def _refit_frontier(self, window: float) -> None:
        """Refit the best model of each size that comes within `window` prices of the surrogate's best."""
        if (surrogate := self._surrogate) is None:
            return
        gaps = surrogate.frontier()
        if window == np.inf and len(self.pool) > 2 * _SPARE_SIZES:
            gaps = gaps[: len(self.board.best.model) + min(_SPARE_SIZES, self._reach) + 1]
        near, misses = surrogate.fit, 0
        for size in np.flatnonzero((gaps <= gaps.min() + window * surrogate.price + TIE) & (gaps < np.inf)).tolist():
            if size >= gaps.argmin() or window == np.inf:
                near = self.board.fit(surrogate.best_of_size(size), near)
                misses += size > len(self.board.best.model) and self.board.gap(near) > 2 * surrogate.price
                if misses > 1 and window < np.inf:
                    return

    def _refit_neighbours(self, price: float) -> None:
        """Refit the moves that could win, given how far the surrogate can be off."""
        fit, (toggles, swaps) = self.board.best, self._neighbours
        uniform = self._exact and self.pool.sizes.min() == self.pool.sizes.max() and not self.calibration.multipliers
        window = 10 * TIE if uniform else price * (0.1 if self._exact else 0.5)
        # The surrogate misjudges a drop where other groups take over its columns, or where it couples predictors.
        misjudged = self.pool.problem.groups.overlap or fit.metric is not None
        for slot in fit.slots[(toggles[fit.slots] < window) | misjudged].tolist():
            self.board.fit(moved(fit.model, drop=slot), fit)
        additions = np.where(toggles < window, -toggles, -np.inf)
        additions[fit.slots] = -np.inf
        for slot in largest(additions, _GLM_REFITS).tolist():
            self.board.fit(moved(fit.model, add=slot), fit)
        ties = np.abs(swaps) < 10 * TIE
        close = largest(np.where((swaps < window) & ~ties, -swaps, -np.inf).ravel(), _GLM_REFITS)
        moves = [divmod(index, len(self.pool)) for index in close.tolist()]
        for row in np.flatnonzero(ties.any(axis=1)).tolist():
            moves.append((row, int(np.where(ties[row], self.pool.units, len(self.pool.seen)).argmin())))
        for row, slot in moves:
            self.board.fit(moved(fit.model, fit.model[row], slot), fit)

    def _probes(self) -> tuple[Ints, int]:
        """The look-ahead model's extra units and how many they are, then the nearest misses."""
        if self._surrogate is None:
            return np.zeros(0, np.int64), 0
        fit = self.board.best
        deepest = int(np.flatnonzero(self._surrogate.frontier() < np.inf)[-1])
        size = min(deepest, len(fit.model) + max(self._n_probes // 4, 8, 3 * self._boldness))
        ahead = np.array([slot for slot in self._surrogate.best_of_size(size) if slot not in fit.model], np.int64)
        closeness = -self._neighbours.toggles
        closeness[np.r_[fit.slots, ahead]] = -np.inf
        return np.r_[ahead, largest(closeness, self._n_probes - len(ahead))], len(ahead)

    def _refill(self) -> bool:
        """One pass over X. Return whether it left out units that would pay their price."""
        units, overflow = self._promising()  # the scores are freed before the pool grows
        self.pool.add(units)
        return overflow

    def _promising(self) -> tuple[Ints, bool]:
        pool, fit, pricing = self.pool, self.board.best, self.board.pricing
        pricing = pricing if pricing.max_units else neutral_pricing(pricing)
        scores = self.scanner.scan(fit, pricing, *self._probes())
        self.totals = float(scores.alone.sum()), int(scores.ranks.sum())
        prices = np.array([np.inf, *(pricing.price(size, 0, 0) for size in range(1, scores.ranks.max() + 1))])
        prices = np.where(pool.seen, np.inf, prices[scores.ranks])
        # Square roots of χ² variables have one spread, whatever the units' sizes.
        alone = np.sqrt(scores.alone) - np.sqrt(prices)
        paying = int(np.count_nonzero(alone > 0))
        share = self.refill_size // 4 + self._boldness if self._surrogate else self.refill_size
        count = share + min(paying, len(fit.model))
        chosen = [largest(alone, count)]
        if self._surrogate or fit.model:
            chosen.append(largest(scores.exchanged - prices, share + len(fit.model)))
            chosen.append(largest(np.sqrt(scores.later) - np.sqrt(prices), share))
            chosen.append(np.flatnonzero((scores.ranks == 0) & ~pool.seen)[: 4 * self.refill_size])  # equivalents
        return np.concatenate(chosen), paying > count


def _closing(previous: Floats, gaps: Floats) -> bool:
    """Whether some larger model gained so much in the last round that another round might make it the best."""
    shared = min(len(previous), len(gaps))
    return bool((gaps[2:shared] < 0.6 * previous[2:shared])[np.isfinite(previous[2:shared])].any())
