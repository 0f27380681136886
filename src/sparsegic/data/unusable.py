"""Columns of a table that must not be predictors: identifiers, and copies of the response."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints
from sparsegic.data.table import Table
from sparsegic.data.text import MISSING_LEVEL
from sparsegic.errors import InputError

ID_NAME = re.compile(
    r"(?i:|\(unnamed 1\)|unnamed: 0|\.\.\.1|index|id|.*[_. ]id|(sample|subject|patient|row)s?[_. ]?(id|no|number)?)"
)
_PROBED_ROWS = 12  # of each kind, which rule out nearly every column
_SAME_TIME = 0.9999  # the correlation of a time with itself in other units, after rounding


class Outcome(NamedTuple):
    """One part of the response, on the rows in use."""

    values: Floats
    kind: str
    """Of what a copy has: the same "numbers", the same "classes" by any names, or the same "times" in any unit."""


def identifiers(table: Table, used: Bools, kept: Collection[int]) -> list[int]:
    """Text that mostly differs from row to row, and distinct whole numbers under a name that says so."""
    n, names = np.count_nonzero(used), table.names or []
    found = [j for j, text in table.text.items() if np.count_nonzero(text.counts(used)) > max(n / 2, 2)]
    if clash := [j for j in found if j in kept and not table.text[j].holds_dates]:
        raise InputError(f"column {names[clash[0]]!r} has too many levels to be kept; is it an identifier?")
    first, last = table.values[np.flatnonzero(used)[[0, -1]]]
    with np.errstate(invalid="ignore"):
        plausible = np.flatnonzero((np.floor(first) == first) & (first != last)).tolist() if names else []
    for j in (j for j in plausible if j not in table.text and ID_NAME.fullmatch(names[j])):
        column = table.values[used, j]
        found += [j] if (column % 1 == 0).all() and len(np.unique(column)) == n else []
    return sorted(set(found) - set(kept))


def copies_of(outcomes: Collection[Outcome], table: Table, used: Bools) -> list[int]:
    """The columns that repeat an outcome wherever they have a value."""
    found, rows = set(), np.flatnonzero(used)
    for outcome in (outcome for outcome in outcomes if np.ptp(outcome.values) > 0):
        probed = _probed_rows(outcome)
        suspects = np.flatnonzero(
            _may_copy(table.values[rows[probed]].astype(float), outcome.values[probed], outcome.kind)
        )
        found |= {j for j in suspects.tolist() if _is_copy(table.values[rows, j].astype(float), outcome)}
        for j, text in table.text.items() if outcome.kind == "classes" else ():
            codes = np.where(np.array(text.levels) == MISSING_LEVEL, np.nan, np.arange(len(text.levels)))
            found |= {j} if _is_copy(codes[text.codes[rows]], outcome) else set()
    return sorted(found)


def _probed_rows(outcome: Outcome) -> Ints:
    """Rows with the least values, and rows with the largest."""
    count = min(_PROBED_ROWS, len(outcome.values) // 2)
    order = np.argpartition(outcome.values, (count - 1, -count))
    return np.r_[order[:count], order[-count:]]


def _may_copy(block: Array, values: Floats, kind: str) -> Bools:
    """A quick test of every column, on the probed rows."""
    if kind == "numbers":
        return (np.isclose(block[[0, -1]], values[[0, -1], None], 1e-6, 0) | np.isnan(block[[0, -1]])).all(axis=0)
    low, high = block[values == values.min()], block[values == values.max()]
    if kind == "times":
        low, high = block[: len(block) // 2], block[len(block) // 2 :]
        return ~(np.fmax.reduce(low) > np.fmin.reduce(high))
    varies = (np.fmin.reduce(low) < np.fmax.reduce(low)) | (np.fmin.reduce(high) < np.fmax.reduce(high))
    return ~varies & (np.fmin.reduce(low) != np.fmin.reduce(high))


def _is_copy(column: Floats, outcome: Outcome) -> bool:
    present = np.isfinite(column)
    own, theirs = column[present], outcome.values[present]
    if 2 * len(own) <= len(column) or np.ptp(own) == 0 or np.ptp(theirs) == 0:
        return False
    if outcome.kind == "numbers":
        return bool(np.abs(own - theirs).max() <= 1e-6 * np.ptp(theirs))
    if outcome.kind == "times":
        return bool(np.corrcoef(own, theirs)[0, 1] > _SAME_TIME)
    return len(np.unique(own)) == len(np.unique(theirs)) == len(np.unique(own + 1j * theirs))
