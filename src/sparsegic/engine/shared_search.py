"""One trait's search, whose passes over X are made for many traits at once."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from sparsegic._arrays import Bools, Floats
from sparsegic.data.prepare import Prepared
from sparsegic.dependence.markers import inflated_median
from sparsegic.engine.loop import settle
from sparsegic.losses import Local
from sparsegic.models.columns import Columns
from sparsegic.models.options import Options
from sparsegic.search.shared import Found, scan_together
from sparsegic.solvers.refit import Model

_BY_CHANCE = 30  # columns that pass a residual's bar
_FIRST, _FURTHER, _MOST = 12, 4, 1000  # columns that join the pool from a residual, and from any one vector
_HOPEFUL = 0.75  # of its price; a unit that gains this much may pay beside another
_LINKED, _CLEAR_LINK = 0.15, 25.0  # as r², and as a statistic
_ROUNDS, _LARGEST_MODEL = 3, 8  # beyond which a search makes passes of its own


class Vector(NamedTuple):
    """Over some rows of X, with the statistic at which a column is worth a place in the pool."""

    used: Bools
    values: Floats
    bar: float

    @classmethod
    def of_residual(cls, prepared: Prepared, local: Local) -> Vector:
        share = _BY_CHANCE / max(len(prepared.problem.groups), _BY_CHANCE)
        return cls(prepared.used, local.residual[0], float(chdtri(1, share)))


def shared_pass(whole: Prepared, asked: dict[int, list[Vector]]) -> dict[int, list[Found]]:
    """By trait. `whole` has the rows of all of them."""
    if not (vectors := [vector for own in asked.values() for vector in own]):
        return {}
    padded = np.zeros((len(vectors), len(whole.used)))
    for row, vector in zip(padded, vectors, strict=True):
        row[vector.used] = vector.values
    bars, level = np.array([vector.bar for vector in vectors]), inflated_median(len(whole.problem.groups))
    found = iter(scan_together(whole.problem, padded[:, whole.used], bars, level))
    return {trait: list(islice(found, len(own))) for trait, own in asked.items()}


class SharedSearch:
    def __init__(self, prepared: Prepared, options: Options, first: Found) -> None:
        """`first` is what a pass found for the empty model's residual, whose statistics were not inflated."""
        self.model = Columns(prepared, options, "sparse", np.zeros(0, np.int64))
        self._board, refill = self.model.steps.board, self.model.steps.refill
        assert refill is not None
        self._refill, self._hopeful = refill, _HOPEFUL * self._board.pricing.price(1, 0, 0)
        refill.is_shared = self._hopeful > Vector.of_residual(prepared, prepared.problem.null).bar
        refill.totals = 0.0, len(prepared.problem.groups)  # so there is no sign of many weak effects
        self._scanned: list[Model] = [()]
        self._followed: set[int] = set()
        self._is_new = True
        self._add([first], _FIRST)
        settle(self.model.steps)

    def ask(self) -> list[Vector]:
        """A new winner's residual, and the columns whose linked ones could replace or join them. In the end, none."""
        prepared, pool, fit = self.model.prepared, self._board.pool, self._board.best
        self._is_new = fit.model not in self._scanned
        if self._refill.is_shared and (
            len(fit.model) > _LARGEST_MODEL or len(self._scanned) + self._is_new > _ROUNDS + 1
        ):
            self._refill.is_shared = False
            settle(self.model.steps)
        if not self._refill.is_shared or (self._followed and not self._is_new):
            return []
        problem, local = pool.problem, fit.local(pool)
        slots = [slot for slot in (*fit.model, *self._nearest_miss(local)) if slot not in self._followed]
        self._scanned += [fit.model] * self._is_new
        self._followed.update(slots)
        bar = max(_LINKED * problem.n, _CLEAR_LINK)
        columns = [Vector(prepared.used, problem.weigh(pool.block[slot]), bar) for slot in slots]
        return [Vector.of_residual(prepared, local), *columns] if self._is_new else columns

    def admit(self, found: list[Found]) -> None:
        """Take in what a pass found for the vectors of `ask`, and search again."""
        if self._add(found, _FURTHER):
            settle(self.model.steps)

    def _nearest_miss(self, local: Local) -> list[int]:
        pool, residual = self._board.pool, local.residual[0]
        variance = np.sum(residual**2 / pool.problem.loss.weights) / pool.problem.n + 1e-300
        gains = (pool.block @ residual) ** 2 / pool.gram.diagonal() / variance
        return [int(gains.argmax())] if gains.max(initial=0) > self._hopeful else []

    def _add(self, found: list[Found], count: int) -> int:
        pool, columns = self._board.pool, [own.columns[:_MOST] for own in found]
        if self._is_new:
            hopeful = int(np.count_nonzero(found[0].statistics > self._hopeful))
            columns[0] = columns[0][: min(max(count, hopeful), self._refill.size)]
        candidates, wanted = pool.problem.groups.columns, np.concatenate(columns)
        units = candidates.searchsorted(wanted) % len(candidates)  # some may not vary in this trait's rows
        return pool.add(units[candidates[units] == wanted])
