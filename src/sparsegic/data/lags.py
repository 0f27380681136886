"""Lagged copies of columns, grouped by the column that they come from."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sparsegic.data.frames import as_frame
from sparsegic.data.tables import in_memory, read_table
from sparsegic.errors import InputError


class Lagged(NamedTuple):
    X: Any
    groups: list[str]
    first_row: int
    """The row of the original that X starts at: pair X with `y[first_row:]`."""


def lags(X: Any, lags: int | Iterable[int]) -> Lagged:
    """Lags 1 to `lags`, or the listed ones (0 is the present), of each column of a frame or array in time order."""
    steps = sorted(set(lags)) if isinstance(lags, Iterable) else list(range(1, lags + 1))
    table = in_memory(read_table(X), "X")
    n = len(table.values)
    if not steps or not 0 <= steps[0] <= steps[-1] < n - 1 or table.values.ndim > 2 or table.text:
        raise InputError(f"lags must be from 0 to {n - 2}, and X must be a table of numbers")
    values, first = table.values.T, steps[-1]
    names = table.names or [f"x{j}" for j in range(len(values))]
    lagged = np.stack([values[:, first - step : n - step] for step in steps], axis=1)
    result: Any = lagged.reshape(-1, lagged.shape[2]).T
    if (frame := as_frame(X)) is not None:
        import narwhals

        header = [f"{name}_lag{step}" for name in names for step in steps]
        result = narwhals.from_numpy(result, header, backend=frame.implementation).to_native()
    return Lagged(result, [name for name in names for _ in steps], first)
