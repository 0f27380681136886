"""The files that a user names, and how to read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sparsegic.data.storage import MEMORY_LIMIT
from sparsegic.errors import InputError
from sparsegic.io.arrays import ENDINGS, holds_anndata
from sparsegic.io.formats import GENOTYPE_FORMATS, format_of


@dataclass(frozen=True)
class Files:
    data: Path
    more: Sequence[Path] = ()
    samples: Sequence[Path] = ()
    transpose: bool = False
    id: str | None = None
    sample_id: str | None = None
    by_position: bool = False
    columns: Sequence[str] = ()
    drop: Sequence[str] = ()
    where: Sequence[str] = ()
    decimal: str | None = None
    sheet: str | None = None
    layer: str | None = None
    format: str | None = None
    array: str | None = None
    memory_limit: str = MEMORY_LIMIT
    scheduler: str | None = None
    maf: float | None = None
    max_missing: float | None = None
    region: Sequence[str] = ()
    sample_list: Path | None = None
    bgen_samples: Path | None = None
    covar: Path | None = None

    def checked_format(self) -> str:
        """The data's format, after refusing the options that do not apply to it."""
        kind = format_of(self.data, self.format)
        as_arrays = self.array or self.scheduler or self.memory_limit != MEMORY_LIMIT
        if kind in ("zarr", "hdf5") and not as_arrays and holds_anndata(self.data, kind):
            kind = "h5ad"
        arrays = kind in ENDINGS.values()
        if arrays and (self.columns or self.drop or self.id):
            raise InputError("an array has no column names, so --columns, --drop and --id do not apply")
        if not arrays and as_arrays:
            raise InputError("--array, --memory-limit and --scheduler apply only to .npy, Zarr and HDF5 files")
        filtered = self.region or self.sample_list or (self.maf, self.max_missing) != (None, None)
        if kind not in GENOTYPE_FORMATS and (filtered or self.covar):
            raise InputError("--maf, --max-missing, --region, --sample-list and --covar apply only to genotype files")
        if kind in GENOTYPE_FORMATS and self.transpose:
            raise InputError("--transpose does not apply to genotype files, whose layout is fixed")
        for path in self.more:
            if kind not in GENOTYPE_FORMATS or format_of(path, self.format) != kind:
                raise InputError(
                    f"{path.name} cannot follow {self.data.name}: only genotype files of one format can be named "
                    "together, and a table about the samples goes with --samples"
                )
        if kind != "bgen" and self.bgen_samples:
            raise InputError("--bgen-samples applies only to BGEN files")
        if kind != "h5ad" and self.layer:
            raise InputError("--layer applies only to AnnData")
        return kind
