"""Which rows of a grid are the header, which are the data, and which only say something about those.

The rows of a table are alike: a column that has numbers has them throughout. Titles, comments, units, codes and
footnotes are told by how they differ from the rest.
"""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Array, Ints
from sparsegic.data.cells import MISSING_NUMBER, NUMBER_LIKE
from sparsegic.errors import InputError
from sparsegic.io.grid import BLANK, NUMBER, WORD, Grid, commonest

UNNAMED = "(unnamed {})"
"""The name given to a column without one, by its number from 1."""
_MARKS = "#!^"
_SPREADSHEET_ERROR = r"^#[A-Z/0]+[!?]$"
_SAMPLE_ROWS, _SAMPLE_CELLS = 60, 300_000
_DATA_ROWS_ABOVE = 2  # rows of numbers that may stand above a header
_TELLING_COLUMNS = 8  # of decimals, in all of which whole numbers are no accident


class Layout(NamedTuple):
    names: list[str]
    rows: Ints
    left_out: list[int]
    """Rows that a reader could have taken for data."""


def find_layout(grid: Grid, sought: Collection[str] = ()) -> Layout:
    """`sought` are names that the header is expected to have."""
    rows = np.flatnonzero(grid.filled)
    if len(rows) < 2:
        raise InputError(f"{grid.source} has no rows of data" if len(rows) else f"{grid.source} is empty")
    body = _Body(grid, rows)
    header = body.find_header(sought)
    above = [
        row for row in rows[rows < header].tolist() if not body.marked[row] and body.is_full(row) and body.fits(row)
    ]
    rows, left_out = body.without_metadata(rows[rows > header])
    if len(rows) == 0:
        raise InputError(f"{grid.source} has no rows of data")
    return Layout(_column_names(grid, header, rows), rows, above + left_out)


def distinct_names(cells: list[str], source: str) -> list[str]:
    names = [cell or UNNAMED.format(j + 1) for j, cell in enumerate(cells)]
    if len(set(names)) < len(names):
        raise InputError(f"{source} has more than one column named {Counter(names).most_common(1)[0][0]!r}")
    return names


def _column_names(grid: Grid, header: int, rows: Ints) -> list[str]:
    """A separator at the end of a line adds no column. R leaves out the cell above its row names, which is restored."""
    names, width = grid.row(header), commonest(grid.widths[rows])
    regular = rows[grid.widths[rows] >= width]
    used = np.flatnonzero(grid.window(grid.kinds, regular, width).any(axis=0))
    reach, named = int(used.max(initial=-1)) + 1, max(j for j, name in enumerate(names) if name) + 1
    if reach == named + 1 and len(names) < width and names[0]:
        last = grid.kinds[grid.starts[regular] + named] != BLANK
        if 2 * last.sum() > len(last) and grid.column(regular, 0).n_unique() == len(regular):
            names, named = ["", *names], named + 1
    if names[0].startswith("#") and len(names[0]) > 1 and names[0][1] == " ":  # as NumPy writes a header
        names[0] = names[0][1:].strip()
    return distinct_names(names[: max(named, reach)], grid.source)


