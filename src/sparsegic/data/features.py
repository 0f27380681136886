"""The columns of X: their names, and how to find them again in new data."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic.data.entries import Entries
from sparsegic.data.vectors import as_labels, as_numbers, as_vector
from sparsegic.design import Dense, Design
from sparsegic.errors import InputError, unknown


class NamedArray(NamedTuple):
    """Values with their columns' names, where a data frame would cost a copy."""

    values: Any
    names: list[str]


@dataclass(frozen=True, eq=False)
class Features:
    """The columns of a table, or the entries of matrix samples in row-major order."""

    shape: tuple[int, ...]
    names: Sequence[str] | None = None
    """None for an array, whose columns are then called x0, x1 and so on."""
    prefix: str = "x"
    sampled: bool = False
    """Whether samples are single entries of a matrix, which then has no columns to read."""

    @property
    def count(self) -> int:
        return 0 if self.sampled else math.prod(self.shape)

    def names_of(self, columns: Ints) -> list[str]:
        if len(self.shape) == 2:
            return ["x[{}, {}]".format(*divmod(j, self.shape[1])) for j in columns.tolist()]
        return [f"{self.prefix}{j}" if self.names is None else self.names[j] for j in columns.tolist()]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names_of(np.arange(self.count)))}

    def locate(self, wanted: Any) -> Ints:
        """Sorted indices, from names, indices or a mask."""
        if wanted is None:
            return np.zeros(0, np.int64)
        items = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            return np.flatnonzero(as_vector(items, "the mask", self.count, "columns"))
        return np.unique(np.array([self._index(item) for item in items], np.int64))

    def _index(self, item: Any) -> int:
        if isinstance(item, str):
            if item not in self._positions:
                raise unknown("column", str(item), self._positions)
            return self._positions[item]
        if not isinstance(item, int | np.integer) or not -self.count <= item < self.count:
            raise InputError(f"{item!r} is neither a name nor an index of one of the {self.count} columns of X")
        return int(item) % self.count

    def group_labels(self, groups: Any) -> Array | None:
        """A label a column, from such a sequence or from a mapping by name, in which unlisted columns stand alone."""
        if groups is None:
            return None
        if not isinstance(groups, Mapping):
            return as_labels(as_vector(groups, "groups", self.count, "columns"), "groups", "column")
        labels = dict(enumerate(self.names_of(np.arange(self.count))))
        listed = {self._index(column): str(label) for column, label in groups.items()}
        if clashes := set(listed.values()) & {name for j, name in labels.items() if j not in listed}:
            raise InputError(f"{min(clashes)!r} names both a group and a column outside it; rename the group")
        return np.array(list((labels | listed).values()))

    def read(self, X: Any, columns: Ints) -> Floats:
        """These columns of new data, a row a column: by name from a frame, and otherwise by position."""
        design: Design
        if self.names is not None and (frame := as_frame(X)) is not None:
            present = {str(name): name for name in frame.columns}
            wanted = self.names_of(columns)
            if missing := [name for name in wanted if name not in present]:
                raise InputError(f"the model needs the column {missing[0]!r}, which X lacks")
            if not wanted:
                return np.zeros((0, len(frame)))
            design, columns = Dense(_frame_values(frame[:, [present[name] for name in wanted]])), np.arange(len(wanted))
        else:
            design, features = read_features(X)
            if self.sampled != features.sampled:
                raise InputError(f"X must {'be' if self.sampled else 'not be'} Entries, as when the model was fitted")
            if self.sampled:
                X.require_within(self.shape)
            elif features.shape != self.shape:
                given, fitted = (" × ".join(map(str, shape)) for shape in (features.shape, self.shape))
                raise InputError(f"X has {given} columns but the model was fitted to {fitted}")
            wanted = self.names_of(columns)
        block = design.read(columns)
        for j in np.flatnonzero(~np.isfinite(block).all(axis=1)):
            as_numbers(block[j], f"column {wanted[j]!r} of X")
        return block


def read_features(X: Any) -> tuple[Design, Features]:
    """Wrap X without copying it, where its storage allows."""
    names = None
    if isinstance(X, Entries):
        return Dense(np.zeros((len(X), 0))), Features(X.shape, sampled=True)
    if isinstance(X, NamedArray):
        X, names = X
    elif (frame := as_frame(X)) is not None:
        names = [str(name) for name in frame.columns]
        if len(set(names)) < len(names):
            raise InputError(f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}")
        X = _frame_values(frame)
    if hasattr(X, "tocsc"):
        raise InputError("X is sparse, which is not supported; pass X.toarray()")
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    values = np.asarray(X)
    if values.ndim not in (2, 3):
        raise InputError(f"X must have rows and columns, not the shape {values.shape}")
    if 0 in values.shape:
        raise InputError(f"X is empty: its shape is {values.shape}")
    if values.dtype.kind not in "biuf":
        values = as_numbers(values, "X")
    return Dense(values.reshape(len(values), -1)), Features(values.shape[1:], names)


def as_table(values: Any) -> Any:
    """A single vector as a table of one column."""
    if hasattr(values, "to_frame"):
        return values.to_frame()
    return values if hasattr(values, "columns") or np.ndim(values) != 1 else np.asarray(values)[:, None]


def as_frame(X: Any) -> Any:
    if not hasattr(X, "columns"):
        return None
    import narwhals

    try:
        return narwhals.from_native(X, eager_only=True)
    except (TypeError, narwhals.exceptions.DuplicateError) as error:
        raise InputError(f"X cannot be read as a data frame: {error}") from None


def _frame_values(frame: Any) -> Array:
    import narwhals

    for name, dtype in frame.schema.items():
        if not dtype.is_numeric() and dtype != narwhals.Boolean:
            raise InputError(f"column {name!r} of X holds {dtype}, not numbers; encode or drop it")
    values = frame.to_numpy()
    return values if values.dtype.kind in "biuf" else frame.select(narwhals.all().cast(narwhals.Float64)).to_numpy()
