"""Looks at the residuals behind each finalist, for skew and for unequal variance."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria.multipliers import TREND, tail_multiplier, variance_multiplier, variance_trend, winsorized
from sparsegic.dependence import Correlation
from sparsegic.losses import Scaled
from sparsegic.search.geometry import geometry
from sparsegic.search.scoreboard import Scoreboard, moved
from sparsegic.solvers import Fit

_SUSPECT = 1.5  # a smaller sandwich is within what chance and the unit's own effect produce
_LINKED = 0.7
_SLACK = 1.15  # by chance, a gain exceeds that of its score by about this much


class _Reading(NamedTuple):
    tail: float
    sandwich: float
    suspect: bool
    """Whether the unit pays its price, or nearly, only without the sandwich."""
    trend: bool
    """Whether the residuals left after it grow with its column."""
    gain: float = 0.0
    """What least squares on the Pearson residuals would gain."""


class NoiseCheck:
    """The sandwich also blocks true rare columns, so it applies only where a test of the variance fires."""

    def __init__(self, board: Scoreboard) -> None:
        self.board, self.pool = board, board.pool
        self.loss = loss = board.pool.problem.loss
        self._shares = loss.frequency / loss.n
        self._per_row = np.sqrt(loss.n / loss.frequency)  # from length one to mean square one

    def multipliers(self, fit: Fit, contenders: Ints, whole_pool: bool = True) -> dict[int, float]:
        """Price multipliers by slot, for the model's units, the contenders and, if need be, the `whole_pool`."""
        readings = self._read_all(fit, contenders)
        suspects = [slot for slot, reading in readings.items() if reading.suspect]
        if not suspects or not self._volatile_rows(fit, suspects):
            return {slot: max(r.tail, r.sandwich if r.trend else 1.0) for slot, r in readings.items()}
        # Any unit might owe its gain to those rows, so all are priced, against residuals that no suspect has absorbed.
        readings |= self._read_all(self._without(fit, suspects), np.arange(len(self.pool)) if whole_pool else fit.slots)
        return {slot: max(r.tail, r.sandwich) for slot, r in readings.items()}

    def inflations(self, fit: Fit, correlation: Correlation) -> dict[int, float]:
        """By slot: its score's variance if the Pearson residuals are correlated so, over its plain variance."""
        outsiders = np.setdiff1d(np.arange(len(self.pool)), fit.slots)
        space = geometry(self.pool, fit, outsiders, *self._pearson(fit))
        variances = correlation.variance(np.vstack([space.outsiders, space.members @ space.basis]))
        return dict(zip([*outsiders.tolist(), *fit.model], variances.tolist(), strict=True))

    def _read_all(self, fit: Fit, contenders: Ints) -> dict[int, _Reading]:
        outsiders = np.setdiff1d(contenders, fit.slots, assume_unique=True)
        if self.loss.family.quadratic:
            return dict(self._read(fit, outsiders, fit.model))
        readings = dict(self._read(fit, outsiders, ()))
        for slot in fit.model:  # the curvature must come from the model without the unit
            without = self.board.fit(moved(fit.model, drop=slot), fit)
            _, reading = next(self._read(without, np.array([slot]), ()))
            if isinstance(self.loss.family, Scaled) and reading.gain > 0:
                # A row far out in both x and y can gain much, yet add little to a bounded score. Both must pay.
                gain = self.board.pricing.misfit(without.deviance) - self.board.pricing.misfit(fit.deviance)
                reading = reading._replace(tail=max(reading.tail, 1.0) * max(gain / reading.gain / _SLACK, 1.0))
            readings[slot] = reading
        return readings

    def _read(self, fit: Fit, outsiders: Ints, members: tuple[int, ...]) -> Iterator[tuple[int, _Reading]]:
        if len(outsiders) + len(members) == 0:
            return
        root, residual = self._pearson(fit)
        space = geometry(self.pool, fit, outsiders, root, residual)
        for slot, direction in zip(outsiders.tolist(), space.outsiders, strict=True):
            yield slot, self._reading(slot, direction, residual @ direction, residual)
        for first in range(0, len(members), 8):
            directions = space.members[first : first + 8] @ space.basis
            for slot, direction, effect in zip(members[first:], directions, space.effects[first:], strict=False):
                yield slot, self._reading(slot, direction, effect, residual + effect[:, None] * direction)

    def _reading(self, slot: int, direction: Floats, effect: Floats, without: Floats) -> _Reading:
        """`without` holds the residuals of the model that lacks the unit."""
        n, shares = self.loss.n, self._shares
        price = self.board.pricing.price(int(self.pool.sizes[slot]), 0, 0)
        if price == np.inf or not effect.any():
            return _Reading(1.0, 1.0, False, False)
        x, r = direction * self._per_row, effect @ without
        r *= self._per_row / np.sqrt(r @ r)
        correlation = float(shares @ (x * r))
        tail, sandwich = tail_multiplier(x, r, shares, n, price), variance_multiplier(x, r, shares)
        if not self.board.pricing.dims.unknown_variance:  # an estimated dispersion turns χ² into F
            tail = max(tail, 1.0) * (1 + price / (2 * n))
        suspect = sandwich > max(tail, _SUSPECT) and n * correlation**2 < 1.2 * sandwich * price
        trend = suspect and variance_trend(r - correlation * x, x**2, shares, n) > TREND
        gain = -n * math.log(max(1 - correlation**2, 1e-300))
        bound = self._bulk_bound(x, r, gain, price) if max(tail, sandwich) > _SUSPECT else np.inf
        return _Reading(min(tail, bound), min(sandwich, bound), suspect and bound > _SUSPECT, trend, gain)

    def _bulk_bound(self, x: Floats, r: Floats, gain: float, price: float) -> float:
        """The largest multiplier that a unit needs, if its effect shows with the extreme values pulled in.

        A few outlying rows make both multipliers huge, and must not hide what the other rows prove on their own.
        """
        n, shares = self.loss.n, self._shares
        if gain < price:
            return np.inf
        x, r = winsorized(x, shares), winsorized(r, shares)
        score = float(shares @ (x * r))
        caution = max(variance_multiplier(x, r, shares), tail_multiplier(x, r, shares, n, price), 1.0)
        return gain / (n * score**2 / caution) if score > 0 and n * score**2 > caution * price else np.inf

    def _volatile_rows(self, fit: Fit, suspects: list[int]) -> bool:
        """Whether residuals are larger in the rows that stand out in X.

        Chance units can absorb those rows, so the suspects are left out of the model. True ones then show in the
        residuals, so they and the columns linked to them are left out of the rows' spread too.
        """
        pool, n = self.pool, self.loss.n
        rows = pool.rows_of(np.array(suspects))
        lengths = np.sqrt(pool.gram.diagonal())
        linked = pool.block[(np.abs(pool.gram[rows]) > _LINKED * lengths * lengths[rows, None]).any(axis=0)]
        spread = np.maximum(self._row_spread - np.square(np.square(linked)).sum(axis=0), 0) * self.loss.precision**2
        _, residual = self._pearson(self._without(fit, suspects))
        sizes = np.linalg.norm(residual, axis=0) * self._per_row
        return variance_trend(sizes, np.log(spread + self._shares @ spread / 10 + 1e-3), self._shares, n) > TREND

    def _without(self, fit: Fit, slots: list[int]) -> Fit:
        return self.board.fit(tuple(slot for slot in fit.model if slot not in slots), fit)

    def _pearson(self, fit: Fit) -> tuple[Floats, Floats]:
        """The square roots of the curvature, and the residuals divided by them."""
        local = fit.local(self.pool)
        return local.root, local.pearson

    @cached_property
    def _row_spread(self) -> Floats:
        """Fourth powers, unlike squares, let a few rare columns show among many ordinary ones."""
        return self.pool.problem.columns.row_fourth_powers(self.pool.problem.groups.distinct)
