"""Formats that store each column's name and type: Parquet, Stata, SPSS, SAS, R, AnnData and svmlight."""

import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic._foreign import is_instance
from sparsegic.data.frames import as_frame, spelled
from sparsegic.data.storage import is_sparse
from sparsegic.data.tables import numbered_apart
from sparsegic.errors import InputError, option, reading, require, unknown
from sparsegic.io.layout import UNNAMED, distinct_names
from sparsegic.io.sheet import Sheet

ROW_LABELS = UNNAMED.format(1)
_STATISTICAL = {"stata": "read_dta", "spss": "read_sav", "sas": "read_sas7bdat", "xpt": "read_xport"}


def read_parquet(path: Path) -> Sheet:
    """Pandas records which columns are its index, and which numbers are categories."""
    with reading(path.name, "Parquet"):
        frame = pl.read_parquet(path, glob=False)
        with path.open("rb") as file:
            about = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}"))
    index = [name for name in about.get("index_columns", ()) if isinstance(name, str) and name in frame.columns]
    coded = {column["field_name"] for column in about.get("columns", ()) if column["pandas_type"] == "categorical"}
    sheet = Sheet.of(frame, path.name, index)
    levels = {name: sheet.spelled(name).cast(pl.Categorical) for name in coded if sheet.has(name)}
    return replace(sheet, names=list(dict.fromkeys([*index, *sheet.names])), series=sheet.series | levels)


def read_statistical(path: Path, kind: str) -> Sheet:
    """Codes that all have labels become those. Labels for only some, such as the ends of a scale, are ignored."""
    reader = getattr(require("pyreadstat", "formats"), _STATISTICAL[kind])
    with reading(path.name, f"a {kind} file"):
        frame, about = reader(str(path), output_format="polars")
    sheet, labelled = Sheet.of(frame, path.name), {}
    for name, labels in about.variable_value_labels.items():
        codes = frame[name].drop_nulls().unique().to_list()
        if codes and len({labels.get(code) for code in codes} - {None}) == len(codes):
            words = [labels[code] for code in codes]
            labelled[name] = frame[name].replace_strict(codes, words, return_dtype=pl.String).cast(pl.Categorical)
    return replace(sheet, series=sheet.series | labelled)


def read_r(path: Path, kind: str, name: str | None) -> Sheet:
    """A data frame or a matrix, alone in an .rds file or among the objects of an .RData file."""
    rdata, pandas = require("rdata", "formats"), require("pandas", "formats")
    with reading(path.name, "R data"), warnings.catch_warnings(action="ignore"):  # of classes that it leaves as numbers
        objects = {"": rdata.read_rds(path)} if kind == "rds" else rdata.read_rda(path)
    tables = {key: table for key, table in objects.items() if np.ndim(getattr(table, "shape", 0)) and table.ndim == 2}
    if name is not None and name not in tables:
        raise unknown("table", name, tables)
    if not tables:
        raise InputError(f"{path.name} holds no data frame or matrix")
    if name is None and len(tables) > 1:
        raise InputError(f"{path.name} holds several tables ({', '.join(tables)}); choose one with {option('sheet')}")
    table = tables[name] if name else next(iter(tables.values()))
    frame = (
        table.to_pandas().rename_axis(index=None) if is_instance(table, "xarray.DataArray") else pandas.DataFrame(table)
    )
    if isinstance(frame.columns, pandas.RangeIndex):
        frame.columns = [f"V{j + 1}" for j in frame.columns]
    return _of_pandas(frame, path.name)


def read_anndata(path: Path, layer: str | None) -> tuple[Sheet, Sheet]:
    """The measurements with the samples' ids, and the samples' annotations."""
    anndata = require("anndata", "formats")
    with reading(path.name, "AnnData"), warnings.catch_warnings(action="ignore"):  # of names that repeat
        data = anndata.read_zarr(path) if path.is_dir() else anndata.read_h5ad(path)
    layers = {"X": data} if data.X is not None else {}
    layers |= {"raw": data.raw} if data.raw is not None else {}
    if (layer or "X") not in (known := [*layers, *filter(None, data.layers)]):
        if layer is None and known:
            raise InputError(f"{path.name} has no matrix X; choose among its layers, as in {option('layer', known[0])}")
        raise InputError(f"{path.name}: {unknown('layer', layer or 'X', known)}")
    owner, matrix = (
        (data, data.layers[layer]) if layer and layer in data.layers else ((own := layers[layer or "X"]), own.X)
    )
    names, notes = numbered_apart(list(map(str, owner.var_names)))
    ids = pl.Series(ROW_LABELS, list(map(str, data.obs_names)))
    sheet = replace(_with_first(ids, matrix, names, path), index=[ids.name], notes=notes)
    return sheet, _of_pandas(data.obs.reset_index(drop=True), path.name)


def read_svmlight(path: Path) -> Sheet:
    from sklearn.datasets import load_svmlight_file

    with reading(path.name, "svmlight"):  # columns are named by the file's own indices, whether from 0 or from 1
        X, y = load_svmlight_file(str(path), zero_based=True)
    present = np.unique(X.indices)
    return _with_first(pl.Series("y", y), X[:, present], list(map(str, present)), path)


def _with_first(first: pl.Series, matrix: Any, names: list[str], path: Path) -> Sheet:
    return Sheet(
        path.name, [first.name, *names], {first.name: first}, matrix.tocsc() if is_sparse(matrix) else matrix, names
    )


def _of_pandas(frame: Any, source: str) -> Sheet:
    """Row labels that are not mere numbers become the first column."""
    frame = frame.set_axis(distinct_names(list(map(str, frame.columns)), source), axis=1)
    index = [] if frame.index.dtype.kind in "iu" else [ROW_LABELS]
    series = {name: pl.Series(name, list(map(str, frame.index))) for name in index}
    numbers = frame.select_dtypes(["number", "bool"], exclude="timedelta")
    for column in as_frame(frame.drop(columns=numbers.columns)).iter_columns():
        declared = frame[column.name].dtype == "category"
        cells = spelled(column, column.name, declared)
        series[column.name] = cells.cast(pl.Categorical) if declared else cells
    block = numbers.to_numpy(float, na_value=np.nan, copy=True)
    block[np.isnan(block)] = np.nan  # R's NA is a signalling NaN, which NumPy warns of
    return Sheet(source, [*index, *frame.columns], series, block, list(numbers.columns), index)
