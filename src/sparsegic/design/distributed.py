"""A Dask array. Its blocks stay where Dask keeps them, and Dask schedules, moves and recomputes all work."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from sparsegic._foreign import unmasked
from sparsegic.design.tiled import Panel, Pending, Tiled
from sparsegic.errors import InputError, require

_CLIENT_VALUES = 1 << 25  # of products, in one step of a pass
_FAN_IN = 8


class Distributed(Tiled):
    def __init__(self, array: Any) -> None:
        if not isinstance(array._meta, np.ndarray):
            raise InputError(f"a Dask array's blocks must be NumPy arrays, not {type(array._meta).__name__}")
        self._dask, self._blocks = require("dask", "dask"), array.to_delayed()
        row_cuts, column_cuts = ([0, *accumulate(sizes)] for sizes in array.chunks)
        super().__init__(row_cuts, column_cuts, array.dtype, _CLIENT_VALUES)
        filled = [rows.stop > rows.start for rows in self.bands]  # slicing can leave empty blocks
        self._blocks, self.bands = self._blocks[filled], [rows for rows in self.bands if rows.stop > rows.start]

    def on_tile(self, task: Callable[..., Any], band: int, panel: Panel, *arguments: Any) -> Pending:
        rows, width = self.bands[band], np.diff(self.column_cuts[panel.number : panel.number + 2])[0]
        self._count(float(width) * (rows.stop - rows.start) / (self.shape[0] * self.shape[1]))
        first, last = int(panel.columns[0]), int(panel.columns[-1]) + 1
        whole = np.array_equal(panel.columns, np.arange(first, last))  # which spares the scheduler a long list
        return self.call(
            _on_block, task, self._blocks[band, panel.number], (first, last) if whole else panel.columns, *arguments
        )

    def call(self, task: Callable[..., Any], *arguments: Any) -> Pending:
        return self._dask.delayed(task)(*arguments)

    def share(self, value: Any) -> Pending:
        return self._dask.delayed([value], traverse=False)[0] if callable(value) else self._dask.delayed(value)

    def merged(self, merge: Callable[[Sequence[Any]], Any], parts: Iterable[Pending]) -> Pending:
        level = list(parts)
        while len(level) > 1:
            level = [self.call(merge, level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        return level[0]

    def compute(self, parts: Iterable[Pending]) -> Iterable[Any]:
        return self._dask.compute(*parts)

    def _width(self, n_rows: int) -> int:
        """About a block's worth, so that a worker gathers no more than it already holds at a time."""
        return max(int(np.diff(self.column_cuts).max()) * self.bands[0].stop // n_rows, 1)


def _on_block(task: Callable[..., Any], block: Any, columns: Any, *arguments: Any) -> Any:
    return task(unmasked(block), np.arange(*columns) if isinstance(columns, tuple) else columns, *arguments)
