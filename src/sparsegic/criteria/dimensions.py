"""What prices may depend on."""

from dataclasses import dataclass
from typing import Literal

from sparsegic.losses import Sample
from sparsegic.solvers import Problem
from sparsegic.terms.hierarchy import Hierarchy

FittedBy = Literal["factors", "subspaces", "canonical"]


@dataclass(frozen=True)
class Ranks:
    """A coefficient matrix whose units are singular directions. A unit's size is then its number of parameters."""

    shape: tuple[int, int]
    fitted_by: FittedBy = "factors"
    """How a rank is refitted, which decides how much it can gain from noise."""
    sampled: bool = False
    """Whether each row of the data is one entry of the matrix."""

    def sizes(self, rank: int) -> list[int]:
        """The parameters that each of the first singular directions adds."""
        return [sum(self.shape) - 2 * k - 1 for k in range(rank)]


@dataclass(frozen=True)
class Dimensions:
    sample: Sample
    n_units: int
    """Non-constant candidate units, before any screening."""
    n_columns: int
    n_fixed: int = 1
    """Unpenalized columns: the intercept, and the rank of the kept ones."""
    smallest_unit: int = 1
    largest_unit: int = 1
    n_responses: int = 1
    exact_null: bool = False
    """Whether the model with no unit leaves nothing to explain."""
    ranks: Ranks | None = None
    noise_gains: tuple[float, ...] = ()
    """For a user's norm: simulated gains of the best unit on pure noise."""
    inflation: float = 1.0
    """The factor by which dependent rows inflate all gains, where units are not priced one by one."""
    hierarchy: Hierarchy | None = None
    """Of any curves and interactions, which the other fields do not count."""

    @classmethod
    def of(cls, problem: Problem, n_candidates: int | None = None) -> Dimensions:
        groups, count = problem.groups, problem.groups.n_lines
        sizes = groups.sizes[: min(count, 1) if groups.single else count]
        n_units = (n_candidates or count) if count else 0
        return cls(
            sample=problem.sample,
            n_units=n_units,
            n_columns=len(groups.distinct) * n_units // max(count, 1),
            n_fixed=len(problem.fixed),
            smallest_unit=int(sizes.min()) if count else 1,
            largest_unit=int(sizes.max(initial=1)),
            n_responses=len(problem.null.residual),
            exact_null=problem.null.deviance <= problem.floor,
            inflation=problem.inflation,
            hierarchy=groups.hierarchy,
        )

    @property
    def n(self) -> float:
        return self.sample.n

    @property
    def n_with_terms(self) -> int:
        return self.n_units + (0 if self.hierarchy is None else len(self.hierarchy.kinds))

    def rank_sizes(self, rank: int) -> list[int]:
        assert self.ranks is not None
        return self.ranks.sizes(rank)

    def sizes_of(self, directions: list[int]) -> list[int]:
        """What components with these numbers of free coefficients are priced by."""
        return directions if self.ranks is None else self.ranks.sizes(len(directions))

    def parameters(self, size: int) -> int:
        """The coefficients in a unit of this size."""
        return size * self.n_responses if self.ranks is None else size
