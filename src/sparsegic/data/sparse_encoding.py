"""The transforms and the filling of gaps for a sparse table, whose zeros all stay zero."""

from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Floats
from sparsegic.data.encoding import Encoding, Recipe
from sparsegic.data.table import Table
from sparsegic.data.transforms import faint_note, filled_note, is_faint, per_million, raw_count_note, require_counts


def encode_sparse(table: Table, recipe: Recipe) -> tuple[Any, Encoding, list[str]]:
    """As `encode`."""
    used, kept, transform, min_expression, _ = recipe
    matrix, width = table.values, table.shape[1]
    if not table.fills_gaps and transform is None and min_expression is None:
        return matrix, Encoding(width), []
    measured = ~np.isin(np.arange(width), list(kept))
    notes = [] if transform else raw_count_note(matrix.tocsc().data, lambda: matrix @ measured, int(measured.sum()))
    if transform or min_expression is not None or np.isnan(matrix.tocsc().data).any():
        matrix, faint = transformed(matrix, measured, transform, table.names, min_expression, used)
        notes += faint_note(faint, min_expression)
    means, gaps = _fill(matrix := matrix.tocsc(), used) if table.fills_gaps else (None, np.zeros(0))
    shares = {j: float(gaps[j] / used.sum()) for j in np.flatnonzero(gaps).tolist()}
    encoding = Encoding(width, {}, {}, means, transform, np.flatnonzero(~measured).tolist(), shares)
    return matrix, encoding, notes + filled_note(int(gaps.sum()))


def transformed(
    matrix: Any,
    measured: Bools,
    transform: str | None,
    names: list[str] | None,
    least: float | None = None,
    used: Bools | None = None,
) -> tuple[Any, Bools]:
    """A transformed copy, and which columns were too faint by `least` and are now zero."""
    matrix = matrix.astype(np.float64).tocsc()
    matrix.sum_duplicates()
    used = np.ones(matrix.shape[0], bool) if used is None else used
    columns = np.arange(matrix.shape[1], dtype=matrix.indices.dtype).repeat(np.diff(matrix.indptr))
    own = measured[columns]
    values, rows, columns = matrix.data[own], matrix.indices[own], columns[own]
    require_counts(values, lambda k: (int(rows[k]), int(columns[k])), transform, names)
    if transform == "log-cpm":
        values *= per_million(np.bincount(rows, np.nan_to_num(values), len(used)).astype(float), used)[rows]
    faint = np.zeros(len(measured), bool)
    if least is not None and least > 0:
        faint = measured & is_faint(np.bincount(columns, (values >= least) & used[rows], len(faint)) / used.sum())
    matrix.data[own] = np.where(faint[columns], 0.0, np.log2(1 + values) if transform else values)
    return matrix, faint


def _fill(matrix: Any, used: Bools) -> tuple[Floats, Floats]:
    """Fill gaps in place. Return each column's mean, and how many gaps its used rows had."""
    gaps = np.flatnonzero(np.isnan(matrix.data))
    columns = matrix.indptr.searchsorted(gaps, "right") - 1
    counts = np.bincount(columns, used[matrix.indices[gaps]], matrix.shape[1]).astype(float)
    if len(gaps):
        matrix.data[gaps] = 0.0
    means = used.astype(np.float64) @ matrix / np.maximum(used.sum() - counts, 1)
    if len(gaps):
        matrix.data[gaps] = means[columns]
    return means, counts
