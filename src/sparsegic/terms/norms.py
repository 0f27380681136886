"""Decomposable norms whose units are not sets of columns: the protocol, and the nuclear norm."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparsegic._factored import Factored, Matrix, svd

_LANCZOS_WIDTH = 160


class Component(NamedTuple):
    """One unit of a coefficient array. It adds one to the model's complexity Ψ²."""

    name: str
    strength: float
    """What the threshold ξ is compared with."""
    directions: Sequence[Matrix]
    """The arrays that it adds to the span of the stronger components. The refit gives each a free coefficient."""


class Norm(ABC):
    """A norm on coefficient arrays, scaled so that one component of Euclidean length one has norm one."""

    name = "custom"

    @abstractmethod
    def value(self, coef: Matrix) -> float: ...

    @abstractmethod
    def dual(self, gradient: Matrix) -> float: ...

    @abstractmethod
    def prox(self, coef: Matrix, amount: float) -> Matrix:
        """The minimizer of ½‖b − coef‖² + amount·value(b)."""

    @abstractmethod
    def components(self, coef: Matrix) -> Iterable[Component]:
        """The non-zero units of `coef`, strongest first."""


class NuclearNorm(Norm):
    """The sum of the singular values. A model of rank r leaves the whole r × r core free."""

    name = "low-rank"

    def value(self, coef: Matrix) -> float:
        return float(svd(coef).singular_values.sum())

    def dual(self, gradient: Matrix) -> float:
        if not isinstance(gradient, Factored):
            return float(np.linalg.norm(gradient, 2))
        tall = gradient.sparse if len(gradient.left) >= len(gradient.right) else gradient.sparse.T
        if tall.shape[1] <= _LANCZOS_WIDTH or not tall.count_nonzero():
            return float(np.sqrt(np.linalg.eigvalsh((tall.T @ tall)[:_LANCZOS_WIDTH, :_LANCZOS_WIDTH].toarray())[-1]))
        from scipy.sparse.linalg import svds

        # Near a solution the leading values are almost equal, so Lanczos needs a wide basis.
        return float(svds(tall, 1, _LANCZOS_WIDTH // 2, 1e-4, return_singular_vectors=False, random_state=0)[0])

    def prox(self, coef: Matrix, amount: float) -> Matrix:
        factors = svd(coef, amount)
        shrunk = factors._replace(singular_values=factors.singular_values - amount)
        return shrunk.factored() if isinstance(coef, Factored) else shrunk.dense()

    def components(self, coef: Matrix) -> Iterator[Component]:
        left, values, right = svd(coef)
        for k, value in enumerate(values.tolist()):
            border = [(k, j) for j in range(k + 1)] + [(i, k) for i in range(k)]
            yield Component(f"direction {k + 1}", value, [Factored(left[:, [i]], right[:, [j]]) for i, j in border])
