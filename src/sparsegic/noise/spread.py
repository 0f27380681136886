"""How far each row stands out in X."""

from functools import cached_property

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import unit_length
from sparsegic.noise.scales import copies_of
from sparsegic.solvers import Problem

_SAMPLED_VALUES = 1_000_000
_LINKED = 0.5


class Spread:
    """A row's sum of squares over a sample of the standardized candidates, which is read on first use.

    The pool would not do: its columns were screened for being large where the residuals are.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._copies = problem, copies_of(problem)

    def beside(self, directions: Floats) -> Floats:
        """For each direction, the rows' spreads without the columns that it is linked to, its own among them."""
        root, sample = np.sqrt(self._copies), self._sample
        linked = np.abs(unit_length(directions * root) * root @ sample.T) > _LINKED * np.sqrt(self._copies.sum())
        some = linked.any(axis=0)
        left = np.maximum(self._totals - linked[:, some] @ sample[some] ** 2, 0)
        return left + 0.1 * np.average(self._totals, weights=self._copies)

    @cached_property
    def _totals(self) -> Floats:
        return np.einsum("ij,ij->j", self._sample, self._sample) + 1e-9

    @cached_property
    def _sample(self) -> Floats:
        return self._problem.sampled_columns(_SAMPLED_VALUES / self._copies.sum())
