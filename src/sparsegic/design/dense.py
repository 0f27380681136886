"""A NumPy array of any real dtype and memory order."""

from functools import partial

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._jit import kernel
from sparsegic._threads import parallel_map, split
from sparsegic.design import streaming
from sparsegic.design.base import Design, Products, whole_runs

_CACHED_VALUES = 1 << 17
_TILE_VALUES = 1 << 18
_SHIFTS = 16
_STREAMED_VALUES = 1 << 21  # a smaller array is in the cache
_STREAMED_VECTORS = 60  # with more, copying is a small part of what BLAS does


class Dense(Design):
    """Contiguous float arrays are read in place. Others are converted in pieces that fit the cache."""

    def __init__(self, values: Array) -> None:
        self.values = _read_only(values)
        self.shape = values.shape[0], values.shape[1]
        if values.dtype.kind == "f":
            self.epsilon = max(self.epsilon, float(np.finfo(values.dtype).eps))
        compiled = values.dtype in (np.float64, np.float32) and values.flags.aligned
        self._by_row = compiled and values.flags.c_contiguous
        self._by_column = compiled and values.flags.f_contiguous and not self._by_row

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        if not self._by_row or len(columns) == 0:
            block = np.ascontiguousarray(self.values.T[columns], dtype=np.float64)
            block -= centre[:, None]
            block *= factor[:, None]
            return block
        block = np.empty((len(columns), self.shape[0]))
        parallel_map(
            lambda rows: _gather_from_rows(self.values, rows.start, rows.stop, columns, centre, factor, block),
            split(self.shape[0], 4 * _CACHED_VALUES // max(len(columns), 1)),
        )
        return block

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        # Sums are taken about the heaviest row, so a large mean cancels no digits.
        anchor = int(weights.argmax())
        span = _span(columns)
        consecutive = span is not None and span.stop - span.start == len(columns)
        if span is not None and consecutive and self._by_row:
            sums = _sums_from_rows(self.values, span.start, span.stop, weights, probe, anchor)
        elif consecutive and self._by_column:
            sums = _sums_from_columns(self.values.T[span], weights, probe, anchor)
        else:
            pieces = (self.read(columns[piece]) for piece in split(len(columns), _CACHED_VALUES // self.shape[0]))
            sums = np.hstack([_sums_from_columns(_read_only(piece), weights, probe, anchor) for piece in pieces])
        with np.errstate(invalid="ignore", over="ignore"):
            sums[1] -= sums[0] ** 2
            sums[0] += self.values[anchor, columns]
        return sums

    def products_with(self, vectors: Floats) -> Products:
        streams = streaming.AVAILABLE and (self._by_row or self._by_column) and self.values.size > _STREAMED_VALUES
        if not streams or (self.values.dtype == np.float64 and not 1 < len(vectors) <= _STREAMED_VECTORS):
            return partial(self._cross, vectors)
        whole = streaming.padded(vectors)

        def products(columns: Ints) -> Floats:
            first, last = int(columns.min()), int(columns.max()) + 1
            if last - first > 4 * len(columns):
                return self._cross(vectors, columns)
            product = streaming.streamed_products(whole, self.values, first, last)[: len(vectors)]
            return product if last - first == len(columns) and _span(columns) else product.take(columns - first, axis=1)

        return products

    def _cross(self, vectors: Floats, columns: Ints) -> Floats:
        if (view := self._view(columns)) is not None:
            product = vectors @ view
            return product if view.shape[1] == len(columns) else product.take(columns - columns[0], axis=1)
        product = np.zeros((len(vectors), len(columns)))
        for rows, piece in self._tiles(columns):
            product[:, piece] += vectors[:, rows] @ self._convert(rows, columns[piece])
        return product

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        if (view := self._view(columns)) is not None and view.shape[1] == len(columns):
            return coef @ view.T
        total = np.zeros((len(coef), self.shape[0]))
        for rows, piece in self._tiles(columns):
            total[:, rows] += coef[:, piece] @ self._convert(rows, columns[piece]).T
        return total

    def there_and_back(self, columns: Ints, vectors: Floats, weights: Floats) -> tuple[Floats, Floats]:
        span = _span(columns)
        if not self._by_row or len(vectors) > 1 or span is None or span.stop - span.start > len(columns):
            return super().there_and_back(columns, vectors, weights)
        return _there_and_back(self.values, span.start, vectors[0], weights, max(_TILE_VALUES // self.shape[0], 256))

    def column_sums(self) -> Floats:
        products, columns = self.products_with(np.ones((1, self.shape[0]))), np.arange(self.shape[1])
        with np.errstate(invalid="ignore", over="ignore"):
            return np.concatenate(self.each_block(lambda block: products(columns[block])[0], len(columns), 0.25))

    def group_products(self, columns: Ints, centre: Floats, factor: Floats, starts: Ints, weights: Floats) -> Floats:
        """Small runs of neighbouring columns need no gathering: their products are each row's with its shifts."""
        widest, span = int(np.diff(starts).max()), _span(columns)
        if not self._by_row or widest > _SHIFTS or span is None or span.stop - span.start > len(columns):
            return super().group_products(columns, centre, factor, starts, weights)

        def products(at: slice) -> Floats:
            own = starts[starts.searchsorted(at.start) : starts.searchsorted(at.stop) + 1] - at.start
            return _shifted_products(self.values, span.start + at.start, centre[at], factor[at], own, weights, widest)

        return np.concatenate(parallel_map(products, whole_runs(starts, 1024)))

    def _view(self, columns: Ints) -> Floats | None:
        """The span of the columns, if BLAS can read it in place."""
        span = _span(columns)
        in_place = self.values.dtype == np.float64 and 8 in self.values.strides and min(self.values.strides) > 0
        return self.values[:, span] if span is not None and in_place else None

    def _tiles(self, columns: Ints) -> list[tuple[slice, slice]]:
        return [(rows, piece) for piece in split(len(columns), 512) for rows in split(self.shape[0], 256)]

    def _convert(self, rows: slice, columns: Ints) -> Floats:
        span = _span(columns)
        consecutive = span is not None and span.stop - span.start == len(columns)
        return self.values[rows, span if consecutive else columns].astype(np.float64)


def _read_only(values: Array) -> Array:
    """A view that cannot be written to. Kernels then need one variant for writable and read-only input."""
    view = values.view(np.ndarray)
    view.flags.writeable = False
    return view


def _span(columns: Ints) -> slice | None:
    """The range that ascending columns cover, if they fill at least half of it."""
    if len(columns) and columns[-1] - columns[0] < 2 * len(columns) and (columns[1:] > columns[:-1]).all():
        return slice(int(columns[0]), int(columns[-1]) + 1)
    return None


@kernel
def _gather_from_rows(
    values: Array, first: int, last: int, columns: Ints, centre: Floats, factor: Floats, block: Floats
) -> None:
    for top in range(first, last, 8):  # eight rows fill one cache line of the block
        for j in range(len(columns)):
            column, shift, scale = columns[j], centre[j], factor[j]
            for i in range(top, min(top + 8, last)):
                block[j, i] = (values[i, column] - shift) * scale


@kernel
def _there_and_back(values: Array, first: int, vector: Floats, weights: Floats, width: int) -> tuple[Floats, Floats]:
    """One tile's second use, from the cache, is fused with the next tile's first, so that memory keeps streaming."""
    n, count = len(vector), len(weights)
    width = -(-count // -(-count // width))
    coef, total = np.zeros((1, count)), np.zeros((1, n))
    ahead, behind, previous = np.zeros(width), np.zeros(width), 0
    for offset in range(0, count + width, width):
        start = min(offset, count - width)
        new, old = first + start, first + previous
        for i in range(0, n, 4):
            i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
            x0, x1, x2, x3 = values[i, new:], values[i1, new:], values[i2, new:], values[i3, new:]
            z0, z1, z2, z3 = values[i, old:], values[i1, old:], values[i2, old:], values[i3, old:]
            v0, v1, v2, v3 = vector[i], vector[i1] * (i + 1 < n), vector[i2] * (i + 2 < n), vector[i3] * (i + 3 < n)
            s0, s1, s2, s3 = 0.0, 0.0, 0.0, 0.0
            for j in range(len(ahead)):
                ahead[j] += v0 * x0[j] + v1 * x1[j] + v2 * x2[j] + v3 * x3[j]
                s0, s1, s2, s3 = (
                    s0 + behind[j] * z0[j],
                    s1 + behind[j] * z1[j],
                    s2 + behind[j] * z2[j],
                    s3 + behind[j] * z3[j],
                )
            total[0, i] += s0
            total[0, i1] += s1 * (i + 1 < n)
            total[0, i2] += s2 * (i + 2 < n)
            total[0, i3] += s3 * (i + 3 < n)
        for j in range(width):  # the last tile overlaps the one before it
            behind[j], ahead[j] = ahead[j] * weights[start + j] * (start + j >= offset), 0.0
            coef[0, start + j] += behind[j]
        previous = start
    return coef, total


@kernel
def _sums_from_rows(values: Array, first: int, last: int, weights: Floats, probe: Floats, anchor: int) -> Floats:
    n, sums = len(weights), np.zeros((3, last - first))
    linear, square, product, origin = sums[0], sums[1], sums[2], values[anchor, first:last]
    for i in range(0, n, 4):  # four rows share one update of the sums; the anchor, which adds nothing, pads the last
        i1, i2, i3 = (
            (i + 1 if i + 1 < n else anchor),
            (i + 2 if i + 2 < n else anchor),
            (i + 3 if i + 3 < n else anchor),
        )
        x0, x1, x2, x3 = values[i, first:last], values[i1, first:last], values[i2, first:last], values[i3, first:last]
        w0, w1, w2, w3 = weights[i], weights[i1], weights[i2], weights[i3]
        v0, v1, v2, v3 = probe[i], probe[i1], probe[i2], probe[i3]
        for j in range(len(origin)):
            centre = np.float64(origin[j])
            d0, d1, d2, d3 = x0[j] - centre, x1[j] - centre, x2[j] - centre, x3[j] - centre
            linear[j] += w0 * d0 + w1 * d1 + w2 * d2 + w3 * d3
            square[j] += w0 * d0 * d0 + w1 * d1 * d1 + w2 * d2 * d2 + w3 * d3 * d3
            product[j] += v0 * d0 + v1 * d1 + v2 * d2 + v3 * d3
    return sums


@kernel
def _sums_from_columns(block: Array, weights: Floats, probe: Floats, anchor: int) -> Floats:
    sums = np.zeros((3, len(block)))
    for j in range(len(block)):
        origin, linear, square, product = np.float64(block[j, anchor]), 0.0, 0.0, 0.0
        for i in range(len(weights)):
            deviation = np.float64(block[j, i]) - origin
            linear += weights[i] * deviation
            square += weights[i] * deviation * deviation
            product += probe[i] * deviation
        sums[0, j], sums[1, j], sums[2, j] = linear, square, product
    return sums


@kernel
def _shifted_products(
    values: Array, first: int, centre: Floats, factor: Floats, starts: Ints, weights: Floats, widest: int
) -> Floats:
    n, count = len(weights), len(centre)
    rows, sums = np.zeros((4, count + widest)), np.zeros((widest, count))
    for top in range(0, n, 4):  # four rows share one update of the sums
        for k in range(4):
            row, source, root = (
                rows[k],
                values[min(top + k, n - 1), first:],
                np.sqrt(weights[top + k]) if top + k < n else 0.0,
            )
            for j in range(count):
                row[j] = (source[j] - centre[j]) * root
        for shift in range(widest):
            total, x0, x1, x2, x3 = sums[shift], rows[0, shift:], rows[1, shift:], rows[2, shift:], rows[3, shift:]
            for j in range(count):
                total[j] += rows[0, j] * x0[j] + rows[1, j] * x1[j] + rows[2, j] * x2[j] + rows[3, j] * x3[j]
    packed, place = np.empty(count * widest), 0
    for run in range(len(starts) - 1):
        for a in range(starts[run], starts[run + 1]):
            for b in range(starts[run], starts[run + 1]):
                packed[place], place = sums[abs(a - b), min(a, b)] * factor[a] * factor[b], place + 1
    return packed[:place]
