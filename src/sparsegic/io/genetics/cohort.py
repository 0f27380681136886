"""Genotypes beside tables of phenotypes, which follow PLINK's conventions."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from sparsegic.data.genotypes import Fileset
from sparsegic.errors import InputError, unknown
from sparsegic.io.delimited import read_delimited
from sparsegic.io.formats import format_of, read_sheet
from sparsegic.io.genetics.sample_files import KEYS, NO_FAMILY, has_families, sample_keys
from sparsegic.io.layout import Layout, find_layout
from sparsegic.io.sheet import Sheet

_ID_COLUMNS = [prefix + spelling for name in KEYS["both"] for spelling in (name, name.lower()) for prefix in ("", "#")]
_MISSING_CODES = ("-9", "-9.0", "NONE")


class Cohort:
    def __init__(self, fileset: Fileset) -> None:
        self.fileset, self.samples = fileset, fileset.samples
        self.sheet = replace(Sheet.of(self.samples, fileset.source), missing_codes=_MISSING_CODES)

    def read_phenotypes(
        self, path: Path, sought: Collection[str], as_text: Collection[str], decimal: str | None, stem: str = "PHENO"
    ) -> Sheet:
        """Columns without a header are named by the `stem` and a number."""
        as_text = [*as_text, *_ID_COLUMNS]
        if format_of(path) != "csv":
            return replace(read_sheet(path, sought, as_text, decimal), missing_codes=_MISSING_CODES)
        grid = read_delimited(path, decimal, like_plink=True)
        rows = np.flatnonzero(grid.filled)
        names = self._names_for(grid.row(rows[0]), stem) if len(rows) else None
        layout = find_layout(grid, sought) if names is None else Layout(names, rows, [])
        return replace(Sheet.of_grid(grid, layout, as_text), missing_codes=_MISSING_CODES)

    def measurements(self, table: Sheet, id_column: str | None) -> list[str]:
        """A table's columns other than its ids."""
        ids = [name for name in _ID_COLUMNS if table.has(name)] or [table.id_column(id_column) or ""]
        return [name for name in table.names if name not in ids]

    def _names_for(self, first_line: list[str], stem: str) -> list[str] | None:
        """Those that PLINK 2 gives to the columns of a file without a header, if this line is about a sample."""
        if first_line[0].lstrip("#").upper() in KEYS["both"] or len(first_line) < 2:
            return None
        families, individuals = self.samples["FID"], self.samples["IID"]
        if not has_families(self.samples):  # the table's column of families then holds zeros, or the ids again
            families = pl.Series([NO_FAMILY, first_line[1]])
        ids = KEYS["both"] if first_line[0] in families and len(first_line) > 2 else ["IID"]
        if first_line[len(ids) - 1] not in individuals and not (len(ids) == 2 and first_line[0] in families):
            return None
        ids = ids if first_line[len(ids) - 1] in individuals else ["IID"]
        return [*ids, *(f"{stem}{k + 1}" for k in range(len(first_line) - len(ids)))]

    def ids(
        self, phenotypes: Sheet | None, by: str | None, id_column: str | None
    ) -> tuple[pl.Series, pl.Series | None]:
        """The ids to join by: those of the .fam file, and those of the phenotypes if they have any."""
        theirs = {name.lstrip("#").upper(): name for name in _ID_COLUMNS if phenotypes and phenotypes.has(name)}
        if by is None:
            alike = self.samples["IID"].is_duplicated().any() if phenotypes is None else len(theirs) == 2
            alike = alike and has_families(self.samples)
            by = "both" if alike and id_column is None else "fid" if list(theirs) == ["FID"] else "iid"
        if (columns := KEYS.get(by.lower())) is None:
            raise InputError(f"--id: {unknown('way to match samples', by, KEYS)}")
        ours, names = sample_keys(self.samples[columns]), [theirs.get(column) for column in columns]
        if phenotypes is not None and len(names) == 1:
            names = [phenotypes.id_column(id_column or names[0])]
        if phenotypes is None or None in names:
            return ours, None
        return ours, sample_keys(phenotypes.spelled(name) for name in names if name)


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
