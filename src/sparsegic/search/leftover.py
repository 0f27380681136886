"""Whether the columns that were left out still matter when they are taken together."""

import math

import numpy as np
from scipy.special import chdtrc

from sparsegic._arrays import Floats
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.solvers.geometry import geometry

_PROBES = 24


def signal_remains(board: Scoreboard, totals: tuple[float, int] | None) -> bool:
    """Whether the unselected columns together are clearly associated with the residuals. At most one pass.

    The statistic is the sum of squared scores. Its null moments come from residuals with random signs. The test is
    skipped where the gains in the last scan's `totals` add up to no more than noise would give.
    """
    pool, fit, problem = board.pool, board.best, board.pool.problem
    if fit.deviance <= problem.floor or problem.n < 20 or len(problem.groups.columns) <= len(fit.rows):
        return False
    if totals is not None:
        total, expected = totals[0] * (1 - len(fit.rows) / problem.n), totals[1]
        if total < expected + 4 * math.sqrt(2 * expected):
            return False
    local = fit.local(pool)
    root, residual = local.root, local.pearson.sum(axis=0)
    if problem.loss.is_merged:  # a merged row's residual overstates its variance
        return False
    basis = geometry(pool, fit, fit.slots[:0], root, residual[None]).basis
    probes = residual * np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, len(residual)))
    probes -= probes @ basis.T @ basis
    probes *= np.linalg.norm(residual) / np.maximum(np.linalg.norm(probes, axis=1, keepdims=True), 1e-300)
    products_of = problem.columns.products_with(np.vstack([residual, probes]) * root)
    columns = problem.groups.distinct

    def products(block: slice) -> Floats:
        scores = products_of(columns[block])
        return scores @ scores.T

    gram = np.sum(problem.columns.design.each_block(products, len(columns), depth=_PROBES), axis=0)
    mean, variance = gram.diagonal()[1:].mean(), 2 * np.mean(gram[1:, 1:][np.triu_indices(_PROBES, 1)] ** 2)
    return bool(variance > 0 and chdtrc(2 * mean**2 / variance, 2 * mean * gram[0, 0] / variance) < 1e-4)
