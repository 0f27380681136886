"""Searches among nested models: those of a ranking, and the paper's, which are the thresholded penalized path."""

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic.search.base import Search
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.solvers import Fit, Problem
from sparsegic.solvers.path import UNFINISHED_PATH, PenalizedPath, Solution, default_lambdas
from sparsegic.solvers.penalties import Lasso
from sparsegic.solvers.refit import Model

_HOPELESS = 8.0  # a nested family is left once it is this many prices above its own best


class PathSearch(Search):
    """Without a `threshold`, it tries every one. Without `lambdas`, it goes on while the criterion might improve."""

    def __init__(self, board: Scoreboard, penalty: Lasso, lambdas: Floats | None, threshold: float | None) -> None:
        super().__init__(board)
        self.penalty, self.lambdas, self.threshold = penalty, lambdas, threshold
        self._followed: Problem | None = None

    def run(self) -> None:
        board, pool, pricing, lambdas = self.board, self.pool, self.board.pricing, self.lambdas
        if self._followed is pool.problem:  # the path does not depend on the prices
            return
        self._followed, sizes = pool.problem, pool.problem.groups.sizes
        weights = np.ones(len(sizes)) if pricing.criterion.paper_scale else np.sqrt(sizes)
        path = PenalizedPath(pool, weights, self.penalty, 1e-4)
        # With both λ and ξ given, the user has named the candidates, and the empty model need not be among them.
        candidates: set[Model] = {()} if lambdas is None or self.threshold is None else set()
        for solution in path.follow(default_lambdas(path.lambda_max, 100, 1e-3) if lambdas is None else lambdas):
            self.limits = self.limits if solution.converged else [UNFINISHED_PATH]
            fits = self._thresholded(solution)
            candidates.update(fit.model for fit in fits)
            last = fits[-1] if fits else board.best
            saturated = last.deviance < 0.01 * pool.problem.null.deviance and last is not board.best
            far = len(solution.slots) > min(3 * len(board.best.model) + 50, 2 * pricing.max_units)
            if lambdas is None and (far or (saturated and not self.penalty.convex)):
                break
        board.restrict(candidates or {()})

    def _thresholded(self, solution: Solution) -> list[Fit]:
        board, pool, pricing = self.board, self.pool, self.board.pricing
        order = solution.slots[largest(solution.norms, len(solution.slots))]
        counts = range(1, len(order) + 1)
        if self.threshold is not None:
            counts = range(kept := int(np.count_nonzero(solution.norms > self.threshold)), kept + 1)
        fits, least = list[Fit](), np.inf
        for count in counts:
            if count > pricing.max_units or pool.paid_sizes(order[:count]).sum() > pricing.max_columns:
                break
            fits.append(board.fit(tuple(sorted(order[:count].tolist())), fits[-1] if fits else None))
            least = min(least, board.value(fits[-1]))
            if count and board.value(fits[-1]) > least + _HOPELESS * pricing.price(int(pool.sizes[order[0]]), 0, 0):
                break
        return fits


class PrefixSearch(Search):
    """Among the leading parts of a ranking of units."""

    def __init__(self, board: Scoreboard, ranked: Ints) -> None:
        super().__init__(board)
        self._models: list[Model] = [()]
        for unit in ranked[:, None]:
            if len(self.pool.block) < board.pricing.max_columns and self.pool.add(unit):
                self._models.append(tuple(range(len(self.pool))))

    def run(self) -> None:
        near = None
        for model in self._models:
            near = self.board.fit(model, near)
        self.board.restrict(set(self._models))
