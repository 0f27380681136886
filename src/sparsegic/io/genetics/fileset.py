"""One or several files of genotypes as one set, such as a file for each chromosome."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from sparsegic._arrays import Ints, starts_of
from sparsegic._threads import parallel_map
from sparsegic.data.genotypes import Fileset, Markers
from sparsegic.design.calls import Calls, SideBySide
from sparsegic.errors import InputError
from sparsegic.io.genetics.bed import Bed
from sparsegic.io.genetics.bgen import Bgen
from sparsegic.io.genetics.pgen import Pgen
from sparsegic.io.genetics.source import Source
from sparsegic.io.genetics.vcf import Vcf

_PLINK_PARTS = {".bim": ".bed", ".fam": ".bed", ".pvar": ".pgen", ".psam": ".pgen"}


def open_fileset(paths: Sequence[Path], kind: str, sample_file: Path | None = None) -> Fileset:
    """`kind` is "plink", "vcf" or "bgen"."""
    if not paths:
        raise InputError("no file of genotypes was named")
    first, *others = sources = [_open(path, kind, sample_file) for path in paths]
    for number, source in enumerate(others, 1):
        _require_same_samples(first, source)
        if same := [other for other in sources[:number] if other.markers.equals(source.markers)]:
            raise InputError(f"{source.path.name} has the same markers as {same[0].path.name}")
    fields = pl.concat(source.markers for source in sources)
    name = first.path.name + (f" and {len(others)} more file{'s' * (len(others) > 1)}" if others else "")
    if fields.is_empty():
        raise InputError(f"{name} has no markers")
    return Fileset(
        name, first.samples, *placed_markers(fields), fields["n_alleles"].to_numpy() > 2, partial(_calls, sources)
    )


def placed_markers(fields: pl.DataFrame) -> tuple[list[str], Markers]:
    """A marker without an id of its own goes by its place and alleles, which another cohort can match."""
    name, alleles = pl.col("id"), (pl.min_horizontal("counted", "other"), pl.max_horizontal("counted", "other"))
    place = pl.concat_str("chromosome", "position", *alleles, separator=":")
    ids = fields.select(id=pl.when(name.is_duplicated() | (name == ".")).then(place).otherwise(name))
    numbered = pl.concat_str(name, pl.int_range(1, pl.len() + 1).over("id"), separator="#")
    if ids["id"].is_duplicated().any():
        ids = ids.select(id=pl.when(name.is_first_distinct()).then(name).otherwise(numbered))
    return ids["id"].to_list(), Markers(
        *(fields[key].to_numpy() for key in ("chromosome", "position", "counted", "other"))
    )


def _open(path: Path, kind: str, sample_file: Path | None) -> Source:
    if kind == "plink" and (ending := path.suffix.lower()) not in (".bed", ".pgen"):
        stem = str(path.with_suffix("") if ending in _PLINK_PARTS else path)
        usual = ".pgen" if Path(f"{stem}.pgen").exists() and not Path(f"{stem}.bed").exists() else ".bed"
        path = Path(stem + _PLINK_PARTS.get(ending, usual))
    path.stat()  # the usual error, if it is not there
    if kind == "plink":
        return Pgen(path) if path.suffix.lower() == ".pgen" else Bed(path)
    return Vcf(path) if kind == "vcf" else Bgen(path, sample_file)


def _require_same_samples(first: Source, other: Source) -> None:
    ours, theirs = (source.samples.select("FID", "IID").rows() for source in (first, other))
    if ours != theirs:
        cause = f"it has {len(theirs):,} samples against {len(ours):,}"
        if len(ours) == len(theirs):
            row = next(row for row, pair in enumerate(ours) if pair != theirs[row])
            cause = f"its sample {row + 1:,} is {' '.join(theirs[row])!r} against {' '.join(ours[row])!r}"
        raise InputError(f"{other.path.name} must have the samples of {first.path.name} in the same order, but {cause}")


def _calls(sources: list[Source], markers: Ints) -> Calls:
    ascending, places = np.unique(markers, return_inverse=True)
    starts = starts_of(np.array([source.markers.height for source in sources]))
    shares = np.split(ascending, ascending.searchsorted(starts[1:-1]))
    wanted = [(source, own - start) for source, own, start in zip(sources, shares, starts, strict=False) if len(own)]
    parts = parallel_map(lambda task: task[0].calls(task[1]), wanted)
    return (SideBySide(parts) if len(parts) > 1 else parts[0]).taking(places, np.zeros(len(markers)))
