"""Penalties of models for several responses that are not one list of units."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from sparsegic.criteria.dimensions import Ranks
from sparsegic.criteria.pricing import Pricing


class EntryPricing(Pricing):
    """Each response has its own list. Entry (unit, response) has the number `unit * q + response`."""

    def penalty(self, units: Sequence[int], sizes: Sequence[int]) -> float:
        q = self.dims.n_responses
        alone = Pricing(self.criterion, replace(self.dims, n_responses=1))
        by_response: dict[int, list[tuple[int, int]]] = {}
        for unit, size in zip(units, sizes, strict=True):
            by_response.setdefault(unit % q, []).append((unit, size))
        return sum(alone.penalty(*zip(*entries, strict=True)) for entries in by_response.values())


class RowRankPricing(Pricing):
    """Selected rows of rank r. The first r columns set the directions, and pay for all responses; others pay for r."""

    def value(self, deviance: float, units: Sequence[int], sizes: Sequence[int], rank: int | None = None) -> float:
        dims, columns = self.dims, sum(sizes)
        shape = replace(dims, ranks=Ranks((columns, dims.n_responses), "canonical"), n_columns=columns, n_units=columns)
        ranks, penalty = Pricing(self.criterion, shape), 0.0
        for r in range(1, (rank or 0) + 1):
            rows = Pricing(self.criterion, replace(dims, n_responses=r), self.max_size)
            total = rows.penalty(units, sizes)
            if total < math.inf:
                total += sum(self.price(1, 0, k) - rows.price(1, 0, k) for k in range(r))
            # A further direction must also beat noise among the rows that are already there.
            penalty = max(total, penalty + ranks.price(shape.rank_sizes(r)[-1], r - 1, 0) if r > 1 else 0.0)
        return self.misfit(deviance) + penalty


PRICINGS: dict[Literal["units", "entries", "rows and rank"], type[Pricing]] = {
    "units": Pricing,
    "entries": EntryPricing,
    "rows and rank": RowRankPricing,
}
