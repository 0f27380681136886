"""Criteria from the literature, for comparison. None of them is calibrated to the data."""

import math
from dataclasses import dataclass

from sparsegic.criteria.base import Criterion
from sparsegic.criteria.dimensions import Dimensions


class _Named(Criterion):
    def max_columns(self, dims: Dimensions) -> int:
        if dims.ranks is not None:
            return super().max_columns(dims)
        # On wide data these criteria keep falling as the model nears saturation, so they get a tighter cap.
        if dims.n_columns <= super().max_columns(dims):
            return dims.n_columns
        return min(super().max_columns(dims), math.ceil(dims.n / math.log(max(dims.n, dims.n_units, 2))))


@dataclass(frozen=True)
class AIC(_Named):
    """2 a column."""

    name = "aic"

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        return 2.0 * dims.parameters(size)


@dataclass(frozen=True)
class BIC(_Named):
    """log n a column."""

    name = "bic"

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        return dims.parameters(size) * math.log(dims.n)


@dataclass(frozen=True)
class EBIC(_Named):
    """BIC plus 2γ log C(G, k), for k of G units."""

    name = "ebic"
    gamma: float = 1.0

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        choices = max(dims.n_units - units, 1) / (units + 1) if dims.ranks is None else 1  # there is one model a rank
        return dims.parameters(size) * math.log(dims.n) + 2 * self.gamma * math.log(choices)


@dataclass(frozen=True)
class HBIC(_Named):
    """log(log n) · log p a column."""

    name = "hbic"

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        return dims.parameters(size) * math.log(math.log(max(dims.n, 3))) * math.log(max(dims.n_columns, 3))


@dataclass(frozen=True)
class RICc(_Named):
    """The corrected risk inflation criterion: 2 (log p + log log p) a column."""

    name = "ricc"

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        log_p = math.log(max(dims.n_columns, 3))
        return 2 * dims.parameters(size) * (log_p + math.log(log_p))
