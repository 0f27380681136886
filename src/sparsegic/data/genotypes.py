"""Genotypes as X: the markers' places and alleles, and how a model finds them again in another cohort."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints
from sparsegic._threads import own_threads
from sparsegic.data.alleles import match_alleles
from sparsegic.data.recoding import Gaps
from sparsegic.data.table import Table
from sparsegic.design.calls import Calls
from sparsegic.errors import InputError, listed, warn

_USUAL_GAP_SHARE = 0.1  # of the calls at a marker that passes the default filter
_MOST_ABSENT = 0.25  # of a score's variance
_CHROMOSOMES = {"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT"}


def chromosome_name(spelling: str) -> str:
    name = spelling.upper().removeprefix("CHR").lstrip("0") or "0"
    return _CHROMOSOMES.get(name, name)


@dataclass(frozen=True, eq=False)
class Markers:
    chromosome: Array
    position: Ints
    counted_allele: Array
    other_allele: Array

    @property
    def alleles(self) -> tuple[Array, Array]:
        return self.counted_allele, self.other_allele

    def take(self, columns: Ints) -> Markers:
        return Markers(*(values[columns] for values in vars(self).values()))

    def describe(self, column: int) -> dict[str, Any]:
        return {name: values.item(column) for name, values in vars(self).items()}


class Fileset(NamedTuple):
    """All of one or several files of genotypes, before any filter."""

    source: str
    samples: Any
    ids: list[str]
    markers: Markers
    multiallelic: Bools
    calls: Callable[[Ints], Calls]
    """Reads some markers."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Genotypes(Table):
    """Counts of one allele of each marker, which stay on disk. `read_plink`, `read_vcf` and `read_bgen` make them."""

    markers: Markers
    calls: Calls
    """Of these markers, for all the samples in the files."""
    fileset: Fileset
    rows: Ints
    background: Callable[[], Genotypes | None] | None
    """Where only a part of the file was asked for: reads the other markers, which show who is related."""

    @property
    def samples(self) -> Any:
        """A polars frame of the rows' FID, IID, SEX and PHENOTYPE, and any further columns of the samples' file."""
        return self.fileset.samples[self.rows]

    @property
    def means(self) -> Floats:
        return self.calls.fill

    @property
    def phenotype(self) -> Floats:
        """The first in the .fam or .psam file, with NaN where missing. Controls are 1 and cases 2."""
        return self.samples["PHENOTYPE"].to_numpy()

    @own_threads()
    def counts(self, ids: list[str], markers: Markers, means: Floats, coef: Floats | None, gaps: Gaps) -> Floats:
        """Of these markers' counted alleles, a row a marker, or `coef` times those. A gap counts as the mean."""
        variances = means * (2 - means) * (1 if coef is None else np.sum(coef**2, axis=0))
        places, signs = self._match(ids, markers, variances)
        base = np.select([signs == 0, signs < 0], [means, 2.0])
        values: Floats = np.repeat((base if coef is None else coef @ base)[:, None], len(self.rows), axis=1)
        if len(present := np.flatnonzero(signs)):
            columns, factors = np.arange(len(present)), signs[present].astype(float)
            calls = self.fileset.calls(places[present]).taking(columns, 1 + factors * (means[present] - 1))
            for j, count in zip(present.tolist(), calls.tally(self.rows)[1].astype(int).tolist(), strict=True):
                gaps.add(ids[j], count, _USUAL_GAP_SHARE)
            if coef is None:
                values[present] += calls.gather(columns, 0 * factors, factors)[:, self.rows]
            else:
                values += calls.combine(columns, coef[:, present] * factors)[:, self.rows]
        return values

    def _match(self, ids: list[str], markers: Markers, variances: Floats) -> tuple[Ints, Ints]:
        """Where the files have a model's markers, whatever the filters left out, and the signs of `AlleleMatch`."""
        places = np.array([self._places.get(name, -1) for name in ids], np.int64)
        signs, turned, ambiguous = match_alleles(markers.alleles, self.fileset.markers.take(places).alleles)
        signs[(places < 0) | self.fileset.multiallelic[places]] = 0
        if len(absent := np.flatnonzero(signs == 0)):
            absent = absent[np.argsort(-variances[absent], kind="stable")]
            share, names = variances[absent].sum() / (variances.sum() + 1e-300), [ids[j] for j in absent.tolist()]
            if share > _MOST_ABSENT:
                raise InputError(self._why_absent(names, markers.describe(absent[0]), places[absent[0]], share))
            warn(
                f"Markers that {self.fileset.source} lacks or has with other alleles, filled with their means: "
                f"{len(names):,} ({listed(names)}), which carry {share:.1%} of the score's variance."
            )
        if (turned := turned & (signs != 0)).any() and ambiguous.any():
            warn(
                f"Markers on the other strand, which were turned round: {turned.sum():,}. The strand of the model's "
                f"{ambiguous.sum():,} A/T and C/G markers cannot be told, and was taken to be the same."
            )
        return places, signs

    def _why_absent(self, names: list[str], fitted: dict[str, Any], place: int, share: float) -> str:
        cause = f"the model needs the marker {names[0]!r}, which {self.fileset.source} lacks"
        if place >= 0:
            ours = self.fileset.markers.describe(place)
            before, now = ("{counted_allele}/{other_allele}".format(**marker) for marker in (fitted, ours))
            cause = (
                f"marker {names[0]!r} had the alleles {before} when the model was fitted, but has {now}"
                f"{' and more' * bool(self.fileset.multiallelic[place])} in {self.fileset.source}"
            )
        return f"{cause}; markers that cannot be matched ({len(names):,}) carry {share:.0%} of the score's variance"

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.fileset.ids)}

    def __repr__(self) -> str:
        return "Genotypes({:,} samples, {:,} markers, from {})".format(*self.shape, self.fileset.source)
