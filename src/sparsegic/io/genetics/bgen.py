"""BGEN files, through the bgen library."""

from collections.abc import Iterator
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Array, Ints
from sparsegic.errors import InputError, reading, require, worded
from sparsegic.io.genetics.sample_files import read_oxford_samples, sample_table
from sparsegic.io.genetics.source import MARKER_FIELDS, Compressed


class Bgen(Compressed):
    kind = "BGEN"

    def __init__(self, path: Path, sample_file: Path | None = None) -> None:
        super().__init__(path)
        sample_file = sample_file or next(filter(Path.exists, [path.with_suffix(".sample")]), None)
        with reading(path.name, self.kind), self._open() as file:
            ids, count = file.samples if file.header.has_sample_ids else None, file.header.nsamples
            rows = [(v.chrom, v.rsid or v.varid or ".", v.pos, *v.alleles[1::-1], len(v.alleles)) for v in file]
            self.markers = pl.DataFrame(rows, MARKER_FIELDS, orient="row")
        if sample_file is not None:
            self.samples = read_oxford_samples(sample_file)
            if self.samples.height != count:
                raise InputError(
                    f"{path.name} holds {count:,} samples, but {sample_file.name} lists {self.samples.height:,}"
                )
        elif ids is not None:
            self.samples = sample_table(pl.DataFrame({"IID": ids}))
        else:
            advice = worded(python="sample_file", command="--bgen-samples")
            raise InputError(f"{path.name} holds no sample ids; name its .sample file with {advice}")

    def blocks(self, markers: Ints) -> Iterator[Array]:
        with self._open() as file:
            wanted = compress(islice(file, markers[-1] + 1), np.bincount(markers).tolist())
            while rows := [variant.alt_dosage for variant in islice(wanted, self.block_size)]:
                yield np.array(rows, np.float32)

    def _open(self) -> Any:
        return require("bgen", "genetics").BgenReader(str(self.path.resolve()), delay_parsing=True)