class _Body:
    """What the rows of data are like, from a sample of all the rows."""

    def __init__(self, grid: Grid, rows: Ints) -> None:
        self.grid, self.rows = grid, rows
        worded = rows[grid.kinds[grid.starts[rows]] == WORD]
        firsts = grid.column(worded, 0)
        self.marked = np.zeros(len(grid.starts), bool)
        self.marked[worded] = (
            firsts.str.contains(rf"^\s*[{_MARKS}]") & ~firsts.str.contains(_SPREADSHEET_ERROR)
        ).to_numpy()
        plain = rows[~self.marked[rows]]
        if len(plain) < 2 and len(rows) > 2 and not self.marked[rows[0]]:  # these are ids, such as #1 and #2
            self.marked[:], plain = False, rows
        plain = plain if len(plain) else rows
        several = plain[grid.filled[plain] > 1]
        plain = several if len(several) > 1 or (len(several) and several[0] > plain[0]) else plain
        self.width = commonest(grid.widths[plain])
        plain = plain[grid.widths[plain] == self.width]
        count = min(max(_SAMPLE_CELLS // self.width, 5), _SAMPLE_ROWS)
        self.sample = plain[::-1][:: len(plain) // count + 1][::-1]
        kinds = grid.window(grid.kinds, self.sample, self.width)
        numbers = np.count_nonzero(kinds == NUMBER, axis=0)
        self.numeric = (numbers > 0) & (numbers >= np.count_nonzero(kinds == WORD, axis=0))
        self.filled = int(grid.filled[self.sample].max())
        self.first_column = int(kinds.any(axis=0).argmax())

    def is_full(self, row: int) -> bool:
        """Titles fill few cells. A header may lack the one above the ids."""
        return bool(2 * self.grid.filled[row] > self.filled or self.grid.filled[row] == self.filled - 1)

    def fits(self, row: int) -> bool:
        """Whether the row has no words in most of the columns of numbers."""
        kinds, short = self._kinds(row), self.grid.widths[row] == self.width - 1
        words = max(np.count_nonzero(np.roll(kinds, shift)[self.numeric] == WORD) for shift in range(1 + short))
        return bool(2 * words < self.numeric.sum() or not self.numeric.any())

    def find_header(self, sought: Collection[str]) -> int:
        """The first full row, or a row of words above the data that makes a better header."""
        candidates, data_rows = list[int](), 0
        for row in map(int, self.rows):
            if not self.is_full(row) or (self.marked[row] and re.match(r"\s*([!^]|##)", self._label(row))):
                continue
            is_first = not candidates or (data_rows == 0 and self.marked[candidates].all())
            if self.marked[row] or not self.fits(row) or is_first or (not self.numeric.any() and sought):
                candidates.append(row)
            data_rows += not self.marked[row] and self.fits(row)
            if data_rows > _DATA_ROWS_ABOVE or len(candidates) > _SAMPLE_ROWS:
                break
        if len(candidates) < 2:
            return candidates[0] if candidates else int(self.rows[0])
        return max(candidates, key=lambda row: self._merit(row, sought))

    def _merit(self, row: int, sought: Collection[str]) -> tuple[Any, ...]:
        names = [name for name in self.grid.row(row) if name]
        found = len({*names, names[0].lstrip("# ")}.intersection(sought))
        whole = self.grid.widths[row] in (self.width, self.width - 1) or self.grid.filled[row] >= self.filled
        named = np.count_nonzero(self._kinds(row)[self.first_column + 1 :])
        named += self.grid.widths[row] == self.width - 1 and len(names) > 1
        return (
            found,
            whole,
            len(set(names)) == len(names),
            not self.fits(row),
            not self.marked[row],
            min(named, self.filled - 1),
        )

    def without_metadata(self, rows: Ints) -> tuple[Ints, list[int]]:
        """The rows of data among those under the header, and the others that are not marked as comments."""
        comments = [row for row in rows[self.marked[rows]].tolist() if not self._is_marked_data(row)]
        rows = np.setdiff1d(rows, comments, assume_unique=True) if comments else rows
        first, last = 0, len(rows)
        while first < last - 1 and (self._is_remark(int(rows[first]), rows) or self._holds_codes(int(rows[first]))):
            first += 1
        while last > first + 1 and self._is_remark(int(rows[last - 1]), rows):
            last -= 1
        full = [row for row in comments if self.grid.widths[row] >= self.width and self.is_full(row)]
        return rows[first:last], sorted([*rows[:first].tolist(), *rows[last:].tolist(), *full])

    def _is_marked_data(self, row: int) -> bool:
        """An id may start with a mark, as ^GSPC does."""
        return self.grid.widths[row] >= self.width and not self.numeric[0] and self.is_full(row) and self.fits(row)

    def _is_remark(self, row: int, rows: Ints) -> bool:
        """Words, and no numbers, where the data have numbers: a note, or the columns' units or types."""
        grid, kinds = self.grid, self._kinds(row)
        if (kinds[self.numeric] == NUMBER).any() or not (kinds == WORD).any() or self.width == 1:
            return False
        if grid.widths[row] < self.width:
            return bool(self.numeric.any() or grid.filled[row] == 1)
        cells = grid.row(row)
        words = [
            j
            for j in np.flatnonzero((kinds == WORD) & (self.numeric | (grid.filled[row] == 1))).tolist()
            if cells[j].lower() not in MISSING_NUMBER and not re.match(NUMBER_LIKE, cells[j])
        ]
        if len(words) < 2 and not (words and grid.filled[row] == 1 and self.filled > 2):
            return False
        # A word that comes again in its column is one of the data's values, such as "refused".
        others = rows[grid.widths[rows] > words[0]]
        return bool((grid.column(others, words[0]).str.strip_chars() == cells[words[0]]).sum() <= 1)

    def _holds_codes(self, row: int) -> bool:
        """Numbers about the columns, such as codes for transforms, told by their label or by being whole."""
        grid, others = self.grid, self.sample[self.sample > row]
        if grid.widths[row] < self.width or len(others) < 3:
            return False
        own, theirs = (grid.window(grid.numbers, rows, self.width) for rows in (np.array([row]), others))
        with np.errstate(invalid="ignore"):
            if (own % 1 > 0).any() or not np.nan_to_num(own).any():
                return False
            decimal = (np.mean(theirs % 1 > 0, axis=0) > 0.9) & ~np.isnan(own[0])
        label, labels = self._label(row), grid.column(others, self.first_column).fill_null("")
        if (label.endswith(":") or self.marked[row]) and not labels.str.contains(rf"^[{_MARKS}]|:$").any():
            return True
        if decimal.sum() > 1 and not re.search(r"\d", label) and labels.str.contains(r"\d").all():
            return grid.kinds[grid.starts[row] + self.first_column] == WORD or not self.numeric[self.first_column]
        return bool(decimal.sum() >= _TELLING_COLUMNS and np.ptp(own[0, decimal]) > 0)

    def _label(self, row: int) -> str:
        return (self.grid.cells[int(self.grid.starts[row]) + self.first_column] or "").strip()

    def _kinds(self, row: int) -> Array:
        """Of the row's cells, padded or cut to the usual width."""
        kinds = np.full(self.width, BLANK, np.uint8)
        own = self.grid.kinds[self.grid.starts[row] : self.grid.ends[row]][: self.width]
        kinds[: len(own)] = own
        return kinds
