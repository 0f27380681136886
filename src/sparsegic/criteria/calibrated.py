"""The default criterion: each price is the gain that noise alone exceeds with a stated chance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Real

import numpy as np
from scipy.special import betaincinv, chdtri

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria.base import Criterion
from sparsegic.criteria.dimensions import Dimensions
from sparsegic.criteria.ranks import rank_price
from sparsegic.errors import InputError, option
from sparsegic.terms.hierarchy import LINE


@dataclass(frozen=True)
class Calibrated(Criterion):
    """Prices at which the chance of adding any irrelevant unit to the true model is at most `error_rate`.

    With `multipliers` left as None, the noise law sets them and the dispersion. Given, every field is held fixed.
    """

    name = "default"
    error_rate: float | None = None
    """By default min(0.05, 1/√n), which goes to zero as consistency needs."""
    multipliers: Mapping[int, float] | None = None
    """Factors above one on the prices of single units, by unit number."""
    dispersion: float = 1.0
    competitors: int = 1
    """The number of structures that share the error rate."""
    by_structure: Mapping[str, Calibrated] = field(default_factory=dict)
    """Where structures competed, the rule that each ended with."""

    def __post_init__(self) -> None:
        if self.error_rate is not None and not (isinstance(self.error_rate, Real) and 0 < self.error_rate < 1):
            raise InputError(f"{option('error_rate')} must lie strictly between 0 and 1, not {self.error_rate!r}")

    def alpha(self, dims: Dimensions) -> float:
        """The error rate of one structure."""
        return (self.error_rate or min(0.05, dims.sample.draws**-0.5)) / self.competitors

    def is_logarithmic(self, dims: Dimensions) -> bool:
        return dims.sample.scale != "known"

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        if dims.ranks is not None:
            return rank_price(dims, units, columns, self.alpha(dims))
        if dims.noise_gains:
            n, gain = dims.sample.draws, float(np.quantile(dims.noise_gains, 1 - self.alpha(dims)))
            return gain * n / (n - columns - size - dims.n_fixed) if self.is_logarithmic(dims) else gain
        share = 1.0 if dims.hierarchy is None else dims.hierarchy.share(LINE)
        return self._noise_gain(dims, size, columns, share * self.alpha(dims) / max(dims.n_units - units, 1))

    def term_price(self, dims: Dimensions, kind: int, size: int, lines: int, columns: int, brought: int) -> float:
        hierarchy = dims.hierarchy
        assert hierarchy is not None
        near = hierarchy.rivals(kind, lines)
        rivals = near * max(hierarchy.all_rivals(kind, lines) / near, 1.0) ** brought
        return self._noise_gain(dims, size, columns, hierarchy.share(kind) * self.alpha(dims) / rivals)

    def _noise_gain(self, dims: Dimensions, size: int, columns: int, tail: float) -> float:
        """What one irrelevant unit exceeds with the chance `tail`."""
        if self.is_logarithmic(dims):
            n = dims.sample.draws
            return n * _wilks(size, dims.n_responses, n - columns - size - dims.n_fixed, tail)
        return float(chdtri(dims.parameters(size), tail)) * _small_sample_factor(dims, size, columns)

    @property
    def is_open(self) -> bool:
        return self.multipliers is None

    def multiplier(self, unit: int) -> float:
        return self.multipliers.get(unit, 1.0) if self.multipliers else 1.0

    def multipliers_of(self, units: Ints) -> Floats:
        return np.array(list(map(self.multiplier, units.tolist()))) if self.multipliers else np.ones(len(units))

    def deviance_scale(self) -> float:
        return self.dispersion

    def for_structure(self, name: str, competitors: int) -> Calibrated:
        return replace(self, competitors=competitors) if self.is_open else self.by_structure.get(name, self)


@lru_cache(4096)  # traits that share their rows ask for the same prices
def _wilks(size: int, responses: int, residual_df: float, tail: float) -> float:
    """The upper quantile of −log Λ, by Rao's beta law, which is exact for up to two columns or responses.

    For one response it equals log(1 + mF/ν), and keeps more digits far out in the tail.
    """
    product = size * responses
    power = math.sqrt((product**2 - 4) / (size**2 + responses**2 - 5)) if min(size, responses) > 1 else 1.0
    df = power * (residual_df + (size - responses - 1) / 2) - product / 2 + 1
    return -power * math.log(betaincinv(df / 2, product / 2, tail)) if df > 0 else math.inf


def _small_sample_factor(dims: Dimensions, size: int, columns: int) -> float:
    """The excess of a likelihood ratio over χ², for a Cox model or for several coefficients of a logistic one.

    The logistic one's first term is Bartlett's for normal columns, with n discounted for unbalanced classes. The second
    covers the approach to separation. It, the other weights and the bounds follow simulated tail quantiles.
    """
    earlier = columns + dims.n_fixed - 1
    if dims.sample.n_events is not None:
        return 1 / max(1 - (size + 2 * earlier + 2) / (0.8 * dims.n + 0.5 * dims.sample.n_events), 0.25)
    if dims.sample.balanced_n is None or dims.parameters(size) == 1:
        return 1.0
    excess = (size + 3 * earlier + 2) / (2 * max(dims.sample.balanced_n, 1e-9)) + ((size + earlier) / dims.n) ** 2
    return 1 / max(1 - excess, 0.5)
