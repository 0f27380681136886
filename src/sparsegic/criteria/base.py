"""The form that all criteria share: a misfit, plus a price for each unit."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from sparsegic._arrays import Floats, Ints


@dataclass(frozen=True)
class Dimensions:
    """What prices may depend on."""

    n: float
    n_units: int
    """Non-constant candidate units, before any screening."""
    n_columns: int
    n_fixed: int
    """Unpenalized columns: the intercept, and the rank of the kept ones."""
    smallest_unit: int
    largest_unit: int
    unknown_variance: bool
    variance_bound: float
    """A bound on the variance of one response, B² in the paper."""
    exact_null: bool = False
    """Whether the model with no unit leaves nothing to explain."""
    balanced_n: float | None = None
    """For a binomial response, 4 Σ μ(1 − μ) in the empty model: the size of an equally informative balanced sample."""
    n_responses: int = 1
    matrix: tuple[int, int] | None = None
    """The coefficient's shape, where units are singular directions. A unit's size is then its parameter count."""
    fitted_by: Literal["factors", "subspaces", "canonical"] = "factors"
    """How a rank is refitted, which decides how much it can gain from noise."""
    sampled: bool = False
    """Whether each row is one entry of the matrix."""
    noise_gains: tuple[float, ...] = ()
    """For a user's norm: simulated gains of the best unit on pure noise."""
    n_events: float | None = None
    """For survival times, how many are not censored."""

    def rank_sizes(self, rank: int) -> list[int]:
        """The parameters that each of the first singular directions adds."""
        assert self.matrix is not None
        return [sum(self.matrix) - 2 * k - 1 for k in range(rank)]

    def sizes_of(self, directions: list[int]) -> list[int]:
        """What components with these numbers of free coefficients are priced by."""
        return directions if self.matrix is None else self.rank_sizes(len(directions))

    def parameters(self, size: int) -> int:
        """The coefficients in a unit of this size."""
        return size * self.n_responses if self.matrix is None else size


class Criterion(ABC):
    """A rule for scoring models. Methods work on the deviance scale, 2n times the mean loss."""

    name: ClassVar[str]
    paper_scale: ClassVar[bool] = False
    """Whether a Gaussian misfit is the RSS itself, values are divided by 2n, and group norms are unweighted."""

    @abstractmethod
    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        """The price of a unit of `size` columns, after `units` units that hold `columns` columns."""

    def max_columns(self, dims: Dimensions) -> int:
        """The size cap: half the rows, or events, stay as residual degrees of freedom."""
        if dims.fitted_by == "canonical":  # every rank is a restriction of one least-squares fit
            return dims.n_columns * dims.n_responses
        return math.floor(dims.n / 2 if dims.n_events is None else min(dims.n, dims.n_events + 2) / 2) - dims.n_fixed

    def max_units(self, dims: Dimensions) -> int:
        return dims.n_units

    def multiplier(self, unit: int) -> float:
        """A factor on one unit's price."""
        return 1.0

    def multipliers_of(self, units: Ints) -> Floats:
        return np.array([self.multiplier(unit) for unit in units.tolist()])

    def prices_like(self, other: "Criterion") -> bool:
        """Whether the two differ at most in their multipliers and scale."""
        return False

    def deviance_scale(self) -> float:
        """What the misfit is divided by."""
        return 1.0


class Pricing:
    """A criterion applied to one problem, with the user's cap on the number of units."""

    def __init__(self, criterion: Criterion, dims: Dimensions, max_size: int | None = None) -> None:
        self.criterion, self.dims, self.max_size = criterion, dims, max_size
        self.max_columns = max(criterion.max_columns(dims), 0)
        self.max_units = min(
            criterion.max_units(dims), self.max_columns, dims.n_units if max_size is None else max_size
        )
        self.logarithmic = dims.unknown_variance and not criterion.paper_scale
        self.report_scale = 1 / (2 * dims.n) if criterion.paper_scale else 1.0
        """What turns a value on the deviance scale into the one that users see."""
        self._prices: dict[tuple[int, int, int], float] = {}

    def with_criterion(self, criterion: Criterion) -> "Pricing":
        pricing = type(self)(criterion, self.dims, self.max_size)
        if criterion.prices_like(self.criterion):
            pricing._prices = self._prices
        return pricing

    def misfit(self, deviance: float) -> float:
        if self.logarithmic:
            values = self.dims.n * self.dims.n_responses
            return values * math.log(deviance / values) / self.criterion.deviance_scale()
        return deviance / self.criterion.deviance_scale()

    def slope(self, deviance: float) -> float:
        """The misfit's derivative."""
        return (
            self.dims.n * self.dims.n_responses / deviance if self.logarithmic else 1
        ) / self.criterion.deviance_scale()

    def price(self, size: int, units: int, columns: int) -> float:
        """As `Criterion.price`, but infinite past the cap."""
        key = size, units, columns
        if key not in self._prices:
            within = units < self.max_units and columns + size <= self.max_columns
            self._prices[key] = self.criterion.price(self.dims, *key) if within else math.inf
        return self._prices[key]

    def ladder(self, size: int, count: int, exact: int) -> Floats:
        """The prices of the first `count` units, if all have this size. Those past `exact` are interpolated."""
        steps = sorted({*range(min(exact, count)), *((count - 1) * k // 8 for k in range(9))})
        return np.interp(np.arange(count), steps, [self.price(size, k, k * size) for k in steps])

    def penalty(self, units: Sequence[int], sizes: Sequence[int]) -> float:
        """The sum of the units' prices, from the smallest unit up; equal sizes go by their multipliers.

        Singular directions are paid in their own order.
        """
        total, columns = 0.0, 0
        pairs = zip(sizes, map(self.criterion.multiplier, units), strict=True)
        for count, (size, factor) in enumerate(sorted(pairs, reverse=self.dims.matrix is not None)):
            total += factor * self.price(size, count, columns)
            columns += size
        return total

    def rank_penalty(self, rank: int) -> float:
        return self.penalty(range(rank), self.dims.rank_sizes(rank))

    def value(self, deviance: float, units: Sequence[int], sizes: Sequence[int], rank: int | None = None) -> float:
        """`rank` matters only where a model has both selected rows and a reduced rank."""
        return self.misfit(deviance) + self.penalty(units, sizes)
