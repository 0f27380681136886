"""From the files that a user names to X, y and what goes with them."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import filter as matching
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Bools, Ints
from sparsegic._memory import require_room
from sparsegic.data.encoding import Table
from sparsegic.data.entries import Entries
from sparsegic.data.features import count_rows
from sparsegic.data.frames import as_frame, frame_table
from sparsegic.data.storage import is_sparse, is_stored, stored_values
from sparsegic.data.tables import read_table
from sparsegic.design import Design, RowSubset
from sparsegic.errors import InputError, unknown
from sparsegic.io.arrays import ENDINGS, Archive
from sparsegic.io.cohort import ID_COLUMNS, KEY, Cohort, without_missing_code
from sparsegic.io.files import Files, require_options_apply
from sparsegic.io.formats import format_of, read_anndata, read_sheet
from sparsegic.io.plink import MAF, MAX_MISSING, genotypes, listed_samples
from sparsegic.io.samples import distinct_ids, match_ids, satisfies, transposed
from sparsegic.io.sheet import Sheet

_TOTAL = re.compile(r"(?i)\s*(grand )?(totals?|sum|mean|average):?\s*")


@dataclass
class Dataset:
    """The joined and filtered rows. Columns of the second table are used only when asked for by name."""

    files: Files
    as_text: Collection[str] = ()
    """Columns whose spelling matters, such as labels."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        files = self.files
        self.kind, self.samples = format_of(files.data, files.format), None
        require_options_apply(files, self.kind)
        self.archive = Archive(files.data, self.kind) if self.kind in ENDINGS.values() else None
        self.cohort = Cohort(files.data) if self.kind == "plink" else None
        self.table: Sheet | None = None
        self.id_column: str | None = None
        self.candidates: list[str] = []
        if files.samples is not None:
            verbatim: list[str | int] = [0, *self.as_text, *ID_COLUMNS, files.sample_id or files.id or 0]
            self.samples = read_sheet(files.samples, verbatim, files.decimal)
        if self.cohort is not None:
            self.table, self.samples = self.cohort.sheets(self.samples, files.id, files.sample_id)
            self.id_column = KEY
        elif self.archive is None:
            self._read_table()
        n_rows = count_rows(self._array) if self.table is None else self.table.height
        self.rows, self.sample_rows = self._join(n_rows)
        self.complete = len(self.rows) == n_rows
        if self.cohort is not None and files.sample_list is not None:
            self._filter(
                listed_samples(files.sample_list, self.cohort.samples)[self.rows], f"of {files.sample_list.name}"
            )
        for condition in files.where:
            self._filter(satisfies(condition, self.column), condition)

    def _filter(self, met: Bools, condition: str) -> None:
        if not met.any():
            raise InputError(f"no row meets the condition {condition!r}")
        self.notes.append(f"{np.count_nonzero(met):,} of {len(met):,} rows met the condition {condition}.")
        self.rows, self.sample_rows, self.complete = self.rows[met], self.sample_rows[met], False

    def matrix(self) -> Table | Entries:
        """X, for the rows in use, from a file of arrays or of genotypes."""
        files = self.files
        if self.cohort is not None:
            fileset, wanted = self.cohort.fileset, None
            if files.drop:
                wanted = pl.Series(fileset.ids).is_in(_without_all(fileset.ids, list(files.drop))).to_numpy()
            maf, missing = MAF if files.maf is None else files.maf, files.max_missing
            limits = maf, MAX_MISSING if missing is None else missing
            return genotypes(fileset, self.cohort.samples, self.rows, *limits, list(files.region), wanted)
        if self.complete:
            return self._array
        if isinstance(self._array, Entries):
            raise InputError("the entries of a matrix cannot be filtered")
        values = self._array.values
        return Table(RowSubset(values, self.rows) if isinstance(values, Design) else values[self.rows], None)

    @cached_property
    def _array(self) -> Table | Entries:
        assert self.archive is not None
        files = self.files
        X = self.archive.as_dask(files.array) if files.scheduler else self.archive.predictors(files.array)
        if isinstance(X, Entries):
            return X
        if is_stored(X):
            return Table(stored_values(X, files.transpose, files.memory_limit), None)
        return read_table(np.asarray(X).T if files.transpose else X)

    def ids(self) -> list[str] | None:
        return (
            None
            if self.table is None or self.id_column is None
            else self.table.text(self.id_column)[self.rows].to_list()
        )

    def has(self, name: str) -> bool:
        return any(sheet and sheet.has(name) for sheet in (self.table, self.samples)) or name in (self.archive or ())

    def expand(self, pattern: str) -> list[str]:
        """The column of this name, or else those that it matches as a pattern."""
        if not (found := [pattern] if self.has(pattern) else matching(self._known(), pattern)):
            raise unknown("column", pattern, self._known())
        return list(dict.fromkeys(found))

    def column(self, name: str, categorical: bool = False) -> Any:
        """From the second table if it is there, and otherwise from the first."""
        for sheet, rows in ((self.samples, self.sample_rows), (self.table, self.rows)):
            if sheet is not None and sheet.has(name):
                column = sheet.column(name, categorical)[rows]
                return column if self.cohort is None else without_missing_code(column)
        if self.archive is not None and name in self.archive:
            values = self.archive[name] if self.complete else self.archive[name][self.rows]
            return pl.Series(name, values) if values.ndim == 1 else values
        if self.kind == "svmlight" and name.isdigit():  # the format leaves zeros out
            return pl.Series(name, np.zeros(len(self.rows)))
        raise unknown("column", name, self._known())

    def _in_use(self, column: pl.Series) -> pl.Series:
        return column if self.complete else column.gather(self.rows)

    def _known(self) -> list[str]:
        return [
            *(
                name
                for sheet in (self.table, self.samples)
                if sheet
                for name in sheet.names
                if not self.cohort or name != KEY
            ),
            *(self.archive.arrays if self.archive else ()),
        ]

    def features(self, names: list[str], categorical: Collection[str] = (), named: Collection[str] = ()) -> Table:
        """Columns of the first table, except that those it lacks or that were `named` go by `column`."""
        sheet, special = (
            self.table,
            {*categorical, *(name for name in named if self.samples and self.samples.has(name))},
        )
        places = np.array(
            [-1 if sheet is None or name in special else sheet.places.get(name, -1) for name in names], int
        )
        if sheet is None or sheet.block is None or not (places >= 0).any():
            values = np.zeros((len(self.rows), len(names)))
        elif is_sparse(sheet.block):
            values = sheet.block if np.array_equal(places, np.arange(sheet.block.shape[1])) else sheet.block[:, places]
            values = values if self.complete else values[self.rows]
            if (places < 0).any():
                require_room(
                    math.prod(values.shape), "categorical columns make a sparse table dense, which", "leave them out"
                )
                values = values.toarray().astype(float, copy=False)
        else:
            values = (
                (sheet.block if self.complete else sheet.block[self.rows])
                .take(places, axis=1)
                .astype(float, copy=False)
            )
        others = np.flatnonzero(places < 0).tolist()
        if not others:
            return Table(values, names, fills_gaps=True)
        columns = [
            self._in_use(sheet.column(name, name in categorical))
            if sheet and sheet.has(name) and name not in named
            else self.column(name, name in categorical)
            for name in (names[j] for j in others)
        ]
        rest = frame_table(as_frame(pl.DataFrame(columns)))
        values[:, others] = rest.values
        return Table(values, names, {others[j]: cells for j, cells in rest.text.items()}, fills_gaps=True)

    def _read_table(self) -> None:
        files = self.files
        if self.kind == "h5ad":
            table, annotations = read_anndata(files.data)
            self.samples = self.samples or annotations
        else:
            table = read_sheet(files.data, [0, *self.as_text, files.id or 0], files.decimal, files.sheet, self.kind)
        _refuse_totals(table)
        self.id_column = table.id_column(files.id)
        unused = list(files.drop)
        if files.transpose:
            key = self.id_column or table.names[0]
            table = transposed(table, key, [name for name in _without(table.names, unused) if name != key])
            self.id_column = table.names[0]
        self.candidates = _without_all(table.names, unused)
        # A column that merely has the name of an id is judged later, by its values.
        if self.id_column in self.candidates and (files.id or files.transpose or self.samples):
            self.candidates.remove(self.id_column)
        self.table = table

    def _join(self, n_rows: int) -> tuple[Ints, Ints]:
        files, table, samples = self.files, self.table, self.samples
        if samples is not None and files.by_position and samples.height != n_rows:
            raise InputError(f"{files.data.name} has {n_rows} samples but {samples.source} has {samples.height}")
        if samples is None or files.by_position:
            if table is not None and self.id_column and (ids := table.text(self.id_column)).is_duplicated().any():
                self.notes.append(
                    f"Column {self.id_column!r} repeats {ids.filter(ids.is_duplicated())[0]!r}. If rows "
                    "share a subject, name the column as clusters."
                )
            return np.arange(n_rows), np.arange(n_rows)
        if self.cohort is not None:
            key = KEY if samples.has(KEY) else None
        else:
            key = samples.id_column(files.sample_id or (self.id_column if samples.has(self.id_column) else None))
        if table is None or self.id_column is None or key is None:
            lacking = files.data.name if table is None or self.id_column is None else samples.source
            raise InputError(
                f"{lacking} has no column of sample ids; name one with --id or --sample-id, or pass --by-position if "
                "both tables list the samples in the same order"
            )
        rows, sample_rows, notes = match_ids(distinct_ids(table, self.id_column), table.source, samples, key)
        self.notes += notes
        return rows, sample_rows


