"""Losses of the residual that outliers move little. Both are in the units of y."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri, xlogy

from sparsegic._arrays import Floats
from sparsegic.errors import InputError
from sparsegic.losses.families import Scaled

_TYPICAL_ROWS = 200
_NEAR_ROWS = 200


def weighted_quantile(values: Floats, level: float, weights: Floats) -> float:
    """Midway between the least and the greatest value that qualify, as the usual median is."""
    order = values.argsort()
    below = weights[order].cumsum() / weights.sum()
    places = np.minimum(below.searchsorted([level - 1e-12, level + 1e-12]), len(values) - 1)
    return float(values[order[places]].mean())


class _Location(Scaled):
    def start(self, mean: float) -> float:
        return mean

    def expected_curvature(self, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def _resolvable(self, spread: float, y: Floats, residual: Floats, weights: Floats) -> float:
        """Where most residuals are equal, a spread from their ranks is zero, and their mean size must serve."""
        sizes = np.abs(residual)
        typical = float(np.average(np.minimum(sizes, np.quantile(sizes, 0.9)), weights=weights))
        if not spread > 0.01 * typical > 0:
            spread = 0.2 * (typical or float(sizes.mean()))
        return max(spread, 1e-6 * float(np.ptp(y)) / len(y), 1e-100)


@dataclass(frozen=True)
class Huber(_Location):
    """r²/2 up to `threshold`·`scale`, and linear beyond. By default the scale is the median of |r| over 0.6745."""

    name = "huber"
    parameter_name = "scale"
    scale: float | None = None
    threshold: float = 1.345
    estimated: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.threshold < np.inf:
            raise InputError(f"threshold must be positive, not {self.threshold}")

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        residual, bend = y - eta, self.threshold * self.parameter
        clipped = np.clip(residual, -bend, bend)
        return clipped * (residual - clipped / 2), clipped, (clipped == residual) * 1.0

    def typical(self, y: Floats, weights: Floats) -> float:
        return weighted_quantile(y, 0.5, weights)

    def fenchel_gap(self, y: Floats, eta: Floats, dual: Floats) -> Floats:
        return self.evaluate(y, eta)[0] - dual * (y - eta) + dual**2 / 2

    def estimate(self, y: Floats, eta: Floats, weights: Floats, df: float) -> float:
        return self._resolvable(weighted_quantile(np.abs(y - eta), 0.5, weights) / ndtri(0.75), y, y - eta, weights)


@dataclass(frozen=True)
class Quantile(_Location):
    """The `level` quantile of y. Searches and paths use the smooth loss τr + h·log(1 + exp(−r/h)), with h `smoothing`.

    By default h follows the residuals' spacing around that quantile. A selection's coefficients are not smoothed.
    """

    name = "quantile"
    parameter_name = "smoothing"
    level: float = 0.5
    smoothing: float | None = None
    estimated: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.level < 1:
            raise InputError(f"a quantile's level must lie strictly between 0 and 1, not {self.level}")

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        h = self.parameter
        scaled = (y - eta) / h
        below = expit(-scaled)
        return h * (self.level * scaled + np.logaddexp(0, -scaled)), self.level - below, below * (1 - below) / h

    def expected_curvature(self, eta: Floats) -> Floats:
        return np.full_like(eta, 1 / self.parameter)

    def least(self, y: Floats) -> Floats:
        return np.full_like(y, self.parameter * _entropy(np.array(self.level)))

    def typical(self, y: Floats, weights: Floats) -> float:
        return weighted_quantile(y, self.level, weights)

    def fenchel_gap(self, y: Floats, eta: Floats, dual: Floats) -> Floats:
        return self.evaluate(y, eta)[0] - dual * (y - eta) - self.parameter * _entropy(np.clip(self.level - dual, 0, 1))

    def estimate(self, y: Floats, eta: Floats, weights: Floats, df: float) -> float:
        reach = min(0.8 * min(self.level, 1 - self.level), 0.25) * min((_TYPICAL_ROWS / weights.sum()) ** 0.25, 1)
        low, high = (weighted_quantile(y - eta, self.level + step, weights) for step in (-reach, reach))
        return self._resolvable((high - low) / 4, y, y - eta, weights)

    def own_scores(self, y: Floats, predicted: Floats, shares: Floats) -> dict[str, float]:
        return {"check loss": float(shares @ ((y - predicted) * (self.level - (y < predicted))))}

    def unsmoothed(self, y: Floats, block: Floats, coef: Floats, weights: Floats) -> Floats:
        """The exact solution, by the dual linear program. Rows far from the smooth fit keep their side, if they can."""
        from scipy.optimize import linprog

        residual = (y - coef @ block) / self.parameter
        bounds = weights[:, None] * [self.level - 1, self.level]
        by_distance = np.abs(residual - np.quantile(residual, self.level)).argsort()
        sides = residual > np.quantile(residual, self.level)
        count = _NEAR_ROWS + 10 * len(block)
        while True:
            near, far = by_distance[:count], by_distance[count:]
            settled = block[:, far] @ bounds[far, sides[far].astype(int)]
            program = linprog(-residual[near], A_eq=block[:, near], b_eq=-settled, bounds=bounds[near])
            if program.success:
                step = -program.eqlin.marginals
                if ((residual[far] - step @ block[:, far] > 0) == sides[far]).all():
                    return coef + step * self.parameter
            elif len(far) == 0:
                raise ArithmeticError(f"the quantile's linear program failed: {program.message}")
            count *= 3


def _entropy(share: Floats) -> Floats:
    return -xlogy(share, share) - xlogy(1 - share, 1 - share)
