"""Genotypes from their files, for some samples and the markers that pass the filters."""

import re
from collections.abc import Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Ints
from sparsegic._threads import own_threads
from sparsegic.data.genotypes import Fileset, Genotypes, chromosome_name
from sparsegic.dependence.markers import MIN_MARKERS
from sparsegic.design import RowSubset
from sparsegic.errors import InputError, option, require_known
from sparsegic.io.genetics.fileset import open_fileset
from sparsegic.io.genetics.sample_files import rows_of

MAF, MAX_MISSING = 0.01, 0.1
_LINKED_BASES = 2_000_000
_BACKGROUND_MARKERS = 60_000
_REGION = re.compile(r"([^:\s]+)(?::(\d+)-(\d+))?")

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


class NoMarkers(InputError):
    """None passed the filters."""


def read_plink(path: Paths, **filters: Any) -> Genotypes:
    """Open PLINK files as X, which counts one allele of each marker. A missing call counts as its marker's mean.

    Args:
        path: A .bed or .pgen file, or the name that it shares with the rest of its set. A list of them, such as one
            for each chromosome, must have the same samples.
        samples: The ids of the samples to use, or (family, individual) pairs. The rows come in this order.
        by: What `samples` holds: "iid", "fid" or "both". By default "both" for pairs, and otherwise "iid".
        maf: The least frequency of a marker's rarer allele, among those samples. By default 0.01.
        max_missing: The largest share of missing calls that a marker may have. By default 0.1.
        region: Such as "2" or "2:136000000-137000000", both ends included, or several of them.
    """
    return _read(path, "plink", None, **_known(filters))


def read_vcf(path: Paths, **filters: Any) -> Genotypes:
    """As `read_plink`, for VCF or BCF files. X is the dosage (DS) of ALT if there is one, or else its count."""
    return _read(path, "vcf", None, **_known(filters))


def read_bgen(path: Paths, *, sample_file: str | PathLike[str] | None = None, **filters: Any) -> Genotypes:
    """As `read_plink`, for BGEN files. X is the expected count of the second allele.

    The samples' ids come from `sample_file`, or else a .sample file of the same name, or else the file itself.
    """
    return _read(path, "bgen", None if sample_file is None else Path(sample_file), **_known(filters))


def _known(filters: dict[str, Any]) -> dict[str, Any]:
    require_known(filters, _read.__kwdefaults__ or ())
    return filters


def _read(
    path: Paths,
    kind: str,
    sample_file: Path | None,
    /,
    *,
    samples: Iterable[Any] | None = None,
    by: str | None = None,
    maf: float = MAF,
    max_missing: float = MAX_MISSING,
    region: str | Iterable[str] | None = None,
) -> Genotypes:
    if by is not None and samples is None:
        raise InputError("by says what samples holds, and no samples were given")
    paths = [Path(path)] if isinstance(path, str | PathLike) else list(map(Path, path))
    fileset = open_fileset(paths, kind, sample_file)
    table = fileset.samples
    rows = np.arange(table.height) if samples is None else rows_of(table, list(samples), by, fileset.source)
    return genotypes(fileset, rows, maf, max_missing, [region] if isinstance(region, str) else list(region or ()))


@own_threads()
def genotypes(
    fileset: Fileset,
    rows: Ints,
    maf: float,
    max_missing: float,
    regions: list[str],
    wanted: Bools | None = None,
) -> Genotypes:
    """These samples, with those of the `wanted` markers that pass the filters."""
    if not 0 <= maf <= 0.5 or not 0 <= max_missing <= 1:
        raise InputError(
            f"{option('maf')} must be from 0 to 0.5 and {option('max_missing')} from 0 to 1, "
            f"not {maf} and {max_missing}"
        )
    placed = fileset.markers.position >= 0  # the format's way to exclude a marker
    if regions:
        placed &= np.any([_within(region, fileset) for region in regions], axis=0)
    asked = placed if wanted is None else placed & wanted
    is_part = asked.sum() < np.count_nonzero(fileset.markers.position >= 0)
    if len(chosen := np.flatnonzero(asked & ~fileset.multiallelic)) == 0:
        raise NoMarkers(f"none of the chosen markers of {fileset.source} has just two alleles")
    calls = fileset.calls(chosen)
    copies, missing = calls.tally(rows)
    alleles = np.maximum(2 * (len(rows) - missing), 1)
    patchy = missing > max_missing * len(rows) + 1e-9
    rare = ~patchy & (np.minimum(copies, alleles - copies) < maf * alleles - 1e-9)
    passed = ~patchy & ~rare
    notes = [
        f"Markers left out for {cause}: {count:,}."
        for cause, count in (
            ("having more than two alleles", (asked & fileset.multiallelic).sum()),
            (f"a minor allele frequency under {maf:g}", rare.sum()),
            (f"missing more than {max_missing:.3%} of their calls".replace(".000", ""), patchy.sum()),
        )
        if count
    ]
    if not passed.any():
        raise NoMarkers(f"no marker of {fileset.source} is left. {' '.join(notes)}".strip())
    if filled := int(missing[passed].sum()):
        notes.append(f"Missing calls filled with their marker's mean: {filled:,}.")
    chosen, means = chosen[passed], (2 * copies / alleles)[passed]
    design = calls.taking(np.flatnonzero(passed), means)
    return Genotypes(
        design if np.array_equal(rows, np.arange(fileset.samples.height)) else RowSubset(design, rows),
        [fileset.ids[j] for j in chosen.tolist()],
        fills_gaps=True,
        labels=fileset.samples["IID"][rows].to_list(),
        markers=fileset.markers.take(chosen),
        calls=design,
        notes=notes,
        fileset=fileset,
        rows=rows,
        background=partial(_background, fileset, rows, chosen) if is_part else None,
    )


def _background(fileset: Fileset, rows: Ints, tested: Ints) -> Genotypes | None:
    """The markers on other chromosomes; or where those are few, the ones that are not near a lone tested region."""
    chromosome, position = fileset.markers.chromosome, fileset.markers.position
    names = np.unique(chromosome[tested])
    others = ~np.isin(chromosome, names)
    if others.sum() < max(MIN_MARKERS, len(others) / 3 * (len(names) > 1)):
        near = (position > position[tested].min() - _LINKED_BASES) & (position < position[tested].max() + _LINKED_BASES)
        others |= ~near if len(names) == 1 and (~near).sum() >= MIN_MARKERS else True
    others &= np.cumsum(others) % -(-others.sum() // _BACKGROUND_MARKERS) == 0
    try:
        rest = genotypes(fileset, rows, MAF, MAX_MISSING, [], others)
    except NoMarkers:
        return None
    return rest if rest.shape[1] >= MIN_MARKERS else None


def _within(region: str, fileset: Fileset) -> Bools:
    if (parts := _REGION.fullmatch(region.replace(",", "").strip())) is None:
        raise InputError(f"a region is a chromosome, or a stretch such as 2:136000000-137000000, not {region!r}")
    markers = fileset.markers
    spellings = [
        name for name in set(markers.chromosome.tolist()) if chromosome_name(name) == chromosome_name(parts[1])
    ]
    inside = np.isin(markers.chromosome, spellings)
    if parts[2]:
        inside &= (markers.position >= int(parts[2])) & (markers.position <= int(parts[3]))
    if not inside.any():
        raise InputError(f"{fileset.source} has no marker in the region {region}")
    return inside
