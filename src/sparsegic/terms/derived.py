"""Terms that are computed from columns of X: the curve of one, or the interaction of two."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from sparsegic._arrays import Floats, Ints, starts_of
from sparsegic._linalg import orthonormal, without
from sparsegic.terms.splines import knots_of, spline_basis

Namer = Callable[[Ints, bool], list[str]]
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True, eq=False)
class Curve:
    """How a column's effect departs from a straight line."""

    column: int
    knots: Floats
    mixing: Floats
    """Takes the spline basis to columns of variance one, which are uncorrelated with each other and with the line."""

    @classmethod
    def fit(cls, column: int, values: Floats, weights: Floats, frequency: Floats) -> Self:
        knots = np.unique(knots_of(values[None], frequency))
        rooted = spline_basis(values, knots, np.empty((len(knots), len(values)))) * np.sqrt(weights / weights.sum())
        _, sizes, directions = np.linalg.svd(without(rooted[2:], orthonormal(rooted[:2])), full_matrices=False)
        return cls(column, knots, np.linalg.lstsq(rooted.T, directions[sizes > _NEGLIGIBLE * sizes[0]].T)[0].T)

    @property
    def parents(self) -> tuple[Ints, ...]:
        """For each column of the table that the term is made of, its encoded columns."""
        return (np.array([self.column]),)

    @property
    def size(self) -> int:
        return len(self.mixing)

    def evaluate(self, block: Floats) -> Floats:
        """From the parents' values, a row a column."""
        return self.mixing @ spline_basis(block[0], self.knots, np.empty((len(self.knots), block.shape[1])))

    def names(self, names_of: Namer, levels: bool) -> list[str]:
        (name,) = names_of(self.parents[0], False)
        return [f"s({name})" + f"[{k + 1}]" * levels for k in range(self.size)]


@dataclass(frozen=True, eq=False)
class Pair:
    """The products of two centred columns. A text column stands for each of its indicators in turn."""

    parents: tuple[Ints, ...]
    centres: Floats

    @property
    def size(self) -> int:
        return len(self.parents[0]) * len(self.parents[1])

    def evaluate(self, block: Floats) -> Floats:
        left, right = np.split(block - self.centres[:, None], [len(self.parents[0])])
        return (left[:, None] * right).reshape(self.size, -1)

    def names(self, names_of: Namer, levels: bool) -> list[str]:
        left, right = (names_of(columns, levels) for columns in self.parents)
        return [f"{one}:{other}" for one in left for other in right]


Term = Curve | Pair


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of one result. Methods take the positions of their columns, counted from the first term's."""

    members: Sequence[Term] = ()

    @cached_property
    def starts(self) -> Ints:
        return starts_of(np.array([term.size for term in self.members], np.int64))

    @property
    def count(self) -> int:
        """Of their columns."""
        return int(self.starts[-1])

    def owners(self, positions: Ints) -> Ints:
        return self.starts.searchsorted(positions, "right") - 1

    def inputs(self, positions: Ints) -> Ints:
        """The sorted columns of X that these are computed from."""
        parents = (own for k in np.unique(self.owners(positions)) for own in self.members[k].parents)
        return np.unique(np.concatenate([positions[:0], *parents]))

    def evaluate(self, read: Callable[[Ints], Floats]) -> Floats:
        """All their columns, a row each, where `read` gives columns of X."""
        return np.vstack([values for _, values in self._each(np.arange(self.count), read)])

    def combine(self, positions: Ints, coef: Floats, read: Callable[[Ints], Floats]) -> Floats:
        """`coef` times these columns. One term is held at a time."""
        owners = self.owners(positions)
        parts = (
            coef[:, owners == k] @ values[positions[owners == k] - self.starts[k]]
            for k, values in self._each(positions, read)
        )
        return reduce(np.add, parts)

    def names(self, positions: Ints, names_of: Namer, levels: bool) -> list[str]:
        owners = self.owners(positions).tolist()
        names = {k: self.members[k].names(names_of, levels) for k in set(owners)}
        return [names[k][position - self.starts[k]] for k, position in zip(owners, positions.tolist(), strict=True)]

    def _each(self, positions: Ints, read: Callable[[Ints], Floats]) -> Iterator[tuple[int, Floats]]:
        block = read(inputs := self.inputs(positions))
        for k in np.unique(self.owners(positions)).tolist():
            yield k, self.members[k].evaluate(block[inputs.searchsorted(np.concatenate(self.members[k].parents))])
