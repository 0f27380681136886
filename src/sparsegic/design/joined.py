"""A design with a few computed columns after its own."""

from collections.abc import Callable, Sequence

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic.design.base import Design, Merge, PieceTask, Products
from sparsegic.design.dense import Dense
from sparsegic.design.view import View


class Joined(View):
    def __init__(self, parent: Design, block: Floats) -> None:
        """`block` has a row for each further column."""
        super().__init__(parent, parent.shape[0])
        self._first, self._further = parent.shape[1], Dense(block.T)
        self.shape = parent.shape[0], self._first + len(block)

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        return self._merged(columns, lambda design, own, at: design.gather(own, centre[at], factor[at]))

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        return self._merged(columns, lambda design, own, _: design.moments(own, weights, probe).T).T

    def products_with(self, vectors: Floats) -> Products:
        products = {id(design): design.products_with(vectors) for design in (self.parent, self._further)}
        return lambda columns: self._merged(columns, lambda design, own, _: products[id(design)](own).T).T

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        return np.sum([design.combine(own, coef[:, at]) for design, own, at in self._parts(columns)], axis=0)

    def fold(
        self, task: PieceTask, merge: Merge, columns: Ints, centre: Floats, factor: Floats, pieces: Sequence[slice]
    ) -> Floats:
        fold = self.parent.fold if (columns < self._first).all() else super().fold
        return fold(task, merge, columns, centre, factor, pieces)

    def group_products(self, columns: Ints, centre: Floats, factor: Floats, starts: Ints, weights: Floats) -> Floats:
        """The runs of further columns must come last."""
        packed = []
        for design, own, at in self._parts(columns):
            cuts = starts[starts.searchsorted(at.argmax()) :] - at.argmax()
            packed.append(design.group_products(own, centre[at], factor[at], cuts[cuts <= len(own)], weights))
        return np.concatenate(packed)

    def record(self, columns: Ints) -> None:
        self.parent.record(columns[columns < self._first])

    def _parts(self, columns: Ints) -> list[tuple[Design, Ints, Bools]]:
        """Each design that has some of the columns, with its own numbers for them and their places."""
        further = columns >= self._first
        parts = [(self.parent, columns[~further], ~further), (self._further, columns[further] - self._first, further)]
        return [part for part in parts if len(part[1])] or parts[:1]

    def _merged(self, columns: Ints, rows_of: Callable[[Design, Ints, Bools], Floats]) -> Floats:
        blocks = [(rows_of(*part), part[2]) for part in self._parts(columns)]
        if len(blocks) == 1:
            return blocks[0][0]
        merged = np.empty((len(columns), blocks[0][0].shape[1]))
        for block, at in blocks:
            merged[at] = block
        return merged
