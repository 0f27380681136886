"""The transforms and the filling of gaps for a sparse table, whose zeros all stay zero."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Floats
from sparsegic.data.encoding import Encoding, Table
from sparsegic.data.transforms import faint_note, filled_note, is_faint, per_million, raw_count_note, require_counts


def encode_sparse(
    table: Table, used: Bools, kept: Collection[int], transform: str | None, min_expression: float | None
) -> tuple[Any, Encoding, list[str]]:
    """As `encode`."""
    matrix, width = table.values, table.shape[1]
    if not table.fills_gaps and transform is None and min_expression is None:
        return matrix, Encoding(width), []
    measured = ~np.isin(np.arange(width), list(kept))
    notes = [] if transform else raw_count_note(matrix.tocsc().data, lambda: matrix @ measured, int(measured.sum()))
    if transform or min_expression is not None or np.isnan(matrix.tocsc().data).any():
        matrix, faint = transformed(matrix, measured, transform, table.names, min_expression, used)
        notes += faint_note(faint, min_expression)
    means = None
    if table.fills_gaps:
        means, filled = _fill(matrix := matrix.tocsc(), used)
        notes += filled_note(filled)
    return matrix, Encoding(width, {}, {}, means, transform, np.flatnonzero(~measured).tolist()), notes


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


def _fill(matrix: Any, used: Bools) -> tuple[Floats, int]:
    """Fill gaps in place. Return each column's mean, and how many gaps the used rows had."""
    gaps = np.flatnonzero(np.isnan(matrix.data))
    columns, counted = matrix.indptr.searchsorted(gaps, "right") - 1, used[matrix.indices[gaps]]
    if len(gaps):
        matrix.data[gaps] = 0.0
    means = (
        used.astype(np.float64) @ matrix / np.maximum(used.sum() - np.bincount(columns, counted, matrix.shape[1]), 1)
    )
    if len(gaps):
        matrix.data[gaps] = means[columns]
    return means, int(counted.sum())
