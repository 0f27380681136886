"""From a table's columns to numbers: text becomes indicators, gaps are filled, and counts may be transformed."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Bools, Floats
from sparsegic.data.transforms import faint_note, filled_note, raw_count_note, transform_dense
from sparsegic.design import Dense
from sparsegic.errors import InputError

MISSING_LEVEL = "(missing)"
ID_NAME = re.compile(
    r"(?i:|\(unnamed 1\)|unnamed: 0|\.\.\.1|index|id|.*[_. ]id|(sample|subject|patient|row)s?[_. ]?(id|no|number)?)"
)


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns as an array, in which text columns are zero, and those columns' cells with None for a gap."""

    values: Any
    """An array, a SciPy sparse matrix or a design. Only an array can have text columns."""
    names: list[str] | None
    text: dict[int, Array] = field(default_factory=dict)
    fills_gaps: bool = False
    presumed_complete: bool = False
    """Saves a pass over the values. The caller must then notice any gap, and supply the encoding's means."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that is needed to encode new rows alike.

    The table's columns keep their places. A text column's place holds its first indicator, and the others follow the
    table's last column. Its most common level has none.
    """

    width: int
    """The table's number of columns."""
    indicators: dict[int, tuple[int, str]] = field(default_factory=dict)
    """For each indicator column, the table's column and the level."""
    baselines: dict[int, str] = field(default_factory=dict)
    means: Floats | None = None
    """What fills a gap in each encoded column, where gaps are allowed."""
    transform: str | None = None
    untransformed: list[int] = field(default_factory=list)
    """The table's columns that the transform, and its totals, leave out."""

    def source(self, column: int) -> int:
        return self.indicators[column][0] if column in self.indicators else column

    def sources(self, columns: list[int]) -> list[int]:
        """The table's columns that these are computed from."""
        needed = {self.source(column) for column in columns}
        if self.transform == "log-cpm" and needed - set(self.untransformed):
            needed |= set(range(self.width)) - set(self.untransformed)
        return sorted(needed)

    def apply(self, table: Table, sources: list[int], columns: list[int]) -> Floats:
        """The encoded columns, a row each, from a table that holds just the `sources`."""
        place = {source: j for j, source in enumerate(sources)}
        names = table.names or [f"x{j}" for j in sources]
        if stray := [j for j in table.text if sources[j] not in self.baselines]:
            raise InputError(f"column {names[stray[0]]!r} holds text, but the model was fitted to numbers in it")
        values = table.values.astype(np.float64)
        if self.transform:
            transform_dense(values, ~np.isin(sources, self.untransformed), self.transform, names)
        block = values.T[[place[self.source(column)] for column in columns]]
        for row, column in zip(block, columns, strict=True):
            if column in self.indicators:
                j = place[self.source(column)]
                row[:] = self._indicator(
                    column, table.text[j] if j in table.text else as_levels(values[:, j]), names[j]
                )
            if self.means is not None:
                row[np.isnan(row)] = self.means[column]
        return block

    def _indicator(self, column: int, cells: Array, name: str) -> Floats:
        source, level = self.indicators[column]
        known = {self.baselines[source], *(other for origin, other in self.indicators.values() if origin == source)}
        labels = _labelled(cells)
        if unknown := sorted(set(labels.tolist()) - known):  # fitting trims text, unless its column is categorical
            import polars as pl

            from sparsegic.data.cells import trimmed

            spelling = dict(zip(unknown, _labelled(trimmed(pl.Series(unknown)).to_numpy()).tolist(), strict=True))
            labels = np.array([spelling.get(label, label) for label in labels.tolist()])
        if new := set(labels.tolist()) - known - {MISSING_LEVEL}:
            raise InputError(f"column {name!r} has the level {min(new)!r}, which the model was not fitted to")
        return np.where((labels == MISSING_LEVEL) & (MISSING_LEVEL not in known), np.nan, labels == level)


def as_levels(numbers: Floats) -> Array:
    return np.array([None if np.isnan(number) else f"{number:.15g}" for number in numbers.tolist()], object)


