"""The observed entries of a matrix, as X for matrix completion."""

from typing import Any

import numpy as np

from sparsegic._arrays import Array, Ints
from sparsegic.data.storage import is_sparse
from sparsegic.errors import InputError


class Entries:
    """Positions in a matrix, counted from zero. By default the shape is just large enough to hold them."""

    def __init__(self, rows: Any, columns: Any, shape: tuple[int, int] | None = None) -> None:
        self.rows, self.columns = _positions(rows, "rows"), _positions(columns, "columns")
        if len(self.rows) != len(self.columns):
            raise InputError(f"there are {len(self.rows)} row positions but {len(self.columns)} column positions")
        needed = int(self.rows.max()) + 1, int(self.columns.max()) + 1
        self.shape = needed if shape is None else (int(shape[0]), int(shape[1]))
        self.require_within(self.shape)

    @classmethod
    def observed(cls, matrix: Any) -> tuple[Entries, Array]:
        """X and y from an array with NaN where unobserved, or from a SciPy sparse matrix's stored entries."""
        if is_sparse(matrix):
            stored = matrix.tocoo()
            return cls(stored.row, stored.col, stored.shape), stored.data
        values = np.ma.filled(np.asanyarray(matrix, dtype=np.float64), np.nan)
        if values.ndim != 2:
            raise InputError(f"a matrix has rows and columns, not the shape {values.shape}")
        rows, columns = np.nonzero(~np.isnan(values))
        return cls(rows, columns, (values.shape[0], values.shape[1])), values[rows, columns]

    def require_within(self, shape: tuple[int, ...]) -> None:
        if len(outside := np.flatnonzero((self.rows >= shape[0]) | (self.columns >= shape[1]))):
            i = outside[0]
            raise InputError(f"entry ({self.rows[i]}, {self.columns[i]}) is outside the {shape[0]} × {shape[1]} matrix")

    def __len__(self) -> int:
        return len(self.rows)


def _positions(values: Any, name: str) -> Ints:
    positions = np.asarray(values)
    if positions.ndim != 1 or positions.dtype.kind not in "iu" or len(positions) == 0 or positions.min() < 0:
        raise InputError(f"{name} must be a non-empty vector of integers, counted from zero")
    return positions.astype(np.int64)
