"""The GIC paper's sufficient conditions, as numbers."""

import math
from dataclasses import dataclass

from sparsegic.criteria import Dimensions, Ranks, Theory
from sparsegic.data.options import whole_number
from sparsegic.diagnostics.findings import Basis, Explained, Finding
from sparsegic.errors import InputError
from sparsegic.losses import Sample


@dataclass(frozen=True, repr=False)
class Guarantee(Explained):
    size: int
    low_rank: bool
    constants: Theory
    a_n: float
    lam: float
    xi: float
    """Up to a factor that the paper leaves open."""
    cap: int
    signal: float
    """The least group norm or singular value that suffices."""
    probability: float
    """A lower bound on the chance that the noise condition holds."""

    def findings(self) -> list[Finding]:
        unit, units = ("singular value", "rank") if self.low_rank else ("standardized effect", "size")
        given = f"With curvature κ = {self.constants.curvature:g} and tolerance factor c = {self.constants.tolerance:g}"
        texts = [
            f"{given}, the GIC paper's sufficient a_n is {self.a_n:.3g}, and its path is consistent at λ "
            f"= {self.lam:.3g} "
            f"with a threshold of the order of {self.xi:.3g}.",
            f"For a true {units} of {self.size}, every {unit} would have to reach {self.signal:.3g}. The "
            "noise condition "
            f"holds with probability at least {self.probability:.4g}.",
            f"Its cap on the {units} is {self.cap}"
            + (", so the guarantee does not reach this model." if self.cap < self.size else ".")
            + " These conditions are sufficient, not necessary; the default criterion does not use them.",
        ]
        return [(Basis.CONSTANTS, text) for text in texts]


def guarantee(
    n: int,
    size: int,
    *,
    groups: int | None = None,
    group_size: int = 1,
    shape: tuple[int, int] | None = None,
    constants: Theory | None = None,
) -> Guarantee:
    """For `size` true ones among so many `groups` (or variables), or for rank `size` of a matrix of this `shape`.

    The variance bound, B² or σ², is 1 unless `constants` says otherwise.
    """
    if (groups is None) == (shape is None):
        raise InputError("give either the number of groups or the matrix's shape")
    if shape is not None and group_size != 1:
        raise InputError("a rank has no groups, so it has no use for group_size")
    n, size, constants = whole_number(n, "n", 2), whole_number(size, "size", 1), constants or Theory()
    units = min(shape) if shape else whole_number(groups, "groups", 1)
    dims = Dimensions(
        Sample(n, n, n), units, units * group_size, 1, group_size, group_size, ranks=shape and Ranks(shape)
    )
    a_n, kappa = constants.rate(dims), constants.curvature
    return Guarantee(
        size=size,
        low_rank=shape is not None,
        constants=constants,
        a_n=a_n,
        lam=kappa * math.sqrt(a_n),
        xi=math.sqrt(a_n * size),
        cap=constants.max_units(dims),
        signal=2 / kappa * math.sqrt(size * a_n),
        probability=max(1 - 2 * math.exp(-n * constants.delta_squared(dims)) - (math.exp(-n / 8) if shape else 0), 0.0),
    )
