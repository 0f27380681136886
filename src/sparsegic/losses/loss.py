"""A likelihood bound to a response, its weights and its offset."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints
from sparsegic._linalg import weighted_gram
from sparsegic.losses.families import Family, Likelihood
from sparsegic.losses.sample import Sample

_FEW_PROPORTIONS = 20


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
    chances: Floats | None = None
    """Of each of several classes. A row's Hessian in the classes' scores is the covariance under these."""
    decoupled: Callable[[Array, Ints], Array] | None = None
    """Where rows are coupled: turns some rows of a block into ones whose products are close to their Hessian."""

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


class Baseline(NamedTuple):
    """The cumulative hazard of a row whose linear predictor is zero, at each event time of each stratum in turn."""

    strata: Ints
    times: Floats
    hazards: Floats

    def at(self, strata: Ints, times: Floats) -> Floats:
        """A row for each of `strata`, and a column for each time."""
        steps = np.zeros((strata.max(initial=0) + 1, len(times)))
        for stratum in np.unique(strata):
            own = slice(*self.strata.searchsorted([stratum, stratum + 1]))
            steps[stratum] = np.r_[0.0, self.hazards[own]][self.times[own].searchsorted(times, "right")]
        return steps[strata]


def flat(coef: Floats) -> Floats:
    """Coefficients with a row a predictor as one row, in which each column's stay together."""
    return coef.T.reshape(1, -1)


def unflat(coef: Floats, width: int) -> Floats:
    return coef.reshape(-1, width).T


