"""The parts of a selection. Criterion values and their changes are on the criterion's own scale."""

from dataclasses import dataclass, field, replace

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._factored import Factors
from sparsegic.losses import Baseline
from sparsegic.terms import Groups


@dataclass(frozen=True)
class Substitute:
    """A unit that could take a selected unit's place."""

    name: str
    rise: float
    """How much the criterion would rise."""
    equivalent: bool
    """Whether the fit would be the same, as with a duplicated column."""


@dataclass(frozen=True, eq=False)
class Unit:
    """A selected variable, group, entry or singular direction."""

    name: str
    columns: Ints
    size: int
    """The rank of its columns, without those that a smaller group of the model has. It is priced by this."""
    multiplier: float
    rise: float | None = None
    """How much the criterion would rise without it. Unknown after rescoring."""
    substitutes: list[Substitute] = field(default_factory=list)
    response: int | None = None
    """The one response that it belongs to, if it is an entry of a matrix of several."""


@dataclass(frozen=True)
class NearMiss:
    """A unit that was not selected: what it would gain if added, and what it would cost."""

    name: str
    gain: float
    price: float
    multiplier: float
    """The factor that skewed or unequally spread residuals have put on the price."""


@dataclass(frozen=True)
class BroughtAlong:
    """Straight lines that are in a model only as parents of its terms. The criterion leaves them out."""

    numbers: list[int]
    deviance: float
    """That of the model without them."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A refitted model."""

    units: list[Unit]
    numbers: list[int]
    """The units' numbers among all candidate units, which multipliers are keyed by."""
    deviance: float
    """For a Gaussian response the residual sum of squares. Otherwise it includes the scoring ridge."""
    criterion: float
    columns: Ints
    """The units' columns then the kept ones and the covariates."""
    coef: Floats
    """A row a response, and a column for each of `columns`."""
    intercept: Floats
    separated: bool
    """Whether maximum likelihood has no finite solution, so that the coefficients are the ridged ones."""
    n_selected: int
    """How many of `columns` were selected."""
    rank: int | None = None
    factors: Factors | None = None
    """The coefficient of matrix samples, where it has low rank. Its entries are then not among `columns`."""
    baseline: Baseline | None = None
    """For survival times."""
    brought: BroughtAlong | None = None

    def scored(self) -> tuple[float, list[int], list[int], int | None]:
        """What a criterion takes: the deviance, the numbers and sizes of the units that pay, and the rank."""
        brought = self.brought or BroughtAlong([], self.deviance)
        paying = [k for k, number in enumerate(self.numbers) if number not in brought.numbers]
        return brought.deviance, [self.numbers[k] for k in paying], [self.units[k].size for k in paying], self.rank

    @property
    def size(self) -> int:
        return len(self.units)

    @property
    def support(self) -> Ints:
        return np.sort(self.columns[: self.n_selected])

    def as_average(self, columns: Ints, coef: Floats, intercept: Floats, baseline: Baseline | None = None) -> Candidate:
        """A mean of models with the same kept columns and covariates as this one."""
        n_selected = len(columns) - (len(self.columns) - self.n_selected)
        fitted = replace(self, columns=columns, coef=coef, intercept=intercept, baseline=baseline)
        return replace(fitted, units=[], numbers=[], n_selected=n_selected, brought=None)


@dataclass(frozen=True, eq=False)
class Signal:
    """Correlated units that stand in for each other, likeliest first."""

    units: Ints
    coverages: Floats
    """For each unit, the chance that it or an earlier one has a real effect."""


@dataclass(frozen=True, eq=False)
class Weights:
    """What the sampler found, by candidate unit."""

    groups: Groups
    probabilities: Floats
    signals: list[Signal]
    limits: list[str]
    """A sentence if the chains disagree."""
    background_share: float = 0.0
    """Of the variance that the real effects leave, the share that the background explains."""
