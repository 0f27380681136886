"""The default criterion: each price is the gain that noise alone exceeds with a stated chance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, chdtri

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria.base import Criterion, Dimensions
from sparsegic.criteria.ranks import rank_price
from sparsegic.errors import InputError


@dataclass(frozen=True)
class Calibrated(Criterion):
    """Prices at which the chance of adding any irrelevant unit to the true model is at most `error_rate`.

    With `multipliers` left as None, the search estimates them and the dispersion. Given, both are held fixed.
    """

    name = "default"
    error_rate: float | None = None
    """By default min(0.05, 1/√n), which goes to zero as consistency needs."""
    multipliers: Mapping[int, float] | None = None
    """Factors above one on the prices of single units, by unit number."""
    dispersion: float = 1.0

    def __post_init__(self) -> None:
        if self.error_rate is not None and not 0 < self.error_rate < 1:
            raise InputError(f"error_rate must lie strictly between 0 and 1, not {self.error_rate}")

    def alpha(self, dims: Dimensions) -> float:
        return min(0.05, dims.n**-0.5) if self.error_rate is None else self.error_rate

    def price(self, dims: Dimensions, size: int, units: int, columns: int) -> float:
        if dims.matrix is not None:
            return rank_price(dims, units, columns, self.alpha(dims))
        residual_df = dims.n - columns - size - dims.n_fixed
        if dims.noise_gains:
            gain = float(np.quantile(dims.noise_gains, 1 - self.alpha(dims)))
            return gain * dims.n / residual_df if dims.unknown_variance else gain
        tail = self.alpha(dims) / (dims.n_units - units)
        if not dims.unknown_variance:
            return float(chdtri(dims.parameters(size), tail)) * _small_sample_factor(dims, size, columns)
        return dims.n * _wilks(size, dims.n_responses, residual_df, tail)

    def multiplier(self, unit: int) -> float:
        return self.multipliers.get(unit, 1.0) if self.multipliers else 1.0

    def multipliers_of(self, units: Ints) -> Floats:
        factors = np.ones(len(units))
        for unit, factor in (self.multipliers or {}).items():
            factors[units == unit] = factor
        return factors

    def prices_like(self, other: Criterion) -> bool:
        return type(other) is type(self) and getattr(other, "error_rate", None) == self.error_rate

    def deviance_scale(self) -> float:
        return self.dispersion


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
    if dims.n_events is not None:
        return 1 / max(1 - (size + 2 * earlier + 2) / (0.8 * dims.n + 0.5 * dims.n_events), 0.25)
    if dims.balanced_n is None or dims.parameters(size) == 1:
        return 1.0
    excess = (size + 3 * earlier + 2) / (2 * max(dims.balanced_n, 1e-9)) + ((size + earlier) / dims.n) ** 2
    return 1 / max(1 - excess, 0.5)
