"""From the files that a user names to X, y and what goes with them."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sparsegic._arrays import Bools, Ints
from sparsegic._memory import require_room
from sparsegic.data.entries import Entries
from sparsegic.data.features import count_rows
from sparsegic.data.frames import as_frame, frame_table
from sparsegic.data.storage import is_sparse, is_stored, stored_values
from sparsegic.data.table import Table
from sparsegic.data.tables import read_table
from sparsegic.design import Design, RowSubset
from sparsegic.errors import InputError, unknown
from sparsegic.io.arrays import ENDINGS, Archive
from sparsegic.io.conditions import evaluate
from sparsegic.io.files import Files
from sparsegic.io.formats import GENOTYPE_FORMATS, read_sheet
from sparsegic.io.genetics.cohort import Cohort
from sparsegic.io.genetics.fileset import open_fileset
from sparsegic.io.genetics.reading import MAF, MAX_MISSING, genotypes
from sparsegic.io.genetics.sample_files import listed_samples
from sparsegic.io.patterns import ColumnChoice, matching
from sparsegic.io.samples import match_ids, refuse_totals, transposed
from sparsegic.io.sheet import Sheet
from sparsegic.io.typed_formats import read_anndata


@dataclass(frozen=True)
class _Joined:
    sheet: Sheet
    rows: Ints
    """For each row of the data, this table's."""


