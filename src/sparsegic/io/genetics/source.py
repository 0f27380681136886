"""What each format of genotypes must offer."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Array, Ints
from sparsegic.design.calls import Calls
from sparsegic.design.dosages import Dosages
from sparsegic.design.packed import NotWhole, Packed, pack
from sparsegic.errors import InputError, reading

MARKER_FIELDS = {
    "chromosome": pl.String,
    "id": pl.String,
    "position": pl.Int64,
    "counted": pl.String,
    "other": pl.String,
    "n_alleles": pl.Int64,
}
_BLOCK_VALUES = 1 << 18


class Source(ABC):
    """One file of genotypes."""

    path: Path
    samples: pl.DataFrame
    """FID, IID, SEX and PHENOTYPE, and then any further columns as text."""
    markers: pl.DataFrame
    """With the `MARKER_FIELDS`."""

    @abstractmethod
    def calls(self, markers: Ints) -> Calls:
        """Those of some markers, which ascend."""


class Compressed(Source):
    """A format that its own library decodes. The wanted markers go to a temporary file, where passes are quick."""

    kind: str
    """For messages."""

    def __init__(self, path: Path) -> None:
        self.path, self._decoded = path, list[tuple[Ints, Calls]]()

    @abstractmethod
    def blocks(self, markers: Ints) -> Iterator[Array]:
        """Their dosages, as `Dosages` takes them, about `block_size` markers at a time."""

    @property
    def block_size(self) -> int:
        return _BLOCK_VALUES // self.samples.height + 1

    def calls(self, markers: Ints) -> Calls:
        for known, calls in self._decoded:
            if np.isin(markers, known).all():
                return calls.taking(known.searchsorted(markers), np.zeros(len(markers)))
        try:
            packed = _spooled(map(pack, self._checked(markers)), np.uint8, len(markers))
            calls = Packed(packed, self.samples.height, np.arange(len(markers)))
        except NotWhole:
            calls = self.dosages(markers)
        self._decoded.append((markers, calls))
        return calls

    def dosages(self, markers: Ints) -> Calls:
        values = _spooled(self._checked(markers), np.float32, len(markers))
        return Dosages(values.__getitem__, self.samples.height, np.arange(len(markers)))

    def _checked(self, markers: Ints) -> Iterator[Array]:
        with reading(self.path.name, self.kind):
            yield from self.blocks(markers)


def _spooled(blocks: Iterable[Array], dtype: Any, n_markers: int) -> Array:
    """The blocks as one array in a file that has no name, and goes when the array does."""
    with tempfile.TemporaryFile() as file:
        try:
            file.writelines(block.data for block in blocks)
            file.flush()
        except OSError as error:
            raise InputError(
                f"the decoded genotypes cannot be written to {tempfile.gettempdir()} ({error.strerror}); name a folder "
                "with more room in TMPDIR, or read a region"
            ) from None
        return np.asarray(np.memmap(file, dtype, "r")).reshape(n_markers, -1)
