"""Genotypes as X: the markers' places and alleles, and how a model finds them again in another cohort."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic.data.recoding import Gaps
from sparsegic.data.table import Table
from sparsegic.design.packed import Packed
from sparsegic.errors import InputError

_USUAL_GAP_SHARE = 0.1  # of the calls at a marker that passes the default filter
_UNSEEN = {"0", "."}  # an allele that no sample of the cohort carries


@dataclass(frozen=True, eq=False)
class Markers:
    chromosome: Array
    position: Ints
    counted_allele: Array
    other_allele: Array

    def take(self, columns: Ints) -> "Markers":
        return Markers(*(values[columns] for values in vars(self).values()))

    def describe(self, column: int) -> dict[str, Any]:
        return {name: values.item(column) for name, values in vars(self).items()}


class Fileset(NamedTuple):
    """All of a .bed file, before any filter."""

    source: str
    calls: Array
    n_samples: int
    ids: list[str]
    markers: Markers


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Genotypes(Table):
    """Counts of each marker's first allele, still packed in their file. `read_plink` makes them."""

    markers: Markers
    samples: Any
    """A polars frame of the rows' FID, IID, SEX and PHENOTYPE."""
    means: Floats
    fileset: Fileset
    rows: Ints
    background: "Callable[[], Genotypes | None] | None"
    """Where only a part of the file was asked for: reads the other markers, which show who is related."""

    @property
    def phenotype(self) -> Floats:
        """The .fam file's, with NaN where missing. Controls are 1 and cases 2."""
        return self.samples["PHENOTYPE"].to_numpy()

    def calls_like(self, ids: list[str], markers: Markers, means: Floats, gaps: Gaps) -> Floats:
        """The counts of these markers' counted alleles, a row a marker, whatever the filters left out here."""
        fileset, places = self.fileset, self._places
        if lacking := [name for name in ids if name not in places]:
            raise InputError(f"the model needs the marker {lacking[0]!r}, which {fileset.source} lacks")
        found = np.array([places[name] for name in ids], np.int64)
        ours = fileset.markers.take(found)
        swapped = (ours.counted_allele != markers.counted_allele) | (ours.other_allele != markers.other_allele)
        for j in np.flatnonzero(swapped).tolist():
            swapped[j] = _is_swapped(ids[j], markers.describe(j), ours.describe(j))
        design = Packed(fileset.calls, fileset.n_samples, found, np.where(swapped, 2 - means, means))
        for name, count in zip(ids, design.tally(self.rows)[1].astype(int).tolist(), strict=True):
            gaps.add(name, count, _USUAL_GAP_SHARE)
        return design.gather(np.arange(len(ids)), 2.0 * swapped, 1 - 2.0 * swapped)[:, self.rows]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.fileset.ids)}

    def __repr__(self) -> str:
        return "Genotypes({:,} samples, {:,} markers, from {})".format(*self.shape, self.fileset.source)


def _is_swapped(name: str, fitted: dict[str, Any], given: dict[str, Any]) -> bool:
    theirs, ours = ([marker[key].upper() for key in ("counted_allele", "other_allele")] for marker in (fitted, given))
    matches = [
        all(a == b or b in _UNSEEN or a in _UNSEEN for a, b in zip(theirs, order, strict=True))
        and not set(theirs).isdisjoint(set(ours) - _UNSEEN)
        and all(a == b for a, b in zip(theirs, order, strict=True) if b in theirs and b not in _UNSEEN)
        for order in (ours, ours[::-1])
    ]
    if not any(matches) and not _UNSEEN.issuperset(ours):
        raise InputError(
            f"marker {name!r} had the alleles {'/'.join(theirs)} when the model was fitted, but has "
            f"{'/'.join(ours)} here; "
            "put both cohorts on the same strand and build"
        )
    return not matches[0]
