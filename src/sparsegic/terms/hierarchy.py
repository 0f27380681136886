"""Which units need which. A curve or an interaction is reported only beside its parents' straight lines.

A parent that does not pay its own price is *brought along*. The search leaves it out, and charges the term for having
been picked from so many more. Only the result has it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsegic._arrays import Ints

LINE, CURVE, PAIR = range(3)
NONE = -1
_TERM_SHARE = 0.1  # of the error rate, for each kind of term that brings a parent along, and for each that does not


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The first units are *lines*: the variables or groups of X. The terms that a scan has listed come after them."""

    n_lines: int
    kinds: Ints
    """Of each term."""
    parents: Ints
    """Each term's two lines. A curve's second, and a kept column, are NONE."""
    n_curves: int
    n_pairs: int
    """These two count all that were candidates, listed or not."""
    n_kept: int = 0
    line_width: float = 1.0
    """How many of the table's columns a line has on average."""

    def kinds_of(self, units: Ints) -> Ints:
        return self._line_and_kinds[np.maximum(units - self.n_lines + 1, 0)]

    @cached_property
    def _line_and_kinds(self) -> Ints:
        return np.r_[LINE, self.kinds]

    def share(self, kind: int) -> float:
        """Of the error rate."""
        return _TERM_SHARE if kind != LINE else 1 - 2 * _TERM_SHARE * ((self.n_curves > 0) + (self.n_pairs > 0))

    def rivals(self, kind: int, n_lines: int) -> float:
        """How many terms of a kind a model with this many lines could have. A term is priced as the best of those."""
        count = self.n_kept + n_lines * self.line_width
        return max(min(count, self.n_curves) if kind == CURVE else min(count * (count - 1) / 2, self.n_pairs), 1.0)

    def all_rivals(self, kind: int, n_lines: int) -> float:
        """As `rivals`, for a term that may bring any one parent along."""
        partners = max(self.n_kept + (n_lines - 1) * self.line_width, 1.0)
        return max(self.n_curves if kind == CURVE else min(partners * self.n_lines * self.line_width, self.n_pairs), 1)

    def parents_of(self, unit: int) -> set[int]:
        return set(self.parents[unit - self.n_lines].tolist()) - {NONE} if unit >= self.n_lines else set()

    def lines_of(self, units: Iterable[int]) -> set[int]:
        """The lines among these units, with those that they bring along."""
        return {line for unit in units for line in ((unit,) if unit < self.n_lines else self.parents_of(unit))}

    def with_parents(self, units: Ints) -> Ints:
        parents = self.parents[units[units >= self.n_lines] - self.n_lines]
        return np.r_[units, parents[parents != NONE]]

    def parents_among(self, units: Ints) -> Ints:
        """For each of the units, the two positions among them of its parents, or NONE."""
        position = {unit: k for k, unit in enumerate(units.tolist())}
        places, terms = np.full((len(units), 2), NONE), np.flatnonzero(units >= self.n_lines)
        for k, parents in zip(terms, self.parents[units[terms] - self.n_lines].tolist(), strict=True):
            places[k] = [position.get(parent, NONE) for parent in parents]
        return places

    def needs_among(self, units: Ints) -> Ints:
        """As `parents_among`, where a line needs itself."""
        needs, lines = self.parents_among(units), np.flatnonzero(units < self.n_lines)
        needs[lines, 0] = lines
        return needs
