"""PLINK 2 file sets: .pgen, .pvar and .psam, through pgenlib. Dosages are read from the file in every pass."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Array, Ints, starts_of
from sparsegic._threads import split
from sparsegic.design.dosages import Dosages
from sparsegic.errors import InputError, reading, require
from sparsegic.io.genetics.sample_files import read_plink_samples
from sparsegic.io.genetics.source import MARKER_FIELDS, Compressed


def _companions(pgen: Path) -> tuple[Path, Path]:
    """The files of the markers and of the samples, which may be PLINK 1's."""

    def first_present(*endings: str) -> Path:
        paths = [pgen.with_suffix(ending) for ending in endings]
        return next((path for path in paths if path.exists()), paths[0])

    return first_present(".pvar", ".pvar.zst", ".bim"), first_present(".psam", ".fam")


class Pgen(Compressed):
    kind = "PLINK 2 genotypes"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        pvar, psam = _companions(path)
        self.samples, self.markers = read_plink_samples(psam), _read_pvar(pvar)
        self._readers: dict[tuple[int, int], Any] = {}
        with reading(path.name, self.kind), require("pgenlib", "genetics").PgenReader(os.fsencode(path)) as header:
            counts = header.get_raw_sample_ct(), header.get_variant_ct()
        for count, table, other, noun in zip(
            counts, (self.samples, self.markers), (psam, pvar), ("samples", "markers"), strict=True
        ):
            if count != table.height:
                raise InputError(f"{path.name} holds {count:,} {noun}, but {other.name} lists {table.height:,}")

    def blocks(self, markers: Ints) -> Iterator[Array]:
        return (self._read(markers[at]) for at in split(len(markers), self.block_size))

    def dosages(self, markers: Ints) -> Dosages:
        return Dosages(self._read, self.samples.height, markers)

    def _read(self, markers: Ints) -> Array:
        block = np.empty((len(markers), self.samples.height), np.float32)
        with reading(self.path.name, self.kind):
            # A reader has a place in the file, which neither threads nor forked processes can share.
            if (owner := (os.getpid(), threading.get_ident())) not in self._readers:
                offsets = starts_of(self.markers["n_alleles"].to_numpy()).astype(np.uintp)
                opener = require("pgenlib", "genetics").PgenReader
                self._readers[owner] = opener(os.fsencode(self.path), allele_idx_offsets=offsets)
            self._readers[owner].read_dosages_list(markers.astype(np.uint32), block)
        return block

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_readers": {}}


def _read_pvar(path: Path) -> pl.DataFrame:
    path.stat()  # the usual error, if it is not there
    with reading(path.name, "a list of markers"), require("pgenlib", "genetics").PvarReader(os.fsencode(path)) as file:
        every = range(file.get_variant_ct())
        columns = [
            *(list(map(field, every)) for field in (file.get_variant_chrom, file.get_variant_id, file.get_variant_pos)),
            *([file.get_allele_code(j, allele) for j in every] for allele in (1, 0)),
            list(map(file.get_allele_ct, every)),
        ]
        return pl.DataFrame(dict(zip(MARKER_FIELDS, columns, strict=True))).cast(pl.Schema(MARKER_FIELDS))
