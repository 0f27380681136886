"""Families with a log link whose spread is a parameter of their own."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, expit, xlogy

from sparsegic._arrays import Floats
from sparsegic.losses.families import Poisson, Scaled, bounded_exp, require_rows

_LOG_DISPERSIONS = (-14.0, 8.0)


class _LogLink(Scaled):
    parameter_name = "dispersion"
    link = "log"

    def mean(self, eta: Floats) -> Floats:
        return bounded_exp(eta)

    def start(self, mean: float) -> float:
        return float(np.log(max(mean, 1e-300)))


@dataclass(frozen=True)
class NegativeBinomial(_LogLink):
    """Counts with the variance μ + dispersion·μ². By default the dispersion is fitted by maximum likelihood."""

    name = "negative-binomial"
    ridge = Poisson.ridge
    dispersion: float | None = None
    estimated: bool = False

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        odds, trials = eta + np.log(self.parameter), y + 1 / self.parameter
        share = expit(odds)
        return trials * np.logaddexp(0, odds) - y * odds, y - trials * share, trials * share * expit(-odds)

    def expected_curvature(self, eta: Floats) -> Floats:
        return expit(np.maximum(eta + np.log(self.parameter), -300))

    def least(self, y: Floats) -> Floats:
        return (y + 1 / self.parameter) * np.log1p(self.parameter * y) - xlogy(y, self.parameter * y)

    def check(self, y: Floats) -> None:
        require_rows(y >= 0, y, f"the {self.name} family needs counts, which cannot be negative")

    def estimate(self, y: Floats, eta: Floats, weights: Floats, df: float) -> float:
        from scipy.optimize import minimize_scalar

        def misfit(log_dispersion: float) -> float:
            size, odds = np.exp(-log_dispersion), eta + log_dispersion
            losses = betaln(size, y + 1) + np.log(y + size) + (y + size) * np.logaddexp(0, odds) - y * odds
            return float(losses @ weights)

        return float(np.exp(minimize_scalar(misfit, bounds=_LOG_DISPERSIONS, options={"xatol": 1e-7}).x))


@dataclass(frozen=True)
class Gamma(_LogLink):
    """Positive amounts with the variance dispersion·μ². The dispersion is Pearson's estimate, and moves no fit."""

    name = "gamma"
    rounding = 1e-13
    dispersion: float | None = None
    estimated: bool = False

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        log_ratio = np.log(y) - eta
        ratio = bounded_exp(log_ratio)
        return ratio - 1 - log_ratio, ratio - 1, ratio

    def expected_curvature(self, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def fenchel_gap(self, y: Floats, eta: Floats, dual: Floats) -> Floats:
        log_ratio, tilt = np.log(y) - eta, np.maximum(1 + dual, 0)
        return bounded_exp(log_ratio) - tilt * (1 + log_ratio) + xlogy(tilt, tilt)

    def check(self, y: Floats) -> None:
        require_rows(y > 0, y, "the gamma family needs amounts above zero")

    def estimate(self, y: Floats, eta: Floats, weights: Floats, df: float) -> float:
        return max(float(weights @ self.evaluate(y, eta)[1] ** 2) / max(df, 1), 1e-300)
