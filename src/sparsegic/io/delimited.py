"""From a file of separated values to its cells."""

import csv
import io
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from sparsegic._arrays import Ints
from sparsegic.errors import InputError, option
from sparsegic.io.grid import END, Grid, commonest, in_one_series
from sparsegic.io.text_files import read_utf8

SPACES = " "
"""As a separator: any run of spaces and tabs."""
_SEPARATORS = "\t;,"
_SAMPLE_LINES, _SAMPLE_BYTES, _SAMPLE_CELLS = 30, 200_000, 5000
_NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


class _Cut(NamedTuple):
    """What a separator makes of the first lines."""

    width: int
    uneven: int
    """The lines of another width."""
    short_header: bool


def read_delimited(path: Path, decimal: str | None = None, like_plink: bool = False) -> Grid:
    """`like_plink` splits at tabs and spaces alike, wherever that gives even rows."""
    data = read_utf8(path)
    separator = _find_separator(data, like_plink)
    cells, lines = split_cells(data, separator, path.name)
    decimal_comma = _has_decimal_comma(cells, separator, path.name) if decimal is None else decimal == ","
    return Grid(path.name, cells, lines, decimal_comma)


def split_cells(data: bytes, separator: str, source: str) -> tuple[pl.Series, Ints]:
    """The `cells` and `lines` of a grid. Polars takes each cell for a line of a table with one column."""
    data = data.replace(b"\t", b" ") if separator == SPACES else data
    row_end, quoted = f"{separator}{END}{separator}", b'"' in data
    if not quoted or separator == SPACES or f'{separator} "'.encode() not in data:
        with suppress(pl.exceptions.ComputeError):  # it refuses quotes that do not wrap a whole cell
            cells = pl.read_csv(
                data.replace(b"\n", row_end.encode()),
                has_header=False,
                schema={"cell": pl.String},
                eol_char=separator,
                separator="\x1f",
            ).to_series()
            cells = cells.drop_nulls() if separator == SPACES else cells
            n_lines = data.count(b"\n")
            if not quoted or (cells == END).sum() == n_lines:
                return cells, np.arange(1, n_lines + 1)
    return _split_loosely(data.decode(), separator, source)


def _split_loosely(text: str, separator: str, source: str) -> tuple[pl.Series, Ints]:
    """For stray quotes, spaces beside quotes, and cells of several lines."""
    lines = io.StringIO(f"{text}{END}\n")
    reader = csv.reader(
        map(str.strip, lines) if separator == SPACES else lines, delimiter=separator, skipinitialspace=True
    )
    rows, starts = list[list[str]](), [1]
    with suppress(csv.Error):  # a cell has outgrown the reader's limit
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num + 1)
    if rows[-1:] != [[END]] and (separator != SPACES or rows[-1:] != [[]]):
        line = starts[-2] if rows and END in "".join(rows[-1]) else starts[-1]
        raise InputError(f"{source}, line {line}: a quotation mark opens a cell and is never closed")
    return in_one_series(rows[:-1]), np.array(starts[:-2])


def _find_separator(data: bytes, like_plink: bool) -> str:
    """The one that cuts the most lines alike."""
    lines = _first_lines(data)
    cuts = {separator: _cut([line.count(separator) + 1 for line in lines]) for separator in _SEPARATORS}
    best = max(cuts, key=lambda separator: (cuts[separator].width > 1, -cuts[separator].uneven))
    best = best if cuts[best].width > 1 else "\t"  # so that a comma in a lone column stays in its cell
    if not any(" " in line for line in lines):
        return best
    spaced = _cut([len(line.split()) for line in lines])
    if spaced.width == 1 or cuts[best].width == 1:
        return SPACES if spaced.width > 1 else best
    if like_plink and best == "\t" and not spaced.uneven:
        return SPACES
    # Spaces may as well be inside the cells, so they must do better, and set a number apart.
    better = spaced.uneven - spaced.short_header < cuts[best].uneven and spaced.width != cuts[best].width
    return (
        SPACES if better and best != "\t" and any(re.fullmatch(_NUMBER, word) for word in lines[-1].split()) else best
    )


def _first_lines(data: bytes) -> list[str]:
    """Without comments and blank lines, and with a letter in the place of each quoted cell."""
    lines, size = list[bytes](), 0
    for line in io.BytesIO(data):
        if line.strip() and not line.startswith((b"#", b"!", b"^")):
            lines.append(line)
            size += len(line)
        if len(lines) >= _SAMPLE_LINES or (size > _SAMPLE_BYTES and len(lines) > 2):
            break
    text = b"".join(lines if len(lines) > 1 else io.BytesIO(data[:_SAMPLE_BYTES])).decode(errors="ignore")
    return re.sub(r'(?<![^\s,;"])"[^"]*"', "q", text).rstrip("\n").split("\n")


def _cut(widths: list[int]) -> _Cut:
    width = commonest(np.array(widths))
    return _Cut(width, len(widths) - widths.count(width), widths[0] == width - 1)


def _has_decimal_comma(cells: pl.Series, separator: str, source: str) -> bool:
    """Semicolons suggest decimal commas, and other separators points. The other mark must prove itself."""
    expected, other = ",." if separator == ";" else ".,"
    sample = cells
    if len(cells) > 10 * _SAMPLE_CELLS:  # at random, since even steps could keep to one column
        sample = cells.gather(np.sort(np.random.default_rng(0).integers(len(cells), size=_SAMPLE_CELLS)))
    if not sample.str.contains(other, literal=True).any():
        return expected == ","
    numbers = sample.filter(sample.str.contains(rf"^\s*{_NUMBER}\s*$")).str.strip_chars()
    marked = numbers.filter(numbers.str.contains(other, literal=True))
    if len(marked) <= numbers.str.contains(expected, literal=True).sum():
        return expected == ","
    if marked.str.contains(_THOUSANDS).all():
        raise InputError(
            f"{source}: the mark in {marked[0]!r} could stand for decimals or thousands; pass "
            f"{option('decimal', other)} for decimals, or save the file without thousands separators"
        )
    return other == ","