class Dataset:
    """The joined and filtered rows. Columns of the samples' tables are used only when asked for by name."""

    def __init__(self, files: Files, sought: Collection[str] = (), as_text: Collection[str] = ()) -> None:
        """`sought` are the columns that will be asked for, and `as_text` those whose spelling matters."""
        self.files, self.kind, self.notes = files, files.checked_format(), list[str]()
        self.archive = Archive(files.data, self.kind) if self.kind in ENDINGS.values() else None
        self.cohort: Cohort | None = None
        if self.kind in GENOTYPE_FORMATS:
            self.cohort = Cohort(open_fileset([files.data, *files.more], self.kind, files.bgen_samples))
        self.table: Sheet | None = self.cohort.sheet if self.cohort else None
        self.candidates: list[str] = []
        self.covariates: list[str] = []
        """The columns of a file that holds nothing else."""
        self._ids: pl.Series | None = None
        self._joined: list[_Joined] = []
        self._annotations: Sheet | None = None
        as_text = [*as_text, *filter(None, [files.id, files.sample_id])]
        if self.archive is None and self.cohort is None:
            self._read_table(sought, as_text)
        self.n_rows = count_rows(self._array) if self.table is None else self.table.height
        self.rows = np.arange(self.n_rows)
        for path in files.samples:
            read = self.cohort.read_phenotypes if self.cohort else read_sheet
            self._join(read(path, sought, as_text, files.decimal))
        if self.cohort is not None and files.covar is not None:
            self._join(table := self.cohort.read_phenotypes(files.covar, (), as_text, files.decimal, "COVAR"))
            self.covariates = self.cohort.measurements(table, files.sample_id if table.has(files.sample_id) else None)
        if self.cohort is not None and self._ids is None:
            self._ids = self.cohort.ids(None, files.id, None)[0]
        if self._ids is not None and self._ids.n_unique() < len(self._ids):
            self.notes.append(
                f"Column {self._ids.name!r} repeats {self._ids.filter(self._ids.is_duplicated())[0]!r}. If rows share "
                "a subject, name the column with --clusters."
            )
        if self.cohort is not None and files.sample_list is not None:
            self._filter(
                listed_samples(files.sample_list, self.cohort.samples)[self.rows], f"of {files.sample_list.name}"
            )
        for condition in files.where:
            self._filter(evaluate(condition, self.column).fill_null(False).to_numpy(), condition)

    @property
    def complete(self) -> bool:
        return len(self.rows) == self.n_rows

    def ids(self) -> list[str] | None:
        return None if self._ids is None else self._ids[self.rows].to_list()

    def has(self, name: str) -> bool:
        return any(sheet.has(name) for sheet in self._sheets()) or name in (self.archive or ())

    def is_about_samples(self, name: str) -> bool:
        """Whether the column is in a table beside the measurements."""
        return any(sheet.has(name) for sheet in self._sheets() if sheet is not self.table)

    def expand(self, pattern: str) -> list[str]:
        """The column of this name, or else those that it matches as a pattern."""
        if not (found := [pattern] if self.has(pattern) else matching(self._known(), pattern)):
            raise self._unknown(pattern)
        return list(dict.fromkeys(found))

    def column(self, name: str, read: Callable[[Sheet, str], pl.Series] = Sheet.column) -> Any:
        """From a table about the samples if it is there, and otherwise from the data."""
        found = [(own.sheet, read(own.sheet, name)[own.rows[self.rows]]) for own in self._joined if own.sheet.has(name)]
        if differing := [sheet.source for sheet, column in found if not column.equals(found[0][1])]:
            raise InputError(f"column {name!r} differs between {found[0][0].source} and {differing[0]}; rename one")
        if found:
            return found[0][1]
        if sheet := next((sheet for sheet in (self._annotations, self.table) if sheet and sheet.has(name)), None):
            return self._in_use(read(sheet, name))
        if self.archive is not None and name in self.archive:
            values = self._in_use(self.archive[name])
            return pl.Series(name, values) if values.ndim == 1 else values
        if self.kind == "svmlight" and name.isdigit():  # the format leaves zeros out
            return pl.Series(name, np.zeros(len(self.rows)))
        raise self._unknown(name)

    def matrix(self) -> Table | Entries:
        """X, for the rows in use, from a file of arrays or of genotypes."""
        files = self.files
        if self.cohort is not None:
            fileset, wanted = self.cohort.fileset, None
            if files.columns or files.drop:
                chosen = ColumnChoice(files.columns, files.drop).among_last(fileset.ids)
                wanted = pl.Series(fileset.ids).is_in(chosen).to_numpy()
            maf, missing = MAF if files.maf is None else files.maf, files.max_missing
            limits = maf, MAX_MISSING if missing is None else missing
            return genotypes(fileset, self.rows, *limits, list(files.region), wanted)
        if self.complete:
            return self._array
        if isinstance(self._array, Entries):
            raise InputError("the entries of a matrix cannot be filtered")
        values = self._array.values
        return Table(RowSubset(values, self.rows) if isinstance(values, Design) else values[self.rows], None)

    def markers_for(self, ids: list[str]) -> Table:
        """Genotypes for a model of these markers, which are used however rare they are in this cohort."""
        assert self.cohort is not None
        fileset = self.cohort.fileset
        usable = ~fileset.multiallelic & (fileset.markers.position >= 0)
        wanted = pl.Series(fileset.ids).is_in([*ids, fileset.ids[usable.argmax()]]).to_numpy()  # never none
        return genotypes(fileset, self.rows, 0.0, 1.0, [], wanted)

    def features(self, names: list[str], categorical: Collection[str] = (), named: Collection[str] = ()) -> Table:
        """Columns of the data's table, except that those it lacks or that were `named` go by `column`."""
        sheet = self.table
        assert sheet is not None
        elsewhere = {name for name in named if self.is_about_samples(name)}
        special = {*categorical, *elsewhere}
        places = np.array([-1 if name in special else sheet.places.get(name, -1) for name in names], np.int64)
        others = np.flatnonzero(places < 0).tolist()
        if len(others) == len(names):
            values = np.zeros((len(self.rows), len(names)))
        elif is_sparse(sheet.block):
            whole = np.array_equal(places, np.arange(sheet.block.shape[1]))
            values = self._in_use(sheet.block if whole else sheet.block[:, places])
            if others:
                work = "categorical columns make a sparse table dense, which"
                require_room(math.prod(values.shape), work, "leave them out")
                values = values.toarray().astype(float, copy=False)
        else:
            values = self._in_use(sheet.block)[:, places].astype(float, copy=False)
        if not others:
            return Table(values, names, fills_gaps=True)
        columns = []
        for name in (names[j] for j in others):
            read = as_levels if name in categorical else Sheet.column
            own = sheet.has(name) and name not in elsewhere
            columns.append(self._in_use(read(sheet, name)) if own else self.column(name, read))
        rest = frame_table(as_frame(pl.DataFrame(columns)))
        values[:, others] = rest.values
        return Table(values, names, {others[j]: cells for j, cells in rest.text.items()}, fills_gaps=True)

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

    def _read_table(self, sought: Collection[str], as_text: Collection[str]) -> None:
        files, choice = self.files, ColumnChoice(self.files.columns, self.files.drop)
        if self.kind == "h5ad":
            table, self._annotations = read_anndata(files.data, files.layer)
        else:
            sought = [*filter(None, [files.id])] if files.transpose else sought
            table = read_sheet(files.data, sought, as_text, files.decimal, files.sheet, self.kind)
        refuse_totals(table)
        id_column = table.id_column(files.id)
        if files.transpose:
            key = id_column or table.names[0]
            table = transposed(
                table, key, [name for name in choice.among(table.names) if name not in (key, *table.index)]
            )
            id_column, self._annotations = table.names[0], None
        # A column that merely has the name of an id is judged later, by its values.
        labels = {*table.index, id_column if files.id or files.samples else None}
        self.candidates = [name for name in choice.among_last(table.names) if name not in labels]
        self.table, self._ids = table, None if id_column is None else table.spelled(id_column)
        self.notes += table.notes

    def _join(self, samples: Sheet) -> None:
        files, partners = self.files, np.arange(self.n_rows)
        self.notes += samples.notes
        if files.by_position and samples.height != self.n_rows:
            raise InputError(f"{files.data.name} has {self.n_rows} samples but {samples.source} has {samples.height}")
        if not files.by_position:
            ours, theirs = self._ids_to_join(samples)
            if self.table is None or ours is None or theirs is None:
                raise InputError(
                    f"{files.data.name if ours is None else samples.source} has no column of sample ids; name one with "
                    "--id or --sample-id, or pass --by-position if both tables list the samples in the same order"
                )
            partners, notes = match_ids(self.table, ours, samples, theirs)
            self.notes += notes
            self._ids = ours if self._ids is None else self._ids
        self._joined.append(_Joined(samples, partners))
        self.rows = self.rows[partners[self.rows] >= 0]
        if len(self.rows) == 0:
            raise InputError(f"no sample is in {samples.source} and in all the other tables")

    def _ids_to_join(self, samples: Sheet) -> tuple[pl.Series | None, pl.Series | None]:
        named = self.files.sample_id
        named = named if samples.has(named) or len(self.files.samples) == 1 else None
        if self.cohort is not None:
            return self.cohort.ids(samples, self.files.id, named)
        shared = self._ids.name if self._ids is not None and samples.has(self._ids.name) else None
        key = samples.id_column(named or shared)
        return self._ids, None if key is None else samples.spelled(key)

    def _filter(self, met: Bools, condition: str) -> None:
        if not met.any():
            raise InputError(f"no row meets the condition {condition!r}")
        self.notes.append(f"{np.count_nonzero(met):,} of {len(met):,} rows met the condition {condition}.")
        self.rows = self.rows[met]

    def _in_use(self, values: Any) -> Any:
        return values if self.complete else values[self.rows]

    def _sheets(self) -> list[Sheet]:
        return [*filter(None, [self.table, self._annotations]), *(joined.sheet for joined in self._joined)]

    def _known(self) -> list[str]:
        return [
            *(name for sheet in self._sheets() for name in sheet.names),
            *(self.archive.arrays if self.archive else ()),
        ]

    def _unknown(self, name: str) -> InputError:
        remarks = [note for sheet in self._sheets() for note in sheet.notes]
        return InputError(". ".join([str(unknown("column", name, dict.fromkeys(self._known()))), *remarks]))


def as_levels(sheet: Sheet, name: str) -> pl.Series:
    """A column as it is spelled, and marked so that it is not parsed."""
    return sheet.spelled(name).cast(pl.Categorical)
