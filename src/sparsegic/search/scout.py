"""Effects that hide each other.

Where many effects of like size make up most of the residual, each gains less than its price until most of the others
are in. They still gain more than noise does. So a scout model grows at prices just above what noise gains, and is
then cut back at the true ones.
"""

import numpy as np
from scipy.special import chdtri

from sparsegic._arrays import Floats, Ints
from sparsegic.search.explorer import Explorer
from sparsegic.search.refill import Refill
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.stepwise import TRUSTED_UNITS
from sparsegic.solvers import Fit

_CROWD = 5  # units; noise seldom gives as many in a row
_ROWS_PER_REFRESH = 100


def is_crowded(board: Scoreboard, gaps: Floats) -> bool:
    """Whether the next few units gain more than noise would. `gaps` are the criterion's rises as they enter."""
    if len(gaps) < _CROWD:
        return False
    price, dims = _typical_price(board), board.pricing.dims
    if (dims.n_units - len(board.best.model)) * price < dims.n:  # too few candidates to make up the residual
        return False
    gains = price * np.arange(1, len(gaps) + 1) - gaps
    by_chance = _noise_gains(board, np.arange(1, len(gaps) + 1)).cumsum()
    return bool((gains - by_chance)[_CROWD - 1 :].max() > price)


def send_scout(board: Scoreboard, refill: Refill) -> None:
    """Grow a model by stages, with one pass each, until it leads to a better one or stops growing."""
    best = scout = board.best
    while board.best is best:
        count = max(len(scout.model) // 2, TRUSTED_UNITS)
        if not board.pool.seen.all():
            refill.beyond(scout, 2 * count)
        quadratic, table = board.expanded(scout)
        discount = _noise_gains(board, np.array([len(scout.model) - len(best.model) + count]))[0] / _typical_price(
            board
        )
        grown = board.fit(Explorer(quadratic, table._replace(costs=discount * table.costs)).grow(count), scout)
        _cut_back(board, grown)
        if len(grown.model) < len(scout.model) + count // 4:
            return
        scout = grown


def _cut_back(board: Scoreboard, fit: Fit) -> None:
    while fit.model:
        smaller = board.fit(Explorer(*board.expanded(fit)).shrink(), fit)
        if not board.value(smaller) < board.value(fit) or board.pool.problem.loss.family.quadratic:
            return
        fit = smaller


def _typical_size(board: Scoreboard) -> int:
    return int(np.median(board.pool.sizes))


def _typical_price(board: Scoreboard) -> float:
    return board.pricing.price(_typical_size(board), 0, 0)


def _noise_gains(board: Scoreboard, places: Ints) -> Floats:
    """A little more than an irrelevant unit gains when it enters in each of these places, counted from one.

    That falls as the order statistics do, until the changing residuals bring up new leaders as fast as the old leave.
    """
    dims = board.pricing.dims
    ranks = np.minimum(places, max(dims.sample.draws / _ROWS_PER_REFRESH, 1))
    gains = chdtri(dims.parameters(_typical_size(board)), np.minimum(ranks / (2 * dims.n_units), 0.5))
    return np.minimum(gains, _typical_price(board))
