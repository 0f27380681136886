"""The default search: explore the pool, and refill it from all of X until that brings nothing better."""

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.search.refill import Refill
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.scout import is_crowded, send_scout
from sparsegic.search.stepwise import StepwiseSearch
from sparsegic.solvers.refit import Model

MAX_REFILLS = 40


class DefaultSearch(StepwiseSearch):
    def __init__(self, board: Scoreboard, refill: Refill, seeds: Ints | None) -> None:
        """Start from the units in `seeds`, or from those with the largest marginal gains."""
        super().__init__(board)
        self.refill, self._refills, self._overflow = refill, 0, False
        self._scanned: Model | None = None
        self._scouted: Model | None = None
        self._earlier_gaps = np.zeros(0)
        refill.start(seeds)

    @property
    def is_brief(self) -> bool:
        return self.refill.is_shared and len(self.board.best.model) < 2

    def widen(self) -> bool:
        best, gaps, earlier = self.board.best, self.gaps(), self._earlier_gaps
        unsettled = best.model != self._scanned or self._overflow or _closing(earlier, gaps)
        refilling = unsettled and not self.refill.is_shared and not self.pool.seen.all()
        scouting = (self._refills or not refilling) and best.model != self._scouted and is_crowded(self.board, gaps)
        if not refilling and not scouting:
            return False
        if self._refills == MAX_REFILLS:
            self.limits.append(f"The search was still improving when it reached its limit of {MAX_REFILLS} rounds.")
            return False
        self._refills += 1
        if scouting:
            self._scouted = best.model
            send_scout(self.board, self.refill)
        else:
            self._scanned, self._earlier_gaps = best.model, gaps
            self._overflow = self.refill.around_best(*self.probes(self.refill.n_probes), self.refill.size // 4)
        return True


def _closing(earlier: Floats, gaps: Floats) -> bool:
    """Whether some larger model gained so much in the last round that another round might make it the best."""
    shared = min(len(earlier), len(gaps))
    return bool((gaps[2:shared] < 0.6 * earlier[2:shared]).any())
