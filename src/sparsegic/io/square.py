"""Square matrices in files: a table with or without names, or a NumPy array."""

import math
from pathlib import Path

import numpy as np

from sparsegic._arrays import Array
from sparsegic.errors import InputError
from sparsegic.io.arrays import Archive
from sparsegic.io.delimited import read_delimited
from sparsegic.io.formats import format_of, read_sheet
from sparsegic.io.grid import BLANK, WORD
from sparsegic.io.layout import find_layout
from sparsegic.io.samples import distinct_ids
from sparsegic.io.sheet import Sheet


def read_square(path: Path) -> tuple[Array, list[str] | None]:
    """The matrix, and its rows' names if it has any."""
    if (kind := format_of(path)) == "numpy":
        return Archive(path)["X"], None
    if kind == "csv":
        grid = read_delimited(path)
        rows = np.flatnonzero(grid.filled)
        numbers = grid.numbers[grid.kinds != BLANK]
        if len(rows) > 1 and not (grid.kinds == WORD).any():
            if (grid.filled[rows] == len(rows)).all():
                return numbers.reshape(len(rows), -1), None
            if np.array_equal(grid.filled[rows], np.arange(len(rows)) + 1):
                return from_triangle(numbers), None
    sheet = Sheet.of_grid(grid, find_layout(grid)) if kind == "csv" else read_sheet(path)
    names = sheet.names[-sheet.height :]
    matrix = sheet.numbers(names, "but the matrix must hold numbers")
    if len(sheet.names) == len(names):
        return matrix, names
    places = {name: row for row, name in enumerate(distinct_ids(sheet, sheet.spelled(sheet.names[0])))}
    if set(places) != set(names):
        raise InputError(f"{path.name} must have the same names for its rows and its columns")
    return matrix[[places[name] for name in names]], names


def from_triangle(values: Array) -> Array:
    """A symmetric matrix from its lower triangle, row by row."""
    matrix = np.zeros((n := math.isqrt(2 * len(values)), n), values.dtype)
    matrix[np.tri(n, dtype=bool)] = values
    return mirrored(matrix)


def mirrored(matrix: Array) -> Array:
    """Where only the lower triangle is filled in, the upper one is made to match."""
    return matrix if np.triu(matrix, 1).any() else matrix + np.tril(matrix, -1).T
