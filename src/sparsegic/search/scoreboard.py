"""The models that have been refitted, and their exact criteria."""

import numpy as np

from sparsegic.criteria import Calibrated, PriceTable, Pricing
from sparsegic.search.quadratic import Quadratic, expand
from sparsegic.solvers import Fit, Pool, Problem, refit
from sparsegic.solvers.refit import Model

TIE = 1e-6
"""Criteria closer than this, on the deviance scale, are equal."""


class Scoreboard:
    """Refits each model once, and knows the best under the current prices."""

    def __init__(self, pool: Pool, pricing: Pricing) -> None:
        self.pool, self.pricing = pool, pricing
        self.fits: dict[Model, Fit] = {}
        self._values: dict[Model, float] = {}
        self._plain: Pricing | None = None
        self._plain_prices: dict[Model, tuple[float, float]] = {}
        """Each fit's penalty and its cheapest unit's price, without multipliers."""
        self._eligible: set[Model] | None = None
        self.best = refit(pool, ())
        self.enter(self.best)

    def fit(self, model: Model, near: Fit | None = None) -> Fit:
        if model not in self.fits:
            self.enter(refit(self.pool, model, near or self.best))
        return self.fits[model]

    def without(self, fit: Fit, slot: int) -> Fit:
        """The fit without a slot, and without the terms that need it."""
        gone = {slot, *np.flatnonzero((self.pool.parents == slot).any(axis=1)).tolist()}
        return self.fit(tuple(own for own in fit.model if own not in gone), fit)

    def value(self, fit: Fit) -> float:
        if self.fits.get(fit.model) is not fit:
            return self._priced(fit)
        if fit.model not in self._values:
            self._values[fit.model] = self._priced(fit)
        return self._values[fit.model]

    def gap(self, fit: Fit) -> float:
        """How far a fit's criterion is above the best."""
        return self.value(fit) - self.value(self.best)

    def expanded(self, fit: Fit, pricing: Pricing | None = None) -> tuple[Quadratic, PriceTable]:
        """The pool's quadratic around a fit, and the prices of its units: all that an explorer takes."""
        pool, pricing = self.pool, pricing or self.pricing
        table = pricing.table(pool.units, pool.sizes, fit.slots, pool.problem.groups.overlap)
        return expand(pool, fit, pricing), table

    def restart(self, problem: Problem) -> None:
        """Go on with another loss on the same pool. Only the best model is fitted again."""
        best, self.pool.problem, self._eligible = self.best, problem, None
        self.fits, self._values, self.best = {}, {}, refit(self.pool, ())
        self.enter(self.best)
        self.fit(best.model, best)

    def reprice(self, pricing: Pricing) -> None:
        """Find the best fit anew. The noise law only raises prices, so most fits lose without being priced again."""
        plain = pricing.with_noise({}, 1.0) if isinstance(pricing.criterion, Calibrated) else pricing
        if plain != self._plain:
            self._plain, self._plain_prices = plain, {}
        candidates, before = self.candidates(), self.best
        self.pricing, self._values = pricing, {}
        self.best = before if self._eligible is None or before.model in self._eligible else candidates[0]
        raises = pricing.criterion.multipliers_of(self.pool.units) - 1
        for fit in candidates:
            if fit.model not in self._plain_prices:
                paid = plain.paid(*self._units_and_sizes(fit))
                self._plain_prices[fit.model] = sum(paid), min(paid, default=0.0)
            (penalty, cheapest), raised = self._plain_prices[fit.model], float(raises[fit.slots].sum())
            if not pricing.misfit(fit.deviance) + penalty + cheapest * raised > self.value(self.best) + 2 * TIE:
                self.enter(fit)

    def restrict(self, models: set[Model]) -> None:
        """End the search: other models can still be fitted for comparison, but cannot win."""
        self._eligible = models
        self.reprice(self.pricing)

    def candidates(self) -> list[Fit]:
        return [fit for model, fit in self.fits.items() if self._eligible is None or model in self._eligible]

    def enter(self, fit: Fit) -> None:
        units = self.pool.units[fit.slots].tolist()
        self.fits[fit.model] = fit
        self._values.pop(fit.model, None)
        gap = self.gap(fit)
        if self._eligible is not None and fit.model not in self._eligible:
            return
        if gap < -TIE or (gap < TIE and sorted(units) < sorted(self.pool.units[self.best.slots].tolist())):
            self.best = fit  # of equivalent models, the one with the earliest columns

    def _priced(self, fit: Fit) -> float:
        return self.pricing.value(fit.deviance, *self._units_and_sizes(fit))

    def _units_and_sizes(self, fit: Fit) -> tuple[list[int], list[int]]:
        return self.pool.units[fit.slots].tolist(), self.pool.paid_sizes(fit.slots).tolist()


def moved(model: Model, drop: int = -1, add: int = -1) -> Model:
    """The model without one slot, with another, or both."""
    return tuple(sorted({*model, add} - {drop, -1}))
