"""Genotypes as counts of an allele, some of which are missing, and several files of them side by side."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from typing import Self

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.design.base import Design, Products, total

Sums = Callable[[Ints], Floats]


class Calls(Design):
    """The columns are the stored `markers`, and `fill` stands in for each one's missing calls."""

    def __init__(self, n_samples: int, markers: Ints) -> None:
        self.markers, self.fill, self.shape = markers, np.zeros(len(markers)), (n_samples, len(markers))

    @abstractmethod
    def sums_with(self, vectors: Floats) -> Sums:
        """From columns to two blocks: the vectors' products with the calls, and their sums over the missing ones."""

    def taking(self, columns: Ints, fill: Floats) -> Self:
        twin = copy(self)
        twin.markers, twin.fill, twin.shape = self.markers[columns], fill, (self.shape[0], len(columns))
        return twin

    def products_with(self, vectors: Floats) -> Products:
        sums = self.sums_with(vectors)

        def products(columns: Ints) -> Floats:
            present, missed = sums(columns)
            return present + missed * self.fill[columns]

        return products

    def tally(self, rows: Ints) -> Floats:
        """Two rows: each marker's copies of the counted allele, and its missing calls, among the given samples."""
        sums = self.sums_with(np.bincount(rows, minlength=self.shape[0])[None].astype(float))
        parts = self.each_block(lambda block: sums(np.arange(block.start, block.stop))[:, 0], self.shape[1])
        return np.hstack([np.zeros((2, 0)), *parts])


class SideBySide(Calls):
    """The same samples in several stores. A stored marker's number runs through all of them in turn."""

    def __init__(self, parts: list[Calls]) -> None:
        self._parts, self._starts = parts, np.cumsum([0, *(part.shape[1] for part in parts)])
        super().__init__(parts[0].shape[0], np.arange(self._starts[-1]))

    @property
    def column_cost(self) -> int:
        return max(part.column_cost for part in self._parts)

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        block = np.empty((len(columns), self.shape[0]))
        for places, part in self._by_part(columns):
            own = part.gather(np.arange(len(places)), centre[places], factor[places])
            if len(places) == len(columns):
                return own
            block[places] = own
        return block

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        moments = np.empty((3, len(columns)))
        for places, part in self._by_part(columns):
            moments[:, places] = part.moments(np.arange(len(places)), weights, probe)
        return moments

    def sums_with(self, vectors: Floats) -> Sums:
        def sums(columns: Ints) -> Floats:
            result = np.empty((2, len(vectors), len(columns)))
            for places, part in self._by_part(columns):
                result[:, :, places] = part.sums_with(vectors)(np.arange(len(places)))
            return result

        return sums

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        parts = (part.combine(np.arange(len(places)), coef[:, places]) for places, part in self._by_part(columns))
        return total([np.zeros((len(coef), self.shape[0])), *parts])

    def _by_part(self, columns: Ints) -> Iterator[tuple[Ints, Calls]]:
        """The places among the columns that each store has, and those columns alone."""
        markers = self.markers[columns]
        owners = self._starts.searchsorted(markers, "right") - 1
        for owner in np.unique(owners).tolist():
            places = np.flatnonzero(owners == owner)
            yield places, self._parts[owner].taking(markers[places] - self._starts[owner], self.fill[columns[places]])
