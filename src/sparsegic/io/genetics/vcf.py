"""VCF and BCF files, through cyvcf2."""

from collections.abc import Iterator
from contextlib import closing
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Array, Ints
from sparsegic.errors import InputError, reading, require
from sparsegic.io.genetics.sample_files import sample_table
from sparsegic.io.genetics.source import MARKER_FIELDS, Compressed

_COUNTS = np.array([0, 1, 2, np.nan], np.float32)  # by cyvcf2's codes


class Vcf(Compressed):
    kind = "VCF"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with reading(path.name, self.kind), self._open() as file:
            if not file.samples:
                raise InputError(f"{path.name} lists markers, but has no samples")
            self.samples = sample_table(pl.DataFrame({"IID": file.samples}))
            file.set_samples([])  # which spares parsing the calls
            rows = [self._marker(str(variant)) for variant in file]
        self.markers = pl.DataFrame(rows, MARKER_FIELDS, orient="row")

    def _marker(self, line: str) -> tuple[str, str, int, str, str, int]:
        """From the line, since cyvcf2 crashes when asked for a field that a broken one lacks."""
        chromosome, position, name, reference, others = line.split("\t", 5)[:5]
        if reference == ".":
            raise InputError(f"{self.path.name} has a broken line, which starts with {chromosome[:20]!r}")
        return chromosome, name, int(position), others.partition(",")[0], reference, 2 + others.count(",")

    def blocks(self, markers: Ints) -> Iterator[Array]:
        with self._open() as file:
            # cyvcf2 overlooks a fault in the first line of an undeclared chromosome, and then crashes on that line.
            for name in self.markers["chromosome"].unique(maintain_order=True):
                file.add_to_header(f"##contig=<ID={name}>")
            wanted = compress(islice(file, markers[-1] + 1), np.bincount(markers).tolist())
            while rows := [self._counts(variant) for variant in islice(wanted, self.block_size)]:
                yield np.array(rows)

    def _counts(self, variant: Any) -> Array:
        """The dosages where there are any, and otherwise the calls."""
        fields, place = variant.FORMAT, f"{self.path.name}, at {variant.CHROM}:{variant.POS},"
        if "GT" not in fields and "DS" not in fields:
            raise InputError(f"{place} has neither calls (GT) nor dosages (DS)")
        calls = _COUNTS[variant.gt_types] if "GT" in fields else np.full(self.samples.height, np.nan, np.float32)
        if "DS" not in fields:
            return calls
        dosages = variant.format("DS")  # a missing one is a signalling NaN, which no arithmetic may touch
        if dosages.dtype.kind != "f" or (np.abs(dosages[~np.isnan(dosages)] - 1) > 1.001).any():
            raise InputError(f"{place} has dosages that are not from 0 to 2, or that its header does not declare")
        return np.where(np.isnan(dosages[:, 0]), calls, dosages[:, 0])

    def _open(self) -> Any:
        library = require("cyvcf2", "genetics")
        library.cyvcf2.set_htslib_log_level(0)  # or it would print beside our own message
        return closing(library.VCF(str(self.path.resolve()), gts012=True, strict_gt=True))
