"""CSV and TSV files, gzipped or not."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from sparsegic.data.cells import MISSING
from sparsegic.errors import InputError
from sparsegic.io.header import column_names, find_header, usual_width
from sparsegic.io.sheet import Sheet

_SEPARATORS = "\t;,"
_SAMPLE_ROWS = 30
_SAMPLE_CELLS = 100_000
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    lines_above: int
    sample: list[list[str]]


def read_delimited(path: Path, as_text: Collection[str | int] = (), decimal: str | None = None) -> Sheet:
    """Columns named or numbered in `as_text` keep their spelling, as identifiers must."""
    text = _decode(path)
    try:
        layout = _find_layout(text, path)
        body = text.split("\n", layout.lines_above)[-1]
        decimal_comma = _has_decimal_comma(layout, path) if decimal is None else decimal == ","
        verbatim = {name for j, name in enumerate(layout.names) if j in as_text or name in as_text}
        frame = _read_regular(body, layout, verbatim, decimal_comma)
        if frame is None:
            frame = _read_irregular(body, layout, path)
    except csv.Error as error:
        raise InputError(f"{path.name} is not a well-formed table: {error}") from None

    def locate(row: int) -> str:
        line, _ = next(islice(_rows(body, layout.separator), row, None))
        return f"{path.name}, line {layout.lines_above + line}"

    return Sheet(frame, path.name, locate, decimal_comma)


def _decode(path: Path) -> str:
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
    reader = csv.reader((match[0] for match in re.finditer(r".*\n?", text)), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if any(map(str.strip, row)))


def _find_layout(text: str, path: Path) -> _Layout:
    """Take the first separator that cuts the rows evenly, and find the header below any title."""
    samples = {}
    for separator in _SEPARATORS:
        if separator in text[: 10 * _SAMPLE_CELLS] or separator == ",":
            rows, cells = [], 0
            for numbered in islice(_rows(text, separator), _SAMPLE_ROWS):
                rows.append(numbered)
                if (cells := cells + len(numbered[1])) > _SAMPLE_CELLS and len(rows) > 3:
                    break
            samples[separator] = rows
            if rows and usual_width([row for _, row in rows]) > 1:
                break
    lines, sample = [line for line, _ in samples[separator]], [row for _, row in samples[separator]]
    header = find_header(sample, path.name)
    names = column_names(sample[header], usual_width(sample[header + 1 :]), path.name)
    return _Layout(separator, names, lines[header], sample[header + 1 :])


def _has_decimal_comma(layout: _Layout, path: Path) -> bool:
    cells = [cell for row in layout.sample for cell in row if "," in cell and _NUMBER.fullmatch(cell.strip())]
    if not cells:
        return layout.separator == ";" and not any(
            "." in cell and _NUMBER.fullmatch(cell.strip()) for row in layout.sample for cell in row
        )
    if layout.separator != ";" and all(_THOUSANDS.fullmatch(cell.strip()) for cell in cells):
        raise InputError(
            f"{path.name}: the comma in {cells[0]!r} could mark decimals or thousands; "
            "pass --decimal , or save the file without thousands separators"
        )
    return True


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
