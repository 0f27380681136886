"""The moves that explore the models of a quadratic at fixed prices. Both are plain arrays.

For least squares with units of one size the values are exact. Otherwise they only propose, and refits decide.
"""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Array, Floats, Ints, largest, run_norms, runs_by_size, starts_of
from sparsegic.criteria import PriceTable
from sparsegic.search import sweep
from sparsegic.search.condensed import condensed, heavy_units
from sparsegic.search.quadratic import SWEEP_PRECISION, Quadratic
from sparsegic.solvers.descent import descend
from sparsegic.solvers.refit import Model

_WORK = 1e8  # multiplications for each of the optional kinds of move
_PATH_POINTS = 4
_FEW_UNITS = 24  # among which the other moves find all that a path would
_PAIR_PROBES = 24
_FULL_MODEL_COLUMNS = 256


class Neighbours(NamedTuple):
    """Changes of the criterion by one move from a model."""

    toggles: Floats
    swaps: Floats
    """A row for each unit of the model, a column for each slot that could replace it."""


class Explorer:
    """Keeps the best model that it has seen of each size."""

    def __init__(self, quadratic: Quadratic, prices: PriceTable) -> None:
        self._heavy, self.price = heavy_units(quadratic), prices.typical
        self.quadratic = quadratic = condensed(quadratic, self._heavy)
        gram, starts, sizes = quadratic.gram, quadratic.starts, np.diff(quadratic.starts)
        offsets, self._count = starts_of(sizes**2), len(sizes)
        self._blocks = np.empty(offsets[-1])
        self._blocks[offsets[:-1]] = gram.diagonal()[starts[:-1]]
        for runs, rows in runs_by_size(starts):
            own = gram[rows[:, :, None], rows[:, None, :]].reshape(len(runs), -1)
            self._blocks[offsets[runs, None] + np.arange(own.shape[1])] = own
        width, q, widest = len(gram), len(quadratic.score), int(sizes.max())
        self._state = sweep.State(
            gram=gram,
            starts=starts,
            offsets=offsets,
            costs=prices.costs,
            growth=prices.growth,
            rebate=prices.rebate,
            scale=quadratic.scale,
            logarithmic=quadratic.logarithmic,
            n_responses=q,
            table=np.empty((q + len(prices.growth), width)),
            blocks=np.empty(offsets[-1]),
            place=np.empty(width, np.int64),
            swept=np.empty(q + len(prices.growth), np.int64),
            member=np.empty(self._count, bool),
            counts=np.zeros(3, np.int64),
            totals=np.zeros(3),
            best_values=np.full(prices.max_units + 1, np.inf),
            best_members=np.zeros((prices.max_units + 1, self._count), bool),
            pivot=np.empty(width),
            small=np.empty((widest + 1, widest)),
        )
        self._values = np.empty(self._count)
        self._load(quadratic.centre[:0])
        self._state.best_values[0] = sweep.current_value(self._state)
        sweep.add_in_order(self._state, quadratic.centre)
        table, *others = self._moving()
        self._at_centre = [array.copy() for array in (table[: q + self._state.counts[sweep.SWEPT]], *others)]
        self._origin = sweep.current_value(self._state)

    def frontier(self) -> Floats:
        """For each number of units, the least criterion seen, relative to the centre's."""
        return self._state.best_values - self._origin

    def best_of_size(self, size: int) -> Model:
        return tuple(self._state.best_members[size].nonzero()[0].tolist())

    def explore(self, reach: int, lookahead: float, from_scratch: bool) -> None:
        """Look for better models of up to `reach` units: grow past the best size, exchange, and eliminate.

        Growth stops once the criterion is `lookahead` prices above its least.
        """
        s = self._state
        self._look_ahead(self.quadratic.centre, reach, lookahead)
        deepest = int(np.flatnonzero(np.isfinite(s.best_values))[-1])
        if from_scratch and self._affordable(deepest) > 2 * deepest:
            all_fit = len(s.gram) < min(len(s.growth), _FULL_MODEL_COLUMNS)
            if self._count > _FEW_UNITS or not all_fit:
                self._follow_path(min(2 * deepest + 2, reach))
            if all_fit:
                self._eliminate_from(np.arange(self._count))
        tried: set[Model] = set()
        while True:
            best = int(s.best_values[: reach + 1].argmin())
            sizes = [size for size in (best, best + 1, best - 1, best + 2) if 0 <= size < len(s.best_values)]
            fresh = [size for size in sizes if s.best_values[size] < np.inf and self.best_of_size(size) not in tried]
            if not fresh or len(tried) > min(self._affordable(best) // (best + 1) - 1, 100):
                return
            tried.add(self.best_of_size(fresh[0]))
            self._load(s.best_members[fresh[0]].nonzero()[0])
            self._exchange()
            tried.add(tuple(s.member.nonzero()[0].tolist()))
            if fresh[0] in (best, best - 1):
                sweep.try_pairs(s, self._values, self._pair_starts(self._affordable(best)), False)
            if fresh[0] == best and not np.array_equal(s.member.nonzero()[0], self.quadratic.centre):
                self._look_ahead(s.member.nonzero()[0], reach, lookahead)
            else:
                sweep.greedy(s, self._values, False, 3, np.inf)

    def grow(self, count: int) -> Model:
        """Add up to `count` units to the centre, drop those that then do not pay, and return the best model seen."""
        self._load(self.quadratic.centre)
        sweep.greedy(self._state, self._values, True, count, np.inf)
        self._exchange()
        sweep.greedy(self._state, self._values, False, self._count, 2 * self.price)
        return self.best()

    def ahead(self, count: int) -> Model:
        """The centre with up to `count` more units, whether or not they pay."""
        self._load(self.quadratic.centre)
        sweep.greedy(self._state, self._values, True, count, np.inf)
        return self.best_of_size(int(np.flatnonzero(self._state.best_values < np.inf).max(initial=0)))

    def shrink(self) -> Model:
        """Drop the centre's units one by one, and return the best model seen."""
        self._eliminate_from(self.quadratic.centre)
        return self.best()

    def best(self) -> Model:
        return self.best_of_size(int(self._state.best_values.argmin()))

    def neighbours(self) -> Neighbours:
        s, quadratic, centre = self._state, self.quadratic, self.quadratic.centre
        self._load(centre)
        if quadratic.centre_score is not None:
            s.table[: s.n_responses] = quadratic.centre_score
            s.totals[sweep.RSS] = quadratic.centre_deviance
            s.totals[sweep.FLOOR] = max(quadratic.floor, SWEEP_PRECISION * quadratic.centre_deviance)
        if quadratic.determinant:  # one column changes a determinant along one direction only
            s = s._replace(scale=s.scale / s.n_responses)
            s.totals[sweep.RSS] = quadratic.centre_deviance / s.n_responses
        s = s._replace(best_values=np.full(len(s.best_values), -np.inf))  # these moves are not part of the frontier
        origin = sweep.current_value(s)
        toggles, swaps = np.empty(self._count), np.empty((len(centre), self._count))
        sweep.score_moves(s, toggles, sweep.ALL)
        used = s.table[: s.n_responses + s.counts[sweep.SWEPT]]
        saved = [(array, array.copy()) for array in (used, *self._moving()[1:])]
        for row, slot in zip(swaps, centre.tolist(), strict=True):
            sweep.toggle(s, slot)
            sweep.score_moves(s, row, sweep.ALL)
            for array, copy in saved:  # a toggle back would drown a small RSS in the rounding error of a large one
                array[:] = copy
        swaps[np.ix_(self._heavy[centre], self._heavy)] = origin - self.price  # only a refit can tell
        swaps[:, centre] = np.inf
        return Neighbours(toggles - origin, swaps - origin)

    def _load(self, slots: Ints) -> None:
        """Start from the empty model, so that rounding errors do not pile up."""
        s = self._state
        if len(slots) and slots.tolist() == self.quadratic.centre.tolist():
            for array, saved in zip(self._moving(), self._at_centre, strict=True):
                array[: len(saved)] = saved
            return
        s.table[: s.n_responses], s.blocks[:] = self.quadratic.score, self._blocks
        s.place[:], s.member[:], s.counts[:] = -1, 0, 0
        s.totals[:] = self.quadratic.rss, 0.0, max(self.quadratic.floor, SWEEP_PRECISION * self.quadratic.rss)
        sweep.add_in_order(s, slots)

    def _moving(self) -> tuple[Array, ...]:
        """The arrays that a move changes."""
        s = self._state
        return s.table, s.blocks, s.place, s.swept, s.member, s.counts, s.totals

    def _affordable(self, size: int) -> int:
        """How many moves from a model of this many units fit the budget. Large models get the basic moves only."""
        width = len(self._state.gram) / self._count
        return int(_WORK / (width**2 * (size + 1) * len(self._state.gram)))

    def _pair_starts(self, most: int) -> Ints:
        """Outside units that may pay together with another. Single columns can be scored in all pairs at once."""
        s, count = self._state, min(_PAIR_PROBES, most)
        sweep.score_moves(s, self._values, sweep.ALL)
        promise = -self._values
        allowed = ~s.member & (self._values < np.inf)
        if len(s.gram) == self._count and most > self._count:
            sweep.pair_gains(s, promise, np.zeros((3, self._count)))
            count = _PAIR_PROBES // 4
        return largest(np.where(allowed, promise, -np.inf), count)

    def _exchange(self) -> None:
        """Swap units while that improves the model."""
        for _ in range(10):
            members = self._state.member.nonzero()[0]
            if self._affordable(len(members)) < 4 * len(members):
                return
            sweep.try_pairs(self._state, self._values, members, True)
            if self._state.member[members].all():
                return

    def _look_ahead(self, slots: Ints, reach: int, lookahead: float) -> None:
        self._load(slots)
        sweep.greedy(self._state, self._values, True, reach - len(slots), lookahead * self.price)
        self._exchange()
        sweep.greedy(self._state, self._values, False, self._count, np.inf)

    def _eliminate_from(self, slots: Ints) -> None:
        self._load(slots)
        sweep.greedy(self._state, self._values, False, self._count, np.inf)

    def _follow_path(self, most: int) -> None:
        """Follow the group lasso to `most` units. At a few points, score every threshold and then eliminate."""
        s = self._state
        coef, score = np.zeros_like(self.quadratic.score), self.quadratic.score.copy()
        weights = np.sqrt(np.diff(s.starts)) * np.where(s.costs < np.inf, 1.0, 1e30)
        top, marks = (run_norms(score, s.starts) / weights).max(), 0
        for lam in top * 0.75 ** np.arange(1, 25) if top > 0 else ():
            descend(s.gram, score, coef, s.starts, lam * weights, 1e-2 * lam * weights, sweeps=16)
            norms = run_norms(coef, s.starts)
            if (size := int(np.count_nonzero(norms))) * _PATH_POINTS > marks * most:
                self._eliminate_from(largest(norms, size))
                marks = size * _PATH_POINTS // most + 1
            if size >= most:
                return
