"""Cross-validation as a criterion, for comparison."""

from dataclasses import dataclass

from sparsegic.criteria.base import Criterion
from sparsegic.criteria.dimensions import Dimensions
from sparsegic.errors import InputError


@dataclass(frozen=True)
class CV(Criterion):
    """The model size with the least held-out deviance a row. Each fold screens and searches for itself."""

    name = "cv"
    folds: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.folds, int) or self.folds < 2:
            raise InputError(f"folds must be a whole number of at least 2, not {self.folds!r}")

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        """Nothing: held-out rows already count against a unit that fits noise."""
        return 0.0
