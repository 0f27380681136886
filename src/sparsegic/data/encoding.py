"""From a table's columns to numbers: text becomes indicators, gaps are filled, and counts may be transformed."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Array, Bools, Floats
from sparsegic._memory import require_room
from sparsegic.data.table import Table
from sparsegic.data.text import MISSING_LEVEL, Text, folded
from sparsegic.data.transforms import faint_note, filled_note, raw_count_note, transform_dense
from sparsegic.data.unusable import Outcome, copies_of, identifiers
from sparsegic.design import Dense
from sparsegic.errors import InputError, listed, option, worded

_COPIES = 3  # of a column's indicators, that a search holds at once


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that is needed to encode new rows alike, which `recoding` does.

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
    gap_shares: dict[int, float] = field(default_factory=dict)
    """For each of the table's columns that had gaps, the share of rows that had one."""

    def source(self, column: int) -> int:
        return self.indicators[column][0] if column in self.indicators else column

    def sources(self, columns: list[int]) -> list[int]:
        """The table's columns that these are computed from."""
        needed = {self.source(column) for column in columns}
        if self.transform == "log-cpm" and needed - set(self.untransformed):
            needed |= set(range(self.width)) - set(self.untransformed)
        return sorted(needed)


class Recipe(NamedTuple):
    """What the user asked of the columns, and what is known of the rows."""

    used: Bools
    """The rows to learn from."""
    kept: Collection[int] = ()
    transform: str | None = None
    min_expression: float | None = None
    outcomes: Collection[Outcome] = ()


def encode(table: Table, recipe: Recipe) -> tuple[Array, Encoding, list[str]]:
    """The numbers, how they were made, and what the user should know of that."""
    used, kept, transform, min_expression, _ = recipe
    values, width, names = table.values, table.values.shape[1], table.names or []
    if not table.fills_gaps and transform is None and min_expression is None:
        return values, Encoding(width), []
    ignored, dates, notes = _sort_out(table, recipe)
    factors = {}
    for j in sorted(table.text.keys() - {*ignored, *dates}):
        factors[j], spelling_notes = _spelled_alike(table.text[j], names[j])
        notes += spelling_notes
    indicators, baselines, level_notes = _name_indicators(factors, used, names)
    measured = np.ones(width, bool)
    measured[[*kept, *table.text, *ignored]] = False
    totals = np.zeros(width) if table.presumed_complete else Dense(values).column_sums()
    if table.text or ignored or transform or min_expression is not None or np.isnan(totals).any():
        values = np.zeros_like(values, np.float64, shape=(len(used), max([width - 1, *indicators]) + 1))
        values[:, :width] = table.values  # a copy: the user's table stays as it is
        values[:, ignored] = 0.0
    own = values[:, :width]
    if transform is None:
        notes += raw_count_note(own[0, measured], lambda: np.nansum(own[:, measured], axis=1), int(measured.sum()))
    if (faint := transform_dense(own, measured, transform, names, min_expression, used)).any():
        own[:, faint] = 0.0
    for j, days in dates.items():
        values[:, j] = days
    place = {origin: column for column, origin in indicators.items()}
    for j, text in factors.items():
        columns = np.array([place.get((j, level), -1) for level in text.levels])[text.codes]
        values[np.flatnonzero(columns >= 0), columns[columns >= 0]] = 1.0
    means, gaps = None, dict[int, int]()
    if table.fills_gaps:
        means, gaps = _fill(values, used, totals if values is table.values and used.all() else None)
    notes += faint_note(faint, min_expression) + level_notes + filled_note(sum(gaps.values()))
    for j, text in factors.items():
        gaps |= {j: int(text.counts(used)[text.levels.index(MISSING_LEVEL)])} if MISSING_LEVEL in text.levels else {}
    shares = {j: count / int(used.sum()) for j, count in gaps.items() if count}
    encoding = Encoding(width, indicators, baselines, means, transform, np.flatnonzero(~measured).tolist(), shares)
    return values, encoding, notes


