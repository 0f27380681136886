"""The search within the pool: an explorer proposes models, and refits decide."""

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic.criteria import Pricing
from sparsegic.search.base import Search
from sparsegic.search.condensed import HEAVY_COLUMNS
from sparsegic.search.explorer import Explorer, Neighbours
from sparsegic.search.scoreboard import TIE, Scoreboard, moved

TRUSTED_UNITS = 20
"""How far past its fit the quadratic of another loss than least squares is followed."""
_REACH_COLUMNS = 160  # how far one exploration may go past twice the present size
_SPARE_SIZES = 8  # candidates are kept up to this many units past the chosen size
_LOOKAHEAD = 5  # prices that the criterion may rise while a model grows
_NEAREST = 8
_REFITS = 4  # of each kind of move


class StepwiseSearch(Search):
    """Minimizes the criterion by adding, dropping and swapping units, with look-ahead."""

    def __init__(self, board: Scoreboard) -> None:
        super().__init__(board)
        problem = board.pool.problem
        tangled = problem.groups.overlap or len(problem.groups.terms) > 0 or problem.groups.sizes.max() >= HEAVY_COLUMNS
        self.exact = problem.loss.family.quadratic and not problem.joint and not tangled
        typical = len(problem.groups.columns) / len(problem.groups)
        self._reach = int(max(min(_REACH_COLUMNS / typical, np.inf if self.exact else TRUSTED_UNITS), 3))
        self.explorer: Explorer | None = None
        self._neighbours = Neighbours(np.zeros(0), np.zeros((0, 0)))
        self._probed = np.zeros(0, np.int64)
        self._searched: tuple[int, Pricing] | None = None

    @property
    def is_brief(self) -> bool:
        """Whether the pool is a short list, on which a small model needs only the moves around it."""
        return False

    def run(self) -> None:
        board, costs = self.board, self.board.pricing.criterion.multipliers_of
        from_scratch = (
            self._searched is None
            or self._searched[0] < len(self.pool)
            or (self._searched[1].criterion.multipliers_of(self.pool.units) != costs(self.pool.units)).any()
        )
        self._searched = len(self.pool), board.pricing
        while len(self.pool):
            fit = board.best
            self.explorer = explorer = Explorer(*board.expanded(fit))
            explorer.explore(2 * len(fit.model) + self._reach, _LOOKAHEAD, bool(from_scratch) and not self.is_brief)
            self._refit_frontier(explorer, 0.0 if self.exact else 1.0)
            if board.best is fit:
                self._neighbours = explorer.neighbours()
                self._refit_neighbours(explorer.price)
            if board.best is fit:
                return
            from_scratch = False

    def finish(self) -> None:
        if self.explorer is not None:
            self._refit_frontier(self.explorer, np.inf)

    def gaps(self) -> Floats:
        """For each size above the best model's, as far as was looked, how far the criterion stays above its."""
        gaps = np.zeros(0) if self.explorer is None else self.explorer.frontier()[len(self.board.best.model) + 1 :]
        return gaps[gaps < np.inf]

    def probes(self, count: int) -> tuple[Ints, int]:
        """Outside units to pair others with: first a larger model's extra ones, whose number is also returned."""
        if self.explorer is None:
            return np.zeros(0, np.int64), 0
        fit = self.board.best
        deepest = int(np.flatnonzero(self.explorer.frontier() < np.inf)[-1])
        larger = self.explorer.best_of_size(min(deepest, len(fit.model) + max(count // 4, 8)))
        ahead = np.array([slot for slot in larger if slot not in fit.model], np.int64)
        closeness = -self._neighbours.toggles
        closeness[np.r_[fit.slots, ahead]] = -np.inf
        # An earlier probe's partners are in the pool already, so only the very nearest misses are probed again.
        closeness[np.setdiff1d(self._probed, largest(closeness, _NEAREST))] = -np.inf
        probes = np.r_[ahead, largest(closeness, count - len(ahead))]
        self._probed = np.r_[self._probed, probes]
        return probes, len(ahead)

    def _refit_frontier(self, explorer: Explorer, window: float) -> None:
        """Refit the best model of each size that comes within `window` prices of the explorer's best."""
        gaps = explorer.frontier()
        spare = 1 if self.is_brief else _SPARE_SIZES
        if window == np.inf and len(self.pool) > 2 * spare:
            gaps = gaps[: len(self.board.best.model) + min(spare, self._reach) + 1]
        near, misses = self.board.best, 0
        for size in np.flatnonzero((gaps <= gaps.min() + window * explorer.price + TIE) & (gaps < np.inf)).tolist():
            if size >= gaps.argmin() or window == np.inf:
                near = self.board.fit(explorer.best_of_size(size), near)
                misses += size > len(self.board.best.model) and self.board.gap(near) > 2 * explorer.price
                if misses > 1 and window < np.inf:
                    return

    def _refit_neighbours(self, price: float) -> None:
        """Refit the moves that could win, given how far the explorer's values can be off."""
        fit, (toggles, swaps), pool = self.board.best, self._neighbours, self.pool
        alike = np.ptp(pool.sizes) == 0 and (self.board.pricing.criterion.multipliers_of(pool.units) == 1).all()
        window = 10 * TIE if self.exact and alike else price * (0.1 if self.exact else 0.5)
        # The quadratic misjudges a drop where other groups take over its columns, or where it couples predictors.
        misjudged = pool.problem.groups.overlap or fit.metric is not None
        for slot in fit.slots[(toggles[fit.slots] < window) | misjudged].tolist():
            self.board.fit(moved(fit.model, drop=slot), fit)
        additions = np.where(toggles < window, -toggles, -np.inf)
        additions[fit.slots] = -np.inf
        for slot in largest(additions, _REFITS).tolist():
            self.board.fit(moved(fit.model, add=slot), fit)
        ties = np.abs(swaps) < 10 * TIE
        close = largest(np.where((swaps < window) & ~ties, -swaps, -np.inf).ravel(), _REFITS)
        moves = [divmod(index, len(pool)) for index in close.tolist()]
        for row in np.flatnonzero(ties.any(axis=1)).tolist():
            moves.append((row, int(np.where(ties[row], pool.units, len(pool.seen)).argmin())))
        for row, slot in moves:
            self.board.fit(moved(fit.model, fit.model[row], slot), fit)
