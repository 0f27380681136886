"""Score every model up to the size cap."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from sparsegic.errors import InputError, option
from sparsegic.search.base import Search
from sparsegic.search.scoreboard import TIE, Scoreboard
from sparsegic.solvers import Fit, Problem, refit
from sparsegic.solvers.refit import Model

MAX_MODELS = {True: 2**21, False: 2**17}
"""For least squares and for other losses: a few minutes' work."""


class ExhaustiveSearch(Search):
    def __init__(self, board: Scoreboard) -> None:
        super().__init__(board)
        pool = board.pool
        _require_feasible(len(pool.seen), board.pricing.max_units, MAX_MODELS[pool.problem.loss.family.quadratic])
        pool.add(np.arange(len(pool.seen)))
        self._deviances: list[float] = []
        self._fitted: Problem | None = None

    def run(self) -> None:
        board, pool, units = self.board, self.pool, self.pool.units.tolist()
        if self._fitted is not pool.problem:
            self._fitted, self._deviances = pool.problem, [fit.deviance for fit in _fits(board)]
        # Only the best model of each shape is kept: no criterion that prices units by size prefers another.
        leaders: dict[tuple[int, ...], tuple[float, Model]] = {}
        for model, deviance in zip(_models(board), self._deviances, strict=True):
            paid = pool.paid_sizes(np.array(model, np.int64)).tolist()
            shape, value = tuple(sorted(paid)), board.pricing.value(deviance, [units[slot] for slot in model], paid)
            if value < leaders.get(shape, (np.inf,))[0] - TIE:
                leaders[shape] = value, model
        for _, model in leaders.values():
            board.fit(model)


def _fits(board: Scoreboard) -> Iterator[Fit]:
    near = None
    for model in _models(board):
        yield (near := refit(board.pool, model, near))


def _models(board: Scoreboard) -> Iterator[Model]:
    pool = board.pool
    for count in range(min(board.pricing.max_units, len(pool)) + 1):
        for model in combinations(range(len(pool)), count):
            if pool.paid_sizes(np.array(model, np.int64)).sum() <= board.pricing.max_columns:
                yield model


def _require_feasible(n_units: int, cap: int, limit: int) -> None:
    total, of_size = 1, 1
    for size in range(1, min(cap, n_units) + 1):
        of_size = of_size * (n_units - size + 1) // size
        total += of_size
        if total > limit:
            raise InputError(
                f"an exhaustive search of {n_units:,} units would refit at least {total:,} models, and the limit is "
                f"{limit:,}; pass {option('max_size', size - 1)} or less, or use the default search"
            )
