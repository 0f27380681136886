"""Data frames of any library that narwhals knows."""

from collections import Counter
from typing import Any

import numpy as np

from sparsegic._arrays import Array
from sparsegic.data.encoding import Table
from sparsegic.data.entries import Entries
from sparsegic.errors import InputError


def as_frame(X: Any) -> Any:
    """A narwhals frame, or None if X is no data frame."""
    if not hasattr(X, "columns") or isinstance(X, Entries):
        return None
    import narwhals

    try:
        return narwhals.from_native(X, eager_only=True)
    except (TypeError, narwhals.exceptions.DuplicateError) as error:
        raise InputError(f"X cannot be read as a data frame: {error}") from None


def frame_table(frame: Any, verbatim: frozenset[str] = frozenset()) -> Table:
    """Text that spells numbers becomes numbers, unless its column is categorical or named in `verbatim`."""
    import narwhals

    if (table := plain_table(frame.to_native())) is not None:
        return table
    names = _distinct_names(frame.columns)
    numeric = np.array([dtype.is_numeric() or dtype == narwhals.Boolean for dtype in frame.schema.values()], bool)
    values, text = np.zeros((len(frame), len(names)), order="F"), {}
    if numeric.any():
        part = frame[:, np.flatnonzero(numeric).tolist()]
        values[:, numeric] = (
            part if _all_plain_numbers(part.to_native()) else part.select(narwhals.all().cast(narwhals.Float64))
        ).to_numpy()
    for j in np.flatnonzero(~numeric).tolist():
        series = frame[:, j]
        cells = _cells(
            series,
            names[j],
            parse=names[j] not in verbatim and series.dtype not in (narwhals.Categorical, narwhals.Enum),
        )
        if cells.dtype == object:
            text[j] = cells
        else:
            values[:, j] = cells
    return Table(values, names, text, fills_gaps=True)


def plain_table(X: Any) -> Table | None:
    """A pandas or polars frame of plain numbers, without the schema, which is slow to build for very many columns."""
    if not _all_plain_numbers(X):
        return None
    return Table(
        X.to_numpy(), _distinct_names(X.columns.tolist() if hasattr(X, "iloc") else X.columns), fills_gaps=True
    )


def _distinct_names(columns: list[Any]) -> list[str]:
    if len(set(names := list(map(str, columns)))) < len(names):
        raise InputError(f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}")
    return names


def _all_plain_numbers(native: Any) -> bool:
    if hasattr(native, "iloc") and native.ndim == 2:
        return all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in native.dtypes.unique())
    if not type(native).__module__.startswith("polars") or not hasattr(native, "row") or native.is_empty():
        return False
    # A row is many times quicker to get than the types, which are needed only where it has a gap.
    if type(None) in (kinds := set(map(type, native.row(0)))):
        return all(dtype.is_float() or dtype.is_integer() for dtype in set(native.dtypes))
    return kinds <= {float, int}


def _cells(series: Any, name: str, parse: bool) -> Array:
    import polars as pl

    from sparsegic.data.cells import parse_cells

    gaps = series.is_null().to_list()
    spelled = [
        None if gap else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        for cell, gap in zip(series.to_list(), gaps, strict=True)
    ]
    cells = pl.Series(name, spelled, pl.String)
    cells = parse_cells(cells, lambda row: f"row {row}") if parse else cells
    return np.array(cells.to_list(), object) if cells.dtype == pl.String else cells.to_numpy()
