"""The loss of one observation, for each kind of response."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, xlogy

from sparsegic._arrays import Bools, Floats
from sparsegic._jit import lean_kernel
from sparsegic.errors import InputError

_SETTLED = 1e-6  # a smaller relative change of a parameter is none


def bounded_exp(eta: Floats) -> Floats:
    return np.exp(np.minimum(eta, 300))  # a line search may try any step


def require_rows(allowed: Bools, y: Floats, rule: str) -> None:
    if len(outside := np.flatnonzero(~allowed)):
        raise InputError(f"{rule}; y is {y.flat[outside[0]]:g} at row {outside[0]}")


class Likelihood:
    """What is known of a kind of response before there are data. Other code asks these attributes, not the class."""

    name = "custom"
    quadratic = False
    """Whether the loss is (y − η)²/2 with an unknown noise variance."""
    free_scale = False
    """Whether the deviance has no unit of its own, so that every criterion judges it as a residual sum of squares."""
    ridge = 0.04
    """Added to the deviance, times the squared standardized coefficients, so that every candidate has a finite fit."""
    rounding = 0.0
    """The rounding error of one row's deviance, where that does not shrink with the deviance."""
    fits_any_norm = False
    """Whether a low rank or a user's norm can be fitted, and not only sets of columns."""
    has_classes = False
    counts_trials = False
    """Whether the frequency of a response between 0 and 1 is its number of trials."""
    is_censored = False
    takes_offset = True
    link: ClassVar[str | None] = None
    """The scale of the linear predictor, "log" or "logit", where it is known not to be that of y."""

    def mean(self, eta: Floats) -> Floats:
        """The prediction at η."""
        return eta

    def check(self, y: Floats) -> None:
        """Raise InputError if y is outside the family's range."""

    def own_parameters(self) -> dict[str, float]:
        return {}

    def own_scores(self, y: Floats, predicted: Floats, shares: Floats) -> dict[str, float]:
        """Measures of prediction error that suit this family alone."""
        return {}

    def reestimated(self, y: Floats, eta: Floats, weights: Floats, df: float) -> Self:
        """The family with its own parameter estimated from a fit, or itself if none is left to the data."""
        return self


class Family(Likelihood, ABC):
    """A smooth convex loss of a response y and a linear predictor η, on the scale of a negative log-likelihood.

    Every method works elementwise, and only `evaluate` must be written.
    """

    fits_any_norm = True

    @abstractmethod
    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """The loss, its negative derivative in η (the residual), and its second derivative."""

    def expected_curvature(self, eta: Floats) -> Floats | None:
        """Where the second derivative depends on y: its mean given η, up to a factor."""
        return None

    def typical(self, y: Floats, weights: Floats) -> float:
        """What `start` is given."""
        return float(y @ weights / weights.sum())

    def start(self, mean: float) -> float:
        """A first intercept, given the mean of y."""
        return 0.0

    def least(self, y: Floats) -> Floats:
        """The infimum of the loss over η. The deviance is twice the loss's excess over it."""
        return np.zeros_like(y)

    def fenchel_gap(self, y: Floats, eta: Floats, dual: Floats) -> Floats:
        """How far loss(η) + dual·η is above its minimum over η. This default is a second-order estimate."""
        _, residual, curvature = self.evaluate(y, eta)
        return (residual - dual) ** 2 / (2 * np.maximum(curvature, 1e-12))

    def unsmoothed(self, y: Floats, block: Floats, coef: Floats, weights: Floats) -> Floats:
        """Where `evaluate` is a smooth stand-in for the true loss: the true loss's coefficients, from its own."""
        return coef


class Scaled(Family):
    """A family whose spread is unknown, so that its deviance is judged as a residual sum of squares is.

    Each is a dataclass with a field for its parameter, and one that says whether that was `estimated` from data.
    """

    parameter_name: ClassVar[str]
    free_scale = True
    fits_any_norm = False
    ridge = 0.0
    estimated: bool

    def __post_init__(self) -> None:
        if not 0 < self.parameter < np.inf:
            raise InputError(f"{self.parameter_name} must be positive, not {self.parameter}")

    @abstractmethod
    def estimate(self, y: Floats, eta: Floats, weights: Floats, df: float) -> float:
        """The parameter, from a fit that leaves `df` degrees of freedom."""

    @property
    def parameter(self) -> float:
        return 1.0 if (value := getattr(self, self.parameter_name)) is None else value

    def own_parameters(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "estimated"}

    def reestimated(self, y: Floats, eta: Floats, weights: Floats, df: float) -> Self:
        if not self.estimated and getattr(self, self.parameter_name) is not None:
            return self
        value = float(self.estimate(y, eta, weights, df))
        if self.estimated and abs(np.log(value / self.parameter)) < _SETTLED:
            return self
        return type(self)(**vars(self) | {self.parameter_name: value, "estimated": True})


class _Canonical(Family):
    """An exponential family with its canonical link, where tilting the loss amounts to shifting y."""

    bounds = (-np.inf, np.inf)

    def fenchel_gap(self, y: Floats, eta: Floats, dual: Floats) -> Floats:
        shifted = np.clip(y - dual, *self.bounds)
        return self.evaluate(shifted, eta)[0] - self.least(shifted)

    def check(self, y: Floats) -> None:
        low, high = self.bounds
        allowed = "counts, which cannot be negative" if high == np.inf else "two classes, or proportions"
        require_rows((y >= low) & (y <= high), y, f"the {self.name} family needs {allowed}")


class Gaussian(_Canonical):
    """Least squares."""

    name = "gaussian"
    quadratic = free_scale = True
    ridge = 0.0

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        residual = y - eta
        return 0.5 * residual**2, residual, np.ones_like(residual)

    def fenchel_gap(self, y: Floats, eta: Floats, dual: Floats) -> Floats:
        return 0.5 * (y - eta - dual) ** 2


class Binomial(_Canonical):
    """Logistic regression."""

    name = "binomial"
    link = "logit"
    has_classes = counts_trials = True
    bounds = (0.0, 1.0)

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        odds = np.exp(-np.abs(eta))  # of the less likely class, so nothing overflows
        assert y.shape == eta.shape
        parts = np.empty((3, *eta.shape))
        _logistic(y.ravel(), eta.ravel(), odds.ravel(), np.log1p(odds).ravel(), parts.reshape(3, -1))
        return parts[0], parts[1], parts[2]

    def mean(self, eta: Floats) -> Floats:
        return expit(eta)

    def start(self, mean: float) -> float:
        return float(np.log(max(mean, 1e-10) / max(1 - mean, 1e-10)))

    def least(self, y: Floats) -> Floats:
        return -xlogy(y, y) - xlogy(1 - y, 1 - y)


@lean_kernel
def _logistic(y: Floats, eta: Floats, odds: Floats, logs: Floats, parts: Floats) -> None:
    for i in range(len(eta)):
        likely, positive = 1 / (1 + odds[i]), eta[i] > 0
        excess, unlikely = y[i] - positive, odds[i] * likely
        parts[0, i], parts[2, i] = logs[i] - excess * eta[i], likely * unlikely
        parts[1, i] = excess + (unlikely if positive else -unlikely)


class Poisson(_Canonical):
    """Counts, with a log link."""

    name = "poisson"
    link = "log"
    bounds = (0.0, np.inf)

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        mean = self.mean(eta)
        return mean - y * eta, y - mean, mean

    def mean(self, eta: Floats) -> Floats:
        return bounded_exp(eta)

    def start(self, mean: float) -> float:
        return float(np.log(max(mean, 1e-10)))

    def least(self, y: Floats) -> Floats:
        return y - xlogy(y, y)
