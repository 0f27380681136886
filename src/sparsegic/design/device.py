"""An array on a GPU, or any other that follows the array API standard. Passes run there, and X stays there."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sparsegic._arrays import Floats, Ints, positions_in, runs_by_size, starts_of
from sparsegic._foreign import is_instance
from sparsegic._threads import split
from sparsegic.design.base import Design, Products
from sparsegic.errors import InputError, require

_PIECE_VALUES = 1 << 25  # converted to float64 at a time
_HOST_VALUES = 1 << 24  # of products, in one step of a pass
_WORTH_SENDING = 64  # rows of a block; with fewer, the copy takes longer than the product


def is_on_device(values: Any) -> bool:
    """A tensor in main memory is not: NumPy reads that in place."""
    if is_instance(values, "torch.Tensor"):
        return bool(values.device.type != "cpu")
    return is_instance(values, "cupy.ndarray", "array_api_strict._array_object.Array")


def to_host(values: Any) -> Any:
    """Arrays of a GPU library as NumPy arrays, and anything else as it is."""
    if is_instance(values, "torch.Tensor"):
        return values.detach().cpu().numpy()
    if is_instance(values, "cupy.ndarray"):
        return values.get()
    return np.from_dlpack(values, device="cpu", copy=True) if is_on_device(values) else values


class OnDevice(Design):
    def __init__(self, values: Any) -> None:
        compat = require("array_api_compat", "gpu")
        self.values = values.detach() if is_instance(values, "torch.Tensor") else values
        self._device = compat.device(values)
        self._xp = xp = compat.array_namespace(values)
        self.shape = values.shape[0], values.shape[1]
        if xp.isdtype(values.dtype, "complex floating"):
            raise InputError(f"X must hold real numbers, not {values.dtype}")
        if xp.isdtype(values.dtype, "real floating"):
            self.epsilon = max(self.epsilon, float(xp.finfo(values.dtype).eps))

    def each_block[Result](
        self, task: Callable[[slice], Result], count: int, width: float = 1, depth: int = 1
    ) -> list[Result]:
        return [task(block) for block in split(count, int(_HOST_VALUES / (max(width, 1) * max(depth, 8))))]

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        parts = [to_host(block).T for _, block in self._standardized(columns, centre, factor)]
        return np.ascontiguousarray(np.vstack([np.zeros((0, self.shape[0])), *parts]))

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        anchor, vectors, sums = (
            int(weights.argmax()),
            self._send(np.array([weights, probe])),
            np.empty((3, len(columns))),
        )
        with np.errstate(invalid="ignore", over="ignore"):
            for at, block in self._pieces(columns):
                deviations = block - block[anchor, :]  # so a large mean cancels no digits
                (linear, product), square = to_host(vectors @ deviations), to_host(vectors[0, :] @ deviations**2)
                sums[:, at] = linear + to_host(block[anchor, :]), square - linear**2, product
        return sums

    def products_with(self, vectors: Floats) -> Products:
        sent = self._send(vectors)
        return lambda columns: np.hstack([vectors[:, :0], *(to_host(sent @ x) for _, x in self._pieces(columns))])

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        parts = (self._send(coef[:, at]) @ block.T for at, block in self._pieces(columns))
        return self._total(parts, len(coef), self.shape[0])

    def row_gram(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        parts = (block @ block.T for _, block in self._standardized(columns, centre, factor))
        return self._total(parts, self.shape[0], self.shape[0])

    def group_products(self, columns: Ints, centre: Floats, factor: Floats, starts: Ints, weights: Floats) -> Floats:
        offsets, root = starts_of(np.diff(starts) ** 2), self._send(np.sqrt(weights)[:, None])
        packed, singles = np.empty(offsets[-1]), np.flatnonzero(np.diff(starts) == 1)
        for runs, positions in [(singles, starts[singles, None]), *runs_by_size(starts)]:
            for some in split(len(runs), _PIECE_VALUES // (self.shape[0] * positions.shape[1])):
                own = positions[some].ravel()
                block = (self._take(columns[own]) - self._send(centre[own])) * self._send(factor[own]) * root
                members = self._xp.reshape(block.T, (*positions[some].shape, -1))
                packed[positions_in(offsets, runs[some])] = to_host(
                    members @ self._xp.matrix_transpose(members)
                ).ravel()
        return packed

    def inner_products(self, left: Floats, right: Floats) -> Floats:
        if min(len(left), len(right)) < _WORTH_SENDING:
            return super().inner_products(left, right)
        sent = self._send(left)
        return to_host(sent @ (sent if right is left else self._send(right)).T)

    def _send(self, values: Any) -> Any:
        return self._xp.asarray(np.ascontiguousarray(values), device=self._device)

    def _take(self, columns: Ints) -> Any:
        first = int(columns[0])
        if np.array_equal(columns, np.arange(first, first + len(columns))):
            block = self.values[:, first : first + len(columns)]
        else:
            block = self._xp.take(self.values, self._send(columns), axis=1)
        return self._xp.astype(block, self._xp.float64, copy=False)

    def _pieces(self, columns: Ints) -> Iterator[tuple[slice, Any]]:
        return ((at, self._take(columns[at])) for at in split(len(columns), _PIECE_VALUES // self.shape[0]))

    def _standardized(self, columns: Ints, centre: Floats, factor: Floats) -> Iterator[tuple[slice, Any]]:
        return ((at, (x - self._send(centre[at])) * self._send(factor[at])) for at, x in self._pieces(columns))

    def _total(self, parts: Iterator[Any], *shape: int) -> Floats:
        return to_host(sum(parts, self._xp.zeros(shape, dtype=self._xp.float64, device=self._device)))
