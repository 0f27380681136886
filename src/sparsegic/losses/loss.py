"""A likelihood bound to a response, its weights and its offset."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import weighted_gram
from sparsegic.losses.families import Family, Likelihood


class Local(NamedTuple):
    """The loss around one linear predictor. Residual and curvature include the rows' weights."""

    deviance: float
    residual: Floats
    """Minus half the deviance's gradient, a row a predictor."""
    curvature: Floats
    """Half its second derivative, one value a data row; or where that is not the whole story, a typical value."""
    exact: Callable[[Floats], Floats] | None = None
    """Computes `hessian`, where rows or predictors are coupled."""
    observed: Floats | None = None
    """The second derivative, where `curvature` is its expectation."""

    @property
    def diagonal(self) -> Floats:
        return self.curvature if self.observed is None else self.observed

    @property
    def root(self) -> Floats:
        """The curvature's square root, kept clear of zero."""
        return np.sqrt(np.maximum(self.curvature, 1e-60))

    @property
    def pearson(self) -> Floats:
        return self.residual / self.root

    def hessian(self, block: Floats) -> Floats:
        """Half the deviance's Hessian in the coefficients of a block's rows, in the order of `flat`."""
        return weighted_gram(block, self.diagonal) if self.exact is None else self.exact(block)


def flat(coef: Floats) -> Floats:
    """Coefficients with a row a predictor as one row, in which each column's stay together."""
    return coef.T.reshape(1, -1)


def unflat(coef: Floats, width: int) -> Floats:
    return coef.reshape(-1, width).T


class Loss(ABC):
    """The deviance of a linear predictor. Responses and predictors have a column a data row.

    `frequency` counts identical observations, so n is its sum. `precision` is relative, and is scaled to mean one.
    """

    def __init__(self, family: Likelihood, data: Floats, precision: Floats, frequency: Floats, offset: Floats) -> None:
        self.family, self.data, self.frequency, self.offset = family, data, frequency, offset
        self.n = float(frequency.sum())
        self.precision = precision * (self.n / (precision @ frequency))
        self.weights = self.precision * frequency
        self.weighted = bool((self.weights != 1).any())
        self.y = data
        """A row a response. `data` may have further rows, such as whether a time was censored."""
        self.width = len(data)
        """The number of linear predictors."""

    @abstractmethod
    def at(self, eta: Floats) -> Local:
        """Evaluate at a linear predictor that does not include the offset."""

    def start(self) -> Floats:
        """First intercepts."""
        return np.zeros(self.width)

    def fenchel_gap(self, eta: Floats, dual: Floats) -> float:
        """The loss's share of a duality gap, for a dual point on the scale of `Local.residual`. This is an estimate."""
        local = self.at(eta)
        return float(np.sum((local.residual - dual) ** 2 / (2 * np.maximum(local.curvature, 1e-12))))

    def metric(self, eta: Floats) -> Floats | None:
        """For coupled predictors: M such that row i's Hessian is close to its curvature times M²."""
        return None

    def to_user(self, values: Floats) -> Floats:
        """From a row a predictor to the rows that users see."""
        return values

    def from_user(self, values: Floats) -> Floats:
        return values

    def with_family(self, family: Likelihood) -> "Loss":
        return type(self)(family, self.data, self.precision, self.frequency, self.offset)

    def with_response(self, y: Floats) -> "Loss":
        """The same rows and weights, with no offset."""
        return type(self)(self.family, y, self.precision, self.frequency, np.zeros_like(self.offset))

    def average(self, values: Floats) -> float:
        """The weighted mean over data rows, and over responses."""
        return float(np.mean(values @ self.weights)) / self.n


class RowLoss(Loss):
    """A sum over the rows of an elementwise family."""

    family: Family

    def __init__(self, family: Family, data: Floats, precision: Floats, frequency: Floats, offset: Floats) -> None:
        super().__init__(family, data, precision, frequency, offset)
        self._least = family.least(data)

    def at(self, eta: Floats) -> Local:
        eta = eta + self.offset
        loss, residual, curvature = self.family.evaluate(self.y, eta)
        deviance, observed = 2 * float(((loss - self._least) @ self.weights).sum()), curvature[0]
        if self.weighted:
            residual, observed = residual * self.weights, observed * self.weights
        if (expected := self.family.expected_curvature(eta[0])) is None:
            return Local(deviance, residual, observed)
        expected = expected * self.weights
        return Local(
            deviance,
            residual,
            expected * (observed.sum() / expected.sum() + 1e-12),
            None,
            observed + 1e-9 * expected,
        )

    def start(self) -> Floats:
        return np.array([self.family.start(self.family.typical(self.y[0], self.weights)) - self.average(self.offset)])

    def fenchel_gap(self, eta: Floats, dual: Floats) -> float:
        return float((self.family.fenchel_gap(self.y, eta + self.offset, dual / self.weights) @ self.weights).sum())
