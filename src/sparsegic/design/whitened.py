"""A design whose rows are mixed by a linear map. The map acts on vectors and gathered blocks, never on all of X."""

from collections.abc import Callable, Sequence
from threading import Lock

import numpy as np
from scipy.linalg import blas

from sparsegic._arrays import Floats, Ints
from sparsegic.design.base import Merge, PieceTask, Products
from sparsegic.design.standardized import Standardized
from sparsegic.design.view import View

Map = Callable[[Floats], Floats]

_SAMPLED_COLUMNS = 256


class RowTransform:
    """A whitening map, then the reflection and scaling that take the whitened constant back to the constant.

    Those keep the rows white, and make the whitened problem an ordinary one with the same intercept.
    """

    def __init__(self, forward: Map, adjoint: Map, n: int, mean_weights: Floats | None = None) -> None:
        """With `mean_weights`, a block keeps its means under those, and so the intercept is the plain one."""
        self._forward, self._adjoint, self._mean_weights = forward, adjoint, mean_weights
        constant = forward(np.ones((1, n)))[0]
        self.scale = float(np.sqrt(n / (constant @ constant)))
        normal = self.scale * constant - 1
        self._normal = normal * np.sqrt(2 / (normal @ normal)) if normal @ normal > 1e-20 else 0 * normal

    def apply(self, block: Floats) -> Floats:
        white = self._reflect(self._forward(block))
        if self._mean_weights is not None:
            white += (block @ self._mean_weights - white.mean(axis=1))[:, None]
        return white

    def adjoint(self, block: Floats) -> Floats:
        if self._mean_weights is None:
            return self._adjoint(self._reflect(block))
        centred = block - block.mean(axis=1, keepdims=True)
        return self._adjoint(self._reflect(centred)) + np.outer(block.sum(axis=1), self._mean_weights)

    def _reflect(self, block: Floats) -> Floats:
        reflected = np.multiply(block, self.scale, order="C", dtype=float)
        if len(block):  # in place
            blas.dger(-1.0, self._normal, reflected @ self._normal, a=reflected.T, overwrite_a=True)
        return reflected


class Whitened(View):
    """Where whitening every column would cost too much, `estimated` takes their variances from a sample's.

    Those only scale the columns, so fits stay exact. A pass's scores are then approximate.
    """

    def __init__(self, source: Standardized, transform: RowTransform, estimated: bool = False) -> None:
        super().__init__(source.design, source.n_rows)
        self.source, self.transform, self.estimated = source, transform, estimated
        self._estimator: tuple[Products, float] | None = None
        self._lock = Lock()

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        block = self.parent.gather(columns, self.source.mean[columns], self.source.varies[columns] * 1.0)
        return _restandardized(self.transform, block, self.source.mean[columns] - centre, factor)

    def fold(
        self, task: PieceTask, merge: Merge, columns: Ints, centre: Floats, factor: Floats, pieces: Sequence[slice]
    ) -> Floats:
        transform, mean, varies = self.transform, self.source.mean[columns], self.source.varies[columns]

        def whitened(block: Floats, at: slice) -> Floats:
            return task(_restandardized(transform, block, mean[at] - centre[at], factor[at]), at)

        return self.parent.fold(whitened, merge, columns, mean, varies * 1.0, pieces)

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        if not self.estimated:
            return self._exact_moments(columns, weights, probe)
        with self._lock:  # all blocks of the pass share the weights and the probe
            products, ratio = self._estimator = self._estimator or self._calibrate(weights, probe)
        mean, product = products(columns)
        return np.array([mean, ratio * self.source.deviation[columns] ** 2 * self.source.varies[columns], product])

    def products_with(self, vectors: Floats) -> Products:
        return self.parent.products_with(self.transform.adjoint(vectors))

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        return self.transform.apply(self.parent.combine(columns, coef))

    def _exact_moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        def measure(block: Floats, _: slice) -> Floats:
            mean = block @ weights
            return np.array([mean, block**2 @ weights - mean**2, block @ probe])

        mean = self.source.mean[columns]
        sums = self.fold(measure, np.hstack, columns, mean, np.ones(len(columns)), self.pieces(len(columns), 128))
        sums[0] += mean
        return sums

    def _calibrate(self, weights: Floats, probe: Floats) -> tuple[Products, float]:
        varying = np.flatnonzero(self.source.varies)
        sample = varying[:: len(varying) // _SAMPLED_COLUMNS + 1]
        ratios = self._exact_moments(sample, weights, probe)[1] / self.source.deviation[sample] ** 2
        return self.products_with(np.array([weights, probe])), float(np.median(ratios))


def _restandardized(transform: RowTransform, centred: Floats, shift: Floats, factor: Floats) -> Floats:
    block = transform.apply(centred)
    block += shift[:, None]
    block *= factor[:, None]
    return block
