"""The columns of X: their names, and how to find them again in new data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints
from sparsegic._foreign import index_of
from sparsegic._threads import split
from sparsegic.data.encoding import Encoding, Recipe, encode
from sparsegic.data.entries import Entries
from sparsegic.data.frames import as_frame, frame_table, named_by_numbers
from sparsegic.data.genotypes import Genotypes, Markers
from sparsegic.data.labels import is_default, numbers_rows
from sparsegic.data.recoding import Gaps, recode
from sparsegic.data.sparse_encoding import encode_sparse, transformed
from sparsegic.data.storage import is_sparse
from sparsegic.data.table import Table
from sparsegic.data.tables import read_table
from sparsegic.data.transforms import TRANSFORMS
from sparsegic.data.unusable import Outcome
from sparsegic.data.vectors import as_labels, as_numbers, as_vector
from sparsegic.design import Dense, Design, Sparse
from sparsegic.design.base import total
from sparsegic.design.device import to_host
from sparsegic.errors import InputError, listed, option, unknown, worded

_FEW_COLUMNS, _PIECE_VALUES = 500, 1 << 23


class Both(NamedTuple):
    """The columns of two choices, of which either may be names, indices or a mask."""

    first: Any
    second: Any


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
    markers: Markers | None = None
    numbered: bool = False
    """As in `Table`."""

    @classmethod
    def named(cls, columns: list[Any]) -> Features:
        return cls((len(columns),), list(map(str, columns)), numbered=named_by_numbers(columns))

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
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names_of(np.arange(self.width)))}

    def locate(self, wanted: Any) -> Ints:
        """Sorted indices, with all of a text column's indicators, from names, indices or a mask."""
        if isinstance(wanted, Both):
            return np.union1d(*map(self.locate, wanted))
        items = as_items(wanted)
        plain = not self.encoding.indicators and not self.numbered
        if plain and all(type(item) is int and 0 <= item < self.width for item in items):
            return np.array(sorted(set(items)), np.int64)
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            if (named := self.by_name(wanted, "the mask")) is None:
                chosen = set(np.flatnonzero(as_vector(items, "the mask", self.width, "columns")).tolist())
            else:
                chosen = {self.index(name) for name, marked in named if marked}
        else:
            chosen = {self.index(item) for item in items}
        chosen |= {j for j, (source, _) in self.encoding.indicators.items() if source in chosen}
        return np.array(sorted(chosen), np.int64)

    def index(self, item: Any) -> int:
        if isinstance(item, str):
            if item not in self.positions:
                raise unknown("column", str(item), self.positions)
            return self.positions[item]
        is_position = isinstance(item, int | np.integer) and -self.width <= item < self.width
        if self.numbered and (place := self.positions.get(str(item))) is not None:
            if is_position and place != item:
                other = self.names_of(np.array([item % self.width]))[0]
                raise InputError(
                    f"{item} could be the name of a column or the position of another; pass the name as text, "
                    f"'{item}' or {other!r}"
                )
            return place
        if not is_position:
            raise InputError(f"{item!r} is neither a name nor an index of one of the {self.width} columns of X")
        return int(item) % self.width

    def by_name(self, values: Any, name: str) -> list[tuple[str, Any]] | None:
        """A series' values for the columns that its index names, or None if it goes by position."""
        if (index := index_of(values)) is None or (numbers_rows(index) and not self.numbered):
            return None
        pairs = [(str(label), value) for label, value in zip(index, as_items(values), strict=True)]
        known = [pair for pair in pairs if pair[0] in self.positions]
        if (is_default(index) and len(known) < self.width) or (self.names is None and not known):
            return None
        if not known:
            raise InputError(
                f"{name} is matched to the columns by its index ({listed(index.tolist())}), which names none of them; "
                "pass its to_numpy() if it is in their order"
            )
        return known

    def group_labels(self, groups: Any) -> Array | None:
        """A label a column, from such a sequence or from a mapping by name, in which unlisted columns stand alone."""
        if groups is None and not self.encoding.indicators:
            return None
        if groups is None or isinstance(groups, Mapping):
            names = dict(enumerate(self.names_of(np.arange(self.width))))
            given = {self.index(column): str(label) for column, label in (groups or {}).items()}
            if clashes := set(given.values()) & {name for j, name in names.items() if j not in given}:
                raise InputError(f"{min(clashes)!r} names both a group and a column outside it; rename the group")
            groups = list((names | given).values())
        labels = as_labels(as_vector(groups, "groups", self.width, "columns"), "groups", "column")
        return np.r_[labels, labels[[self.encoding.source(j) for j in range(self.width, self.count)]]]

    def combine(self, X: Any, columns: Ints, coef: Floats) -> Floats:
        """`coef @ read(X, columns)`. An averaged model has every column, so it reads them in pieces."""
        if isinstance(X, Encoded):
            X.design.record(columns)
            return X.design.combine(columns, coef) if len(columns) else np.zeros((len(coef), X.design.shape[0]))
        pieces, gaps = [slice(None)], Gaps()
        if self._are_markers_of(X):
            eta = self._in_cohort(X, columns, coef, gaps)
        else:
            if len(columns) > _FEW_COLUMNS and as_frame(X) is None:
                X = read_table(X)
                X = replace(X, values=X.values.tocsc()) if is_sparse(X.values) else X
                pieces = split(len(columns), max(_PIECE_VALUES // X.shape[0], _FEW_COLUMNS))
            eta = total([coef[:, piece] @ self._read(X, columns[piece], gaps) for piece in pieces])
        gaps.report(eta.shape[1])
        return eta

    def read(self, X: Any, columns: Ints, warn: bool = True) -> Floats:
        """These columns of new data, a row a column: by name from a frame, and otherwise by position."""
        if isinstance(X, Encoded):
            return X.design.read(columns)
        block = self._read(X, columns, gaps := Gaps())
        if warn:
            gaps.report(block.shape[1])
        return block

    def _read(self, X: Any, columns: Ints, gaps: Gaps) -> Floats:
        if self.sampled != isinstance(X, Entries):
            raise InputError(f"X must {'be' if self.sampled else 'not be'} Entries, as when the model was fitted")
        if self.sampled:
            X.require_within(self.shape)
            return np.zeros((0, len(X)))
        if self._are_markers_of(X):
            return self._in_cohort(X, columns, None, gaps)
        encoding, sources = self.encoding, self.encoding.sources(columns.tolist())
        table = self._table(X, sources)
        if is_sparse(table.values):
            measured = ~np.isin(sources, encoding.untransformed)
            values = transformed(table.values, measured, encoding.transform, table.names)[0]
            encoding = replace(encoding, transform=None)
            needed = np.searchsorted(sources, sources := encoding.sources(columns.tolist()))
            table = Table(values[:, needed].toarray(), self.names_of(np.array(sources, np.int64)))
        block = recode(encoding, table, sources, columns.tolist(), gaps)
        for j in np.flatnonzero(~np.isfinite(block).all(axis=1)):
            as_numbers(block[j], f"column {self.names_of(columns[[j]])[0]!r} of X")
        return block

    def _are_markers_of(self, X: Any) -> bool:
        return isinstance(X, Genotypes) and self.markers is not None

    def _in_cohort(self, X: Genotypes, columns: Ints, coef: Floats | None, gaps: Gaps) -> Floats:
        assert self.markers is not None
        if self.encoding.means is None:
            raise InputError("to score genotypes, the statistics need allele frequencies, or the LD a reference panel")
        return X.counts(self.names_of(columns), self.markers.take(columns), self.encoding.means[columns], coef, gaps)

    def places_in(self, columns: Ints, names: Sequence[Any]) -> list[int]:
        """Where a frame with these names has some of the table's columns: by name, unless an array was fitted."""
        if self.names is not None:
            return _places(self.names_of(columns), names)
        if len(names) != self.width:
            raise InputError(f"X has {len(names)} columns but the model was fitted to {self.width}")
        return columns.tolist()

    def describe(self, columns: Ints) -> list[dict[str, Any]]:
        """Each marker's id, place and alleles, or nothing if the columns are not markers."""
        if self.markers is None:
            return []
        named = zip(self.names_of(columns), columns.tolist(), strict=True)
        return [{"marker": name, **self.markers.describe(j)} for name, j in named]

    def _table(self, X: Any, sources: list[int]) -> Table:
        wanted = self.names_of(np.array(sources, np.int64))
        if self.names is not None and (frame := as_frame(X)) is not None:
            if not wanted:
                return Table(np.zeros((len(frame), 0)), [])
            text = frozenset(name for name, j in zip(wanted, sources, strict=True) if j in self.encoding.baselines)
            return frame_table(frame[:, _places(wanted, frame.columns)], text)
        table = X if isinstance(X, Table) else read_table(X)
        values = table.values
        if table.names == wanted and not isinstance(values, Design):
            return table
        if self.names is not None and table.names is not None:
            sources = _places(wanted, table.names)
        elif values.shape[1:] != (self.shape if len(self.shape) > 1 else (self.width,)):
            given, fitted = (" × ".join(map(str, shape)) for shape in (values.shape[1:], self.shape))
            raise InputError(f"X has {given} columns but the model was fitted to {fitted}")
        if isinstance(values, Design):
            return Table(values.read(np.array(sources, np.int64)).T, wanted)
        values = values.tocsc() if is_sparse(values) else values.reshape(len(values), -1)
        return Table(values[:, sources], wanted, {k: table.text[j] for k, j in enumerate(sources) if j in table.text})


def as_items(wanted: Any) -> list[Any]:
    """One name or index, or any collection of them, as a list."""
    wanted = wanted.tolist() if isinstance(wanted := to_host(wanted), np.ndarray) else wanted
    return (
        []
        if wanted is None
        else list(wanted)
        if isinstance(wanted, Iterable) and not isinstance(wanted, str)
        else [wanted]
    )


def _places(wanted: list[str], names: Sequence[Any]) -> list[int]:
    present = {str(name): j for j, name in enumerate(names)}
    if missing := [name for name in wanted if name not in present]:
        raise InputError(f"the model needs the column {missing[0]!r}, which X lacks")
    return [present[name] for name in wanted]


class Encoded(NamedTuple):
    """X, ready for computing. It is accepted as X, so that resampling encodes a table only once."""

    design: Design
    features: Features
    notes: list[str]
    genotypes: Genotypes | None = None
    """Where X is such."""
    labels: Any = None
    """Of the rows."""


def read_features(
    X: Any,
    used: Bools | None = None,
    keep: Any = None,
    transform: str | None = None,
    min_expression: float | None = None,
    outcomes: Sequence[Outcome] = (),
) -> Encoded:
    if isinstance(X, Encoded):
        return X
    if isinstance(X, Entries):
        if transform is not None or min_expression is not None:
            raise InputError(f"{_transforming()} apply to tables, not to the entries of a matrix")
        return Encoded(Dense(np.zeros((len(X), 0))), Features(X.shape, sampled=True), [])
    if transform not in (None, *TRANSFORMS):
        raise unknown("transform", transform, TRANSFORMS)
    table = read_table(X)
    values, features = table.values, Features(table.shape[1:], table.names, numbered=table.numbered)
    if (len(table.shape) == 3 or isinstance(values, Design)) and (transform is not None or min_expression is not None):
        limit = worded(python="the memory_limit of on_disk", command="--memory-limit")
        raise InputError(
            f"{_transforming()} apply only to tables in memory, dense or sparse; an array on disk is read into memory "
            f"if {limit} is four times its size"
        )
    if isinstance(table, Genotypes):
        features = replace(features, encoding=Encoding(features.count, means=table.means), markers=table.markers)
        return Encoded(values, features, table.notes, table, table.labels)
    if isinstance(values, Design) or len(table.shape) == 3:
        design = values if isinstance(values, Design) else Dense(values.reshape(len(values), -1))
        return Encoded(design, features, table.notes, labels=table.labels)
    used = np.ones(table.shape[0], bool) if used is None else used
    encoder, storage = (encode_sparse, Sparse) if is_sparse(values) else (encode, Dense)
    values, encoding, notes = encoder(
        table, Recipe(used, features.locate(keep).tolist(), transform, min_expression, outcomes)
    )
    features = replace(features, shape=values.shape[1:], encoding=encoding)
    return Encoded(storage(values), features, table.notes + notes, labels=table.labels)


def _transforming() -> str:
    return f"{option('transform')} and {option('min_expression')}"


def count_rows(X: Table | Encoded | Entries) -> int:
    return len(X) if isinstance(X, Entries) else (X.design if isinstance(X, Encoded) else X).shape[0]
