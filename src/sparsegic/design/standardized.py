"""A design seen with centred and scaled columns. The stored numbers stay as they are."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from sparsegic._arrays import Floats, Ints, starts_of
from sparsegic._jit import kernel
from sparsegic._threads import parallel_map, split
from sparsegic.design.base import GATHER_VALUES, Design
from sparsegic.errors import InputError

Result = TypeVar("Result")

_PASS_VALUES = 1 << 21  # a task of a pass covers this many values...
_PASS_COLUMNS = (256, 2048)  # ...within these widths: rows long enough to stream, products small enough to cache
_LARGE_MEAN = 1e3  # in standard deviations; past it, implicit centring would cancel digits


class Standardized:
    """Columns with weighted mean zero and, unless `rescale` is false, variance one. Constant columns read as zero."""

    def __init__(
        self,
        design: Design,
        weights: Floats,
        names: Sequence[str] | None = None,
        *,
        rescale: bool = True,
        response: Floats | None = None,
    ) -> None:
        """The first pass also takes the products with the centred `response`, which many jobs ask for next."""
        self.design = design
        self.n_rows, self.n_columns = design.shape
        self._shares = weights / weights.sum()
        self._probe = 0 * weights if response is None else weights * (response - self._shares @ response)
        self.mean, self.deviation, self.factor, self._probe_products = np.empty((4, self.n_columns))
        self.varies, self._far = np.empty((2, self.n_columns), bool)

        def measure(block: slice) -> None:
            mean, variance, products = design.moments(np.arange(block.start, block.stop), self._shares, self._probe)
            deviation, size = np.sqrt(np.abs(variance)), np.abs(mean)
            varies = (deviation > 2 * Design.epsilon * size) & (deviation < np.inf)
            self.mean[block], self.deviation[block], self.varies[block] = mean, deviation, varies
            self.factor[block] = 1 / np.where(varies, deviation if rescale else 1.0, np.inf)
            self._far[block] = varies & (size > _LARGE_MEAN * deviation)
            self._probe_products[block] = np.where(varies, products, 0.0) * self.factor[block]

        self.each_block(measure, self.n_columns, 0.25)
        _require_finite(design, self.deviation, names)

    def each_block(self, task: Callable[[slice], Result], count: int, width: float = 1) -> list[Result]:
        """One pass: run `task` on slices of `count` items, each `width` columns wide; less gives longer slices."""
        columns = min(max(_PASS_VALUES // self.n_rows, _PASS_COLUMNS[0]), _PASS_COLUMNS[1])
        return parallel_map(task, split(count, min(int(columns / width), max((count + 1) // 2, columns))))

    def gather(self, columns: Ints) -> Floats:
        """The columns as a new block, a row a column."""
        return self.design.gather(columns, self.mean[columns], self.factor[columns])

    def centred(self, vectors: Floats) -> Floats:
        """Vectors that sum to zero and have the same products with the centred columns, as `cross` needs them."""
        return vectors - vectors.sum(axis=1, keepdims=True) * self._shares

    def cross(self, columns: Ints, vectors: Floats) -> Floats:
        """Products of the columns with vectors that sum to zero: a row a vector."""
        if self._far[columns].any():
            return np.hstack([vectors @ self.gather(piece).T for piece in self._pieces(columns)])
        product = self.design.cross(columns, vectors)
        product *= self.factor[columns]
        return product

    def cross_all(self, columns: Ints, vectors: Floats) -> Floats:
        """Products of many columns with any vectors, in one pass."""
        if len(vectors) == 1 and np.abs(vectors[0] - self._probe).max() <= 1e-11 * np.abs(self._probe).max():
            return self._probe_products.take(columns)[None]
        vectors = self.centred(vectors)
        parts = self.each_block(lambda block: self.cross(columns[block], vectors), len(columns))
        return np.hstack(parts) if parts else np.zeros((len(vectors), 0))

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        """Linear combinations of the columns, one a row of `coef`."""
        if self._far[columns].any():
            return coef @ self.gather(columns)
        coef = coef * self.factor[columns]
        return self.design.combine(columns, coef) - (coef @ self.mean[columns])[:, None]

    def group_correlations(self, columns: Ints, starts: Ints) -> Floats:
        """The weighted correlation matrix of each run of columns, flattened one after another."""
        sizes = np.diff(starts)
        offsets = starts_of(sizes**2)
        packed = np.empty(offsets[-1])

        def fill(runs: tuple[int, int]) -> None:
            first, last = runs
            block = self.gather(columns[starts[first] : starts[last]])
            _pack_products(block, self._shares, sizes[first:last], packed[offsets[first] : offsets[last]])

        step = max(GATHER_VALUES // self.n_rows, 16)
        cuts = np.unique(np.append(np.searchsorted(starts, np.arange(0, starts[-1], step)), len(sizes)))
        parallel_map(fill, list(pairwise(cuts.tolist())))
        return packed

    def row_fourth_powers(self, columns: Ints) -> Floats:
        """Each row's sum of fourth powers over the given columns."""

        def total(block: slice) -> Floats:
            own = columns[block]
            return self.design.row_fourth_powers(own, self.mean[own], self.factor[own])

        return sum(self.each_block(total, len(columns), 0.25), np.zeros(self.n_rows))

    def each_piece(self, task: Callable[[Floats], Floats], columns: Ints) -> list[Floats]:
        """One pass that hands `task` the gathered columns, a few at a time."""
        return parallel_map(lambda piece: task(self.gather(piece)), self._pieces(columns))

    def row_gram(self, columns: Ints) -> Floats:
        """XXᵀ over the given columns."""

        def accumulate(half: slice) -> Floats:
            total = np.zeros((self.n_rows, self.n_rows))
            for piece in split(half.stop - half.start, 1024):
                block = self.gather(columns[half][piece])
                total += block.T @ block
            return total

        return np.sum(parallel_map(accumulate, split(len(columns), max((len(columns) + 1) // 2, 256))), axis=0)

    def row_gram_product(self, columns: Ints, vectors: Floats) -> Floats:
        """`vectors @ XXᵀ` in one pass: each block is used twice while it is in the cache."""
        vectors = self.centred(vectors)

        def product(block: slice) -> Floats:
            own = columns[block]
            if self._far[own].any():
                return self.combine(own, self.cross(own, vectors))
            coef, total = self.design.there_and_back(own, vectors, self.factor[own] ** 2)
            return total - (coef @ self.mean[own])[:, None]

        return np.sum(self.each_block(product, len(columns), 0.08), axis=0)

    def column_gram(self, columns: Ints) -> Floats:
        """The weighted mean of the products of the given columns."""
        gram = np.empty((len(columns), len(columns)))
        for piece in split(len(columns), max(16 * GATHER_VALUES // self.n_rows, 32)):
            block = self.gather(columns[piece])
            block *= self._shares
            gram[piece, piece.start :] = self.cross_all(columns[piece.start :], block)
            gram[piece.start :, piece] = gram[piece, piece.start :].T
        return gram

    def _pieces(self, columns: Ints) -> list[Ints]:
        return [columns[piece] for piece in split(len(columns), GATHER_VALUES // self.n_rows)]


def _require_finite(design: Design, deviation: Floats, names: Sequence[str] | None) -> None:
    if np.isfinite(deviation).all():
        return
    column = int(np.flatnonzero(~np.isfinite(deviation))[0])
    label = column if names is None else repr(names[column])
    if (found := design.locate_non_finite(column)) is None:
        raise InputError(f"column {label} of X is too large to square; rescale it")
    row, value = found
    raise InputError(f"X has {'NaN' if np.isnan(value) else 'infinity'} at row {row}, column {label}")


@kernel
def _pack_products(block: Floats, weights: Floats, sizes: Ints, packed: Floats) -> None:
    first, offset = 0, 0
    for size in sizes:
        for a in range(size):
            for b in range(a + 1):
                left, right, total = block[first + a], block[first + b], 0.0
                for i in range(len(weights)):
                    total += weights[i] * left[i] * right[i]
                packed[offset + a * size + b] = packed[offset + b * size + a] = total
        first += size
        offset += size * size
