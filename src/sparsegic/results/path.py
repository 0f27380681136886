"""The result of `path`."""

from dataclasses import dataclass
from typing import Any

from sparsegic._arrays import Bools, Floats
from sparsegic._factored import Factors
from sparsegic.results import plots


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Penalized fits, one for each λ."""

    lambdas: Floats
    coefs: Any
    """A SciPy CSR array with a row a λ, on the scale of X. Matrices are flattened row by row. None for completion."""
    intercepts: Floats
    gaps: Floats
    """Duality gaps: each bounds how far the objective is above its minimum. NaN for SCAD and MCP."""
    converged: Bools
    """False at each λ whose fit reached its limit of steps before its tolerance."""
    passes: float
    """How many times the size of X was read."""
    family: str
    parameters: dict[str, float]
    """The family's own. Those left open were estimated on the empty model."""
    shape: tuple[int, ...]
    covariate_coefs: Floats
    factors: list[Factors] | None = None
    """For the nuclear norm, each solution's thin singular value decomposition."""

    def coef(self, index: int) -> Floats:
        """The coefficients at one λ, in their own shape."""
        if self.coefs is None and self.factors is not None:
            return self.factors[index].dense()
        return self.coefs[[index]].toarray().reshape(self.shape)

    @property
    def ranks(self) -> list[int] | None:
        return None if self.factors is None else [len(factors.singular_values) for factors in self.factors]

    def plot(self, names: list[str] | None = None) -> Any:
        """The coefficients, or the singular values, against λ."""
        return plots.path(self.lambdas, self.coefs, self.factors, names)

    def __repr__(self) -> str:
        unfinished = "" if self.converged.all() else f", {(~self.converged).sum()} stopped at the limit of steps"
        return (
            f"Path({self.family}, {len(self.lambdas)} values of λ from {self.lambdas.max():.4g} to "
            f"{self.lambdas.min():.4g}, largest gap {self.gaps.max():.2g}{unfinished})"
        )
