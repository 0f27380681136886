"""Some rows of a design, without a copy."""

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.design.base import Design


class RowSubset(Design):
    """Passes over the parent give the other rows weight zero, so those must be finite too."""

    def __init__(self, parent: Design, rows: Ints) -> None:
        self.parent, self.rows = parent, rows
        self.shape = len(rows), parent.shape[1]
        self.epsilon = parent.epsilon

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        return self.parent.gather(columns, centre, factor).take(self.rows, axis=1)

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        return self.parent.moments(columns, self.pad(weights), self.pad(probe))

    def cross(self, columns: Ints, vectors: Floats) -> Floats:
        return self.parent.cross(columns, self.pad(vectors))

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        return self.parent.combine(columns, coef)[:, self.rows]

    def row_fourth_powers(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        return self.parent.row_fourth_powers(columns, centre, factor)[self.rows]

    def locate_non_finite(self, column: int) -> tuple[int, float] | None:
        return self.parent.locate_non_finite(column)

    def pad(self, vectors: Floats) -> Floats:
        padded = np.zeros((*vectors.shape[:-1], self.parent.shape[0]))
        padded[..., self.rows] = vectors
        return padded
