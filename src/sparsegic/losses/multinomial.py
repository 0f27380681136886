"""Several classes. K classes have K − 1 predictors: orthonormal contrasts, which treat all classes alike."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import helmert
from scipy.special import logsumexp, softmax, xlogy

from sparsegic._arrays import Floats
from sparsegic._linalg import inner_products
from sparsegic._threads import split
from sparsegic.losses.families import Likelihood
from sparsegic.losses.loss import Local, Loss
from sparsegic.losses.sample import Sample

_BLOCK_VALUES = 2_000_000


@dataclass(frozen=True)
class Multinomial(Likelihood):
    """Each variable has a coefficient for each class, and those sum to zero."""

    name = "multinomial"
    has_classes = True
    takes_offset = False

    def mean(self, eta: Floats) -> Floats:
        return softmax(eta, axis=-1)


class MultinomialLoss(Loss):
    """`data` has a row of indicators for each class."""

    def __init__(self, family: Likelihood, data: Floats, precision: Floats, frequency: Floats, offset: Floats) -> None:
        super().__init__(family, data, precision, frequency, offset)
        self.y, self.width = (np.arange(len(data)) @ data)[None], len(data) - 1
        self._contrasts = helmert(len(data))
        self.outputs = self._contrasts.T
        self._observed = self.from_user(data)

    def at(self, eta: Floats) -> Local:
        losses, chances = self._evaluate(eta)
        residual = (self._observed - self.from_user(chances)) * self.weights
        curvature = np.einsum("ij,ij->j", chances, 1 - chances) * self.weights / self.width
        return Local(
            2 * float(losses @ self.weights), residual, curvature, partial(self._hessian, chances), None, chances
        )

    def start(self) -> Floats:
        return self.from_user(np.log(self.data @ self.weights))

    def sample(self, null: Local, n_columns: int) -> Sample:
        return self._of_classes(super().sample(null, n_columns), null, 1 / (self.width + 1))

    def fenchel_gap(self, eta: Floats, dual: Floats) -> float:
        scores, shifted = self.to_user(eta), np.maximum(self.data - self.to_user(dual / self.weights), 0)
        gaps = logsumexp(scores, axis=0) + np.sum(xlogy(shifted, shifted) - shifted * scores, axis=0)
        return float(gaps @ self.weights)

    def metric(self, eta: Floats) -> Floats:
        chances = self._evaluate(eta)[1]
        weighted = chances * self.weights
        values, vectors = np.linalg.eigh(
            self.from_user(self.from_user(np.diag(weighted.sum(1)) - weighted @ chances.T).T)
        )
        return vectors * np.sqrt(np.maximum(values / max(values.mean(), 1e-300), 1e-6)) @ vectors.T

    def _evaluate(self, eta: Floats) -> tuple[Floats, Floats]:
        scores = self.to_user(eta)
        scores -= scores.max(axis=0)
        totals = (odds := np.exp(scores)).sum(axis=0)
        return np.log(totals) - np.einsum("ij,ij->j", scores, self.data), odds / totals

    def _hessian(self, chances: Floats, block: Floats) -> Floats:
        """A row's Hessian is the covariance of the contrasts under its chances."""
        (size, n), contrasts = block.shape, self._contrasts
        hessian, by_class = np.zeros((size * self.width,) * 2), np.zeros((size * len(chances), size))
        for rows in split(n, _BLOCK_VALUES // (size * len(chances))):
            rooted = block[:, rows] * np.sqrt(self.weights[rows])
            by_class += inner_products((rooted[:, None] * chances[:, rows]).reshape(len(by_class), -1), rooted)
            means = (rooted[:, None] * self.from_user(chances[:, rows])).reshape(len(hessian), -1)
            hessian -= inner_products(means, means)
        for own, squares in zip(hessian.reshape(size, self.width, -1), by_class.reshape(size, -1, size), strict=True):
            own += contrasts @ (squares[:, :, None] * contrasts.T[:, None]).reshape(len(chances), -1)
        return hessian