def encode(
    table: Table, used: Bools, kept: Collection[int], transform: str | None, min_expression: float | None
) -> tuple[Array, Encoding, list[str]]:
    """The numbers, how they were made, and what the user should know of that. Only `used` rows are learned from."""
    values, width, names = table.values, table.values.shape[1], table.names or []
    if not table.fills_gaps and transform is None and min_expression is None:
        return values, Encoding(width), []
    ignored = _identifiers(table, used, kept)
    notes = [f"Taken for identifiers, and not used: {_listed([names[j] for j in ignored])}."] if ignored else []
    measured = np.ones(width, bool)
    measured[[*kept, *table.text, *ignored]] = False
    totals = np.zeros(width) if table.presumed_complete else Dense(values).column_sums()
    if table.text or ignored or transform or min_expression is not None or np.isnan(totals).any():
        values = values.astype(np.float64)  # a copy: the user's table stays as it is
        values[:, ignored] = 0.0
    if transform is None:
        notes += raw_count_note(
            values[0, measured], lambda: np.nansum(values[:, measured], axis=1), int(measured.sum())
        )
    if (faint := transform_dense(values, measured, transform, names, min_expression, used)).any():
        values[:, faint] = 0.0
    notes += faint_note(faint, min_expression)
    indicators: dict[int, tuple[int, str]] = {}
    baselines, extra = dict[int, str](), list[Array]()
    for j in sorted(set(table.text) - set(ignored)):
        labels = _labelled(table.text[j])
        levels, counts = np.unique(labels[used], return_counts=True)
        _require_distinct_spellings(levels.tolist(), names[j])
        if len(lone := levels[(counts == 1) & (levels != MISSING_LEVEL)]):
            notes.append(
                f"Column {names[j]!r} has levels with a single row, which may be slips: {_listed(lone.tolist())}."
            )
        baselines[j] = str(levels[counts.argmax()])
        for k, level in enumerate(np.delete(levels, counts.argmax()).tolist()):
            indicators[width + len(extra) if k else j] = j, level
            if k:
                extra.append(labels == level)
            else:
                values[:, j] = labels == level
    values = np.column_stack([values, *extra]) if extra else values
    means = None
    if table.fills_gaps:
        means, filled = _fill(values, used, totals if values is table.values and used.all() else None)
        notes += filled_note(filled)
    return values, Encoding(width, indicators, baselines, means, transform, np.flatnonzero(~measured).tolist()), notes


def _labelled(cells: Array) -> Array:
    return np.array([MISSING_LEVEL if cell is None else cell for cell in cells.tolist()])


def _require_distinct_spellings(levels: list[str], name: str) -> None:
    """Short codes, such as the genotypes Aa and aa, may differ in case alone. Words are slips."""
    spellings: dict[str, str] = {}
    for level in levels:
        key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        if len(key) > 2 and spellings.setdefault(key, level) != level:
            raise InputError(
                f"column {name!r} has both {spellings[key]!r} and {level!r}; spell them alike, or make them differ more"
            )


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _identifiers(table: Table, used: Bools, kept: Collection[int]) -> list[int]:
    """Text that mostly differs from row to row, and distinct whole numbers under a name that says so."""
    n = np.count_nonzero(used)
    found = [j for j, cells in table.text.items() if len(set(cells[used].tolist())) > max(n / 2, 2)]
    names = table.names or []
    first, last = table.values[np.flatnonzero(used)[[0, -1]]]
    with np.errstate(invalid="ignore"):
        plausible = np.flatnonzero((np.floor(first) == first) & (first != last)).tolist() if names else []
    for j in (j for j in plausible if j not in table.text and ID_NAME.fullmatch(names[j])):
        column = table.values[used, j]
        found += [j] if (column % 1 == 0).all() and len(np.unique(column)) == n else []
    if clash := set(found) & set(kept) & set(table.text):
        raise InputError(f"column {names[min(clash)]!r} has too many levels to be kept; is it an identifier?")
    return sorted(set(found) - set(kept))


def _fill(values: Array, used: Bools, totals: Floats | None) -> tuple[Floats, int]:
    """Fill gaps in place. Return each column's mean, and how many gaps the used rows had."""
    means = values[used].mean(axis=0, dtype=np.float64) if totals is None else totals / len(values)
    filled = 0
    for j in np.flatnonzero(np.isnan(values.sum(axis=0) if totals is None else totals)):
        gaps = np.isnan(values[:, j])
        means[j] = values[used & ~gaps, j].mean() if (used & ~gaps).any() else 0.0
        values[gaps, j] = means[j]
        filled += int(np.count_nonzero(gaps & used)) if (used & ~gaps).any() else 0  # an empty column is no candidate
    return means, filled
