"""The files that list a cohort's samples: PLINK's .fam and .psam, and Oxford's .sample."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Bools, Ints
from sparsegic.errors import InputError, listed, unknown
from sparsegic.io.delimited import SPACES, split_cells
from sparsegic.io.grid import Grid, commonest
from sparsegic.io.text_files import read_utf8

KEYS = {"iid": ["IID"], "fid": ["FID"], "both": ["FID", "IID"]}
"""The columns that each way of matching samples uses."""
NO_FAMILY = "0"
_FAM = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_SEXES = {"1": 1.0, "m": 1.0, "male": 1.0, "2": 2.0, "f": 2.0, "female": 2.0}


def read_fields(path: Path, *layouts: list[str]) -> tuple[pl.DataFrame, Ints]:
    """Columns of text, and each row's line. A header such as `#FID IID` names them, or else the first layout to fit."""
    grid = Grid(path.name, *split_cells(read_utf8(path), SPACES, path.name))
    rows = np.flatnonzero(grid.widths)
    firsts = grid.column(rows, 0)
    headers = rows[firsts.is_in(["#FID", "#IID"]).to_numpy()]
    if len(rows := rows[~firsts.str.starts_with("#").to_numpy()]) == 0:
        raise InputError(f"{path.name} is empty")
    width = commonest(grid.widths[rows])
    names = next((names for names in layouts if len(names) <= width), layouts[0] if layouts else grid.row(rows[0]))
    if len(headers):
        names = [name.lstrip("#") for name in grid.row(headers[0])]
    if len(uneven := rows[grid.widths[rows] != max(width, len(names))]):
        raise InputError(
            f"{grid.place(uneven[0])}: {grid.widths[uneven[0]]} fields, where there should be {max(width, len(names))}"
        )
    return pl.DataFrame({name: grid.column(rows, k) for k, name in enumerate(names)}), grid.lines[rows]


def read_plink_samples(path: Path) -> pl.DataFrame:
    fields = read_fields(path, _FAM)[0].drop("PAT", "MAT", "SID", strict=False)
    if "IID" not in fields.columns:
        raise InputError(f"the header of {path.name} has no column IID")
    phenotypes = [name for name in fields.columns if name not in ("FID", "IID", "SEX")]
    return sample_table(fields.with_columns(PHENOTYPE=phenotypes[0]) if phenotypes else fields)


def read_oxford_samples(path: Path) -> pl.DataFrame:
    """The first line has the columns' names, and the second their types."""
    fields = read_fields(path)[0]
    if fields.height < 3 or fields.row(1)[0] != "0":
        raise InputError(f"{path.name} is no .sample file: its second line must give the columns' types, 0 first")
    first, second = (*fields.columns, "")[:2]
    names = {first: "FID", second: "IID"} if second.upper() == "ID_2" else {first: "IID"}
    names |= {name: "SEX" for name in fields.columns if name.lower() == "sex"}
    return sample_table(fields[2:].rename(names).drop("missing", strict=False))


def sample_table(fields: pl.DataFrame) -> pl.DataFrame:
    """As `Source.samples`, from text among which only IID must be."""
    absent = {"FID": NO_FAMILY, "SEX": "", "PHENOTYPE": ""}
    fields = fields.with_columns(
        pl.lit(text).alias(name) for name, text in absent.items() if name not in fields.columns
    )
    phenotype = fields["PHENOTYPE"].cast(pl.Float64, strict=False).fill_nan(None).replace(-9, None)
    if phenotype.drop_nulls().is_in([0.0, 1.0, 2.0]).all():  # controls and cases, among which 0 is missing too
        phenotype = phenotype.replace(0, None)
    sex = fields["SEX"].str.to_lowercase().replace_strict(_SEXES, default=None, return_dtype=pl.Float64)
    return fields.select("FID", "IID", sex, phenotype, pl.exclude(_FAM))


def sample_keys(columns: Iterable[pl.Series]) -> pl.Series:
    """One id a sample. Ids hold no spaces, so a space can join the family's to the individual's."""
    return pl.select(pl.concat_str(*columns, separator=" ")).to_series()


def listed_samples(path: Path, samples: pl.DataFrame) -> Bools:
    """Which samples a list names. A line has an individual's id, or the family's and the individual's."""
    text = read_utf8(path).decode().replace('"', "")
    kept = slice(0, 2) if has_families(samples) else slice(-1, None)
    lines = {" ".join(line.split()[:2][kept]) for line in text.splitlines() if line.strip()}
    named = (samples["IID"].is_in(lines) | sample_keys(samples[KEYS["both"]]).is_in(lines)).to_numpy()
    if not named.any():
        raise InputError(f"{path.name} names none of the samples, such as {samples['IID'][0]!r}")
    return named


def has_families(samples: pl.DataFrame) -> bool:
    return bool((samples["FID"] != NO_FAMILY).any())


def rows_of(table: pl.DataFrame, samples: list[Any], by: str | None, source: str) -> Ints:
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
