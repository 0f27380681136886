"""The paper's procedure: threshold the penalized path, refit, and take the least criterion."""

import numpy as np

from sparsegic._arrays import Floats, largest
from sparsegic.search.calibration import Calibration
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.solvers.path import PenalizedPath, default_lambdas
from sparsegic.solvers.penalties import Lasso
from sparsegic.solvers.refit import Model

_HOPELESS = 8.0  # a nested family is left once it is this many prices above its own best


def path_search(
    board: Scoreboard, calibration: Calibration, penalty: Lasso, lambdas: Floats | None, threshold: float | None
) -> None:
    """Without a `threshold`, try every one. Without `lambdas`, go on while the criterion might improve."""
    pool, pricing = board.pool, board.pricing
    sizes = pool.problem.groups.sizes
    path = PenalizedPath(pool, np.ones(len(sizes)) if pricing.criterion.paper_scale else np.sqrt(sizes), penalty, 1e-4)
    # With both λ and ξ given, the user has named the candidates, and the empty model need not be among them.
    candidates: set[Model] = {()} if lambdas is None or threshold is None else set()
    grid = default_lambdas(path.lambda_max, 100, 1e-3) if lambdas is None else lambdas
    for solution in path.follow(grid):
        order = solution.slots[largest(solution.norms, len(solution.slots))].tolist()
        if threshold is None:
            counts = range(1, len(order) + 1)
        else:
            counts = range(kept := int(np.count_nonzero(solution.norms > threshold)), kept + 1)
        near, least = board.best, np.inf
        for count in counts:
            if (
                count > pricing.max_units
                or pool.paid_sizes(np.array(order[:count], np.int64)).sum() > pricing.max_columns
            ):
                break
            near = board.fit(tuple(sorted(order[:count])), near)
            candidates.add(near.model)
            least = min(least, board.value(near))
            if count and board.value(near) > least + _HOPELESS * pricing.price(int(pool.sizes[order[0]]), 0, 0):
                break
        if len(board.best.model) >= 20:
            calibration.raise_dispersion()
        saturated = not penalty.convex and near.deviance < 0.01 * pool.problem.null.deviance and near is not board.best
        if lambdas is None and (saturated or len(order) > min(3 * len(board.best.model) + 50, 2 * pricing.max_units)):
            break
    board.restrict(candidates or {()})
    while calibration.update():
        pass
