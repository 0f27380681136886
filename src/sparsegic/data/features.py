"""The columns of X: their names, and how to find them again in new data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints
from sparsegic.data.encoding import Encoding, Table, encode
from sparsegic.data.entries import Entries
from sparsegic.data.frames import as_frame, frame_table
from sparsegic.data.vectors import as_labels, as_numbers, as_vector
from sparsegic.design import Dense, Design, Sparse
from sparsegic.errors import InputError, unknown


@dataclass(frozen=True, eq=False)
class Features:
    """The encoded columns of a table, or the entries of matrix samples in row-major order."""

    shape: tuple[int, ...]
    names: Sequence[str] | None = None
    """Of the table's own columns. None for an array, whose columns are then called x0, x1 and so on."""
    prefix: str = "x"
    sampled: bool = False
    """Whether samples are single entries of a matrix, which then has no columns to read."""
    encoding: Encoding = field(default_factory=lambda: Encoding(0))

    @property
    def count(self) -> int:
        return 0 if self.sampled else math.prod(self.shape)

    @property
    def width(self) -> int:
        """The columns that the user gave, without further indicators."""
        return self.encoding.width or self.count

    def names_of(self, columns: Ints, levels: bool = False) -> list[str]:
        """An indicator goes by its table column's name, or with `levels` as name=level."""
        if len(self.shape) == 2:
            return ["x[{}, {}]".format(*divmod(j, self.shape[1])) for j in columns.tolist()]
        if self.names is None:
            return [f"{self.prefix}{j}" for j in columns.tolist()]
        origins = [self.encoding.indicators.get(j, (j, None)) for j in columns.tolist()]
        return [self.names[j] + (f"={level}" if levels and level is not None else "") for j, level in origins]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names_of(np.arange(self.width)))}

    def locate(self, wanted: Any) -> Ints:
        """Sorted indices, with all of a text column's indicators, from names, indices or a mask."""
        if wanted is None:
            return np.zeros(0, np.int64)
        items = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            items = np.flatnonzero(as_vector(items, "the mask", self.width, "columns")).tolist()
        chosen = {self._index(item) for item in items}
        chosen |= {j for j, (source, _) in self.encoding.indicators.items() if source in chosen}
        return np.array(sorted(chosen), np.int64)

    def _index(self, item: Any) -> int:
        if isinstance(item, str):
            if item not in self._positions:
                raise unknown("column", str(item), self._positions)
            return self._positions[item]
        if not isinstance(item, int | np.integer) or not -self.width <= item < self.width:
            raise InputError(f"{item!r} is neither a name nor an index of one of the {self.width} columns of X")
        return int(item) % self.width

    def group_labels(self, groups: Any) -> Array | None:
        """A label a column, from such a sequence or from a mapping by name, in which unlisted columns stand alone."""
        if groups is None and not self.encoding.indicators:
            return None
        if groups is None or isinstance(groups, Mapping):
            names = dict(enumerate(self.names_of(np.arange(self.width))))
            listed = {self._index(column): str(label) for column, label in (groups or {}).items()}
            if clashes := set(listed.values()) & {name for j, name in names.items() if j not in listed}:
                raise InputError(f"{min(clashes)!r} names both a group and a column outside it; rename the group")
            groups = list((names | listed).values())
        labels = as_labels(as_vector(groups, "groups", self.width, "columns"), "groups", "column")
        return np.r_[labels, labels[[self.encoding.source(j) for j in range(self.width, self.count)]]]

    def read(self, X: Any, columns: Ints) -> Floats:
        """These columns of new data, a row a column: by name from a frame, and otherwise by position."""
        if isinstance(X, Encoded):
            return X.design.read(columns)
        if self.sampled != isinstance(X, Entries):
            raise InputError(f"X must {'be' if self.sampled else 'not be'} Entries, as when the model was fitted")
        if self.sampled:
            X.require_within(self.shape)
            return np.zeros((0, len(X)))
        sources = self.encoding.sources(columns.tolist())
        block = self.encoding.apply(self._table(X, sources), sources, columns.tolist())
        for j in np.flatnonzero(~np.isfinite(block).all(axis=1)):
            as_numbers(block[j], f"column {self.names_of(columns[[j]])[0]!r} of X")
        return block

    def _table(self, X: Any, sources: list[int]) -> Table:
        wanted = self.names_of(np.array(sources, np.int64))
        if isinstance(X, Table) and X.names == wanted:
            return X
        if self.names is not None and (frame := as_frame(X)) is not None:
            present = {str(name): j for j, name in enumerate(frame.columns)}
            if missing := [name for name in wanted if name not in present]:
                raise InputError(f"the model needs the column {missing[0]!r}, which X lacks")
            if not wanted:
                return Table(np.zeros((len(frame), 0)), [])
            text = frozenset(name for name, j in zip(wanted, sources, strict=True) if j in self.encoding.baselines)
            return frame_table(frame[:, [present[name] for name in wanted]], text)
        values: Any = X.tocsc() if is_sparse(X) else read_table(X).values
        if values.shape[1:] != (self.shape if len(self.shape) > 1 else (self.width,)):
            given, fitted = (" × ".join(map(str, shape)) for shape in (values.shape[1:], self.shape))
            raise InputError(f"X has {given} columns but the model was fitted to {fitted}")
        return Table(
            values[:, sources].toarray() if is_sparse(X) else values.reshape(len(values), -1)[:, sources], wanted
        )


