"""A table as it was read, whose text is parsed only in the columns that are used."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Floats
from sparsegic.data.cells import parse_cells, trimmed
from sparsegic.data.storage import is_sparse
from sparsegic.data.unusable import ID_NAME
from sparsegic.errors import InputError, listed, unknown
from sparsegic.io.grid import BLANK, WORD, Grid
from sparsegic.io.layout import UNNAMED, Layout
from sparsegic.io.patterns import matching

EVERY_COLUMN = ("*",)
"""As `as_text`."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """Numbers stay in one `block`, since a data frame pays dearly for each of tens of thousands of columns."""

    source: str
    names: list[str]
    series: dict[str, pl.Series] = field(default_factory=dict)
    block: Any = None
    """An array or a sparse matrix."""
    block_names: Sequence[str] = ()
    """A column that is also among the `series` is read from those."""
    index: Sequence[str] = ()
    """The columns that the format itself marks as the rows' labels."""
    locate: Callable[[int], str] | None = None
    """From a row to its place in the file, for messages."""
    decimal_comma: bool = False
    missing_codes: Sequence[str] = ()
    """Further spellings of a missing value."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why some columns cannot be used, which matters only if they are."""
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, frame: pl.DataFrame, source: str, index: Sequence[str] = ()) -> Sheet:
        return cls(source, frame.columns, dict(zip(frame.columns, frame.get_columns(), strict=True)), index=index)

    @classmethod
    def of_grid(cls, grid: Grid, layout: Layout, as_text: Collection[str] = ()) -> Sheet:
        """The first column and those that match `as_text` keep their spelling, as identifiers must."""
        names, rows, width = layout.names, layout.rows, len(layout.names)
        short = grid.widths[rows] < width
        kinds = None if short.any() else grid.window(grid.kinds, rows, width)
        ragged = short if kinds is None else grid.widths[rows] > width
        if kinds is not None and ragged.any():
            ragged = grid.filled[rows] > np.count_nonzero(kinds, axis=1)
        if kinds is None or ragged.any():
            row = rows[ragged.argmax()]
            raise InputError(f"{grid.place(row)}: {grid.widths[row]} values, but the header has {width} columns")
        highest = kinds.max(axis=0)
        margins = {j for j in np.flatnonzero(highest == BLANK).tolist() if names[j] == UNNAMED.format(j + 1)}
        shown = [name for j, name in enumerate(names) if j not in margins] if margins else names
        if margins and shown[0] == UNNAMED.format(first := names.index(shown[0]) + 1):
            names = [*names[: first - 1], UNNAMED.format(1), *names[first:]]
            names[0], shown[0] = "", UNNAMED.format(1)
        verbatim = {shown[0], *(name for pattern in as_text for name in matching(shown, pattern))}
        text = {*np.flatnonzero(highest == WORD).tolist(), *(j for j, name in enumerate(names) if name in verbatim)}
        series = {names[j]: grid.column(rows, j).rename(names[j]) for j in sorted(text)}
        source, unit, lines, notes = grid.source, grid.unit, grid.lines[rows], []
        if layout.left_out:
            described = [f"{grid.lines[row]} ({next(filter(None, grid.row(row)))[:30]})" for row in layout.left_out]
            notes = [f"In {source}, these {unit}s were taken for remarks, and left out: {listed(described)}."]
        return cls(
            source,
            shown,
            series,
            grid.window(grid.numbers, rows, width),
            names,
            locate=lambda row: f"{source}, {unit} {lines[row]}",
            decimal_comma=grid.decimal_comma,
            notes=notes,
        )

    @cached_property
    def places(self) -> dict[str, int]:
        """Of the columns that are read from the block."""
        return {name: j for j, name in enumerate(self.block_names) if name not in self.series}

    @property
    def height(self) -> int:
        return self.block.shape[0] if self.block is not None else len(self.series[self.names[0]])

    def has(self, name: str | None) -> bool:
        return name in self.series or name in self.places

    def place(self, row: int) -> str:
        return self.locate(row) if self.locate else f"{self.source}, row {row + 1}"

    def require(self, name: str) -> pl.Series:
        """The column as it is stored."""
        if not self.has(name):
            raise InputError(f"{self.source}: {unknown('column', name, self.names)}")
        if name in self.series:
            return self.series[name]
        values = self.block[:, [self.places[name]]]
        return pl.Series(name, (values.toarray() if is_sparse(values) else values)[:, 0], nan_to_null=True)

    def spelled(self, name: str) -> pl.Series:
        """The column as text, without surrounding spaces."""
        column = self._sound(name)
        if column.dtype.is_float() and (column.fill_nan(None) % 1 == 0).all():
            column = column.cast(pl.Int64, strict=False)
        return column.cast(pl.String).str.strip_chars()

    def text(self, name: str) -> pl.Series:
        """As `spelled`, with null for a missing value."""
        return trimmed(self.spelled(name))

    def column(self, name: str) -> pl.Series:
        """As numbers, if that is what it holds."""
        column = self._sound(name)
        return parse_cells(column, self.place, self.decimal_comma) if column.dtype == pl.String else column

    def numbers(self, names: Sequence[str], complaint: str) -> Floats:
        """These columns as an array. `complaint` ends the message if some hold text."""
        places = np.array([self.places.get(name, -1) for name in names], np.int64)
        values: Any = np.zeros((self.height, len(names))) if (places < 0).all() else self.block[:, places]
        values = (values.toarray() if is_sparse(values) else values).astype(float, copy=False)
        columns = [self.column(names[j]) for j in np.flatnonzero(places < 0).tolist()]
        if text := [column.name for column in columns if not column.dtype.is_numeric()]:
            raise InputError(f"{self.source}: there is text in {listed(text)}, {complaint}")
        if columns:
            values[:, places < 0] = pl.DataFrame(columns).cast(pl.Float64).to_numpy()
        return values

    def id_column(self, named: str | None) -> str | None:
        """The named column, or else the first if it is an index, is called an id, or holds mostly distinct text."""
        if named is not None:
            return self.require(named).name
        if self.index or ID_NAME.fullmatch(self.names[0]):
            return self.names[0]
        first = self.require(self.names[0])
        words = first.dtype == pl.String and 2 * first.head(1000).str.contains(r"[^\d\s.,eE+-]").sum() > min(
            len(first), 1000
        )
        return first.name if words and 2 * first.n_unique() > len(first) else None

    def _sound(self, name: str) -> pl.Series:
        if name in self.faults:
            raise InputError(self.faults[name])
        column = self.require(name)
        if not self.missing_codes:
            return column
        coded = column.cast(pl.String).str.strip_chars().is_in(self.missing_codes).fill_null(False)
        return pl.select(pl.when(~coded).then(column).alias(name)).to_series()
