"""Penalties on the units' norms. Each is the group lasso with weights that may depend on the solution, plus a ridge."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sparsegic.errors import InputError, instance_of, unknown


@dataclass(frozen=True)
class Lasso:
    """λt for a unit of norm t. A group of m columns has λ√m in place of λ, in every penalty."""

    name: ClassVar[str] = "lasso"
    convex: ClassVar[bool] = True

    @property
    def lasso_share(self) -> float:
        """The slope at zero, over λ. The rest of λ weighs half the squared norm."""
        return 1.0

    @property
    def knees(self) -> tuple[float, float] | None:
        """For a concave penalty: t/λ where the slope starts to fall, in a straight line, and where it reaches zero."""
        return None


@dataclass(frozen=True)
class ElasticNet(Lasso):
    """λ (l1_ratio·t + (1 − l1_ratio)·t²/2). A group's √m weighs only the first term."""

    name = "elastic-net"
    l1_ratio: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.l1_ratio <= 1:
            raise InputError(f"l1_ratio must be above 0 and at most 1, not {self.l1_ratio}")

    @property
    def lasso_share(self) -> float:
        return self.l1_ratio


@dataclass(frozen=True)
class AdaptiveLasso(Lasso):
    """The lasso with each λ divided by (t₀ / max t₀)^power, for norms t₀ from a first lasso fit.

    That fit is the first on the default grid with n / log n columns, or else the last. Units outside it stay out.
    """

    name = "adaptive"
    power: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.power <= 4:
            raise InputError(f"power must be above 0 and at most 4, not {self.power}")


@dataclass(frozen=True)
class MCP(Lasso):
    """The minimax concave penalty, whose slope is (λ − t/γ)₊."""

    name = "mcp"
    convex = False
    gamma: float = 3.0
    _flat_until: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        if not self._flat_until + 1 < self.gamma < np.inf:
            raise InputError(f"gamma must be above {self._flat_until + 1:g} for {self.name}, not {self.gamma}")

    @property
    def knees(self) -> tuple[float, float]:
        return self._flat_until, self.gamma


@dataclass(frozen=True)
class SCAD(MCP):
    """The smoothly clipped absolute deviation, whose slope is λ up to t = λ, and falls to zero at γλ."""

    name = "scad"
    gamma: float = 3.7
    _flat_until = 1.0


_BY_NAME = {kind.name: kind() for kind in (Lasso, AdaptiveLasso, SCAD, MCP, ElasticNet)}


def as_penalty(penalty: str | Lasso) -> Lasso:
    if isinstance(penalty := instance_of(penalty, Lasso, "penalty"), Lasso):
        return penalty
    name = str(penalty).lower().replace("_", "-").replace(" ", "-").removesuffix("-lasso")
    if name not in _BY_NAME:
        raise unknown("penalty", penalty, _BY_NAME)
    return _BY_NAME[name]
