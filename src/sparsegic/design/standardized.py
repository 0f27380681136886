"""A design seen with centred and scaled columns. The stored numbers stay as they are."""

from collections.abc import Callable, Sequence
from weakref import WeakValueDictionary

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._threads import split
from sparsegic.design.base import GATHER_VALUES, Design, Merge, PieceTask, Products, total
from sparsegic.errors import InputError

_LARGE_MEAN = 1e3  # in standard deviations; past it, implicit centring would cancel digits
_KEPT_ROWS = 2000
_ROUNDING = 1e-11  # of a squared mean; a smaller variance is what subtracting that leaves of a constant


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
        moments: Floats | None = None,
    ) -> None:
        """The first pass also takes the products with the centred `response`, which many jobs ask for next.

        Where the columns' means and variances are known, `moments` has them, and there is no pass.
        """
        self.design = design
        self.n_rows, self.n_columns = design.shape
        self._shares = weights / weights.sum()
        self._probe = 0 * weights if response is None else weights * (response - self._shares @ response)
        self.mean, self.deviation, self.factor, self._probe_products = np.empty((4, self.n_columns))
        self.varies, self._far = np.empty((2, self.n_columns), bool)

        def measure(block: slice) -> None:
            columns = np.arange(block.start, block.stop)
            if moments is None:
                design.record(columns)
                mean, variance, products = design.moments(columns, self._shares, self._probe)
            else:
                mean, variance, products = *moments[:, block], np.zeros(len(columns))
            deviation, size = np.sqrt(np.abs(variance)), np.abs(mean)
            varies = (deviation > 2 * Design.epsilon * size) & (deviation < np.inf)
            self.mean[block], self.deviation[block], self.varies[block] = mean, deviation, varies
            self.factor[block] = 1 / np.where(varies, deviation if rescale else 1.0, np.inf)
            self._far[block] = varies & (size > _LARGE_MEAN * deviation)
            self._probe_products[block] = np.where(varies, products, 0.0) * self.factor[block]

        if moments is None:
            design.each_block(measure, self.n_columns, 0.25)
        else:
            measure(slice(0, self.n_columns))
        self._row_gram: tuple[Ints, Floats] | None = None
        self._shared: WeakValueDictionary[tuple[bytes, type], Array] = WeakValueDictionary()
        self._any_far = bool(self._far.any())
        _require_finite(design, self.deviation, names)

    def gather(self, columns: Ints) -> Floats:
        """The columns as a new block, a row a column."""
        return self.design.gather(*self._reading(columns))

    def shared_block(self, columns: Ints, dtype: type) -> Array:
        """As `gather`, but read once for all who hold the block at the same time. It must not be changed."""
        if (block := self._shared.get(key := (columns.tobytes(), dtype))) is None:
            block = self._shared[key] = self.gather(columns).astype(dtype, copy=False)
        return block

    def products_with(self, vectors: Floats) -> Products:
        """The function from columns to their products with the vectors, a row a vector. One serves a whole pass."""
        if (multiples := self._probe_multiples(vectors)) is not None:
            return lambda columns: multiples * self._probe_products[columns]
        centred = self._centred(vectors)
        stored = self.design.products_with(centred)

        def products(columns: Ints) -> Floats:
            self.design.record(columns)
            product = stored(columns)
            product *= self.factor[columns]
            if self._any_far and (far := self._far[columns]).any():
                product[:, far] = self.each_piece(lambda block: centred @ block.T, columns[far])
            return product

        return products

    def knows_products(self, vectors: Floats) -> bool:
        """Whether the first pass has covered these vectors, as it usually has the empty model's residual."""
        return self._probe_multiples(vectors) is not None

    def _probe_multiples(self, vectors: Floats) -> Floats | None:
        if len(vectors) > 2:
            return None
        centred = self._centred(vectors)
        multiples = centred @ self._probe[:, None] / (self._probe @ self._probe + 1e-300)
        exact = np.abs(centred - multiples * self._probe).max(axis=1) <= 1e-11 * np.abs(vectors).max(axis=1)
        return multiples if exact.all() else None

    def cross(self, columns: Ints, vectors: Floats) -> Floats:
        """Products of many columns with the vectors, in one pass."""
        products, result = self.products_with(vectors), np.empty((len(vectors), len(columns)))

        def fill(block: slice) -> None:
            result[:, block] = products(columns[block])

        self.design.each_block(fill, len(columns), depth=len(vectors))
        return result

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        """Linear combinations of the columns, one a row of `coef`."""
        if self._far[columns].any():
            pieces = self.design.pieces(len(columns))
            return self.fold(lambda block, at: coef[:, at] @ block, total, columns, pieces)
        _, mean, factor = self._reading(columns)
        return self.design.combine(columns, coef * factor) - (coef @ (factor * mean))[:, None]

    def group_correlations(self, columns: Ints, starts: Ints) -> Floats:
        """The weighted correlation matrix of each run of columns, flattened one after another."""
        return self.design.group_products(*self._reading(columns), starts, self._shares)

    def each_piece(self, task: Callable[[Floats], Floats], columns: Ints) -> Floats:
        """One pass that hands `task` the gathered columns, a few at a time, and joins its results on the last axis."""
        pieces = self.design.pieces(len(columns)) or [slice(0, 0)]
        return self.fold(lambda block, _: task(block), np.hstack, columns, pieces)

    def fold(self, task: PieceTask, merge: Merge, columns: Ints, pieces: Sequence[slice]) -> Floats:
        """As `Design.fold`."""
        return self.design.fold(task, merge, *self._reading(columns), pieces)

    def moments_under(self, weights: Floats) -> Floats:
        """For each row of other weights, the `moments` of all the stored columns. One pass serves them all."""
        shares = weights / weights.sum(axis=1, keepdims=True)

        def sums(block: Floats) -> Floats:
            return np.vstack([shares @ block.T, shares @ np.square(block, out=block).T])

        moments = self.each_piece(sums, np.arange(self.n_columns)).reshape(2, len(shares), -1)
        (means, variances), scales = moments, 1 / np.where(self.varies, self.factor, np.inf)
        variances -= means**2
        variances *= (variances > _ROUNDING * means**2) * scales**2
        means *= scales
        means += self.mean
        return moments.swapaxes(0, 1)

    def row_gram(self, columns: Ints) -> Floats:
        """XXᵀ over the given columns, read-only. A small one is kept, since kinship and prediction both ask for it."""
        if self._row_gram is not None and np.array_equal(columns, self._row_gram[0]):
            return self._row_gram[1]
        gram = self.design.row_gram(*self._reading(columns))
        gram.flags.writeable = False
        self._row_gram = (columns, gram) if self.n_rows <= _KEPT_ROWS else None
        return gram

    def row_gram_product(self, columns: Ints, vectors: Floats) -> Floats:
        """`vectors @ XXᵀ` in one pass: each block is used twice while it is in the cache."""
        vectors = self._centred(vectors)

        def product(block: slice) -> Floats:
            own = columns[block]
            if self._far[own].any():
                return self.combine(own, self.products_with(vectors)(own))
            _, mean, factor = self._reading(own)
            coef, combined = self.design.there_and_back(own, vectors, factor**2)
            return combined - (coef @ mean)[:, None]

        return total(self.design.each_block(product, len(columns), 0.08, len(vectors)))

    def column_gram(self, columns: Ints) -> Floats:
        """The weighted mean of the products of the given columns."""
        gram = np.empty((len(columns), len(columns)))
        for piece in split(len(columns), max(16 * GATHER_VALUES // self.n_rows, 32)):
            block = self.gather(columns[piece])
            block *= self._shares
            gram[piece, piece.start :] = self.cross(columns[piece.start :], block)
            gram[piece.start :, piece] = gram[piece, piece.start :].T
        return gram

    def _centred(self, vectors: Floats) -> Floats:
        """Vectors that sum to zero and have the same products with the centred columns."""
        sums = vectors.sum(axis=1, keepdims=True)
        if (sums[:, 0] ** 2 <= 1e-29 * np.einsum("ij,ij->i", vectors, vectors)).all():  # which is rounding error
            return vectors
        centred = sums * self._shares
        return np.subtract(vectors, centred, out=centred)

    def _reading(self, columns: Ints) -> tuple[Ints, Floats, Floats]:
        """The columns with their centres and factors, counted as read once."""
        self.design.record(columns)
        return columns, self.mean[columns], self.factor[columns]


def _require_finite(design: Design, deviation: Floats, names: Sequence[str] | None) -> None:
    if np.isfinite(deviation).all():
        return
    column = int(np.flatnonzero(~np.isfinite(deviation))[0])
    label = column if names is None else repr(names[column])
    if (found := design.locate_non_finite(column)) is None:
        raise InputError(f"column {label} of X is too large to square; rescale it")
    row, value = found
    raise InputError(f"X has {'NaN' if np.isnan(value) else 'infinity'} at row {row}, column {label}")
