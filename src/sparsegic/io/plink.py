"""PLINK 1 file sets: .bed, .bim and .fam."""

import re
from collections.abc import Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Bools, Ints
from sparsegic._threads import own_threads
from sparsegic.data.genotypes import Fileset, Genotypes, Markers
from sparsegic.dependence.markers import MIN_MARKERS
from sparsegic.design import RowSubset
from sparsegic.design.packed import Packed
from sparsegic.errors import InputError, listed, option, unknown
from sparsegic.io.delimited import SPACES, split_cells
from sparsegic.io.grid import Grid, commonest
from sparsegic.io.text_files import read_utf8

MAF, MAX_MISSING = 0.01, 0.1
KEYS = {"iid": ["IID"], "fid": ["FID"], "both": ["FID", "IID"]}
"""The columns that each way of matching samples uses."""
_LINKED_BASES = 2_000_000
_BACKGROUND_MARKERS = 60_000
_FAM = ["family", "individual", "father", "mother", "sex", "phenotype"]
_BIM = ["chromosome", "id", "centimorgans", "position", "first", "second"]
_BIM_WITHOUT_MAP = [name for name in _BIM if name != "centimorgans"]
_SEXES = {"1": 1.0, "m": 1.0, "male": 1.0, "2": 2.0, "f": 2.0, "female": 2.0}
_MAGIC = b"\x6c\x1b"
_REGION = re.compile(r"([^:\s]+)(?::(\d+)-(\d+))?")
_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT"}


def read_plink(
    path: str | PathLike[str],
    *,
    samples: Iterable[Any] | None = None,
    by: str | None = None,
    maf: float = MAF,
    max_missing: float = MAX_MISSING,
    region: str | Iterable[str] | None = None,
) -> Genotypes:
    """Open a PLINK 1 file set as X. The calls stay packed, and a missing one counts as its marker's mean.

    Args:
        path: The .bed file, or the name that it shares with its .bim and .fam files.
        samples: The ids of the samples to use, or (family, individual) pairs. The rows come in this order.
        by: What `samples` holds: "iid", "fid" or "both". By default "both" for pairs, and otherwise "iid".
        maf: The least frequency of a marker's rarer allele, among those samples.
        max_missing: The largest share of missing calls that a marker may have.
        region: Such as "2" or "2:136000000-137000000", both ends included, or several of them.
    """
    if by is not None and samples is None:
        raise InputError("by says what samples holds, and no samples were given")
    fileset, table = open_fileset(Path(path))
    rows = np.arange(table.height) if samples is None else _rows_of(table, list(samples), by, fileset.source)
    return genotypes(
        fileset, table, rows, maf, max_missing, [region] if isinstance(region, str) else list(region or ())
    )


