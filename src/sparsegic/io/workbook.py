"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sparsegic.errors import InputError, option, reading, require, unknown
from sparsegic.io.grid import Grid, in_one_series
from sparsegic.io.layout import find_layout
from sparsegic.io.sheet import Sheet

_FORMULA = re.compile(rb'<c ([^>]*?)r="([A-Z]+)(\d+)"([^>]*)>\s*<f(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v>([^<]*)</v>)?')
_UNCALCULATED = "=?"


def read_workbook(
    path: Path, name: str | None, decimal: str | None, sought: Collection[str], as_text: Collection[str]
) -> Sheet:
    calamine = require("python_calamine", "formats")
    with reading(path.name, "a workbook"), path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
        name, rows = _choose_sheet(book, name, path.name, calamine.SheetVisibleEnum.Visible)
        uncalculated = _uncalculated_cells(path, name)
    mark = decimal or "."
    cells = [[_spelled(cell, mark, calamine.CellError) for cell in row] for row in rows]
    for row, column in uncalculated:
        cells += [[] for _ in range(row + 1 - len(cells))]
        cells[row] += [""] * (column + 1 - len(cells[row]))
        cells[row][column] = _UNCALCULATED
    width = max(map(len, cells), default=0)
    cells = [row + [""] * (width - len(row)) for row in cells]
    grid = Grid(path.name, in_one_series(cells), np.arange(1, len(cells) + 1), mark == ",", "row")
    sheet = Sheet.of_grid(grid, find_layout(grid, sought), as_text)
    faults = {
        name: f"{sheet.place(column.index_of(_UNCALCULATED) or 0)}, column {name!r}: a formula has no stored value; "
        "open the workbook in a spreadsheet program and save it again, which calculates its formulas"
        for name, column in sheet.series.items()
        if uncalculated and _UNCALCULATED in column
    }
    return replace(sheet, faults=faults)


def _choose_sheet(book: Any, name: str | None, source: str, visible: Any) -> tuple[str, list[list[Any]]]:
    """The named sheet, or else the only visible one that holds a table."""
    if name is not None and name not in book.sheet_names:
        raise unknown("sheet", name, book.sheet_names)
    names = [name] if name else [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    pages = {name: book.get_sheet_by_name(name) for name in names}
    tables = [name for name, page in pages.items() if page.height > 2 and page.width > 1] or names[:1]
    if len(tables) > 1:
        raise InputError(
            f"{source} has tables on several sheets ({', '.join(tables)}); choose one with {option('sheet')}"
        )
    return tables[0], pages[tables[0]].to_python(skip_empty_area=False, preserve_errors=True)


def _spelled(cell: Any, decimal_mark: str, error: type[Any]) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal_mark)
    return cell.value if isinstance(cell, error) else str(cell)


def _uncalculated_cells(path: Path, name: str) -> list[tuple[int, int]]:
    """The rows and columns of an .xlsx sheet's formulas that no program has calculated, which calamine does not tell.

    Libraries that write formulas store no value, or a zero along with a request to calculate on opening.
    """
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return []
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{part}")) for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
        key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None and all(
        value in (b"", b"0") for *_, value in formulas
    )
    return [
        (int(row) - 1, sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters))) - 1)
        for before, letters, row, after, value in formulas
        if stale or not (value or b't="str"' in before + after)
    ]
