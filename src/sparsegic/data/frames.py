"""Data frames of any library that narwhals knows."""

from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._foreign import index_of, is_instance
from sparsegic.data.table import Table
from sparsegic.data.text import Text, tidy
from sparsegic.errors import InputError


def as_frame(X: Any, name: str = "X") -> Any:
    """A narwhals frame, or None if X is no data frame."""
    if X is None or isinstance(X, np.ndarray | list | tuple | Table):
        return None
    import narwhals

    on_workers = is_instance(X, "dask.dataframe.DataFrame")  # narwhals needs a further package to know those
    try:
        frame = None if on_workers else narwhals.from_native(X, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(f"{name} cannot be read as a data frame: {error}") from None
    if on_workers or isinstance(frame, narwhals.LazyFrame):
        raise InputError(f"{name} is a lazy frame; pass what its collect() or compute() returns")
    return frame if isinstance(frame, narwhals.DataFrame) else None


def frame_table(frame: Any, verbatim: Collection[str] = ()) -> Table:
    """Text that spells numbers becomes numbers, unless its column is categorical or named in `verbatim`."""
    import narwhals

    if (table := plain_table(native := frame.to_native())) is not None:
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
        declared = names[j] in verbatim or series.dtype in (narwhals.Categorical, narwhals.Enum)
        if isinstance(column := read_column(spelled(series, names[j], declared), declared), Text):
            text[j] = column
        else:
            values[:, j] = column
    return Table(
        values, names, text, fills_gaps=True, labels=index_of(native), numbered=named_by_numbers(frame.columns)
    )


def plain_table(X: Any) -> Table | None:
    """A pandas or polars frame of plain numbers, without the schema, which is slow to build for very many columns."""
    if not _all_plain_numbers(X):
        return None
    columns = X.columns.tolist() if is_instance(X, "pandas.DataFrame") else X.columns
    return Table(
        X.to_numpy(), _distinct_names(columns), fills_gaps=True, labels=index_of(X), numbered=named_by_numbers(columns)
    )


def read_column(cells: Any, declared: bool) -> Text | Floats:
    """From a polars series of text."""
    import polars as pl

    from sparsegic.data.cells import parse_cells

    if not declared and (cells := parse_cells(cells, lambda row: f"row {row}")).dtype != pl.String:
        return cells.to_numpy()
    distinct = cells.drop_nulls().unique()
    codes = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return Text.of([*map(tidy, distinct.to_list()), *[None] * cells.has_nulls()], codes, declared)


def _distinct_names(columns: list[Any]) -> list[str]:
    if len(set(names := list(map(str, columns)))) < len(names):
        raise InputError(f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}")
    return names


def named_by_numbers(columns: list[Any]) -> bool:
    return any(issubclass(kind, Integral) for kind in set(map(type, columns)))


def _all_plain_numbers(native: Any) -> bool:
    if is_instance(native, "pandas.DataFrame"):
        return all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in native.dtypes.unique())
    if not is_instance(native, "polars.DataFrame") or native.is_empty():
        return False
    # A row is many times quicker to get than the types, which are needed only where it has a gap.
    if type(None) in (kinds := set(map(type, native.row(0)))):
        return all(dtype.is_float() or dtype.is_integer() for dtype in set(native.dtypes))
    return kinds <= {float, int}


def spelled(series: Any, name: str, declared: bool) -> Any:
    """A narwhals series of any type as a polars series of text."""
    import polars as pl

    if isinstance(native := series.to_native(), pl.Series) and native.dtype in (pl.String, pl.Categorical, pl.Enum):
        return native.cast(pl.String).rename(name)

    def spelling(cell: Any) -> str:
        if isinstance(cell, timedelta) and not declared:
            cell = cell / timedelta(days=1)
        return (
            f"{cell:.15g}"
            if isinstance(cell, float)
            else cell.decode(errors="replace")
            if type(cell) is bytes
            else str(cell)
        )

    pairs = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return pl.Series(name, [None if gap else spelling(cell) for cell, gap in pairs], pl.String)
