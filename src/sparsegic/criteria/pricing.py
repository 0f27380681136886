"""A criterion applied to one problem: the prices that a search takes, and never changes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria.base import Criterion
from sparsegic.criteria.calibrated import Calibrated
from sparsegic.criteria.dimensions import Dimensions
from sparsegic.terms.hierarchy import CURVE, LINE, PAIR

_EXACT_PRICES = 16  # units past a model's size, beyond which a table's prices are interpolated


class PriceTable(NamedTuple):
    """The prices of some units as plain arrays. A model pays (its units' costs − rebates) × growth[its columns]."""

    costs: Floats
    """Each unit's price as a model's first."""
    growth: Floats
    """The factor by which prices have risen at each number of columns, up to the cap."""
    rebate: float
    """What a column that two of a model's groups share is not paid again."""
    max_units: int

    @property
    def typical(self) -> float:
        affordable = np.sort(self.costs[(self.costs > 0) & (self.costs < np.inf)])
        return float(affordable[len(affordable) // 4]) if len(affordable) else 1.0


@dataclass(frozen=True)
class Pricing:
    criterion: Criterion
    dims: Dimensions
    max_size: int | None = None
    """The user's cap on the number of units."""
    _known: dict[tuple[int, ...], float] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def max_columns(self) -> int:
        return max(self.criterion.max_columns(self.dims), 0)

    @cached_property
    def max_units(self) -> int:
        most = min(self.criterion.max_units(self.dims), self.max_columns)
        return most if self.max_size is None else min(most, self.max_size)

    @cached_property
    def logarithmic(self) -> bool:
        return self.criterion.is_logarithmic(self.dims)

    @cached_property
    def _scale(self) -> float:
        return self.criterion.deviance_scale() * self.dims.inflation

    @property
    def report_scale(self) -> float:
        """What turns a value on the deviance scale into the one that users see."""
        return 1 / (2 * self.dims.n) if self.criterion.paper_scale else 1.0

    def with_noise(self, multipliers: Mapping[int, float], dispersion: float) -> Self:
        """The default criterion with what the noise law has found."""
        assert isinstance(self.criterion, Calibrated)
        rule = replace(self.criterion, multipliers=dict(sorted(multipliers.items())), dispersion=dispersion)
        pricing = replace(self, criterion=rule)
        pricing._known.update(self._known)
        return pricing

    def misfit(self, deviance: float) -> float:
        if self.logarithmic:
            values = self.dims.sample.draws * self.dims.n_responses
            return values * math.log(deviance / values) / self._scale
        return deviance / self._scale

    def slope(self, deviance: float) -> float:
        """The misfit's derivative."""
        slope = self.dims.sample.draws * self.dims.n_responses / deviance if self.logarithmic else 1
        return slope / self._scale

    def dispersion(self, deviance: float, n_columns: int) -> float:
        """The noise's variance over the family's own, as these prices take it, for a fit of this many columns."""
        scale, sample = self.criterion.deviance_scale(), self.dims.sample
        if sample.scale == "nominal" and self.logarithmic:
            return scale * deviance / max(sample.draws - self.dims.n_fixed - n_columns, 1)
        return scale

    def price(self, size: int, units: int, columns: int) -> float:
        """As `Criterion.price`, but infinite past the cap."""
        key = size, units, columns
        if key not in self._known:
            within = units < self.max_units and columns + size <= self.max_columns
            self._known[key] = self.criterion.price(self.dims, *key) if within else math.inf
        return self._known[key]

    def prices(self, sizes: Ints, units: int = 0, columns: int = 0) -> Floats:
        """`price` for many sizes."""
        distinct = np.bincount(sizes).nonzero()[0]
        return np.array([self.price(size, units, columns) for size in distinct.tolist()])[distinct.searchsorted(sizes)]

    def term_price(self, kind: int, size: int, lines: int, columns: int, brought: int = 0) -> float:
        """As `Criterion.term_price`, but infinite past the cap."""
        key = kind, size, lines, columns, brought
        if key not in self._known:
            within = columns + size <= self.max_columns
            self._known[key] = self.criterion.term_price(self.dims, *key) if within else math.inf
        return self._known[key]

    def prices_beside(self, units: Ints, sizes: Ints, model: Ints, columns: int) -> Floats:
        """Each unit's own price, before its multiplier, as an addition to a model of these units and columns."""
        if (hierarchy := self.dims.hierarchy) is None:
            return self.prices(sizes, len(model), columns)
        members, lines = set(model.tolist()), len(hierarchy.lines_of(model.tolist()))
        needs = Counter(line for unit in members for line in hierarchy.parents_of(unit))

        def price(unit: int, kind: int, size: int) -> float:
            before = max(min(columns, self.max_columns - size), 0)  # the model's own units are priced here too
            if kind == LINE:
                own = self.price(size, max(min(lines, hierarchy.n_lines - 1, self.max_units - 1), 0), before)
                return own - self._saved_by_parent(lines) if needs[unit] else own
            brought = sum(needs[line] <= (unit in members) for line in hierarchy.parents_of(unit) - members)
            return self.term_price(kind, size, lines + brought * (unit not in members), before, brought)

        return np.array(
            list(map(price, units.tolist(), hierarchy.kinds_of(units).tolist(), sizes.tolist(), strict=True))
        )

    def _saved_by_parent(self, lines: int) -> float:
        """About what a term saves once a parent pays for itself."""
        assert self.dims.hierarchy is not None
        kind = CURVE if self.dims.hierarchy.n_curves else PAIR
        return self.term_price(kind, 1, lines, 0, 1) - self.term_price(kind, 1, lines, 0)

    def penalty(self, units: Sequence[int], sizes: Sequence[int]) -> float:
        return sum(self.paid(units, sizes))

    def paid(self, units: Sequence[int], sizes: Sequence[int]) -> list[float]:
        """The units' prices, from the smallest unit up; equal sizes go by their multipliers.

        Singular directions are paid in their own order. Curves come after the lines, and interactions last.
        """
        hierarchy, factors = self.dims.hierarchy, map(self.criterion.multiplier, units)
        kinds = [LINE] * len(units) if hierarchy is None else hierarchy.kinds_of(np.array(units, np.int64)).tolist()
        paid, columns, present = [], 0, set(units)
        lines = set() if hierarchy is None else hierarchy.lines_of(units)
        if len(present | lines) > self.max_units:
            return [math.inf]
        listed = sorted(zip(kinds, sizes, factors, units, strict=True), reverse=self.dims.ranks is not None)
        for count, (kind, size, factor, unit) in enumerate(listed):
            if hierarchy is None or kind == LINE:
                paid.append(factor * self.price(size, count, columns))
            else:
                present |= (brought := hierarchy.parents_of(unit) - present)
                paid.append(factor * self.term_price(kind, size, len(lines), columns, len(brought)))
            columns += size
        return paid

    def rank_penalty(self, rank: int) -> float:
        return self.penalty(range(rank), self.dims.rank_sizes(rank))

    def value(self, deviance: float, units: Sequence[int], sizes: Sequence[int], rank: int | None = None) -> float:
        """`rank` matters only where a model has both selected rows and a reduced rank."""
        return self.misfit(deviance) + self.penalty(units, sizes)

    def table(self, units: Ints, sizes: Ints, centre: Ints, overlap: bool) -> PriceTable:
        """Prices that add up, for a search around the units at `centre`. They are exact for lines of one size."""
        most, factors = min(self.max_columns, int(sizes.sum())), self.criterion.multipliers_of(units)
        if self.dims.n_with_terms > self.dims.n_units:
            costs = self.prices_beside(units, sizes, units[centre], int(sizes[centre].sum())) * factors
            return PriceTable(costs, np.ones(most + 1), 0.0, min(self.max_units, len(units)))
        allowed = np.sort(sizes[sizes <= most])
        typical = int(allowed[len(allowed) // 2]) if len(allowed) else 1
        count = min(most // typical, self.max_units)
        ladder = self._ladder(typical, count, len(centre) + _EXACT_PRICES) if count else np.ones(1)
        steps = np.arange(1, len(ladder) + 1)
        growth = np.interp(np.arange(most + 1), typical * steps, ladder.cumsum() / (steps * ladder[0]))
        rebate = 0.0
        if overlap and (size := min(int(sizes.mean()), self.max_columns)) > 1:
            rebate = (self.price(size, 0, 0) - self.price(size // 2, 0, 0)) / (size - size // 2)
        return PriceTable(self.prices(sizes) * factors, growth, rebate, min(self.max_units, len(units)))

    def _ladder(self, size: int, count: int, exact: int) -> Floats:
        """The prices of the first `count` units, if all have this size. Those past `exact` are interpolated."""
        steps = sorted({*range(min(exact, count)), *((count - 1) * k // 8 for k in range(9))})
        return np.interp(np.arange(count), steps, [self.price(size, k, k * size) for k in steps])
