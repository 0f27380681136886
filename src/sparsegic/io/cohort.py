"""A PLINK file set beside a table of phenotypes, which follows PLINK's conventions."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from sparsegic.errors import InputError, unknown
from sparsegic.io.plink import KEYS, open_fileset, sample_keys
from sparsegic.io.sheet import Sheet

ID_COLUMNS = [prefix + spelling for name in KEYS["both"] for spelling in (name, name.lower()) for prefix in ("", "#")]
KEY = "sample id"


class Cohort:
    def __init__(self, path: Path) -> None:
        self.fileset, self.samples = open_fileset(path)

    def sheets(self, phenotypes: Sheet | None, by: str | None, id_column: str | None) -> tuple[Sheet, Sheet | None]:
        """The .fam file and the phenotypes, each with the ids to join by in its column KEY."""
        theirs = {name.lstrip("#").upper(): name for name in ID_COLUMNS if phenotypes and phenotypes.has(name)}
        if by is None:
            alike = self.samples["IID"].is_duplicated().any() if phenotypes is None else len(theirs) == 2
            by = "both" if alike and id_column is None else "fid" if list(theirs) == ["FID"] else "iid"
        if (columns := KEYS.get(by.lower())) is None:
            raise InputError(f"--id: {unknown('way to match samples', by, KEYS)}")
        fam = Sheet.of(
            self.samples.select(sample_keys(self.samples[columns]).alias(KEY), pl.all()), self.fileset.source
        )
        if phenotypes is None:
            return fam, None
        names = [theirs.get(column) for column in columns]
        if len(names) == 1:
            names = [phenotypes.id_column(id_column or names[0])]
        if None in names:
            return fam, phenotypes
        key = sample_keys(phenotypes.text(name) for name in names if name).alias(KEY)
        return fam, replace(phenotypes, names=[KEY, *phenotypes.names], series=phenotypes.series | {KEY: key})


def without_missing_code(column: pl.Series) -> pl.Series:
    return column.replace(-9, None) if column.dtype.is_numeric() and (column == -9).any() else column


def case_control(y: pl.Series, family: str | None) -> pl.Series:
    """PLINK reads 0, 1 and 2 as missing, control and case, which is not what a count of that range means."""
    if not y.dtype.is_numeric() or set(y.drop_nulls().unique().to_list()) != {0, 1, 2}:
        return y
    if family is None:
        raise InputError(
            f"column {y.name!r} holds 0, 1 and 2; pass --family binomial if they are PLINK's codes for missing, "
            "control and case, or else the family that it has"
        )
    return y.replace(0, None) if family.lower() == "binomial" else y
