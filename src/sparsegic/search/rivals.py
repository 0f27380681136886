"""What the search can say about the models next to the chosen one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Ints, largest
from sparsegic.criteria import Calibrated, Dimensions, Pricing
from sparsegic.search.explorer import Explorer
from sparsegic.search.quadratic import Quadratic
from sparsegic.search.scoreboard import Scoreboard, moved
from sparsegic.solvers import Fit

ALMOST = 2 * math.log(20)
"""A substitute's likelihood is at least a twentieth of the chosen unit's."""
_NEAR_MISSES = 5


class Rivals(NamedTuple):
    """Fits one move away from the best model."""

    without: dict[int, Fit]
    """For each slot of the model, and each that it brings along."""
    substitutes: dict[int, list[tuple[int, Fit]]]
    """For each slot of the model, those that could take its place."""
    near_misses: list[tuple[int, Fit]]
    quadratic: Quadratic | None
    """What proposed them, unless the pool is empty."""


@dataclass(frozen=True)
class _Uncapped(Calibrated):
    logarithmic: bool = True

    def is_logarithmic(self, dims: Dimensions) -> bool:
        return self.logarithmic

    def max_columns(self, dims: Dimensions) -> int:
        return math.ceil(dims.sample.draws) - dims.n_fixed - 1

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        return min(super().price(dims, size, units, columns), 1e6)


def neutral_pricing(pricing: Pricing) -> Pricing:
    """Prices that rank rivals whatever the criterion's cap or multipliers say."""
    logarithmic = pricing.logarithmic or pricing.dims.sample.scale == "free"
    return Pricing(_Uncapped(dispersion=pricing.criterion.deviance_scale(), logarithmic=logarithmic), pricing.dims)


def find_rivals(board: Scoreboard) -> Rivals:
    pool, fit, pricing = board.pool, board.best, neutral_pricing(board.pricing)
    whole = pool.with_parents(fit.slots)
    without = {slot: board.without(fit, slot) for slot in whole}
    if len(pool) == 0:
        return Rivals({}, {}, [], None)
    quadratic, prices = board.expanded(fit, pricing)
    explorer = Explorer(quadratic, prices)
    toggles, swaps = explorer.neighbours()
    substitutes = {}
    for slot, changes in zip(fit.model, swaps, strict=True):
        # A near miss that merely outbids a weak unit is no substitute: it must gain from that unit's absence.
        overlapping = changes < toggles[slot] + toggles - explorer.price / 2
        # The quadratic only proposes, so where it is not the loss itself it is given some room.
        proposed = np.flatnonzero(overlapping & (changes < ALMOST * (1 if pool.problem.loss.family.quadratic else 1.5)))
        swapped = ((rival, board.fit(moved(fit.model, slot, rival), fit)) for rival in proposed.tolist())
        bar = pricing.misfit(fit.deviance) + ALMOST + pricing.prices(pool.sizes[[slot]])[0]
        substitutes[slot] = [
            (rival, own)
            for rival, own in swapped
            if slot not in pool.with_parents(own.slots)
            and pricing.misfit(own.deviance) + pricing.prices(pool.sizes[[rival]])[0] < bar
        ]
    toggles[list(whole)] = np.inf
    closest = largest(-toggles, _NEAR_MISSES).tolist() if fit.deviance > pool.problem.floor else []
    near_misses = [(slot, board.fit(moved(fit.model, add=slot), fit)) for slot in closest]
    gaining = [miss for miss in near_misses if miss[1].deviance < fit.deviance * (1 - 1e-9)]
    return Rivals(without, substitutes, gaining, quadratic)


def closest_slots(board: Scoreboard, count: int) -> Ints:
    """The slots that would do the least harm if added to the best model, or swapped into it."""
    toggles, swaps = Explorer(*board.expanded(board.best, neutral_pricing(board.pricing))).neighbours()
    return largest(-np.minimum(toggles, swaps.min(axis=0, initial=np.inf)), count)
