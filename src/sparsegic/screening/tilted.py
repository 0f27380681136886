"""Tilted correlation screening."""

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic._linalg import orthonormalizer
from sparsegic.errors import InputError
from sparsegic.screening.forward import Growth
from sparsegic.screening.ranking import Ranking, Request

_MAX_NEIGHBOURS = 16


def tilted(request: Request) -> Ranking:
    """Forward selection in which the leading column must beat those correlated with it on tilted correlation.

    A column's tilted correlation is its partial correlation with the residual, given the columns that are more
    correlated with it than chance would make any. A step takes up to three passes.
    """
    problem = request.problem
    if not problem.groups.single or problem.loss.width > 1:
        raise InputError(
            "tilted correlation is defined for single variables and one response; try the screener 'forward'"
        )
    growth = Growth(request)
    while len(growth.units) < min(request.size, len(problem.groups)):
        merits = growth.merits()
        best = int(merits.argmax())
        if merits[best] == -np.inf or (request.threshold > 0 and growth.gains()[best] <= request.threshold**2):
            break
        rivals = np.r_[best, _neighbours(growth, np.array([best]))[0]]
        if len(rivals) > 1:
            pairs = zip(rivals, _neighbours(growth, rivals), strict=True)
            best = int(rivals[np.argmax([_partial_correlation(growth, np.r_[unit, near]) for unit, near in pairs])])
        growth.add(best)
    return growth.ranking(growth.units)


def _directions(growth: Growth, units: Ints) -> Floats:
    block = growth.adjusted(growth.problem.columns.gather(growth.problem.groups.columns[units]))
    return block / np.linalg.norm(block, axis=1, keepdims=True)


def _neighbours(growth: Growth, units: Ints) -> list[Ints]:
    """For each unit, the columns strongly correlated with it given the model, but not its duplicates."""
    free, p = growth.problem.n - len(growth.basis), len(growth.variances)
    cutoff = np.sqrt(-np.expm1(-4 * np.log(max(p, 3)) / free))  # about the largest of p² chance correlations
    scale = np.sqrt(np.where(growth.variances > 1e-8, growth.variances, np.inf))
    correlations = np.abs(growth.cross(_directions(growth, units))) / scale
    correlations[(correlations < cutoff) | (correlations > 1 - 1e-6)] = -np.inf
    return [largest(row, min(_MAX_NEIGHBOURS, int(free) // 4)) for row in correlations]


def _partial_correlation(growth: Growth, units: Ints) -> float:
    """Of the first unit with the residual, given the others."""
    block = _directions(growth, units)
    basis = orthonormalizer(block[1:] @ block[1:].T) @ block[1:]
    x, r = (vector - vector @ basis.T @ basis for vector in (block[0], growth.residual[0]))
    return float(abs(x @ r) / np.sqrt((x @ x + 1e-10) * (r @ r) + 1e-300))