def open_fileset(path: Path) -> tuple[Fileset, pl.DataFrame]:
    """The calls and markers, and a table of the samples."""
    stem = str(path)[:-4] if path.suffix.lower() in (".bed", ".bim", ".fam") else str(path)
    bed, bim, fam = (Path(stem + ending) for ending in (".bed", ".bim", ".fam"))
    with bed.open("rb") as file:
        header = file.read(3)
    if header != _MAGIC + b"\x01":
        cause = "lists calls sample by sample; rewrite it with plink --make-bed" if header == _MAGIC + b"\x00" else ""
        raise InputError(f"{bed.name} {cause or 'is not a PLINK 1 genotype file: it lacks their first three bytes'}")
    samples = _samples(_fields(fam, _FAM))
    ids, markers = _markers(_fields(bim, _BIM, _BIM_WITHOUT_MAP), bim)
    shape = len(ids), -(-samples.height // 4)
    if (size := bed.stat().st_size) != (expected := 3 + shape[0] * shape[1]):
        raise InputError(
            f"{bed.name} has {size:,} bytes, but the {len(ids):,} markers of {bim.name} and the {samples.height:,} "
            f"samples of {fam.name} need {expected:,}; it is cut short, or the three files do not belong together"
        )
    calls = np.asarray(np.memmap(bed, np.uint8, "r", 3, shape))
    _require_matching_padding(calls, samples.height, bed, fam)
    return Fileset(bed.name, calls, samples.height, ids, markers), samples


@own_threads()
def genotypes(
    fileset: Fileset,
    samples: pl.DataFrame,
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
    chosen = np.flatnonzero(placed if wanted is None else placed & wanted)
    is_part = len(chosen) < np.count_nonzero(fileset.markers.position >= 0)
    copies, missing = Packed(fileset.calls, fileset.n_samples, chosen, np.zeros(len(chosen))).tally(rows)
    alleles = np.maximum(2 * (len(rows) - missing), 1)
    patchy = missing > max_missing * len(rows) + 1e-9
    rare = ~patchy & (np.minimum(copies, alleles - copies) < maf * alleles - 1e-9)
    passed = ~patchy & ~rare
    notes = [
        f"Markers left out for {cause}: {count:,}."
        for cause, count in (
            (f"a minor allele frequency under {maf:g}", rare.sum()),
            (f"missing more than {max_missing:.3%} of their calls".replace(".000", ""), patchy.sum()),
        )
        if count
    ]
    if not passed.any():
        raise InputError(f"no marker of {fileset.source} is left. {' '.join(notes)}".strip())
    if filled := int(missing[passed].sum()):
        notes.append(f"Missing calls filled with their marker's mean: {filled:,}.")
    chosen, means = chosen[passed], (2 * copies / alleles)[passed]
    design = Packed(fileset.calls, fileset.n_samples, chosen, means)
    return Genotypes(
        design if np.array_equal(rows, np.arange(fileset.n_samples)) else RowSubset(design, rows),
        [fileset.ids[j] for j in chosen.tolist()],
        fills_gaps=True,
        labels=samples["IID"][rows].to_list(),
        markers=fileset.markers.take(chosen),
        samples=samples[rows],
        means=means,
        notes=notes,
        fileset=fileset,
        rows=rows,
        background=partial(_background, fileset, samples, rows, chosen) if is_part else None,
    )


def _background(fileset: Fileset, samples: pl.DataFrame, rows: Ints, tested: Ints) -> Genotypes | None:
    """The markers on other chromosomes; or where those are few, the ones that are not near a lone tested region."""
    chromosome, position = fileset.markers.chromosome, fileset.markers.position
    names = np.unique(chromosome[tested])
    others = ~np.isin(chromosome, names)
    if others.sum() < max(MIN_MARKERS, len(others) / 3 * (len(names) > 1)):
        near = (position > position[tested].min() - _LINKED_BASES) & (position < position[tested].max() + _LINKED_BASES)
        others |= ~near if len(names) == 1 and (~near).sum() >= MIN_MARKERS else True
    others &= np.cumsum(others) % -(-others.sum() // _BACKGROUND_MARKERS) == 0
    try:
        rest = genotypes(fileset, samples, rows, MAF, MAX_MISSING, [], others)
    except InputError:  # none passed the filters
        return None
    return rest if rest.shape[1] >= MIN_MARKERS else None


def sample_keys(columns: Iterable[pl.Series]) -> pl.Series:
    """One id a sample. Ids hold no spaces, so a space can join the family's to the individual's."""
    return pl.select(pl.concat_str(*columns, separator=" ")).to_series()


def listed_samples(path: Path, samples: pl.DataFrame) -> Bools:
    """Which samples a list names. A line has an individual's id, or the family's and the individual's."""
    text = read_utf8(path).decode().replace('"', "")
    lines = {" ".join(line.split()[:2]) for line in text.splitlines() if line.strip()}
    named = (samples["IID"].is_in(lines) | sample_keys(samples[KEYS["both"]]).is_in(lines)).to_numpy()
    if not named.any():
        raise InputError(f"{path.name} names none of the samples, such as {samples['IID'][0]!r}")
    return named


def _fields(path: Path, *layouts: list[str]) -> pl.DataFrame:
    """Columns of text, and each line's number. The first layout that the lines are long enough for names them."""
    grid = Grid(path.name, *split_cells(read_utf8(path), SPACES, path.name))
    rows = np.flatnonzero(grid.widths)
    rows = rows[~grid.column(rows, 0).str.starts_with("#").to_numpy()]
    if len(rows) == 0:
        raise InputError(f"{path.name} is empty")
    width = commonest(grid.widths[rows])
    names = next((names for names in layouts if len(names) <= width), layouts[0])
    if len(uneven := rows[grid.widths[rows] != max(width, len(names))]):
        raise InputError(
            f"{grid.place(uneven[0])}: {grid.widths[uneven[0]]} fields, where there should be {max(width, len(names))}"
        )
    return pl.DataFrame({"line": grid.lines[rows]} | {name: grid.column(rows, k) for k, name in enumerate(names)})


def _samples(fields: pl.DataFrame) -> pl.DataFrame:
    phenotype = fields["phenotype"].cast(pl.Float64, strict=False).fill_nan(None).replace(-9, None)
    if phenotype.drop_nulls().is_in([0.0, 1.0, 2.0]).all():  # controls and cases, among which 0 is missing too
        phenotype = phenotype.replace(0, None)
    sex = fields["sex"].str.to_lowercase().replace_strict(_SEXES, default=None, return_dtype=pl.Float64)
    return pl.DataFrame({"FID": fields["family"], "IID": fields["individual"], "SEX": sex, "PHENOTYPE": phenotype})


def _markers(fields: pl.DataFrame, path: Path) -> tuple[list[str], Markers]:
    position = fields["position"].cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    if len(stray := position.is_null().arg_true()):
        line, word = fields["line", "position"].row(stray[0])
        raise InputError(f"{path.name}, line {line}: {word!r} is not a position")
    # A marker without an id of its own goes by its place and alleles, which another cohort can match.
    name, alleles = pl.col("id"), (pl.min_horizontal("first", "second"), pl.max_horizontal("first", "second"))
    place = pl.concat_str("chromosome", "position", *alleles, separator=":")
    ids = fields.select(id=pl.when(name.is_duplicated() | (name == ".")).then(place).otherwise(name))
    numbered = pl.concat_str(name, pl.int_range(1, pl.len() + 1).over("id"), separator="#")
    if ids["id"].is_duplicated().any():
        ids = ids.select(id=pl.when(name.is_first_distinct()).then(name).otherwise(numbered))
    chromosome, counted, other = (fields[key].to_numpy() for key in ("chromosome", "first", "second"))
    return ids["id"].to_list(), Markers(chromosome, position.to_numpy(), counted, other)


def _require_matching_padding(calls: Any, n_samples: int, bed: Path, fam: Path) -> None:
    """A .fam file that is off by a sample or three can leave the size right, but not each marker's last byte."""
    last, used = calls[:: len(calls) // 2000 + 1, -1], (n_samples - 1) % 4 + 1
    too_few = used < 4 and len(np.unique(last >> 2 * used)) > 1
    too_many = (
        used > 1 and len(last) >= 200 and not (last >> 2 * used - 2).any() and (last & 3).astype(bool).mean() > 0.5
    )
    if too_few or too_many:
        raise InputError(f"{bed.name} holds calls for {'more' if too_few else 'fewer'} samples than {fam.name} lists")


def _within(region: str, fileset: Fileset) -> Bools:
    if (parts := _REGION.fullmatch(region.replace(",", "").strip())) is None:
        raise InputError(f"a region is a chromosome, or a stretch such as 2:136000000-137000000, not {region!r}")
    markers = fileset.markers
    spellings = [name for name in set(markers.chromosome.tolist()) if _chromosome(name) == _chromosome(parts[1])]
    inside = np.isin(markers.chromosome, spellings)
    if parts[2]:
        inside &= (markers.position >= int(parts[2])) & (markers.position <= int(parts[3]))
    if not inside.any():
        raise InputError(f"{fileset.source} has no marker in the region {region}")
    return inside


def _chromosome(name: str) -> str:
    name = name.upper().removeprefix("CHR")
    return _CODES.get(name, name)


def _rows_of(table: pl.DataFrame, samples: list[Any], by: str | None, source: str) -> Ints:
    pairs = bool(samples) and np.ndim(samples[0]) == 1
    if (by := by or ("both" if pairs else "iid")) not in KEYS:
        raise unknown("way to match samples", by, KEYS)
    if pairs != (by == "both") or not samples:
        raise InputError("samples must hold (family, individual) pairs for by='both', and otherwise single ids")
    keys, wanted = sample_keys(table[KEYS[by]]), [" ".join(map(str, s)) if pairs else str(s) for s in samples]
    if len(repeated := keys.filter(keys.is_duplicated() & keys.is_in(wanted))):
        raise InputError(f"{source} has more than one sample with the id {repeated[0]!r}; match by='both'")
    rows = {key: row for row, key in enumerate(keys)}
    if lacking := [key for key in wanted if key not in rows]:
        raise InputError(f"{source} lacks the samples {listed(lacking)}")
    if len(set(wanted)) < len(wanted):
        raise InputError(f"samples names {pl.Series(wanted).mode()[0]!r} more than once")
    return np.array([rows[key] for key in wanted])
