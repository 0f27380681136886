"""The files that a user names, and how to read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sparsegic.data.storage import MEMORY_LIMIT
from sparsegic.errors import InputError
from sparsegic.io.arrays import ENDINGS


@dataclass(frozen=True)
class Files:
    data: Path
    samples: Path | None = None
    transpose: bool = False
    id: str | None = None
    sample_id: str | None = None
    by_position: bool = False
    drop: Sequence[str] = ()
    where: Sequence[str] = ()
    decimal: str | None = None
    sheet: str | None = None
    format: str | None = None
    array: str | None = None
    memory_limit: str = MEMORY_LIMIT
    scheduler: str | None = None
    maf: float | None = None
    max_missing: float | None = None
    region: Sequence[str] = ()
    sample_list: Path | None = None


def require_options_apply(files: Files, kind: str) -> None:
    arrays = kind in ENDINGS.values()
    if arrays and (files.drop or files.id):
        raise InputError("an array has no column names, so --drop and --id do not apply")
    if not arrays and (files.array or files.scheduler or files.memory_limit != MEMORY_LIMIT):
        raise InputError("--array, --memory-limit and --scheduler apply only to .npy, Zarr and HDF5 files")
    if kind != "plink" and (files.region or files.sample_list or (files.maf, files.max_missing) != (None, None)):
        raise InputError("--maf, --max-missing, --region and --sample-list apply only to PLINK files")
    if kind == "plink" and files.transpose:
        raise InputError("--transpose does not apply to PLINK files, whose layout is fixed")
