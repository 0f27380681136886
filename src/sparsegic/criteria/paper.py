"""The criterion as the GIC paper states it: mean loss + a_n Ψ², with Ψ² at most a cap."""

import inspect
import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

from sparsegic.criteria.base import Criterion
from sparsegic.criteria.dimensions import Dimensions
from sparsegic.errors import InputError


class _PaperCriterion(Criterion):
    paper_scale = True

    @abstractmethod
    def rate(self, dims: Dimensions) -> float:
        """a_n."""

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        return 2 * dims.n * self.rate(dims)


@dataclass(frozen=True)
class GIC(_PaperCriterion):
    """The paper's criterion with your own a_n and cap. For a Gaussian response the mean loss is RSS/2n.

    `a_n` is a number, or a function whose parameters are named from n, p (columns), q (responses), G (units), m (the
    largest unit's size) and, for a rank, p1 and p2. An example is `lambda n, p: math.log(p) / n`.
    """

    name = "gic"
    a_n: float | Callable[..., float]
    cap: int | None = None

    def __post_init__(self) -> None:
        if not callable(self.a_n) and (not isinstance(self.a_n, Real) or isinstance(self.a_n, bool)):
            raise InputError(f"a criterion is a name such as 'bic', or a number or function for a_n, not {self.a_n!r}")

    def rate(self, dims: Dimensions) -> float:
        value = self.a_n(**_arguments(self.a_n, dims)) if callable(self.a_n) else self.a_n
        if not 0 < value < math.inf:
            raise InputError(f"a_n must be positive and finite, not {value}")
        return float(value)

    def max_units(self, dims: Dimensions) -> int:
        return dims.n_with_terms if self.cap is None else min(self.cap, dims.n_with_terms)


def _arguments(function: Callable[..., float], dims: Dimensions) -> dict[str, float]:
    available = {"n": dims.n, "p": dims.n_columns, "q": dims.n_responses, "G": dims.n_units, "m": dims.largest_unit}
    if dims.ranks is not None:
        available |= {"p1": dims.ranks.shape[0], "p2": dims.ranks.shape[1]}
    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if name not in available and parameter.default is parameter.empty:
            raise InputError(f"a_n has a parameter {name!r}; name its parameters from {', '.join(available)}")
    return {name: available[name] for name in parameters if name in available}


@dataclass(frozen=True)
class Theory(_PaperCriterion):
    """The paper's sufficient a_n and cap. They rest on unknown constants, and are very cautious."""

    name = "theory"
    curvature: float = 1.0
    """κ, the restricted strong convexity of the loss."""
    tolerance: float = 1.0
    """c, the factor in that condition's tolerance term."""
    variance: float | None = None
    """B², by default ¼ for a binomial response and the empty model's residual variance otherwise."""
    fixed_dimensions: bool = False
    """Whether the dimensions stay fixed as n grows, so that δ² takes a factor log n."""

    def order(self, dims: Dimensions) -> float:
        """The order of a_n."""
        if dims.ranks is not None:
            return sum(dims.ranks.shape) / dims.n
        return (dims.parameters(dims.largest_unit) + math.log(dims.n_units)) / dims.n

    def delta_squared(self, dims: Dimensions) -> float:
        growth = math.log(dims.n) if self.fixed_dimensions else 1.0
        if dims.ranks is not None:
            return growth * (math.log(9) - 1) * self.order(dims)
        return growth * (math.log(5) - 1) * math.log(dims.n_units) / dims.n

    def rate(self, dims: Dimensions) -> float:
        variance = dims.sample.variance_bound if self.variance is None else self.variance
        if dims.ranks is not None:
            return 32 * variance / self.curvature**2 * (math.log(9) * self.order(dims) + self.delta_squared(dims))
        entropy = (dims.parameters(dims.largest_unit) * math.log(5) + math.log(dims.n_units)) / dims.n
        # C² is m, since columns are standardized.
        return 32 * variance * dims.largest_unit / self.curvature**2 * (entropy + self.delta_squared(dims))

    def max_units(self, dims: Dimensions) -> int:
        if dims.n_units == 0:
            return 0
        bound = max(8 * self.tolerance * self.order(dims), 4 * self.rate(dims))
        return min(math.floor(self.curvature / bound), dims.n_with_terms)
