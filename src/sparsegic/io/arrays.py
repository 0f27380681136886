"""Files of arrays: NumPy's .npy and .npz, Zarr and HDF5."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sparsegic._foreign import is_instance
from sparsegic.data.entries import Entries
from sparsegic.data.storage import MEMORY_LIMIT, is_stored, stored_values
from sparsegic.data.table import Table
from sparsegic.data.vectors import plain_labels
from sparsegic.design.disk import read_part
from sparsegic.errors import InputError, reading, require, unknown, worded

ENDINGS = {".npy": "numpy", ".npz": "numpy", ".zarr": "zarr", ".h5": "hdf5", ".hdf5": "hdf5"}
_ARRAYS = "numpy.ndarray", "zarr.Array", "h5py.Dataset"


def on_disk(
    source: Any, name: str | None = None, *, transpose: bool = False, memory_limit: int | str = MEMORY_LIMIT
) -> Table:
    """An array on disk as X, streamed in blocks.

    Args:
        source: The path of a .npy, .zarr, .h5 or .hdf5 file, or an open memory map, Zarr array or HDF5 dataset.
        name: The array within the file. By default "X", or the only one with rows and columns.
        transpose: Whether the array has a row for each variable.
        memory_limit: In bytes, or as text such as "500MB".
    """
    if isinstance(source, str | PathLike):
        if (kind := ENDINGS.get(Path(source).suffix.lower())) is None:
            raise InputError(f"{Path(source).name} must end in one of {', '.join(ENDINGS)}")
        source = Archive(Path(source), kind).predictors(name)
    elif name is not None:
        raise InputError("name picks an array within a file, and this array is already open")
    if not is_stored(source):
        raise InputError("on_disk takes a .npy, Zarr or HDF5 array with rows and columns; pass others as they are")
    return Table(stored_values(source, transpose, memory_limit), None)


class Archive:
    """The arrays of one file, which are read when asked for. Other names may be those of .npy files."""

    def __init__(self, path: Path, kind: str = "numpy") -> None:
        self.path, self.kind = path.resolve(), kind
        path.stat()
        with reading(path.name, f"{kind} arrays of numbers"):
            members = dict({"numpy": _numpy, "zarr": _zarr, "hdf5": _hdf5}[kind](path))
        self.arrays = {name: member for name, member in members.items() if is_instance(member, *_ARRAYS)}
        self.others = set(members) - set(self.arrays)
        """Groups, and links that lead nowhere."""

    def __contains__(self, name: str) -> bool:
        return name in self.arrays or name.lower().endswith(".npy")

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise unknown("array", name, self.arrays)
        values = self.arrays[name] if name in self.arrays else Archive(Path(name)).arrays["X"]
        values = read_part(values)
        is_text = values.dtype.kind in "OST"
        return np.array(plain_labels(values.ravel())).reshape(values.shape) if is_text else values

    def predictors(self, name: str | None = None) -> Any:
        """X, not yet read."""
        if name is None and "X" not in self and {"rows", "columns"} <= set(self.arrays):
            return Entries(self["rows"], self["columns"], self.arrays.get("shape"))
        tables = [key for key, values in self.arrays.items() if len(values.shape or ()) > 1]
        alone = len(tables) == 1 and not {"X", "obs"} & self.others
        name = (name or (tables[0] if alone else "X")).lstrip("/")
        if name in self.others:
            advice = worded(python="read it with anndata", command="leave out --array, --memory-limit and --scheduler")
            raise InputError(
                f"{name!r} in {self.path.name} is no dense array, but a group or a broken link"
                + (f". This is AnnData: {advice}" if "obs" in self.others else "")
            )
        if name not in self.arrays:
            raise unknown("array", name, self.arrays)
        return self.arrays[name]

    def as_dask(self, name: str | None = None) -> Any:
        """X, for workers that see the file under the same path."""
        values = self.predictors(name)
        if not is_stored(values):
            raise InputError("a scheduler's workers need a .npy, Zarr or HDF5 array with rows and columns")
        key = next(key for key, other in self.arrays.items() if other is values)
        meta = np.zeros((0, 0), values.dtype)
        return require("dask.array", "dask").from_array(_Reopened(self, key), "auto", name=False, meta=meta)


class _Reopened:
    """Stands for an array in a file, since open maps and HDF5 files cannot be sent to another process."""

    def __init__(self, archive: Archive, name: str) -> None:
        values, self._place = archive.arrays[name], (archive.path, archive.kind, name)
        self.shape, self.dtype, self.ndim, self.chunks = values.shape, values.dtype, 2, getattr(values, "chunks", None)

    def __getitem__(self, index: Any) -> Any:
        path, kind, name = self._place
        return np.asarray(Archive(path, kind).arrays[name][index])


def _numpy(path: Path) -> Iterator[tuple[str, Any]]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        yield "X", loaded
    else:
        with loaded:
            yield from loaded.items()


def _zarr(path: Path) -> list[tuple[str, Any]]:
    root = require("zarr", "disk").open(path.resolve(), mode="r")
    return [("X", root)] if is_instance(root, "zarr.Array") else list(root.members(max_depth=None))


def _hdf5(path: Path) -> list[tuple[str, Any]]:
    file, names = require("h5py", "disk").File(path, "r"), list[str]()
    file.visit_links(names.append)
    return [(name, file.get(name)) for name in names]


def holds_anndata(path: Path, kind: str) -> bool:
    """Whether a Zarr or HDF5 store has the groups of annotations that AnnData writes."""
    return {"obs", "var"} <= Archive(path, kind).others
