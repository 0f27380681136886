"""Units that are sets of columns. Single variables are groups of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints, positions_in, run_norms, starts_of
from sparsegic.terms.hierarchy import Hierarchy


@dataclass(frozen=True)
class Groups:
    """The candidate units, numbered in the order of their first columns."""

    columns: Ints
    """The candidate columns of X, unit by unit."""
    starts: Ints
    labels: Array | None = None
    """Each unit's label, where the user gave groups."""
    overlap: bool = False
    hierarchy: Hierarchy | None = None
    """Where curves or interactions are candidates too."""

    @classmethod
    def from_labels(cls, labels: Array | None, candidate: Bools) -> Groups:
        """Group the candidate columns by a label a column."""
        columns = np.flatnonzero(candidate)
        if labels is None:
            return cls(columns, np.arange(len(columns) + 1))
        distinct, first, code = np.unique(labels[columns], return_index=True, return_inverse=True)
        order = np.argsort(first)
        sizes = np.bincount(code, minlength=len(distinct))[order]
        return cls(columns[np.argsort(first[code], kind="stable")], starts_of(sizes), distinct[order])

    @classmethod
    def from_members(cls, members: Iterable[tuple[str, Ints]], candidate: Bools) -> Groups:
        """From each group's label and ascending columns. A column may be in several."""
        left = [(label, own) for label, columns in members if len(own := columns[candidate[columns]])]
        left.sort(key=lambda group: group[1][0])
        columns = np.concatenate([np.zeros(0, np.int64), *(own for _, own in left)])
        starts = starts_of(np.array([len(own) for _, own in left], np.int64))
        return cls(columns, starts, np.array([label for label, _ in left]), len(np.unique(columns)) < len(columns))

    @cached_property
    def distinct(self) -> Ints:
        """The candidate columns of X itself, each once."""
        own = self.columns[: self.starts[self.n_lines]]
        return np.unique(own) if self.overlap else own

    @property
    def n_lines(self) -> int:
        """The units before any curves and interactions."""
        return len(self) if self.hierarchy is None else self.hierarchy.n_lines

    @property
    def terms(self) -> Ints:
        """The units that are curves or interactions."""
        return np.arange(self.n_lines, len(self))

    def spread(self, values: Floats) -> Floats:
        """From values for the `distinct` columns to values for `columns`."""
        return values[:, self.distinct.searchsorted(self.columns)] if self.overlap else values

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Ints:
        return np.broadcast_to(np.int64(1), len(self)) if self.single else np.diff(self.starts)

    @property
    def single(self) -> bool:
        """Whether every unit is one column."""
        return len(self.columns) == len(self)

    def columns_of(self, units: Ints) -> Ints:
        return self.columns[units if self.single else positions_in(self.starts, units)]

    def norms(self, values: Floats) -> Floats:
        """Each unit's Frobenius norm, for values with a column a candidate column."""
        return run_norms(values, self.starts)
