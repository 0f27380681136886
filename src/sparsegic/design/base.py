"""What a storage kind must offer."""

from abc import ABC, abstractmethod

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._threads import split

GATHER_VALUES = 1 << 18
"""How many values to gather at a time, so that they stay in the cache."""


class Design(ABC):
    """An n × p matrix that is read a few columns at a time, and never copied whole or written to.

    All methods may be called from several threads at once, and compute in float64.
    """

    shape: tuple[int, int]
    epsilon: float = float(np.finfo(np.float64).eps)
    """The relative rounding error of the stored numbers."""

    @abstractmethod
    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        """`(X[:, columns] − centre) * factor` as a new C-ordered block with a row a column."""

    @abstractmethod
    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        """Three rows: means and variances under weights that sum to one, and products with a probe that sums to zero.

        A constant column's variance is exactly zero.
        """

    @abstractmethod
    def cross(self, columns: Ints, vectors: Floats) -> Floats:
        """`vectors @ X[:, columns]`."""

    @abstractmethod
    def combine(self, columns: Ints, coef: Floats) -> Floats:
        """`coef @ X[:, columns].T`."""

    def there_and_back(self, columns: Ints, vectors: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """`coef = cross(vectors) * weights` and `combine(coef)`, which some storage can do in one reading."""
        coef = self.cross(columns, vectors) * weights
        return coef, self.combine(columns, coef)

    def row_fourth_powers(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        """Each row's sum of the fourth powers of what `gather` gives."""
        total = np.zeros(self.shape[0])
        for piece in split(len(columns), GATHER_VALUES // self.shape[0]):
            squares = self.gather(columns[piece], centre[piece], factor[piece]) ** 2
            total += np.einsum("ij,ij->j", squares, squares)
        return total

    def read(self, columns: Ints) -> Floats:
        """The columns as stored, a row a column."""
        return self.gather(columns, np.zeros(len(columns)), np.ones(len(columns)))

    def locate_non_finite(self, column: int) -> tuple[int, float] | None:
        """The first row at which a column holds NaN or infinity, and that value."""
        values = self.read(np.array([column]))[0]
        rows = np.flatnonzero(~np.isfinite(values))
        return (int(rows[0]), float(values[rows[0]])) if len(rows) else None
