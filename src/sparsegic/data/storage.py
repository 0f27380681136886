"""Recognizes an X that must not be turned into a NumPy array, and gives it its design."""

from typing import Any

import numpy as np

from sparsegic._memory import parse_bytes
from sparsegic.design import Design
from sparsegic.design.device import OnDevice, is_on_device
from sparsegic.design.disk import OnDisk
from sparsegic.design.distributed import Distributed
from sparsegic.errors import InputError

MEMORY_LIMIT = "1GB"


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsc")


def is_anndata(X: Any) -> bool:
    return hasattr(X, "var_names")


def is_stored(X: Any) -> bool:
    """Whether X is a table on disk, on Dask workers or on a device."""
    elsewhere = type(X).__module__.partition(".")[0] in ("zarr", "h5py", "dask") and hasattr(X, "chunks")
    return (elsewhere or isinstance(X, np.memmap) or is_on_device(X)) and len(X.shape) == 2


def stored_values(X: Any, transpose: bool = False, memory_limit: int | str = MEMORY_LIMIT) -> Any:
    """The design that reads X where it is, or an array if X is on disk and small beside the limit."""
    limit = parse_bytes(memory_limit, "memory_limit")
    if np.isnan(X.shape).any():
        raise InputError("the sizes of X's blocks are unknown; call its compute_chunk_sizes() first")
    require_table(X.shape, None if is_on_device(X) else X.dtype)
    design: Design
    if is_on_device(X):
        design = OnDevice(X)
    elif hasattr(X, "to_delayed"):
        design = Distributed(X.T if transpose else X)
    elif 4 * X.size * X.dtype.itemsize > limit:
        design = OnDisk(X, transpose, limit)
    else:
        return np.asarray(X[:]).T if transpose else np.asarray(X[:])
    return design


def require_table(shape: tuple[int, ...], dtype: Any) -> None:
    if len(shape) != 2 or 0 in shape or (dtype is not None and dtype.kind not in "biuf"):
        raise InputError(f"X must have rows and columns of real numbers, not the shape {shape} and type {dtype}")