def _sort_out(table: Table, recipe: Recipe) -> tuple[list[int], dict[int, Floats], list[str]]:
    """The columns that are not to be used, the days of those that hold dates, and notes on both."""
    names, kept = table.names or [], set(recipe.kept)
    labels = identifiers(table, recipe.used, kept)
    copies = [j for j in copies_of(recipe.outcomes if table.fills_gaps else (), table, recipe.used) if j not in kept]
    dated = {j: text.days() for j, text in table.text.items() if j not in {*labels, *copies} and text.holds_dates}
    dates = {j: days for j, days in dated.items() if days is not None}
    unclear = sorted(dated.keys() - dates.keys())
    advice = f"spell them as 2024-12-31, or name them in {option('categorical')}"
    if clash := kept.intersection(unclear):
        raise InputError(f"column {names[min(clash)]!r} is kept, but its dates do not have the year first; {advice}")
    findings = [
        ("Taken for identifiers, and not used: {}.", labels),
        (f"Copies of the response, and not used unless named in {option('keep')}: {{}}.", copies),
        (f"Dates without the year first, and not used: {{}}. To use them, {advice}.", unclear),
        ("Dates, counted in days since 1970: {}.", list(dates)),
    ]
    notes = [note.format(listed([names[j] for j in columns], 5)) for note, columns in findings if columns]
    return sorted({*labels, *copies, *unclear}), dates, notes


def _name_indicators(
    factors: dict[int, Text], used: Bools, names: list[str]
) -> tuple[dict[int, tuple[int, str]], dict[int, str], list[str]]:
    """The `indicators` and `baselines` of an encoding, and notes on the levels."""
    indicators, baselines, notes, width = dict[int, tuple[int, str]](), dict[int, str](), [], len(names)
    for j, text in factors.items():
        counts = {level: count for level, count in zip(text.levels, text.counts(used).tolist(), strict=True) if count}
        if lone := [level for level, count in counts.items() if count == 1 and level != MISSING_LEVEL]:
            notes.append(f"Column {names[j]!r} has levels with a single row, which may be slips: {listed(lone, 5)}.")
        baselines[j] = max(counts, key=counts.__getitem__)
        for k, level in enumerate(level for level in counts if level != baselines[j]):
            indicators[width if k else j] = j, level
            width += k > 0
        drop = worded(python="drop the column", command=f"pass {option('drop', names[j])}")
        work = f"the indicators for the {len(counts):,} levels of column {names[j]!r}"
        require_room(_COPIES * len(used) * (width - len(names)), work, f"merge its rare levels, or {drop}")
    return indicators, baselines, notes


def _spelled_alike(text: Text, name: str) -> tuple[Text, list[str]]:
    """Levels that differ only in capitals or a final point get their commonest spelling, if they are words."""
    counts, alike = dict(zip(text.levels, text.counts().tolist(), strict=True)), dict[str, list[str]]()
    for level in sorted(counts, key=counts.__getitem__, reverse=True):
        alike.setdefault(folded(level), []).append(level)
    variants = [own for own in alike.values() if len(own) > 1]
    if codes := [own for own in variants if not all(map(_is_wording, own))]:
        if text.declared:
            return text, []
        raise InputError(
            f"column {name!r} has both {codes[0][0]!r} and {codes[0][1]!r}; spell them alike, or pass "
            f"{option('categorical', [name])} if they are different levels"
        )
    if not variants:
        return text, []
    merged = Text.of([alike[folded(level)][0] for level in text.levels], text.codes, text.declared)
    return merged, [
        f"In column {name!r}, these were taken for one level each: {listed(list(map(' = '.join, variants)))}."
    ]


def _is_wording(level: str) -> bool:
    """Not so a code such as the genotype AaBb, whose capitals have a meaning."""
    words = re.findall(r"[^\W\d]+", level)
    return len(set(level.lower())) > 2 and all(word in (word.lower(), word.upper(), word.title()) for word in words)


def _fill(values: Array, used: Bools, totals: Floats | None) -> tuple[Floats, dict[int, int]]:
    """Fill gaps in place. Return each column's mean, and for those with gaps, how many the used rows had."""
    if totals is None:
        means = values.mean(axis=0, dtype=np.float64, where=True if used.all() else used[:, None])
    else:
        means = totals / len(values)
    counts = {}
    for j in np.flatnonzero(np.isnan(means if used.all() else values.sum(axis=0))).tolist():
        gaps = np.isnan(values[:, j])
        means[j] = values[used & ~gaps, j].mean() if (used & ~gaps).any() else 0.0
        values[gaps, j] = means[j]
        if (used & ~gaps).any():  # an empty column is no candidate
            counts[j] = int(np.count_nonzero(gaps & used))
    return means, counts
