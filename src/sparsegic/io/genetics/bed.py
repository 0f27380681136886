"""PLINK 1 file sets: .bed, .bim and .fam. The calls are used where they are."""

from pathlib import Path

import numpy as np
import polars as pl

from sparsegic._arrays import Array, Ints
from sparsegic.design.packed import Packed
from sparsegic.errors import InputError
from sparsegic.io.genetics.sample_files import read_fields, read_plink_samples
from sparsegic.io.genetics.source import MARKER_FIELDS, Source

_BIM = ["chromosome", "id", "centimorgans", "position", "counted", "other"]
_BIM_WITHOUT_MAP = [name for name in _BIM if name != "centimorgans"]
_MAGIC = b"\x6c\x1b"


class Bed(Source):
    def __init__(self, bed: Path) -> None:
        self.path, bim, fam = bed, bed.with_suffix(".bim"), bed.with_suffix(".fam")
        with bed.open("rb") as file:
            header = file.read(3)
        if header == _MAGIC + b"\x00":
            raise InputError(f"{bed.name} lists calls sample by sample; rewrite it with plink --make-bed")
        if header != _MAGIC + b"\x01":
            raise InputError(f"{bed.name} is not a PLINK 1 genotype file: it lacks their first three bytes")
        self.samples, self.markers = read_plink_samples(fam), read_bim(bim)
        n, p = self.samples.height, self.markers.height
        if (size := bed.stat().st_size) != (expected := 3 + p * -(-n // 4)):
            raise InputError(
                f"{bed.name} has {size:,} bytes, but the {p:,} markers of {bim.name} and the {n:,} samples of "
                f"{fam.name} need {expected:,}; it is cut short, or the three files do not belong together"
            )
        self._calls = np.asarray(np.memmap(bed, np.uint8, "r", 3)).reshape(p, -1)
        _require_matching_padding(self._calls, n, bed, fam)

    def calls(self, markers: Ints) -> Packed:
        return Packed(self._calls, self.samples.height, markers)


def read_bim(path: Path) -> pl.DataFrame:
    fields, lines = read_fields(path, _BIM, _BIM_WITHOUT_MAP)
    position = fields["position"].cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    if len(stray := position.is_null().arg_true()):
        raise InputError(f"{path.name}, line {lines[stray[0]]}: {fields['position'][stray[0]]!r} is not a position")
    return fields.with_columns(position, n_alleles=pl.lit(2, pl.Int64)).select(*MARKER_FIELDS)


def _require_matching_padding(calls: Array, n_samples: int, bed: Path, fam: Path) -> None:
    """A .fam file that is off by a sample or three can leave the size right, but not each marker's last byte."""
    last, used = calls[:: len(calls) // 2000 + 1, -1], (n_samples - 1) % 4 + 1
    too_few = used < 4 and len(np.unique(last >> 2 * used)) > 1
    too_many = (
        used > 1 and len(last) >= 200 and not (last >> 2 * used - 2).any() and (last & 3).astype(bool).mean() > 0.5
    )
    if too_few or too_many:
        raise InputError(f"{bed.name} holds calls for {'more' if too_few else 'fewer'} samples than {fam.name} lists")
