"""From whatever users pass as X to a Table."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from sparsegic._foreign import is_instance
from sparsegic._memory import require_room
from sparsegic.data.frames import as_frame, frame_table, plain_table
from sparsegic.data.labels import labels_of
from sparsegic.data.storage import is_anndata, is_sparse, is_stored, require_table, stored_values
from sparsegic.data.table import Table
from sparsegic.data.vectors import as_array, as_numbers
from sparsegic.design import Design
from sparsegic.errors import InputError, listed


def read_table(X: Any, verbatim: Collection[str] = ()) -> Table:
    """X with its names, without a copy where its storage allows. The `verbatim` columns keep any text as it is."""
    if isinstance(X, Table):
        table = X
    elif is_anndata(X):
        table = _annotated(X)
    elif is_sparse(X):
        require_table(X.shape, X.dtype)
        table = Table(X, None)
    elif is_stored(X):
        table = Table(stored_values(X), None)
    elif (plain := plain_table(X)) is not None:
        table = plain
    elif (frame := as_frame(X)) is not None:
        table = frame_table(frame, verbatim)
    else:
        if (values := as_array(X)).ndim not in (2, 3):
            raise InputError(f"X must have rows and columns, not the shape {values.shape}")
        table = Table(values if values.dtype.kind in "biuf" else as_numbers(values, "X"), None)
    if 0 in table.shape:
        raise InputError(f"X is empty: its shape is {table.shape}")
    return table


def in_memory(table: Table, name: str) -> Table:
    """For arguments that must be small."""
    if is_sparse(table.values):
        raise InputError(f"{name} cannot be sparse; pass its toarray()")
    if isinstance(table.values, Design):
        require_room(math.prod(table.shape), f"reading all of {name}", "pass fewer columns")
        return Table(table.values.read(np.arange(table.shape[1])).T, table.names, labels=table.labels)
    return table


def as_table(values: Any) -> Any:
    """A single vector as a table of one column."""
    if is_instance(values, "pandas.Series", "polars.Series"):
        return values.to_frame()
    if isinstance(values, Table) or is_sparse(values) or is_anndata(values) or as_frame(values) is not None:
        return values
    return values[:, None] if (values := as_array(values)).ndim == 1 else values


def numbered_apart(names: list[str]) -> tuple[list[str], list[str]]:
    """Features may share a name, as genes do. The second gets -1 after it, the third -2, and a note says so."""
    if len(taken := set(names)) == len(names):
        return names, []
    seen, distinct = Counter[str](), []
    for name in names:
        spelling = name
        while name in seen and spelling in taken:
            spelling, seen[name] = f"{name}-{seen[name] + 1}", seen[name] + 1
        seen[name] += 0
        taken.add(spelling)
        distinct.append(spelling)
    repeated = [name for name, count in seen.items() if count]
    return distinct, [f"Names that repeat were told apart by -1, -2 and so on: {listed(repeated)}."]


def _annotated(data: Any) -> Table:
    if data.X is None:
        raise InputError("this AnnData has no matrix X; set its X to one of its layers")
    backed = is_instance(data.X, "anndata.abc.CSRDataset", "anndata.abc.CSCDataset")
    names, notes = numbered_apart(list(map(str, data.var_names)))
    table = read_table(data.X.to_memory() if backed else data.X)
    return replace(table, names=names, fills_gaps=True, labels=labels_of(data), notes=notes)
