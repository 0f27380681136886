"""A table as it was read, whose text is parsed only in the columns that are used."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from sparsegic.data.cells import parse_cells, trimmed
from sparsegic.data.encoding import ID_NAME
from sparsegic.errors import InputError, unknown


@dataclass(frozen=True, eq=False)
class Sheet:
    frame: pl.DataFrame
    source: str
    locate: Callable[[int], str] | None = None
    """From a row to its place in the file, for messages."""
    decimal_comma: bool = False

    @cached_property
    def names(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.frame.columns)}

    def require(self, name: str) -> pl.Series:
        if name not in self.names:
            raise InputError(f"{self.source}: {unknown('column', name, self.names)}")
        return self.frame.to_series(self.names[name])

    def text(self, name: str) -> pl.Series:
        column = self.require(name)
        if column.dtype.is_float() and (column % 1 == 0).all():
            column = column.cast(pl.Int64, strict=False)
        return trimmed(column.cast(pl.String))

    def column(self, name: str) -> pl.Series:
        return self._parsed(self.require(name))

    def columns(self, names: Sequence[str], categorical: Collection[str] = ()) -> list[pl.Series]:
        stored = self.frame.get_columns()
        return [
            self.text(n).cast(pl.Categorical) if n in categorical else self._parsed(stored[self.names[n]])
            for n in names
        ]

    def id_column(self, named: str | None) -> str | None:
        """The named column, or else the first if it is called an id or holds text that is mostly distinct."""
        if named is not None:
            return self.require(named).name
        first = self.frame.to_series(0)
        if ID_NAME.fullmatch(first.name):
            return first.name
        words = first.dtype == pl.String and 2 * first.str.contains(r"[^\d\s.,eE+-]").sum() > len(first)
        return first.name if words and 2 * first.n_unique() > len(first) else None

    def _parsed(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        return parse_cells(column, self.locate or (lambda row: f"{self.source}, row {row + 1}"), self.decimal_comma)
