"""The cells of a text file or a worksheet, before it is known which of its rows are the table.

All cells are one long series. A data frame would pay dearly for each of tens of thousands of columns, and would need
the header and the columns' types first.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from sparsegic._arrays import Array, Floats, Ints
from sparsegic.data.cells import to_numbers
from sparsegic.data.text import MISSING

END = "\x1e"
"""The cell that follows each row."""
BLANK, GAP, NUMBER, WORD = range(4)
"""The kinds of cell. A gap spells a missing value."""
_FEW_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class Grid:
    source: str
    cells: pl.Series
    lines: Ints
    """Where each row is in the file, from 1."""
    decimal_comma: bool = False
    unit: str = "line"

    @cached_property
    def ends(self) -> Ints:
        return (self.cells == END).arg_true().to_numpy().astype(np.int64)

    @cached_property
    def starts(self) -> Ints:
        return np.r_[0, self.ends[:-1] + 1][: len(self.ends)]

    @cached_property
    def widths(self) -> Ints:
        return self.ends - self.starts

    @cached_property
    def filled(self) -> Ints:
        """How many of each row's cells are not blank."""
        return np.add.reduceat(self.kinds != BLANK, self.starts, dtype=np.int32).astype(np.int64)

    @property
    def numbers(self) -> Floats:
        """Of every cell, with NaN where it is none."""
        return self._parsed[0]

    @property
    def kinds(self) -> Array:
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[Floats, Array]:
        cell = pl.col(self.cells.name)
        parsed = _evaluate(self.cells, to_numbers(cell, self.decimal_comma))
        numbers = np.empty(len(self.cells))
        np.concatenate([chunk.to_numpy() for chunk in parsed.to_series().get_chunks()], out=numbers)
        kinds, odd = np.full(len(numbers), NUMBER, np.uint8), np.isnan(numbers)
        odd[self.ends], kinds[self.ends] = False, BLANK
        if odd.any():
            text = cell.fill_null("").str.strip_chars()
            number = to_numbers(text, self.decimal_comma).fill_nan(None)
            empty = pl.when(text == "").then(BLANK).when(text.is_in(MISSING)).then(GAP)
            kind = empty.when(number.is_null()).then(WORD).otherwise(NUMBER)
            second = _evaluate(self.cells.filter(odd), number.alias("number"), kind.alias("kind"))
            numbers[odd], kinds[odd] = second["number"].to_numpy(), second["kind"].to_numpy()
        return numbers, kinds

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def row(self, row: int) -> list[str]:
        return self.cells[self.starts[row] : self.ends[row]].fill_null("").str.strip_chars().to_list()

    def column(self, rows: Ints, column: int) -> pl.Series:
        return self.cells.gather(self.starts[rows] + column)

    def window(self, values: Array, rows: Ints, width: int) -> Array:
        """The first cells of rows that have at least so many, from `numbers` or `kinds`. It is a view if it can be."""
        starts, windows = self.starts[rows], sliding_window_view(values, width)
        steps = np.diff(starts)
        return windows[starts[0] : starts[-1] + 1 : steps[0]] if len(steps) and np.ptp(steps) == 0 else windows[starts]


def _evaluate(cells: pl.Series, *expressions: pl.Expr) -> pl.DataFrame:
    """Only the streaming engine shares one column among the cores, and it is slow to start."""
    frame = cells.to_frame()
    return (
        frame.select(expressions)
        if len(cells) < _FEW_CELLS
        else frame.lazy().select(expressions).collect(engine="streaming")
    )


def in_one_series(rows: Iterable[Sequence[str]]) -> pl.Series:
    return pl.Series("cell", [cell for row in rows for cell in (*row, END)], pl.String)


def commonest(widths: Ints) -> int:
    """The largest among equals."""
    counts = np.bincount(widths)
    return int(len(counts) - 1 - counts[::-1].argmax())
