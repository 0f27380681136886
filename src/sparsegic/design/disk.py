"""An array on disk (a memory map, Zarr or HDF5), streamed in tiles under a memory limit."""

import mmap
from collections.abc import Callable
from typing import Any

import numpy as np

from sparsegic._arrays import Array
from sparsegic._memory import format_bytes
from sparsegic.design.tiled import Panel, Pending, Tiled
from sparsegic.errors import InputError, reading

_SHARE = 16  # a tile takes this fraction of the limit, since decoding, products and the pool need room too
_PAGE, _SIEVE = 1 << 12, 1 << 16  # the least that the system and HDF5 read
_LONG_RUN = 1 << 17  # bytes that are worth a seek


class OnDisk(Tiled):
    """`array` needs a shape, a dtype and slicing. With `transposed`, its rows are the columns of X."""

    def __init__(self, array: Any, transposed: bool, limit: int) -> None:
        self.array, self.transposed = array, transposed
        itemsize = array.dtype.itemsize
        chunks = getattr(array, "chunks", None)
        last_is_contiguous = not isinstance(array, np.ndarray) or abs(array.strides[1]) <= abs(array.strides[0])
        grain = (
            chunks
            or (1, (_PAGE if isinstance(array, np.ndarray) else _SIEVE) // itemsize)[:: 1 if last_is_contiguous else -1]
        )
        shape, grain = (tuple(pair[:: -1 if transposed else 1]) for pair in (array.shape, grain))
        self._grain = min(grain[0], shape[0]), min(grain[1], shape[1])
        if (size := self._grain[0] * self._grain[1] * itemsize) > limit / 2 and chunks:
            raise InputError(
                f"one chunk of this array takes {format_bytes(size)}, over half the memory limit of "
                f"{format_bytes(limit)}; raise the limit, or store the array in smaller chunks"
            )
        by_rows = not chunks and last_is_contiguous != transposed
        height, width = _tile_shape(shape, self._grain, limit // (_SHARE * itemsize), by_rows * _LONG_RUN // itemsize)
        cuts = [[*range(0, length, step), length] for length, step in zip(shape, (height, width), strict=True)]
        super().__init__(cuts[0], cuts[1], array.dtype, limit // (_SHARE * 8))

    def on_tile(self, task: Callable[..., Any], band: int, panel: Panel, *arguments: Any) -> Pending:
        rows, columns, grain = self.bands[band], panel.columns + self.column_cuts[panel.number], self._grain[1]
        touched = np.unique(columns // grain)
        first, last = int(columns[0]), int(columns[-1]) + 1
        if isinstance(self.array, np.ndarray):
            # A map reads only the pages that are used, and whole rows suit the kernels.
            tile, own = self._load(rows, slice(None)), columns
        elif 2 * len(touched) > touched[-1] - touched[0]:
            tile, own, touched = (
                self._load(rows, slice(first, last)),
                columns - first,
                np.arange(touched[0], touched[-1] + 1),
            )
        else:
            runs = np.split(columns, np.flatnonzero(np.diff(columns // grain)) + 1)
            tile = np.hstack([self._load(rows, slice(int(run[0]), int(run[-1]) + 1))[:, run - run[0]] for run in runs])
            own = np.arange(len(columns))
        width = np.minimum(self.shape[1] - touched * grain, grain).sum()
        self._count(float(width) * len(tile) / (self.shape[0] * self.shape[1]))
        try:
            return task(tile, own, *arguments)
        finally:
            _release_pages(self.array)

    def _load(self, rows: slice, columns: slice) -> Any:
        return read_part(self.array, (columns, rows)).T if self.transposed else read_part(self.array, (rows, columns))


def read_part(array: Any, index: Any = ...) -> Array:
    with reading("the array on disk", "numbers, so it may be damaged"):
        return np.asarray(array[index])


def _tile_shape(shape: tuple[int, ...], grain: tuple[int, int], values: int, run: int) -> tuple[int, int]:
    """Whole grains, and as many rows as leave the tile `run` columns: the fewer the bands, the less is merged."""
    width = max(min(run, shape[1], values // 256), grain[1])
    height = min(max(values // width // grain[0], 1) * grain[0], shape[0])
    return height, max(values // height // grain[1], 1) * grain[1]


def _release_pages(array: Any) -> None:
    """Mapped pages count as this process's memory until it lets them go. The system's cache keeps them."""
    # A copy-on-write map would lose its owner's changes.
    if isinstance(array, np.memmap) and array.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        while isinstance(array, np.ndarray):
            array = array.base
        array.madvise(mmap.MADV_DONTNEED)
