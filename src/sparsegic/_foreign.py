"""Recognizes other libraries' objects without importing those libraries."""

import sys
from typing import Any

import numpy as np

from sparsegic._arrays import Array


def is_instance(value: Any, *classes: str) -> bool:
    """Classes go by their public names, such as "zarr.Array". A library that is not loaded has no instances."""
    for name in classes:
        module, _, kind = name.rpartition(".")
        if isinstance(value, getattr(sys.modules.get(module), kind, ())):
            return True
    return False


def index_of(values: Any) -> Any:
    """The row labels of a pandas object, and otherwise None."""
    return values.index if is_instance(values, "pandas.DataFrame", "pandas.Series") else None


def unmasked(values: Any) -> Array:
    """An array in which masked values are missing: NaN among numbers, and otherwise None."""
    if not is_instance(values, "numpy.ma.MaskedArray"):
        return np.asarray(values)
    gap: Any = np.nan if values.dtype.kind in "biuf" else None
    return np.where(np.ma.getmask(values), gap, np.asarray(values)) if np.ma.is_masked(values) else np.asarray(values)


def square_values(matrix: Any) -> Array:
    """Of a matrix about pairs of rows. A frame's columns are put in its rows' order if they have the same labels."""
    if (index := index_of(matrix)) is not None and matrix.ndim == 2 and matrix.columns.is_unique:
        order = matrix.columns.astype(str).get_indexer(index.astype(str))
        return matrix.to_numpy()[:, order] if (order >= 0).all() else matrix.to_numpy()
    return unmasked(matrix)
