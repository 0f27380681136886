"""A design whose rows are mixed by a linear map. The map acts on vectors and gathered blocks, never on all of X."""

from collections.abc import Callable

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._threads import split
from sparsegic.design.base import GATHER_VALUES, Design
from sparsegic.design.standardized import Standardized

Map = Callable[[Floats], Floats]


class RowTransform:
    """A whitening map, then the reflection and scaling that take the whitened constant back to the constant.

    Those keep the rows white, and make the whitened problem an ordinary one with the same intercept.
    """

    def __init__(self, forward: Map, adjoint: Map, n: int) -> None:
        self._forward, self._adjoint = forward, adjoint
        constant = forward(np.ones((1, n)))[0]
        self.scale = float(np.sqrt(n / (constant @ constant)))
        normal = self.scale * constant - 1
        self._normal = normal * np.sqrt(2 / (normal @ normal)) if normal @ normal > 1e-20 else 0 * normal

    def apply(self, block: Floats) -> Floats:
        return self._reflect(self._forward(block))

    def adjoint(self, block: Floats) -> Floats:
        return self._adjoint(self._reflect(block))

    def _reflect(self, block: Floats) -> Floats:
        return np.ascontiguousarray(self.scale * (block - np.outer(block @ self._normal, self._normal)))


class Whitened(Design):
    def __init__(self, parent: Standardized, transform: RowTransform) -> None:
        self.parent, self.transform = parent, transform
        self.shape, self.epsilon = parent.design.shape, parent.design.epsilon
        self._latest: tuple[Floats, Floats] | None = None

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        block = self._centred(columns)
        block += (self.parent.mean[columns] - centre)[:, None]
        block *= factor[:, None]
        return block

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        sums = np.empty((3, len(columns)))
        for piece in split(len(columns), max(GATHER_VALUES // self.shape[0], 128)):
            block = self._centred(columns[piece])
            mean = block @ weights
            sums[:, piece] = mean + self.parent.mean[columns[piece]], block**2 @ weights - mean**2, block @ probe
        return sums

    def cross(self, columns: Ints, vectors: Floats) -> Floats:
        # All blocks of a pass share their vectors, so these are transformed once.
        if (latest := self._latest) is None or latest[0] is not vectors:
            latest = self._latest = vectors, self.transform.adjoint(vectors)
        return self.parent.design.cross(columns, latest[1])

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        return self.transform.apply(self.parent.design.combine(columns, coef))

    def _centred(self, columns: Ints) -> Floats:
        return self.transform.apply(
            self.parent.design.gather(columns, self.parent.mean[columns], self.parent.varies[columns] * 1.0)
        )
