"""A table as it was read, whose text is parsed only in the columns that are used."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from sparsegic.data.cells import parse_cells, trimmed
from sparsegic.data.encoding import ID_NAME
from sparsegic.data.storage import is_sparse
from sparsegic.errors import InputError, unknown


@dataclass(frozen=True, eq=False)
class Sheet:
    """Wide numbers stay in one `block`, since a data frame pays dearly for each of tens of thousands of columns."""

    source: str
    names: list[str]
    series: dict[str, pl.Series] = field(default_factory=dict)
    block: Any = None
    """The columns that are not among `series`, in order, as an array or a sparse matrix."""
    locate: Callable[[int], str] | None = None
    """From a row to its place in the file, for messages."""
    decimal_comma: bool = False

    @classmethod
    def of(
        cls, frame: pl.DataFrame, source: str, locate: Callable[[int], str] | None = None, decimal_comma: bool = False
    ) -> "Sheet":
        return cls(
            source,
            frame.columns,
            dict(zip(frame.columns, frame.get_columns(), strict=True)),
            None,
            locate,
            decimal_comma,
        )

    @cached_property
    def places(self) -> dict[str, int]:
        """Each column's place in the block."""
        return {name: j for j, name in enumerate(name for name in self.names if name not in self.series)}

    @property
    def height(self) -> int:
        return len(self.require(self.names[0]))

    def has(self, name: str | None) -> bool:
        return name in self.series or name in self.places

    def require(self, name: str) -> pl.Series:
        if not self.has(name):
            raise InputError(f"{self.source}: {unknown('column', name, self.names)}")
        if name in self.series:
            return self.series[name]
        values = self.block[:, [self.places[name]]]
        return pl.Series(name, (values.toarray() if is_sparse(values) else values)[:, 0])

    def text(self, name: str) -> pl.Series:
        column = self.require(name)
        if column.dtype.is_float() and (column % 1 == 0).all():
            column = column.cast(pl.Int64, strict=False)
        return trimmed(column.cast(pl.String))

    def column(self, name: str, categorical: bool = False) -> pl.Series:
        if categorical:
            return self.text(name).cast(pl.Categorical)
        if not isinstance((column := self.require(name)).dtype, pl.String):
            return column
        return parse_cells(column, self.locate or (lambda row: f"{self.source}, row {row + 1}"), self.decimal_comma)

    def columns(self, names: Sequence[str], categorical: Collection[str] = ()) -> list[pl.Series]:
        return [self.column(name, name in categorical) for name in names]

    def id_column(self, named: str | None) -> str | None:
        """The named column, or else the first if it is called an id or holds text that is mostly distinct."""
        if named is not None:
            return self.require(named).name
        first = self.require(self.names[0])
        if ID_NAME.fullmatch(first.name):
            return first.name
        words = first.dtype == pl.String and 2 * first.str.contains(r"[^\d\s.,eE+-]").sum() > len(first)
        return first.name if words and 2 * first.n_unique() > len(first) else None
