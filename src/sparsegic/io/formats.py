"""Table files of every supported format, told apart by their endings."""

import errno
import os
import re
from collections.abc import Collection
from pathlib import Path

from sparsegic.errors import InputError
from sparsegic.io.arrays import ENDINGS
from sparsegic.io.delimited import read_delimited
from sparsegic.io.layout import find_layout
from sparsegic.io.sheet import Sheet
from sparsegic.io.text_files import OPENERS, read_bytes
from sparsegic.io.typed_formats import read_parquet, read_r, read_statistical, read_svmlight
from sparsegic.io.workbook import read_workbook

_ENDINGS = {
    "csv": "csv tsv txt",
    "parquet": "parquet pq",
    "xlsx": "xlsx xlsm xlsb xls ods",
    "stata": "dta",
    "spss": "sav zsav",
    "sas": "sas7bdat",
    "xpt": "xpt",
    "rds": "rds",
    "rdata": "rdata rda",
    "svmlight": "svm svmlight libsvm",
    "h5ad": "h5ad",
    "plink": "bed pgen",
    "vcf": "vcf bcf",
    "bgen": "bgen",
}
GENOTYPE_FORMATS = ("plink", "vcf", "bgen")
_BY_ENDING = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
_BY_ENDING |= {ending[1:]: kind for ending, kind in ENDINGS.items()}
_BY_NAME = {kind: kind for kind in _BY_ENDING.values()} | _BY_ENDING
_SVMLIGHT_LINE = re.compile(rb"(\s*#.*\n|\s*\n|[-+.\deE]+ *\r?\n)*\s*[-+.\deE]+[ \t]+(qid|\d+):\S")


def format_of(path: Path, stated: str | None = None) -> str:
    """`stated` is a format's name, or any of its endings."""
    if stated is not None and stated.lower().lstrip(".") not in _BY_NAME:
        raise InputError(f"unknown format {stated!r}; choose from {', '.join(_BY_NAME)}")
    compressed = path.suffix.lower() in OPENERS
    ending = (path.with_suffix("") if compressed else path).suffix.lower()[1:]
    kind = _BY_ENDING.get(ending) if stated is None else _BY_NAME[stated.lower().lstrip(".")]
    if not (path.is_dir() if kind == "zarr" else path.is_file()):
        raise OSError(errno.ENOENT, "Not a file" if path.exists() else os.strerror(errno.ENOENT), str(path))
    if kind is None and ending == "zip":
        raise InputError(f"{path.name} is an archive; unpack it, and name the table inside")
    if compressed and kind not in (None, "csv", "svmlight", "rds", "rdata", "vcf"):
        raise InputError(f"{path.name} is compressed, and only text files can be read so; unpack it first")
    return kind or ("svmlight" if _SVMLIGHT_LINE.match(read_bytes(path, 10_000)) else "csv")


def read_sheet(
    path: Path,
    sought: Collection[str] = (),
    as_text: Collection[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    kind: str | None = None,
) -> Sheet:
    """`sought` are the names of columns that will be asked for, and `as_text` those whose spelling matters."""
    match kind := kind or format_of(path):
        case "csv":
            grid = read_delimited(path, decimal)
            return Sheet.of_grid(grid, find_layout(grid, sought), as_text)
        case "xlsx":
            return read_workbook(path, sheet, decimal, sought, as_text)
        case "parquet":
            return read_parquet(path)
        case "stata" | "spss" | "sas" | "xpt":
            return read_statistical(path, kind)
        case "rds" | "rdata":
            return read_r(path, kind, sheet)
        case "svmlight":
            return read_svmlight(path)
    raise InputError(f"{path.name} must be a table here, not a {kind} file")