class Loss(ABC):
    """The deviance of a linear predictor. Responses and predictors have a column a data row.

    `frequency` counts identical observations, so n is its sum. `precision` is relative, and is scaled to mean one.
    """

    has_rows = True
    """Whether the rows are observations. Otherwise they are made up to have the right sums of products."""

    def __init__(self, family: Likelihood, data: Floats, precision: Floats, frequency: Floats, offset: Floats) -> None:
        self.family, self.data, self.frequency, self.offset = family, data, frequency, offset
        self.n = round(float(frequency.sum()), 6)
        self.precision = precision * (self.n / (precision @ frequency))
        self.weights = self.precision * frequency
        self.weighted = bool((self.weights != 1).any())
        self.y = data
        """A row a response. `data` may have further rows, such as whether a time was censored."""
        self.width = len(data)
        """The number of linear predictors."""
        self.outputs: Floats | None = None
        """Orthonormal columns that take the predictors to the rows that users see, where those differ."""
        self.strata: Ints | None = None
        """Where the loss only compares rows within sets, and so ignores each set's level: each row's set."""

    @abstractmethod
    def at(self, eta: Floats) -> Local:
        """Evaluate at a linear predictor that does not include the offset."""

    @property
    def is_merged(self) -> bool:
        """Whether a row can stand for several observations."""
        return not self.has_rows or bool((self.frequency != 1).any())

    def start(self) -> Floats:
        """First intercepts."""
        return np.zeros(self.width)

    def sample(self, null: Local, n_columns: int) -> Sample:
        """What the response can say, given the loss at the empty model and the number of candidate columns."""
        variance = float(np.sum(null.residual**2 / self.weights)) / (self.n * len(null.residual))
        return Sample(self.n, self.n, len(self.weights), "known", max(variance, 1e-300))

    def _of_classes(self, sample: Sample, null: Local, balanced_curvature: float) -> Sample:
        balanced_n = float(null.curvature.sum()) / balanced_curvature
        return replace(sample, variance_bound=balanced_curvature, balanced_n=balanced_n)

    @cached_property
    def unit(self) -> float:
        """One unit of deviance: 1, or less where the response is on a small scale, as rates are."""
        return 1.0

    def unsmoothed(self, block: Floats, coef: Floats) -> Floats:
        """The coefficients to report, from those that minimize the deviance."""
        return coef

    def baseline(self, eta: Floats) -> Baseline | None:
        """For survival times: the hazard that goes with a fitted predictor."""
        return None

    @cached_property
    def separating_deviance(self) -> float:
        """A fit with less deviance has every row in its right class, so the best coefficients are infinite."""
        applies = self.family.has_classes and self._is_binary and not self.offset.any()
        return 2 * np.log(2) * float(self.weights.min()) if applies else -np.inf

    @cached_property
    def _is_binary(self) -> bool:
        return bool(((self.data == 0) | (self.data == 1)).all())

    def is_saturated(self, eta: Floats) -> bool:
        """Whether a predictor has left the range in which the loss still tells it from an infinite one."""
        return False

    def held_out_deviance(self, eta: Floats, held: Bools) -> float:
        """The deviance of the `held` rows: that of all rows less that of the others, as a partial likelihood needs."""
        others = self.on_rows(~held)
        share = self.weights[~held].sum() / others.n
        return self._own_deviance(eta) - share * others._own_deviance(eta[:, ~held])

    def _own_deviance(self, eta: Floats) -> float:
        return self.at(eta).deviance

    @property
    def outcomes(self) -> Floats:
        """What resampling should spread evenly over its folds: each row's class or event, or else a constant."""
        return self.y[0]

    def without_strata(self, values: Floats, weights: Floats) -> Floats:
        """Values with a row of data on the last axis, less their weighted means within any strata."""
        if self.strata is None:
            return values
        order = np.argsort(self.strata, kind="stable")
        starts = np.flatnonzero(np.diff(self.strata[order], prepend=-1))
        sums = np.add.reduceat((values * weights)[..., order], starts, axis=-1)
        return values - (sums / np.add.reduceat(weights[order], starts))[..., self.strata]

    def fenchel_gap(self, eta: Floats, dual: Floats) -> float:
        """The loss's share of a duality gap, for a dual point on the scale of `Local.residual`. This is an estimate."""
        local = self.at(eta)
        return float(np.sum((local.residual - dual) ** 2 / (2 * np.maximum(local.curvature, 1e-12))))

    def metric(self, eta: Floats) -> Floats | None:
        """For coupled predictors: M such that row i's Hessian is close to its curvature times M²."""
        return None

    def to_user(self, values: Floats) -> Floats:
        """From a row a predictor to the rows that users see."""
        return values if self.outputs is None else self.outputs @ values

    def from_user(self, values: Floats) -> Floats:
        return values if self.outputs is None else self.outputs.T @ values

    def on_rows(self, rows: Bools | Ints) -> Loss:
        return type(self)(
            self.family, self.data[:, rows], self.precision[rows], self.frequency[rows], self.offset[rows]
        )

    def with_family(self, family: Likelihood) -> Loss:
        return type(self)(family, self.data, self.precision, self.frequency, self.offset)

    def with_response(self, y: Floats) -> Loss:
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

    @cached_property
    def _curvature_depends_on_y(self) -> bool:
        """Then it is as noisy as y, and cannot say which rows are noisy. Without its mean, all rows count alike."""
        if self.family.quadratic or self._is_binary:
            return False
        return bool(np.ptp(self.family.evaluate(self.y, np.full(self.y.shape, self.start()[0]))[2]) > 0)

    def sample(self, null: Local, n_columns: int) -> Sample:
        sample, rows = super().sample(null, n_columns), len(self.weights)
        sample = self._of_classes(sample, null, 0.25) if self.family.has_classes else sample
        if self.family.free_scale:
            return replace(sample, scale="free")
        if self._is_binary:
            return sample
        if not self.family.counts_trials or self.n == rows:
            return replace(sample, scale="nominal")
        if n_columns < rows < _FEW_PROPORTIONS:  # a small table leaves no rows to estimate a scale from
            return replace(sample, capacity=min(2 * rows, self.n))
        return replace(sample, scale="nominal", draws=rows)

    @cached_property
    def unit(self) -> float:
        if self.family.free_scale or self._is_binary:
            return 1.0
        curvature = self.at(np.full(self.y.shape, self.start()[0])).curvature
        return float(np.clip(curvature.sum() / self.n, 1e-100, 1.0))

    def unsmoothed(self, block: Floats, coef: Floats) -> Floats:
        return self.family.unsmoothed(self.y[0] - self.offset, block, coef[0], self.weights)[None]

    @property
    def outcomes(self) -> Floats:
        return self.y[0] * self._is_binary

    def at(self, eta: Floats) -> Local:
        eta = eta + self.offset
        loss, residual, curvature = self.family.evaluate(self.y, eta)
        excess, observed = (loss - self._least) @ self.weights, curvature[0]
        deviance = 2 * sum(excess.tolist())
        if self.weighted:
            residual, observed = residual * self.weights, observed * self.weights
        if (expected := self.family.expected_curvature(eta[0])) is None and not self._curvature_depends_on_y:
            return Local(deviance, residual, observed)
        expected = self.weights if expected is None else expected * self.weights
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


class MadeUpLoss(RowLoss):
    """Least squares on rows that stand for a study of n people."""

    has_rows = False

    def sample(self, null: Local, n_columns: int) -> Sample:
        return replace(super().sample(null, n_columns), capacity=self.n)
