"""From whatever users pass as X to a Table."""

import math
from typing import Any

import numpy as np

from sparsegic._memory import require_room
from sparsegic.data.encoding import Table
from sparsegic.data.frames import as_frame, frame_table, plain_table
from sparsegic.data.storage import is_anndata, is_sparse, is_stored, require_table, stored_values
from sparsegic.data.vectors import as_numbers
from sparsegic.design import Design
from sparsegic.design.device import to_host
from sparsegic.errors import InputError


def read_table(X: Any) -> Table:
    """X with its names, without a copy where its storage allows."""
    if isinstance(X, Table):
        table = X
    elif is_anndata(X):
        table = _annotated(X)
    elif (plain := plain_table(X)) is not None:
        table = plain
    elif (frame := as_frame(X)) is not None:
        table = frame_table(frame)
    elif is_sparse(X):
        require_table(X.shape, X.dtype)
        table = Table(X, None)
    elif is_stored(X):
        table = Table(stored_values(X), None)
    else:
        values = np.asarray(X.astype(np.float64).filled(np.nan) if np.ma.is_masked(X) else to_host(X))
        if values.ndim not in (2, 3):
            raise InputError(f"X must have rows and columns, not the shape {values.shape}")
        table = Table(values if values.dtype.kind in "biuf" else as_numbers(values, "X"), None)
    if 0 in table.shape:
        raise InputError(f"X is empty: its shape is {table.shape}")
    return table


def read_dense(X: Any, name: str) -> Table:
    """For arguments that must be small."""
    table = read_table(X)
    if is_sparse(table.values):
        raise InputError(f"{name} cannot be sparse; pass its toarray()")
    if isinstance(table.values, Design):
        require_room(math.prod(table.shape), f"reading all of {name}", "pass fewer columns")
        return Table(table.values.read(np.arange(table.shape[1])).T, table.names)
    return table


def _annotated(data: Any) -> Table:
    if data.X is None:
        raise InputError("this AnnData has no matrix X; pass one of its layers")
    if not data.var_names.is_unique:
        raise InputError(f"X has more than one column named {data.var_names[data.var_names.duplicated()][0]!r}")
    values = read_table(data.X.to_memory() if hasattr(data.X, "to_memory") else data.X).values
    return Table(values, list(map(str, data.var_names)), fills_gaps=True)
