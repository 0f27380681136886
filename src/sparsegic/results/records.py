"""The parts of a selection. Criterion values and their changes are on the criterion's own scale."""

from dataclasses import dataclass, field

from sparsegic._arrays import Floats, Ints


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
    """A selected variable or group."""

    name: str
    columns: Ints
    size: int
    """The rank of its columns, which is what it is priced by."""
    multiplier: float
    rise: float | None = None
    """How much the criterion would rise without it. Unknown after rescoring."""
    substitutes: list[Substitute] = field(default_factory=list)


@dataclass(frozen=True)
class NearMiss:
    """A unit that was not selected: what it would gain if added, and what it would cost."""

    name: str
    gain: float
    price: float
    multiplier: float
    """The factor that skewed or unequally spread residuals have put on the price."""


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
    """The units' columns and then the kept ones."""
    coef: Floats
    """A row a response, and a column for each of `columns`."""
    intercept: Floats
    separated: bool
    """Whether maximum likelihood has no finite solution, so that the coefficients are the ridged ones."""

    @property
    def size(self) -> int:
        return len(self.units)

    @property
    def support(self) -> Ints:
        columns = self.columns[: sum(len(unit.columns) for unit in self.units)].copy()
        columns.sort()
        return columns
