"""What a storage kind must offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._jit import kernel
from sparsegic._linalg import add_outer_products, inner_products, weighted_gram
from sparsegic._threads import parallel_map, parallel_reduce, split

Products = Callable[[Ints], Floats]
PieceTask = Callable[[Floats, slice], Floats]
Merge = Callable[[Sequence[Floats]], Floats]

_LONG_RUN = 32  # columns, beyond which BLAS is faster
GATHER_VALUES = 1 << 18
"""How many values to gather at a time, so that they stay in the cache."""
_PASS_VALUES = 1 << 21  # a task of a pass covers this many values...
_PASS_COLUMNS = (256, 2048)  # ...within these widths: rows long enough to stream, products small enough to cache
_ROW_GRAM_COLUMNS, _BAND_ROWS = 1024, (128, 512)


def total(parts: Sequence[Floats]) -> Floats:
    return sum(parts[1:], parts[0])


class Design(ABC):
    """An n × p matrix that is read a few columns at a time, and never copied whole or written to.

    All methods may be called from several threads at once, and compute in float64. The first four are all that a
    storage must have. It overrides others where it can do them without gathering.
    """

    shape: tuple[int, int]
    epsilon: float = float(np.finfo(np.float64).eps)
    """The relative rounding error of the stored numbers."""
    _reads: list[float] | None = None

    @abstractmethod
    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        """`(X[:, columns] − centre) * factor` as a new C-ordered block with a row a column."""

    @abstractmethod
    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        """Three rows: means and variances under weights that sum to one, and products with a probe that sums to zero.

        A constant column's variance is exactly zero.
        """

    @abstractmethod
    def products_with(self, vectors: Floats) -> Products:
        """The function from columns to `vectors @ X[:, columns]`. All blocks of a pass share what it prepares."""

    @abstractmethod
    def combine(self, columns: Ints, coef: Floats) -> Floats:
        """`coef @ X[:, columns].T`."""

    def each_block[Result](
        self, task: Callable[[slice], Result], count: int, width: float = 1, depth: int = 1
    ) -> list[Result]:
        """One pass: run `task` on slices of `count` items, each `width` columns wide; less gives longer slices.

        The task holds about `depth` numbers for each column.
        """
        columns = min(max(_PASS_VALUES // self.column_cost, _PASS_COLUMNS[0]), _PASS_COLUMNS[1])
        return parallel_map(task, split(count, min(int(columns / width), max((count + 1) // 2, columns))))

    @property
    def column_cost(self) -> int:
        """How many numbers' worth of memory a column takes."""
        return self.shape[0]

    def fold(
        self, task: PieceTask, merge: Merge, columns: Ints, centre: Floats, factor: Floats, pieces: Sequence[slice]
    ) -> Floats:
        """Hand `task` each of the consecutive pieces of the columns, gathered, and merge its results in order.

        Both functions run where the data live, so they must not refer to a design.
        """
        return parallel_reduce(lambda at: task(self.gather(columns[at], centre[at], factor[at]), at), merge, pieces)

    def pieces(self, count: int, least: int = 1) -> list[slice]:
        """Slices of `count` columns that fit the cache when gathered."""
        return split(count, max(GATHER_VALUES // self.shape[0], least))

    def there_and_back(self, columns: Ints, vectors: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """`coef = (vectors @ X) * weights` and `combine(coef)`, which some storage can do in one reading."""
        coef = self.products_with(vectors)(columns) * weights
        return coef, self.combine(columns, coef)

    def row_gram(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        """The products of the rows of what `gather` gives: n × n."""
        n = self.shape[0]
        gram, bands = np.zeros((n, n)), split(n, min(max(n // 8, _BAND_ROWS[0]), _BAND_ROWS[1]))
        pieces = split(len(columns), min(max(n // 2, 256), _ROW_GRAM_COLUMNS))
        blocks = (self.gather(columns[at], centre[at], factor[at]) for at in pieces)
        add_outer_products([gram[rows, : rows.stop] for rows in bands], blocks)
        for rows in bands:
            gram[: rows.start, rows] = gram[rows, : rows.start].T
        return gram

    def folded_row_gram(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        """The same, computed where the data live. It holds several such matrices at a time."""
        pieces = split(len(columns), _ROW_GRAM_COLUMNS)
        return self.fold(lambda block, _: block.T @ block, total, columns, centre, factor, pieces)

    def group_products(self, columns: Ints, centre: Floats, factor: Floats, starts: Ints, weights: Floats) -> Floats:
        """The weighted products within each run of what `gather` gives, flattened one after another."""
        pieces = whole_runs(starts, max(GATHER_VALUES // self.shape[0], 16))
        return self.fold(partial(_run_products, starts, weights), np.concatenate, columns, centre, factor, pieces)

    def inner_products(self, left: Floats, right: Floats) -> Floats:
        """`left @ right.T` for gathered blocks, on the hardware that holds X."""
        return inner_products(left, right)

    def read(self, columns: Ints) -> Floats:
        """The columns as stored, a row a column."""
        self.record(columns)
        return self.gather(columns, np.zeros(len(columns)), np.ones(len(columns)))

    def locate_non_finite(self, column: int) -> tuple[int, float] | None:
        """The first row at which a column holds NaN or infinity, and that value."""
        values = self.read(np.array([column]))[0]
        rows = np.flatnonzero(~np.isfinite(values))
        return (int(rows[0]), float(values[rows[0]])) if len(rows) else None

    def metered(self) -> Self:
        """The same data with a count of passes of its own, which starts at zero."""
        twin = copy(self)
        twin._reads = []
        return twin

    def record(self, columns: Ints) -> None:
        """Count one reading of these columns."""
        self._count(len(columns) / max(self.shape[1], 1))

    def _count(self, share: float) -> None:
        if self._reads is not None:
            self._reads.append(share)  # unlike a running sum, safe between threads

    @property
    def passes(self) -> float:
        """How many times the size of X has been read."""
        return round(sum(self._reads or ()), 2)


def whole_runs(starts: Ints, width: int) -> list[slice]:
    """Slices of about `width` positions that cut no run."""
    cuts = np.unique(np.append(starts[np.searchsorted(starts, np.arange(0, starts[-1], width))], starts[-1]))
    return [slice(a, b) for a, b in pairwise(cuts.tolist())]


def _run_products(starts: Ints, weights: Floats, block: Floats, piece: slice) -> Floats:
    first, last = starts.searchsorted([piece.start, piece.stop])
    sizes = np.diff(starts[first : last + 1])
    if sizes.max() > _LONG_RUN:
        return np.concatenate([weighted_gram(run, weights).ravel() for run in np.split(block, sizes.cumsum()[:-1])])
    return _pack_products(block, weights, sizes, np.empty(sizes @ sizes))


@kernel
def _pack_products(block: Floats, weights: Floats, sizes: Ints, packed: Floats) -> Floats:
    first, offset = 0, 0
    for size in sizes:
        for a in range(size):
            for b in range(a + 1):
                left, right, product = block[first + a], block[first + b], 0.0
                for i in range(len(weights)):
                    product += weights[i] * left[i] * right[i]
                packed[offset + a * size + b] = packed[offset + b * size + a] = product
        first += size
        offset += size * size
    return packed
