"""Designs whose rows are a linear map of another design's rows, and the simplest of them: some of those rows."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.design.base import Design, Merge, PieceTask, Products


class View(Design):
    """Passes are cut, run and counted by the parent."""

    def __init__(self, parent: Design, n_rows: int) -> None:
        self.parent, self.shape, self.epsilon = parent, (n_rows, parent.shape[1]), parent.epsilon

    def each_block[Result](
        self, task: Callable[[slice], Result], count: int, width: float = 1, depth: int = 1
    ) -> list[Result]:
        return self.parent.each_block(task, count, width, depth)

    row_gram = Design.folded_row_gram

    def inner_products(self, left: Floats, right: Floats) -> Floats:
        return self.parent.inner_products(left, right)

    def metered(self) -> Self:
        twin = super().metered()
        twin.parent = self.parent.metered()
        return twin

    def record(self, columns: Ints) -> None:
        self.parent.record(columns)

    @property
    def passes(self) -> float:
        return self.parent.passes


class RowSubset(View):
    """Distinct rows in any order. Passes over the parent give the others weight zero, so those must be finite too."""

    def __init__(self, parent: Design, rows: Ints) -> None:
        super().__init__(parent, len(rows))
        self.rows = rows

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        return self.parent.gather(columns, centre, factor).take(self.rows, axis=1)

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        return self.parent.moments(columns, self.pad(weights), self.pad(probe))

    def products_with(self, vectors: Floats) -> Products:
        return self.parent.products_with(self.pad(vectors))

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        return self.parent.combine(columns, coef)[:, self.rows]

    def fold(
        self, task: PieceTask, merge: Merge, columns: Ints, centre: Floats, factor: Floats, pieces: Sequence[slice]
    ) -> Floats:
        rows = self.rows
        return self.parent.fold(lambda block, at: task(block.take(rows, 1), at), merge, columns, centre, factor, pieces)

    def there_and_back(self, columns: Ints, vectors: Floats, weights: Floats) -> tuple[Floats, Floats]:
        coef, combined = self.parent.there_and_back(columns, self.pad(vectors), weights)
        return coef, combined[:, self.rows]

    def group_products(self, columns: Ints, centre: Floats, factor: Floats, starts: Ints, weights: Floats) -> Floats:
        return self.parent.group_products(columns, centre, factor, starts, self.pad(weights))

    def locate_non_finite(self, column: int) -> tuple[int, float] | None:
        return self.parent.locate_non_finite(column)

    def pad(self, vectors: Floats) -> Floats:
        padded = np.zeros((*vectors.shape[:-1], self.parent.shape[0]))
        padded[..., self.rows] = vectors
        return padded
