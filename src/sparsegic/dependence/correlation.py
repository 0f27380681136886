"""What the rest of the package needs to know about a correlation matrix C of the rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._jit import lean_kernel


class Correlation(ABC):
    """Methods act on each row of a block."""

    n: int
    log_det: float
    n_parameters: int = 1
    description: str
    cost: float = 0.0
    """The multiplications that whitening one vector takes, where they are far more than its length."""
    is_series: bool = False

    @abstractmethod
    def whiten(self, block: Floats) -> Floats:
        """Multiply by a W for which W C Wᵀ is the identity."""

    def whiten_adjoint(self, block: Floats) -> Floats:
        """Multiply by Wᵀ. This default is for a symmetric W."""
        return self.whiten(block)

    @abstractmethod
    def variance(self, block: Floats) -> Floats:
        """xᵀCx."""

    def inflation(self, block: Floats) -> Floats:
        """The variance of each centred row's score, over what it would be with independent rows. At least one."""
        squares = np.einsum("ij,ij->i", block, block) + 1e-300
        return np.maximum(self.variance(block) / squares / self._share_around_mean, 1.0)

    @cached_property
    def _share_around_mean(self) -> float:
        return max(1 - float(self.variance(np.ones((1, self.n)))[0]) / self.n**2, 1e-9)

    def misfit(self, residuals: Floats) -> float:
        """−2 log likelihood, with each row's mean and scale free, plus BIC's price for the parameters."""
        n = residuals.shape[1]
        white = np.ascontiguousarray(self.whiten(np.vstack([np.ones(n), residuals])))
        return profiled_misfit(white, n, self.log_det) + self.n_parameters * math.log(n)


@lean_kernel
def profiled_misfit(white: Floats, n: int, log_det: float) -> float:
    """From the first n values of the whitened constant, and of each whitened response after it."""
    misfit = 0.0
    for r in range(1, len(white)):
        constant, product, square = 0.0, 0.0, 0.0
        for i in range(n):
            constant += white[0, i] ** 2
            product += white[0, i] * white[r, i]
            square += white[r, i] ** 2
        misfit += n * np.log(max(square - product**2 / constant, 1e-300) / n) + log_det
    return misfit


class Allowance(NamedTuple):
    """A correlation that the noise law must allow for, because the data were not whitened for it."""

    correlation: Correlation
    whitens: bool
    """Whether the law whitens each unit's score. Otherwise it only divides the evidence by the score's inflation."""


class Form(ABC):
    """A family of correlation matrices."""

    name: str

    @abstractmethod
    def fit(self, residuals: Floats) -> Correlation:
        """The likeliest member, for residuals with a row a response."""


class Held(Form):
    """A form whose first estimate stands."""

    def __init__(self, form: Form, residuals: Floats) -> None:
        self.name, self._correlation = form.name, form.fit(residuals)

    def fit(self, residuals: Floats) -> Correlation:
        return self._correlation


def likeliest_share(misfit: Callable[[float], float], thorough: bool = True) -> float:
    """Minimize over a share in (0, 1), by ever finer steps in its log odds. If `thorough`, from a grid's best."""

    def at(odds: float) -> tuple[float, float]:
        return misfit(1 / (1 + math.exp(-odds))), odds

    least, best = min(map(at, range(-12, 13, 2) if thorough else [0]))
    for step, reach in ((2.0, 0 if thorough else 6), (0.4, 4), (0.1, 3)):
        start = best
        for sign in (-1, 1):
            for count in range(1, reach + 1):
                if not (trial := at(start + sign * count * step))[0] < least:
                    break
                least, best = trial
            if best != start:
                break
    return 1 / (1 + math.exp(-best))
