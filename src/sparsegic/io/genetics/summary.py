"""Files of summary statistics, and of the LD that goes with them."""

import math
from os import PathLike
from pathlib import Path

import numpy as np

from sparsegic._arrays import Array
from sparsegic.data.summary.ld import LD
from sparsegic.data.summary.statistics import Statistics, from_table
from sparsegic.errors import InputError
from sparsegic.io.formats import read_sheet
from sparsegic.io.genetics.bed import read_bim
from sparsegic.io.genetics.fileset import placed_markers
from sparsegic.io.square import mirrored, read_square


def read_statistics(path: str | PathLike[str]) -> Statistics:
    """A table of summary statistics, as y beside an `LD`. Its columns are named as the usual programs name them."""
    sheet = read_sheet(Path(path))

    def column(name: str, as_text: bool) -> Array:
        if as_text:
            return sheet.spelled(name).fill_null("0").to_numpy()
        return sheet.numbers([name], "where there should be numbers")[:, 0]

    return from_table(sheet.names, column, sheet.source)


def read_ld(
    path: str | PathLike[str],
    n: float | None = None,
    *,
    markers: str | PathLike[str] | None = None,
    panel_size: int | None = None,
) -> LD:
    """An `LD` from a square or triangular matrix of correlations: a table, a .npy file, or PLINK's .ld or .ld.bin file.

    Args:
        path: The matrix.
        n: As in `LD`.
        markers: A .bim file of the matrix's markers, by which statistics and their alleles are matched. By default,
            one with the matrix's name is used if it is there.
        panel_size: As in `LD`.
    """
    path = Path(path)
    beside = (
        path.with_name(path.name.partition(".ld")[0] + ".bim") if ".ld" in path.suffixes else path.with_suffix(".bim")
    )
    bim = Path(markers) if markers is not None else beside if beside.exists() else None
    matrix, names = (_read_binary(path), None) if path.suffix == ".bin" else read_square(path)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise InputError(
            f"{path.name} must be a square matrix, as `plink --r square` writes, not of shape {matrix.shape}"
        )
    if bim is None:
        return LD(mirrored(matrix), n, names, panel_size)
    ids, placed = placed_markers(read_bim(bim))
    if len(ids) != len(matrix) or names not in (None, ids):
        raise InputError(f"{path.name} has {len(matrix):,} markers, which are not the {len(ids):,} of {bim.name}")
    return LD(mirrored(matrix), n, ids, panel_size, placed)


def _read_binary(path: Path) -> Array:
    """Twice a square is never a square, so the size tells the precision."""
    for dtype in map(np.dtype, ("<f4", "<f8")):
        if (side := math.isqrt(path.stat().st_size // dtype.itemsize)) ** 2 * dtype.itemsize == path.stat().st_size:
            return np.fromfile(path, dtype).reshape(side, side)
    raise InputError(f"{path.name} does not hold a square matrix; it is cut short, or was written as a triangle")