def _refuse_totals(table: Sheet) -> None:
    """A spreadsheet's last row may summarize the others, and would then be a wild outlier."""
    columns = [table.require(name) for name in table.names[:20]]
    if len(columns[0]) < 4:
        return
    labelled = any(
        column.dtype == pl.String and _TOTAL.fullmatch(column[-1] or "") and column[-1] not in column[:-1]
        for column in columns[:2]
    )
    numbers = [
        c.cast(pl.Float64, strict=False).to_numpy() for c in columns if c.dtype.is_numeric() or c.dtype == pl.String
    ]
    sums = [
        np.isclose(np.nansum(v[:-1]), v[-1], rtol=1e-4, atol=0)
        for v in numbers
        if np.nan_to_num(v[-1]) and np.isfinite(v).sum() > 3
    ]
    if labelled or (len(sums) > 1 and all(sums)):
        place = table.locate(len(columns[0]) - 1) if table.locate else table.source
        raise InputError(f"{place}: the last row looks like a total or a mean of the others; remove it")


def _without_all(names: list[str], patterns: list[str]) -> list[str]:
    left = _without(names, patterns)
    if patterns:
        raise InputError(f"--drop: {unknown('column', patterns[0], names)}")
    return left


def _without(names: list[str], patterns: list[str]) -> list[str]:
    """The names that match no pattern. Patterns that match are removed from their list."""
    dropped = set()
    for pattern in list(patterns):
        if found := [pattern] if pattern in names else matching(names, pattern):
            dropped.update(found)
            patterns.remove(pattern)
    return [name for name in names if name not in dropped]
