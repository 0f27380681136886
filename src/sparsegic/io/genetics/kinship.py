"""Relationship matrices as GCTA, PLINK and GEMMA write them, or as any square table."""

import re
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from sparsegic._arrays import Array, Floats, Ints
from sparsegic.data.genotypes import Genotypes
from sparsegic.dependence.related import MAX_GIVEN_ROWS, require_kinship_fits
from sparsegic.errors import InputError, listed, reading
from sparsegic.io.genetics.sample_files import KEYS, NO_FAMILY, read_fields, sample_keys
from sparsegic.io.square import from_triangle, mirrored, read_square

_WITH_IDS = re.compile(r"(.*\.(?:grm|rel))(\.bin|\.gz|\.sp|\.id)?")


def read_kinship(path: str | PathLike[str], genotypes: Genotypes) -> Floats:
    """A relationship matrix for the rows of `genotypes`, to pass as `dependence`.

    Args:
        path: GCTA's .grm.bin, .grm.gz or .grm.sp file, or PLINK's .rel, .rel.gz or .rel.bin file, each beside its .id
            file; or a square table. One without ids, such as GEMMA's, must follow the order of the genotypes' file.
        genotypes: From `read_plink`, `read_vcf` or `read_bgen`.
    """
    ids = sample_keys(genotypes.samples[KEYS["both"]]).to_list()
    return kinship_for(Path(path), ids, genotypes.rows, genotypes.fileset.samples.height, False).astype(float)


def kinship_for(path: Path, ids: list[str] | None, rows: Ints, n_rows: int, by_position: bool) -> Array:
    """The matrix for the samples in use: by id where it has ids, and otherwise as the `rows` of the data's `n_rows`."""
    matrix, names = _read_with_ids(path, parts) if (parts := _WITH_IDS.fullmatch(path.name)) else read_square(path)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or ((names is None or by_position) and len(matrix) != n_rows):
        raise InputError(
            f"{path.name} must be a square matrix with a row for each of the {n_rows:,} samples, not of shape "
            f"{matrix.shape}"
        )
    if names is not None and not by_position:
        if ids is None:
            raise InputError(f"the data have no ids to match {path.name} by; pass --by-position if their orders agree")
        rows = _places(ids, names, path)
    matrix = matrix[np.ix_(rows, rows)]
    if not np.isfinite(matrix).all():
        raise InputError(f"{path.name} has missing or infinite entries for the samples in use")
    return matrix


def _places(ids: list[str], names: list[str], path: Path) -> Ints:
    """An id may be a family's and an individual's. Where one side has no families, the individual's is enough."""
    if any(all(" " not in name or name.startswith(f"{NO_FAMILY} ") for name in side) for side in (ids, names)):
        ids, names = ([name.rpartition(" ")[2] for name in side] for side in (ids, names))
    place = {name: j for j, name in enumerate(names)}
    if len(place) < len(names):
        raise InputError(f"{path.name} has more than one sample with the id {pl.Series(names).mode()[0]!r}")
    if missing := [name for name in ids if name not in place]:
        raise InputError(f"{path.name} lacks the samples {listed(missing)}")
    return np.array([place[name] for name in ids])


def _read_with_ids(path: Path, parts: re.Match[str]) -> tuple[Array, list[str]]:
    id_file = path.with_name(f"{parts[1]}.id")
    if path == id_file:
        raise InputError(f"{path.name} only lists the samples; name the matrix beside it")
    names = sample_keys(read_fields(id_file, KEYS["both"], KEYS["iid"])[0].drop("SID", strict=False)).to_list()
    require_kinship_fits(n := len(names), MAX_GIVEN_ROWS, 32)
    if parts[2] == ".bin":
        matrix = _read_binary(path, n)
    else:
        matrix = mirrored(read_square(path)[0]) if parts[1].endswith(".rel") else _read_pairs(path, n)
    if matrix is None or matrix.shape != (n, n):
        raise InputError(f"{path.name} does not fit the {n:,} samples of {id_file.name}; it is cut short, or another's")
    return matrix, names


def _read_binary(path: Path, n: int) -> Array | None:
    """A triangle or a square, in single or double precision. Only its size tells which."""
    for dtype in map(np.dtype, ("<f4", "<f8")):
        if (count := path.stat().st_size / dtype.itemsize) in (n * (n + 1) / 2, n * n):
            values = np.fromfile(path, dtype)
            return mirrored(values.reshape(n, n)) if count == n * n else from_triangle(values)
    return None


def _read_pairs(path: Path, n: int) -> Array | None:
    """A line has two samples' numbers first, and their relationship last. The sparse form counts from zero."""
    with reading(path.name, "a list of pairs"):
        table = np.loadtxt(path, ndmin=2)
    first, second = table[:, :2].T.astype(np.int64) - (path.suffix != ".sp")
    if not np.array_equal(np.sort(first[first == second]), np.arange(n)) or max(first.max(), second.max()) >= n:
        return None
    matrix = np.zeros((n, n))
    matrix[first, second] = matrix[second, first] = table[:, -1]
    return matrix
