"""Table files of every supported format, told apart by their endings."""

import errno
import os
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic.data.storage import is_sparse
from sparsegic.errors import InputError, require, unknown
from sparsegic.io.arrays import ENDINGS
from sparsegic.io.delimited import read_delimited
from sparsegic.io.header import column_names, find_header
from sparsegic.io.sheet import Sheet

FORMATS = ("csv", "parquet", "xlsx", "svmlight", "h5ad", "numpy", "zarr", "hdf5", "plink")
_BY_ENDING = ENDINGS | {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".h5ad": "h5ad", ".bed": "plink"}
_BY_ENDING |= dict.fromkeys((".svm", ".svmlight", ".libsvm"), "svmlight")


def format_of(path: Path, stated: str | None = None) -> str:
    if path.is_dir() and (stated == "zarr" or path.suffix.lower() == ".zarr"):
        return "zarr"
    if not path.is_file():
        raise OSError(errno.ENOENT, "Not a file" if path.exists() else os.strerror(errno.ENOENT), str(path))
    if stated is not None and stated not in FORMATS:
        raise unknown("format", stated, FORMATS)
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if stated is None and ending in (".xls", ".ods", ".zip"):
        raise InputError(f"{path.name}: {ending} files cannot be read; save the table as .xlsx or .csv")
    if stated is None and not ending:  # the custom for svmlight files
        with path.open("rb") as file:
            words = file.readline(1000).split()
        return "svmlight" if len(words) > 1 and b":" in words[1] else "csv"
    return stated or _BY_ENDING.get(ending, "csv")


def read_sheet(
    path: Path,
    as_text: Collection[str | int] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    kind: str | None = None,
) -> Sheet:
    kind = format_of(path, kind)
    if kind == "csv":
        return read_delimited(path, as_text, decimal)
    if kind == "xlsx":
        return _read_excel(path, sheet, decimal)
    if kind == "svmlight":
        return _read_svmlight(path)
    if kind != "parquet":
        raise InputError(f"{path.name} must be a table here, not a {kind} file")
    try:
        frame = pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
    index = "__index_level_0__"  # where pandas puts its row labels
    frame = frame.select(pl.col(index).alias("index"), pl.exclude(index)) if index in frame.columns else frame
    return Sheet.of(frame, path.name)


def read_anndata(path: Path) -> tuple[Sheet, Sheet]:
    """The measurements and the samples' annotations, each with the samples' ids first."""
    try:
        data = require("anndata", "formats").read_h5ad(path)
    except (OSError, KeyError, TypeError) as error:
        raise InputError(f"{path.name} cannot be read as AnnData: {error}") from None
    if data.X is None:
        raise InputError(f"{path.name} has no matrix X")
    ids = pl.Series("sample id", list(data.obs_names))
    names = column_names([ids.name, *data.var_names], 0, path.name)[1:]
    samples = [ids]
    for name, column in data.obs.items():
        if getattr(column.dtype, "kind", "O") in "iufb" and isinstance(column.dtype, np.dtype):
            samples.append(pl.Series(str(name), column.to_numpy()))
        else:
            cells = pl.Series(
                str(name), [None if gap else str(v) for v, gap in zip(column, column.isna(), strict=True)], pl.String
            )
            samples.append(cells.cast(pl.Categorical) if column.dtype == "category" else cells)
    return _with_first(ids, data.X, names, path), Sheet.of(pl.DataFrame(samples), path.name)


def _with_first(first: pl.Series, matrix: Any, names: list[str], path: Path) -> Sheet:
    return Sheet(path.name, [first.name, *names], {first.name: first}, matrix.tocsc() if is_sparse(matrix) else matrix)


def _read_svmlight(path: Path) -> Sheet:
    from sklearn.datasets import load_svmlight_file

    try:  # columns are named by the file's own indices, whether those start at 0 or 1
        X, y = load_svmlight_file(str(path), zero_based=True)
    except ValueError as error:
        raise InputError(f"{path.name} cannot be read as svmlight: {error}") from None
    present = np.unique(X.indices)
    return _with_first(pl.Series("y", y), X[:, present], list(map(str, present)), path)


def _read_excel(path: Path, name: str | None, decimal: str | None) -> Sheet:
    try:
        book = require("openpyxl", "formats").load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{path.name} cannot be read as an Excel workbook: {error}") from None
    try:
        if name is not None and name not in book.sheetnames:
            raise unknown("sheet", name, book.sheetnames)
        pages = {page.title: _cells(page) for page in book.worksheets if name in (None, page.title)}
    finally:
        book.close()
    tables = [title for title, rows in pages.items() if len(rows) > 2 and len(rows[-1][1]) > 1] or list(pages)[:1]
    if len(tables) > 1:
        raise InputError(f"{path.name} has tables on several sheets ({', '.join(tables)}); choose one with --sheet")
    numbers, rows = [number for number, _ in pages[tables[0]]], [row for _, row in pages[tables[0]]]
    header = find_header(rows[:30], path.name)
    used = [j for j in range(len(rows[header])) if any(row[j] for row in rows[header:])]
    names = column_names([rows[header][j] for j in used], 0, path.name)
    frame = pl.DataFrame(
        {n: [row[j] or None for row in rows[header + 1 :]] for n, j in zip(names, used, strict=True)},
        dict.fromkeys(names, pl.String),
    )
    return Sheet.of(frame, path.name, lambda row: f"{path.name}, row {numbers[header + 1 + row]}", decimal == ",")


def _cells(page: Any) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, with their numbers, padded to one length."""
    page.reset_dimensions()  # some writers state them wrongly
    rows = [["" if cell is None else str(cell).strip() for cell in row] for row in page.iter_rows(values_only=True)]
    width = max(map(len, rows), default=0)
    return [(number, row + [""] * (width - len(row))) for number, row in enumerate(rows, 1) if any(row)]