class Encoded(NamedTuple):
    """X, ready for computing. It is accepted as X, so that resampling encodes a table only once."""

    design: Design
    features: Features
    notes: list[str]


def read_table(X: Any) -> Table:
    """X as an array, without a copy where its storage allows."""
    if isinstance(X, Table):
        table = X
    elif (frame := as_frame(X)) is not None:
        table = frame_table(frame)
    elif is_sparse(X):
        raise InputError("this argument cannot be sparse; pass its toarray()")
    else:
        values = np.asarray(X.astype(np.float64).filled(np.nan) if np.ma.is_masked(X) else X)
        if values.ndim not in (2, 3):
            raise InputError(f"X must have rows and columns, not the shape {values.shape}")
        table = Table(values if values.dtype.kind in "biuf" else as_numbers(values, "X"), None)
    if 0 in table.values.shape:
        raise InputError(f"X is empty: its shape is {table.values.shape}")
    return table


def read_features(
    X: Any,
    used: Bools | None = None,
    keep: Any = None,
    transform: str | None = None,
    min_expression: float | None = None,
) -> Encoded:
    if isinstance(X, Encoded):
        return X
    if isinstance(X, Entries):
        return Encoded(Dense(np.zeros((len(X), 0))), Features(X.shape, sampled=True), [])
    if is_sparse(X):
        if transform is not None or min_expression is not None:
            raise InputError("transform and min_expression need a dense X")
        if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
            raise InputError(
                f"X must have rows and columns of real numbers, not the shape {X.shape} and type {X.dtype}"
            )
        return Encoded(Sparse(X), Features(X.shape[1:]), [])
    table = read_table(X)
    features = Features(table.values.shape[1:], table.names)
    if table.values.ndim == 3:
        if transform is not None or min_expression is not None:
            raise InputError("transform and min_expression apply to tables, not to matrix samples")
        return Encoded(Dense(table.values.reshape(len(table.values), -1)), features, [])
    used = np.ones(len(table.values), bool) if used is None else used
    values, encoding, notes = encode(table, used, features.locate(keep).tolist(), transform, min_expression)
    return Encoded(Dense(values), replace(features, shape=values.shape[1:], encoding=encoding), notes)


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsc")


def count_rows(X: Any) -> int:
    if is_sparse(X):
        return X.shape[0]
    return X.design.shape[0] if isinstance(X, Encoded) else len(X.values if isinstance(X, Table) else X)


def as_table(values: Any) -> Any:
    """A single vector as a table of one column."""
    if hasattr(values, "to_frame"):
        return values.to_frame()
    plain = not hasattr(values, "columns") and not isinstance(values, Encoded)
    return np.asarray(values)[:, None] if plain and np.ndim(values) == 1 else values
