"""The columns of X: their names, and how to find them again in new data."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic.data.vectors import as_labels, as_numbers, as_vector
from sparsegic.design import Dense, Design
from sparsegic.errors import InputError, unknown


class NamedArray(NamedTuple):
    """Values with their columns' names, where a data frame would cost a copy."""

    values: Any
    names: list[str]


@dataclass(frozen=True, eq=False)
class Features:
    count: int
    names: Sequence[str] | None = None
    """None for an array, whose columns are then called x0, x1 and so on."""

    def names_of(self, columns: Ints) -> list[str]:
        return [f"x{j}" if self.names is None else self.names[j] for j in columns.tolist()]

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
        if self.names is not None and (frame := _as_frame(X)) is not None:
            present = {str(name): name for name in frame.columns}
            wanted = self.names_of(columns)
            if missing := [name for name in wanted if name not in present]:
                raise InputError(f"the model needs the column {missing[0]!r}, which X lacks")
            if not wanted:
                return np.zeros((0, len(frame)))
            design, columns = Dense(_frame_values(frame[:, [present[name] for name in wanted]])), np.arange(len(wanted))
        else:
            design, features = read_features(X)
            if features.count != self.count:
                raise InputError(f"X has {features.count} columns but the model was fitted to {self.count}")
            wanted = self.names_of(columns)
        block = design.read(columns)
        for name, values in zip(wanted, block, strict=True):
            as_numbers(values, f"column {name!r} of X")
        return block


def read_features(X: Any) -> tuple[Design, Features]:
    """Wrap X without copying it, where its storage allows."""
    names = None
    if isinstance(X, NamedArray):
        X, names = X
    elif (frame := _as_frame(X)) is not None:
        names = [str(name) for name in frame.columns]
        if len(set(names)) < len(names):
            raise InputError(f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}")
        X = _frame_values(frame)
    if hasattr(X, "tocsc"):
        raise InputError("X is sparse, which is not supported; pass X.toarray()")
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    values = np.asarray(X)
    if values.ndim != 2:
        raise InputError(f"X must have rows and columns, not the shape {values.shape}")
    if 0 in values.shape:
        raise InputError(f"X is empty: it has {values.shape[0]} rows and {values.shape[1]} columns")
    if values.dtype.kind not in "biuf":
        values = as_numbers(values, "X")
    return Dense(values), Features(values.shape[1], names)


def _as_frame(X: Any) -> Any:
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
