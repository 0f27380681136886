"""Genotypes as expected counts from 0 to 2, which are read a few markers at a time."""

from collections.abc import Callable

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._jit import kernel
from sparsegic._threads import split
from sparsegic.design.calls import Calls, Sums
from sparsegic.design.dense import Dense

_PIECE_VALUES, _LEAST_MARKERS = 1 << 18, 64


class Dosages(Calls):
    def __init__(self, read: Callable[[Ints], Array], n_samples: int, markers: Ints) -> None:
        """`read` gives a single-precision row for each of some markers, in which a missing call is negative or NaN."""
        super().__init__(n_samples, markers)
        self._read = read

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        block = np.empty((len(columns), self.shape[0]))
        for at in self._pieces(columns):
            _standardize(
                self._read(self.markers[columns[at]]), self.fill[columns[at]], centre[at], factor[at], block[at]
            )
        return block

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        blocks = (self._filled(columns[at]) for at in self._pieces(columns))
        return np.hstack([Dense(block.T).moments(np.arange(len(block)), weights, probe) for block in blocks])

    def sums_with(self, vectors: Floats) -> Sums:
        by_sample = np.ascontiguousarray(vectors.T)

        def sums(columns: Ints) -> Floats:
            result = np.zeros((2, len(columns), len(vectors)))
            for at in self._pieces(columns):
                present = _without_gaps(self._read(self.markers[columns[at]]), by_sample, result[1, at])
                result[0, at] = present @ by_sample
            return result.mT

        return sums

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        parts = (coef[:, at] @ self._filled(columns[at]) for at in self._pieces(columns))
        return sum(parts, np.zeros((len(coef), self.shape[0])))

    def _filled(self, columns: Ints) -> Floats:
        return self.gather(columns, np.zeros(len(columns)), np.ones(len(columns)))

    def _pieces(self, columns: Ints) -> list[slice]:
        return split(len(columns), max(_PIECE_VALUES // self.shape[0], _LEAST_MARKERS))


@kernel
def _standardize(values: Array, fill: Floats, centre: Floats, factor: Floats, block: Floats) -> None:
    for j in range(len(values)):
        source, row, usual, shift, scale = values[j], block[j], fill[j], centre[j], factor[j]
        for i in range(len(source)):
            row[i] = ((source[i] if source[i] >= 0 else usual) - shift) * scale


@kernel
def _without_gaps(values: Array, by_sample: Floats, missed: Floats) -> Floats:
    """The values with zeros for the missing ones, whose samples' rows are added to `missed`."""
    block = np.empty(values.shape)
    for j in range(len(values)):
        source, row, n_present = values[j], block[j], 0
        for i in range(len(source)):
            row[i] = source[i] if source[i] >= 0 else 0.0
            n_present += source[i] >= 0
        for i in range(len(source) if n_present < len(source) else 0):
            if not source[i] >= 0:
                for k in range(by_sample.shape[1]):
                    missed[j, k] += by_sample[i, k]
    return block
