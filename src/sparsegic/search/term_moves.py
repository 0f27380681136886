"""Moves of a curve or an interaction together with its parents, which no single step of an explorer can make."""

import numpy as np

from sparsegic._arrays import Floats, largest
from sparsegic.search.explorer import Explorer
from sparsegic.search.scoreboard import Scoreboard, moved
from sparsegic.solvers.refit import Model
from sparsegic.terms.hierarchy import NONE

_TRIED = 3  # of each kind of move


def move_terms(board: Scoreboard) -> None:
    """Refit the likeliest moves that bring a parent along, or that let one go."""
    fit, parents = board.best, board.pool.parents
    explorer = Explorer(*board.expanded(fit, tied=False))
    toggles, swaps = explorer.neighbours()
    inside = np.isin(np.arange(len(parents)), fit.slots)
    missing = (parents != NONE) & ~inside[parents]
    brought = np.where(missing.any(axis=1), np.where(missing, toggles[parents], 0.0).sum(axis=1), np.inf)
    freed = np.where(parents != NONE, np.minimum(toggles[parents], 0.0), 0.0).sum(axis=1)[fit.slots]

    def likeliest(changes: Floats, window: float) -> list[int]:
        return largest(np.where(changes < window * explorer.price, -changes, -np.inf).ravel(), _TRIED).tolist()

    for slot in likeliest(toggles + brought, 0.5):
        _fit_and_prune(board, moved(fit.model, add=slot))
    for row in likeliest(np.where(freed < 0, toggles[fit.slots] + freed, np.inf), 0.5):
        _fit_and_prune(board, moved(fit.model, drop=fit.model[row]))
    # The new parent may also take the old one's place, and so save its price.
    may_go = ~np.isin(fit.slots, parents[fit.slots])
    for index in likeliest(np.where(may_go[:, None], swaps + brought, np.inf), 2.0):
        row, slot = divmod(index, len(parents))
        _fit_and_prune(board, moved(fit.model, fit.model[row], slot))


def _fit_and_prune(board: Scoreboard, model: Model) -> None:
    fit = board.fit(model)
    if board.value(fit) < np.inf:
        board.fit(Explorer(*board.expanded(fit)).shrink(), fit)
