"""A NumPy array of any real dtype and memory order."""

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._jit import kernel
from sparsegic._threads import parallel_map, split
from sparsegic.design.base import Design

_CACHED_VALUES = 1 << 17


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

    def moments(self, columns: Ints, weights: Floats) -> tuple[Floats, Floats]:
        # Sums are taken about the heaviest row, so a large mean cancels no digits.
        anchor = int(weights.argmax())
        span = _span(columns)
        if span is not None and self._by_row:
            sums = _sums_from_rows(self.values, span.start, span.stop, weights, anchor)[:, columns - span.start]
        elif span is not None and self._by_column:
            sums = _sums_from_columns(self.values.T[span], weights, anchor)[:, columns - span.start]
        else:
            pieces = (self.read(columns[piece]) for piece in split(len(columns), _CACHED_VALUES // self.shape[0]))
            sums = np.hstack([_sums_from_columns(_read_only(piece), weights, anchor) for piece in pieces])
        with np.errstate(invalid="ignore", over="ignore"):
            return self.values[anchor, columns] + sums[0], sums[1] - sums[0] ** 2

    def cross(self, columns: Ints, vectors: Floats) -> Floats:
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
def _sums_from_rows(values: Array, first: int, last: int, weights: Floats, anchor: int) -> Floats:
    sums = np.zeros((2, last - first))
    linear, square, origin = sums[0], sums[1], values[anchor, first:last]
    for i in range(len(weights)):
        row, weight = values[i, first:last], weights[i]
        for j in range(len(row)):
            deviation = np.float64(row[j]) - np.float64(origin[j])
            linear[j] += weight * deviation
            square[j] += weight * deviation * deviation
    return sums


@kernel
def _sums_from_columns(block: Array, weights: Floats, anchor: int) -> Floats:
    sums = np.zeros((2, len(block)))
    for j in range(len(block)):
        origin, linear, square = np.float64(block[j, anchor]), 0.0, 0.0
        for i in range(len(weights)):
            deviation = np.float64(block[j, i]) - origin
            linear += weights[i] * deviation
            square += weights[i] * deviation * deviation
        sums[0, j], sums[1, j] = linear, square
    return sums
