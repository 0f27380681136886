"""Simulated problems with a known answer, for the demo, the tests and the benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.errors import unknown
from sparsegic.losses import FAMILIES

DESIGNS = ("chain", "equicorrelated", "blocks", "factors")
_BLOCK_WIDTH = 20
_N_FACTORS = 6
_N_CLASSES = 4


@dataclass(frozen=True, eq=False)
class Simulation:
    X: Floats
    y: Floats
    family: str
    coef: Floats
    groups: Ints | None

    @property
    def support(self) -> Ints:
        return np.flatnonzero(self.coef.reshape(len(self.coef), -1).any(axis=1))

    def errors(self, selected: Ints) -> tuple[int, int]:
        """The numbers of false and of missed units, given the selected columns."""
        unit = np.arange(len(self.coef)) if self.groups is None else self.groups
        chosen, true = set(unit[selected].tolist()), set(unit[self.support].tolist())
        return len(chosen - true), len(true - chosen)


def simulate(
    n: int = 200,
    p: int = 5000,
    s: int = 5,
    *,
    family: str = "gaussian",
    design: str = "chain",
    correlation: float = 0.5,
    signal: float = 2.0,
    group_sizes: Sequence[int] | None = None,
    seed: int = 0,
) -> Simulation:
    """Draw normal columns of variance one, and a response that depends on `s` of the units.

    Args:
        family: Any that `select` names. There are four classes, about three times in ten are censored, the dispersion
            is ½, and the robust families get noise from t(3).
        design: "chain" (correlation falls geometrically with distance), "equicorrelated", "blocks" (of 20 columns)
            or "factors" (six, which explain the share `correlation` of each column).
        signal: The standard deviation of the linear predictor. Gaussian noise has variance one.
        group_sizes: Sizes that consecutive groups take in turn.
    """
    rng = np.random.default_rng(seed)
    X = _columns(rng, n, p, design, correlation)
    groups = None if group_sizes is None else np.arange(p).repeat(np.resize(group_sizes, p))[:p]
    unit = np.arange(p) if groups is None else groups
    coef = np.zeros((p, _N_CLASSES) if family == "multinomial" else p)
    for chosen in rng.choice(unit[-1] + 1, s, replace=False):
        direction = rng.standard_normal(coef[unit == chosen].shape)
        direction -= direction.mean(axis=1, keepdims=True) if coef.ndim == 2 else 0
        coef[unit == chosen] = rng.uniform(1, 1.5) * direction / np.linalg.norm(direction)
    eta = X @ coef
    if s:
        coef, eta = coef * (signal / eta.std()), eta * (signal / eta.std())
    return Simulation(X, draw_response(rng, eta, family), family, coef, groups)


def draw_response(rng: np.random.Generator, eta: Floats, family: str) -> Floats:
    if family == "gaussian":
        return eta + rng.standard_normal(eta.shape)
    if family == "binomial":
        return (rng.logistic(size=eta.shape) < eta).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(1 + eta)).astype(float)
    if family == "multinomial":
        return (eta + rng.gumbel(size=eta.shape)).argmax(axis=1).astype(float)
    if family == "cox":
        event, censoring = rng.exponential(np.exp(-eta)), rng.exponential(3, eta.shape)
        return np.column_stack([np.minimum(event, censoring), event <= censoring])
    if family == "negative-binomial":
        return rng.poisson(np.exp(1 + eta) * rng.gamma(2, 1 / 2, eta.shape)).astype(float)
    if family == "gamma":
        return np.exp(eta) * rng.gamma(2, 1 / 2, eta.shape)
    if family in ("huber", "quantile"):
        return eta + rng.standard_t(3, eta.shape)
    raise unknown("family", family, FAMILIES)


def _columns(rng: np.random.Generator, n: int, p: int, design: str, correlation: float) -> Floats:
    if design not in DESIGNS:
        raise unknown("design", design, DESIGNS)
    own = rng.standard_normal((p, n))
    if design == "chain":
        own[1:] *= np.sqrt(1 - correlation**2)
        for j in range(1, p if correlation else 0):
            own[j] += correlation * own[j - 1]
        return np.ascontiguousarray(own.T)
    if design == "factors":
        loadings = rng.standard_normal((p, _N_FACTORS))
        shared = loadings / np.linalg.norm(loadings, axis=1, keepdims=True) @ rng.standard_normal((_N_FACTORS, n))
    else:
        block = np.arange(p) // (_BLOCK_WIDTH if design == "blocks" else p)
        shared = rng.standard_normal((block[-1] + 1, n))[block]
    return np.ascontiguousarray((np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared).T)
