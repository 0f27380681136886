"""Array types, and helpers for arrays that are cut into consecutive runs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

_SPARE_VALUES = 1_500_000


def starts_of(sizes: Ints) -> Ints:
    """Where each run begins, followed by the total length."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def positions_in(starts: Ints, runs: Ints) -> Ints:
    """All positions of the chosen runs, run by run."""
    first = starts[runs]
    sizes = starts[runs + 1] - first
    ends = sizes.cumsum()
    return (first - ends + sizes).repeat(sizes) + np.arange(ends[-1] if len(ends) else 0)


def runs_by_size(starts: Ints) -> Iterator[tuple[Ints, Ints]]:
    """For each size above one: the runs of that size and their positions, a row a run."""
    sizes = starts[1:] - starts[:-1]
    for size in sorted(set(sizes[sizes > 1].tolist())):
        runs = np.flatnonzero(sizes == size)
        yield runs, starts[runs, None] + np.arange(size)


def run_norms(values: Floats, starts: Ints) -> Floats:
    """The Frobenius norm of each run of columns, over the last two axes. No run may be empty."""
    if values.shape[-2:] == (1, len(starts) - 1):
        return np.abs(values[..., 0, :])
    squares = np.einsum("...ij,...ij->...j", values, values)
    if squares.shape[-1] != len(starts) - 1:
        squares = np.add.reduceat(squares, starts[:-1], axis=-1)
    return np.sqrt(squares)


def largest(scores: Floats, count: int) -> Ints:
    """Positions of the `count` largest scores above −∞, best first and the earlier of equals first."""
    if count <= 0:
        return np.zeros(0, np.int64)
    cutoff = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    (chosen,) = (scores >= cutoff if cutoff > -np.inf else scores > cutoff).nonzero()
    return chosen[(-scores[chosen]).argsort(kind="stable")[:count]]


def aligned(count: int, length: int, dtype: Any) -> Array:
    """An unfilled block that starts on a cache line, which doubles how fast whole lines of it load."""
    space = np.empty(count * length * np.dtype(dtype).itemsize + 64, np.uint8)
    skip = -space.__array_interface__["data"][0] % 64
    return space[skip : skip - 64].view(dtype).reshape(count, length)


class GrowingRows:
    """A block that rows are appended to, and padded with zeros. While it is small it keeps spare room."""

    def __init__(self, length: int, dtype: Any) -> None:
        self.rows = self._space = np.zeros((0, length), dtype)

    def append(self, new: Array) -> Array:
        (known, length), needed = self.rows.shape, len(self.rows) + len(new)
        if known == 0 and new.dtype == self.rows.dtype and new.shape[1] == length:
            self._space = new
        else:
            if needed > len(self._space):
                spare = min(needed // 2, _SPARE_VALUES // length) if 100 * length < _SPARE_VALUES else 0
                self._space = aligned(needed + spare, length, self.rows.dtype)
                self._space[:known] = self.rows
            self._space[known:needed, : new.shape[1]], self._space[known:needed, new.shape[1] :] = new, 0
        self.rows = self._space[:needed]
        return self.rows
