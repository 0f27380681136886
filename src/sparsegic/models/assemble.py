"""Turns a finished search into records on the user's scale, which no longer hold any data."""

from dataclasses import replace

import numpy as np

from sparsegic.data.schema import Schema
from sparsegic.results.averaging import PoolAverage
from sparsegic.results.records import BroughtAlong, Candidate, NearMiss, Substitute, Unit
from sparsegic.search.rivals import find_rivals
from sparsegic.search.scoreboard import TIE, Scoreboard
from sparsegic.solvers import Fit, Problem
from sparsegic.solvers.refit import maximum_likelihood, refit, regress


class Assembler:
    def __init__(self, board: Scoreboard, schema: Schema, original: Problem | None = None) -> None:
        """`original` has the responses to report coefficients for, where the search ran on combinations of them."""
        self.board, self.pool, self.schema, self.original = board, board.pool, schema, original
        self._units: dict[int, Unit] = {}

    def assemble(self) -> tuple[Candidate, list[Candidate], list[NearMiss], PoolAverage | None]:
        """The chosen model, the best candidate of each size, the near misses, and what averaging needs."""
        board, best = self.board, self.board.best
        searched = sorted(board.candidates(), key=board.value, reverse=True)
        leaders = {self._size(fit): fit for fit in [*searched, best] if board.value(fit) < np.inf}
        board.restrict({best.model})
        rivals = find_rivals(board)
        model = self.plain(best)
        slots = self._in_column_order(self._whole(best))
        units = [
            replace(
                unit,
                rise=self._rise(rivals.without[slot]),
                substitutes=self._substitutes(rivals.substitutes.get(slot, [])),
            )
            for unit, slot in zip(model.units, slots, strict=True)
        ]
        model = replace(model, units=units)
        candidates = [model if fit is best else self.plain(fit) for _, fit in sorted(leaders.items())]
        misses = [self._near_miss(slot, fit) for slot, fit in rivals.near_misses]
        averaging = None
        if rivals.quadratic is not None and self.original is None and len(best.coef) == 1:
            fixed_coef = best.fixed_coef + best.coef @ rivals.quadratic.give[best.rows]
            averaging = PoolAverage(
                rivals.quadratic, self.pool.scale, fixed_coef, self.pool.problem.loss.family.quadratic
            )
        return model, candidates, sorted(misses, key=lambda miss: (miss.price - miss.gain, -miss.gain)), averaging

    def _size(self, fit: Fit) -> tuple[int, int]:
        """The numbers of units and of columns that the result would have."""
        slots = self.pool.with_parents(fit.slots)
        return len(slots), len(fit.rows) if slots == fit.model else int(self.pool.sizes[list(slots)].sum())

    def _whole(self, fit: Fit) -> Fit:
        """With the parents that its terms bring along."""
        slots = self.pool.with_parents(fit.slots)
        return fit if slots == fit.model else refit(self.pool, slots, fit)

    def _in_column_order(self, fit: Fit) -> list[int]:
        return fit.slots[self.pool.units[fit.slots].argsort()].tolist()

    def _unit(self, slot: int) -> Unit:
        if slot not in self._units:
            groups, number = self.pool.problem.groups, int(self.pool.units[slot])
            columns = groups.columns[groups.starts[number] : groups.starts[number + 1]].copy()
            name = self.schema.names_of(columns[:1])[0] if groups.labels is None else str(groups.labels[number])
            multiplier = self.board.pricing.criterion.multiplier(number)
            self._units[slot] = Unit(name, columns, int(self.pool.sizes[slot]), multiplier)
        return self._units[slot]

    def plain(self, scored: Fit) -> Candidate:
        """A fit as a candidate, without evidence."""
        fit = self._whole(scored)
        plain = maximum_likelihood(self.pool, fit) if self.original is None else regress(self.pool, fit, self.original)
        reported, loss = plain or (fit.coef, fit.fixed_coef), self.pool.problem.loss
        columns, coef, intercept = self.pool.scale.to_user(fit.slots, *reported)
        baseline = loss.baseline(self.pool.predictor(fit.rows, *reported)) if loss.family.is_censored else None
        slots = self._in_column_order(fit)
        value = self.board.value(scored) * self.board.pricing.report_scale
        units, numbers = [self._unit(slot) for slot in slots], self.pool.units[slots].tolist()
        if self.pool.problem.groups.overlap:
            paid = self.pool.paid_sizes(np.array(slots, np.int64)).tolist()
            units = [replace(unit, size=size) for unit, size in zip(units, paid, strict=True)]
        selected = len(columns) - len(self.pool.problem.kept_block)
        separated = plain is None or self.pool.problem.fixed_separate
        brought = [number for number, slot in zip(numbers, slots, strict=True) if slot not in scored.model]
        along = BroughtAlong(brought, scored.deviance) if brought else None
        return Candidate(
            units,
            numbers,
            fit.deviance,
            value,
            columns,
            coef,
            intercept,
            separated,
            selected,
            None,
            None,
            baseline,
            along,
        )

    def _rise(self, fit: Fit) -> float:
        return self.board.gap(fit) * self.board.pricing.report_scale

    def _substitutes(self, rivals: list[tuple[int, Fit]]) -> list[Substitute]:
        misfit = self.board.pricing.misfit
        substitutes = []
        for slot, fit in sorted(rivals, key=lambda rival: self.pool.units[rival[0]]):
            same = abs(misfit(fit.deviance) - misfit(self.board.best.deviance)) < 10 * TIE
            substitutes.append(Substitute(self._unit(slot).name, 0.0 if same else self._rise(fit), same))
        return sorted(substitutes, key=lambda substitute: (not substitute.equivalent, substitute.rise))

    def _near_miss(self, slot: int, fit: Fit) -> NearMiss:
        pricing = self.board.pricing
        gain = (pricing.misfit(self.board.best.deviance) - pricing.misfit(fit.deviance)) * pricing.report_scale
        unit = self._unit(slot)
        return NearMiss(unit.name, gain, gain + self._rise(fit), unit.multiplier)
