"""CSV and TSV files, gzipped or not."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Floats
from sparsegic.data.cells import MISSING
from sparsegic.errors import InputError
from sparsegic.io.header import column_names, find_header, usual_width
from sparsegic.io.sheet import Sheet

_SEPARATORS = "\t;,"
_WIDE = 1000
_SAMPLE_ROWS = 30
_SAMPLE_CELLS = 100_000
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    lines_above: int
    sample: list[list[str]]


def read_delimited(path: Path, as_text: Collection[str | int] = (), decimal: str | None = None) -> Sheet:
    """Columns named or numbered in `as_text` keep their spelling, as identifiers must."""
    text = decode(path)
    try:
        layout = _find_layout(text, path)
        decimal_comma = _has_decimal_comma(layout, path) if decimal is None else decimal == ","
        verbatim = {name for j, name in enumerate(layout.names) if j in as_text or name in as_text}

        def locate(row: int) -> str:
            lines = (line for line, _ in _rows(text, layout.separator) if line > layout.lines_above)
            return f"{path.name}, line {next(islice(lines, row, None))}"

        if (
            len(layout.names) > _WIDE
            and layout.separator != " "
            and not decimal_comma
            and (wide := _read_wide(text, layout, verbatim))
        ):
            return Sheet(path.name, layout.names, *wide, locate)
        body = text.split("\n", layout.lines_above)[-1]
        frame = _read_regular(body, layout, verbatim, decimal_comma)
        return Sheet.of(
            _read_irregular(body, layout, path) if frame is None else frame, path.name, locate, decimal_comma
        )
    except csv.Error as error:
        raise InputError(f"{path.name} is not a well-formed table: {error}") from None


def decode(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8 (in Excel, as CSV UTF-8)") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is damaged or cut short: {error}") from None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of the line on which it ends."""
    lines = map(str.strip, _lines(text)) if separator == " " else _lines(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if any(map(str.strip, row)))


def _sample(text: str, separator: str) -> list[tuple[int, list[str]]]:
    rows, cells = [], 0
    for numbered in islice(_rows(text, separator), _SAMPLE_ROWS):
        rows.append(numbered)
        if (cells := cells + len(numbered[1])) > _SAMPLE_CELLS and len(rows) > 2:
            break
    return rows


def _find_layout(text: str, path: Path) -> _Layout:
    """Take the separator that cuts the most rows alike, the header among them, and find that below any title."""
    samples = {s: _sample(text, s) for s in _SEPARATORS if s == "," or s in text[: 10 * _SAMPLE_CELLS]}
    if len(samples) == 1 and "," not in text[: 10 * _SAMPLE_CELLS]:  # as PLINK and R's write.table have it
        samples[" "] = _sample(text, " ")

    def even_rows(separator: str) -> int:
        width = usual_width([row for _, row in samples[separator]])
        uneven = sum(len(row) != width for _, row in samples[separator])
        return -uneven if width > 1 else -_SAMPLE_ROWS - (separator != ",")

    separator = max(samples, key=even_rows)
    lines, sample = [line for line, _ in samples[separator]], [row for _, row in samples[separator]]
    header = find_header(sample, path.name)
    names = column_names(sample[header], usual_width(sample[header + 1 :]), path.name)
    return _Layout(separator, names, lines[header], sample[header + 1 :])


def _has_decimal_comma(layout: _Layout, path: Path) -> bool:
    """Semicolons suggest decimal commas, and other separators points. The other mark must prove itself."""
    usual, other = ",." if layout.separator == ";" else ".,"
    cells = [cell.strip() for row in layout.sample for cell in row]
    marked = [cell for cell in cells if other in cell and _NUMBER.fullmatch(cell)]
    if not marked or (usual == "," and any(usual in cell and _NUMBER.fullmatch(cell) for cell in cells)):
        return usual == ","
    if all(map(_THOUSANDS.fullmatch, marked)):
        raise InputError(
            f"{path.name}: the mark in {marked[0]!r} could stand for decimals or thousands; "
            f"pass --decimal '{other}' for decimals, or save the file without thousands separators"
        )
    return other == ","


def _read_wide(text: str, layout: _Layout, verbatim: set[str]) -> tuple[dict[str, pl.Series], Floats] | None:
    """The quickest way for very many columns of plain numbers: text columns apart, they go straight into one array."""
    first, names = layout.sample[0], layout.names
    if len(first) != len(names):
        return None
    words = [
        j for j, (name, cell) in enumerate(zip(names, first, strict=True)) if name in verbatim or not _is_number(cell)
    ]
    cells: dict[int, list[str]] = {j: [] for j in words}
    converters: Any = {j: partial(_collect, cells[j]) for j in words}
    lines = (line for line in islice(_lines(text), layout.lines_above, None) if line.strip())
    if words in ([], [0]):  # no text cell follows a separator, so R's NA can safely be spelled as NumPy reads it
        lines = (
            line.replace(f"{layout.separator}NA", f"{layout.separator}NAN") if "N" in line else line for line in lines
        )
    try:
        values = np.loadtxt(
            lines, delimiter=layout.separator, comments=None, quotechar='"', converters=converters, ndmin=2
        )
    except ValueError:
        return None
    if values.shape[1] != len(names):
        return None
    block = values[:, len(words) :] if words == list(range(len(words))) else np.delete(values, words, axis=1)
    return {names[j]: pl.Series(names[j], cells[j], pl.String) for j in words}, block


def _collect(cells: list[str], cell: str) -> float:
    cells.append(cell)
    return 0.0


def _is_number(cell: str) -> bool:
    return cell == "NA" or _NUMBER.fullmatch(cell) is not None


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _read_regular(body: str, layout: _Layout, verbatim: set[str], decimal_comma: bool) -> pl.DataFrame | None:
    """The quick way, for rows of one length whose columns are of the kind that they start as."""
    first = layout.sample[0]
    if len(first) != len(layout.names):
        return None
    schema = {
        name: pl.Float64 if name not in verbatim and (_NUMBER.fullmatch(cell) or cell in MISSING) else pl.String
        for name, cell in zip(layout.names, first, strict=True)
    }
    encoded = body.rstrip("\n").encode()
    try:
        frame = pl.read_csv(
            io.BytesIO(encoded),
            has_header=False,
            schema=schema,
            separator=layout.separator,
            null_values="NA",
            decimal_comma=decimal_comma,
        )
    except pl.exceptions.PolarsError:
        return None
    # Polars pads short rows and keeps blank ones. Counting separators reveals the first, and nulls the second.
    even = encoded.count(layout.separator.encode()) == frame.height * (frame.width - 1)
    maybe_blank = (
        frame.to_series(0).is_null() & frame.to_series(frame.width // 2).is_null() & frame.to_series(-1).is_null()
    )
    return frame if even and not maybe_blank.any() and not (decimal_comma and "." in body) else None


def _read_irregular(body: str, layout: _Layout, path: Path) -> pl.DataFrame:
    width, rows = len(layout.names), []
    for line, row in _rows(body, layout.separator):
        if len(row) < width or any(map(str.strip, row[width:])):
            raise InputError(
                f"{path.name}, line {layout.lines_above + line}: {len(row)} values, but the header has {width} columns"
            )
        rows.append(row[:width])
    return pl.DataFrame(rows, schema=dict.fromkeys(layout.names, pl.String), orient="row")
