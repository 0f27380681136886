"""How far each row stands out in X."""

from functools import cached_property

import numpy as np

from sparsegic._arrays import Array, Floats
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
        self._bar = _LINKED * float(np.sqrt(self._copies.sum()))

    def beside(self, directions: Floats) -> Floats:
        """For each direction, the rows' spreads without the columns that it is linked to, its own among them."""
        sample, totals, least = self._sample
        root = np.sqrt(self._copies)
        linked = np.abs((unit_length(directions * root) * root).astype(sample.dtype) @ sample.T) > self._bar
        some = linked.any(axis=0)
        return np.maximum(totals - linked[:, some] @ sample[some] ** 2, 0) + least

    @cached_property
    def _sample(self) -> tuple[Array, Floats, float]:
        """In single precision, with each row's spread and what is added to that."""
        sample = self._problem.sampled_columns(_SAMPLED_VALUES / self._copies.sum(), np.float32)
        totals = np.einsum("ij,ij->j", sample, sample).astype(float) + 1e-9
        return sample, totals, 0.1 * float(np.average(totals, weights=self._copies))
