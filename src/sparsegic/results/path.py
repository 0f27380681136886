"""The result of `path`."""

from dataclasses import dataclass
from typing import Any

from sparsegic._arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Penalized fits, one for each λ."""

    lambdas: Floats
    coefs: Any
    """A SciPy CSR array with a row a λ, on the scale of X."""
    intercepts: Floats
    gaps: Floats
    """Duality gaps: each bounds how far the objective is above its minimum."""
    family: str

    def __repr__(self) -> str:
        return (
            f"Path({self.family}, {len(self.lambdas)} values of λ from {self.lambdas.max():.4g} to "
            f"{self.lambdas.min():.4g}, largest gap {self.gaps.max():.2g})"
        )
