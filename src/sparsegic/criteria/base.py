"""The form that all criteria share: a misfit, plus a price for each unit."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria.dimensions import Dimensions


class Criterion(ABC):
    """A rule for scoring models. Methods work on the deviance scale, 2n times the mean loss."""

    name: ClassVar[str]
    paper_scale: ClassVar[bool] = False
    """Whether a Gaussian misfit is the RSS itself, values are divided by 2n, and group norms are unweighted."""

    @abstractmethod
    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        """The price of a unit of `size` columns, after `units` units that hold `columns` columns."""

    def term_price(self, dims: Dimensions, kind: int, size: int, lines: int, columns: int, brought: int) -> float:
        """The price of a curve or an interaction in a model with this many `lines`, of which it has `brought` some.

        By default it is that of any unit, and of a single column for each line that it brought.
        """
        return self.price(dims, size, 0, columns) + brought * self.price(dims, 1, 0, columns)

    def is_logarithmic(self, dims: Dimensions) -> bool:
        """Whether the misfit is the deviance's logarithm, which needs no scale of the noise."""
        return dims.sample.scale == "free" and not self.paper_scale

    def max_columns(self, dims: Dimensions) -> int:
        """The size cap: half the distinct rows, or events, stay as residual degrees of freedom."""
        if dims.ranks is not None and dims.ranks.fitted_by == "canonical":  # every rank restricts one least-squares fit
            return dims.n_columns * dims.n_responses
        return math.floor(dims.sample.capacity / 2) - dims.n_fixed

    def max_units(self, dims: Dimensions) -> int:
        return dims.n_with_terms

    @property
    def is_open(self) -> bool:
        """Whether the noise law is still to set the multipliers and the dispersion."""
        return False

    def multiplier(self, unit: int) -> float:
        """A factor on one unit's price."""
        return 1.0

    def multipliers_of(self, units: Ints) -> Floats:
        return np.ones(len(units))

    def deviance_scale(self) -> float:
        """What the misfit is divided by."""
        return 1.0

    def for_structure(self, name: str, competitors: int) -> Criterion:
        """The rule for one of several structures that compete."""
        return self
