"""What the search can say about the models next to the chosen one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from sparsegic._arrays import Floats, largest
from sparsegic.criteria import Calibrated, Dimensions, Pricing
from sparsegic.search.geometry import geometry
from sparsegic.search.scoreboard import TIE, Scoreboard, moved
from sparsegic.search.surrogate import Surrogate
from sparsegic.solvers import Fit

_ALMOST = 2 * math.log(20)  # a substitute's likelihood is at least a twentieth of the chosen unit's
_SUBSTITUTES = 5
_NEAR_MISSES = 5
_PROBES = 24


class Rivals(NamedTuple):
    """Fits one move away from the best model."""

    without: list[Fit]
    """For each unit of the model."""
    substitutes: list[list[tuple[int, Fit]]]
    """For each unit of the model, the slots that could take its place."""
    near_misses: list[tuple[int, Fit]]


@dataclass(frozen=True)
class _Uncapped(Calibrated):
    def max_columns(self, dims: Dimensions) -> int:
        return math.ceil(dims.n) - dims.n_fixed - 1

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        return min(super().price(dims, size, units, columns), 1e6)


def neutral_pricing(pricing: Pricing) -> Pricing:
    """Prices that rank rivals whatever the criterion's cap or multipliers say."""
    return Pricing(_Uncapped(multipliers={}, dispersion=pricing.criterion.deviance_scale()), pricing.dims)


def find_rivals(board: Scoreboard) -> Rivals:
    pool, fit, pricing = board.pool, board.best, neutral_pricing(board.pricing)
    without = [board.fit(moved(fit.model, drop=slot), fit) for slot in fit.model]
    if len(pool) == 0:
        return Rivals([], [], [])
    surrogate = Surrogate(pool, pricing, fit)
    toggles, swaps = surrogate.neighbours()
    substitutes = []
    for slot, changes in zip(fit.model, swaps, strict=True):
        # A near miss that merely outbids a weak unit is no substitute: it must gain from that unit's absence.
        overlapping = changes < toggles[slot] + toggles - surrogate.price / 2
        count = _SUBSTITUTES + int(np.count_nonzero(np.abs(changes) < 10 * TIE))
        rivals = largest(np.where(overlapping & (changes < _ALMOST), -changes, -np.inf), count).tolist()
        substitutes.append([(rival, board.fit(moved(fit.model, slot, rival), fit)) for rival in rivals])
    toggles[fit.slots] = np.inf
    closest = largest(-toggles, _NEAR_MISSES).tolist() if fit.deviance > pool.problem.floor else []
    near_misses = [(slot, board.fit(moved(fit.model, add=slot), fit)) for slot in closest]
    return Rivals(without, substitutes, [miss for miss in near_misses if miss[1].deviance < fit.deviance * (1 - 1e-9)])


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
    if (problem.loss.frequency != 1).any():  # a merged row's residual overstates its variance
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
