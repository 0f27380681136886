"""Recognizes an X that must not be turned into a NumPy array, and gives it its design."""

from typing import Any

import numpy as np

from sparsegic._foreign import is_instance
from sparsegic._memory import parse_bytes
from sparsegic.design import Design
from sparsegic.design.device import OnDevice, is_on_device
from sparsegic.design.disk import OnDisk, read_part
from sparsegic.design.distributed import Distributed
from sparsegic.errors import InputError

MEMORY_LIMIT = "1GB"


def is_sparse(X: Any) -> bool:
    return is_instance(X, "scipy.sparse.sparray", "scipy.sparse.spmatrix")


def is_anndata(X: Any) -> bool:
    return is_instance(X, "anndata.AnnData", "anndata.Raw")


def is_stored(X: Any) -> bool:
    """Whether X is a table on disk, on Dask workers or on a device."""
    mapped = isinstance(X, np.memmap) and X.filename is not None  # a copy keeps the class, but has no file
    elsewhere = mapped or is_instance(X, "zarr.Array", "h5py.Dataset", "dask.array.Array") or is_on_device(X)
    return elsewhere and len(X.shape) == 2


def stored_values(X: Any, transpose: bool = False, memory_limit: int | str = MEMORY_LIMIT) -> Any:
    """The design that reads X where it is, or an array if X is on disk and small beside the limit."""
    limit = parse_bytes(memory_limit, "memory_limit")
    if np.isnan(X.shape).any():
        raise InputError("the sizes of X's blocks are unknown; call its compute_chunk_sizes() first")
    require_table(X.shape, None if is_on_device(X) else X.dtype)
    design: Design
    if is_on_device(X):
        design = OnDevice(X)
    elif is_instance(X, "dask.array.Array"):
        design = Distributed(X.T if transpose else X)
    elif 4 * X.size * X.dtype.itemsize > limit:
        design = OnDisk(X, transpose, limit)
    else:
        return read_part(X).T if transpose else read_part(X)
    return design


def require_table(shape: tuple[int, ...], dtype: Any) -> None:
    if len(shape) != 2 or 0 in shape or (dtype is not None and dtype.kind not in "biuf"):
        raise InputError(f"X must have rows and columns of real numbers, not the shape {shape} and type {dtype}")
