"""A family bound to a response, its weights and its offset."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.losses.families import Family


class Local(NamedTuple):
    """The loss around one linear predictor. Residual and curvature include the rows' weights."""

    deviance: float
    residual: Floats
    """Minus half the deviance's gradient, a row a response."""
    curvature: Floats
    """Half its second derivative, one value a data row."""

    @property
    def root(self) -> Floats:
        """The curvature's square root, kept clear of zero."""
        return np.sqrt(np.maximum(self.curvature, 1e-60))

    @property
    def pearson(self) -> Floats:
        return self.residual / self.root


class Loss:
    """The deviance of a linear predictor. Responses and predictors have a row a response and a column a data row.

    `frequency` counts identical observations, so n is its sum. `precision` is relative, and is scaled to mean one.
    """

    def __init__(self, family: Family, y: Floats, precision: Floats, frequency: Floats, offset: Floats) -> None:
        self.family, self.y, self.frequency, self.offset = family, y, frequency, offset
        self.n = float(frequency.sum())
        self.precision = precision * (self.n / (precision @ frequency))
        self.weights = self.precision * frequency
        self.weighted = bool((self.weights != 1).any())
        self._least = family.least(y)

    def with_response(self, y: Floats) -> "Loss":
        """The same rows and weights, with no offset."""
        return Loss(self.family, y, self.precision, self.frequency, np.zeros_like(self.offset))

    def at(self, eta: Floats) -> Local:
        """Evaluate at a linear predictor that does not include the offset."""
        loss, residual, curvature = self.family.evaluate(self.y, eta + self.offset)
        deviance = 2 * float(((loss - self._least) @ self.weights).sum())
        if self.weighted:
            return Local(deviance, residual * self.weights, curvature[0] * self.weights)
        return Local(deviance, residual, curvature[0])

    def fenchel_gap(self, eta: Floats, dual: Floats) -> float:
        """The loss's share of a duality gap, for a dual point on the scale of `Local.residual`."""
        return float((self.family.fenchel_gap(self.y, eta + self.offset, dual / self.weights) @ self.weights).sum())

    def average(self, values: Floats) -> float:
        """The weighted mean over data rows, and over responses."""
        return float(np.mean(values @ self.weights)) / self.n
