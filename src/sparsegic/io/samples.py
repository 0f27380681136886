"""Lining up a table of measurements with a table about the samples."""

import operator
import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from sparsegic._arrays import Bools, Ints
from sparsegic._memory import require_room
from sparsegic.errors import InputError
from sparsegic.io.sheet import Sheet

_COMPARISONS = {
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>)\s*(.*?)\s*")


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:3])) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def distinct_ids(sheet: Sheet, column: str) -> list[str]:
    ids = sheet.require(column)
    ids = ids.str.strip_chars() if ids.dtype == pl.String else sheet.text(column)
    if len(gaps := (ids.fill_null("") == "").arg_true()):
        raise InputError(f"{sheet.locate(gaps[0]) if sheet.locate else sheet.source}: column {column!r} has no id")
    if repeated := ids.filter(ids.is_duplicated()).unique(maintain_order=True).to_list():
        raise InputError(f"{sheet.source}: column {column!r} repeats the ids {listed(repeated)}")
    return ids.to_list()


def transposed(sheet: Sheet, id_column: str, columns: Sequence[str]) -> Sheet:
    """From features in rows to features in columns, with the samples' ids first."""
    require_room(2 * sheet.height * len(columns), f"transposing {sheet.source}", "save it with a row a sample")
    measured = sheet.columns(columns)
    if text := [column.name for column in measured if not column.dtype.is_numeric()]:
        raise InputError(
            f"{sheet.source}: {listed(text)} cannot be samples, being text; remove such columns with --drop"
        )
    if not measured:
        raise InputError(f"{sheet.source} has no columns of samples")
    ids, features = pl.Series("(unnamed 1)", columns), distinct_ids(sheet, id_column)
    return Sheet(sheet.source, [ids.name, *features], {ids.name: ids}, pl.DataFrame(measured).to_numpy().T)


def match_ids(ids: list[str], source: str, samples: Sheet, id_column: str) -> tuple[Ints, Ints, list[str]]:
    """The rows of both tables that share an id, in the first one's order, and notes on those that do not."""
    theirs = {name: row for row, name in enumerate(distinct_ids(samples, id_column))}
    pairs = np.array([(row, theirs[name]) for row, name in enumerate(ids) if name in theirs], np.int64).reshape(-1, 2)
    if len(pairs) == 0:
        raise InputError(
            f"no id in {source} ({listed(ids)}) is in column {id_column!r} of {samples.source} "
            f"({listed(list(theirs))}); "
            "name the id columns with --id and --sample-id, and check whether --transpose is needed"
        )
    known, notes = set(ids), []
    for lost, here, there in (
        ([i for i in ids if i not in theirs], source, samples.source),
        ([i for i in theirs if i not in known], samples.source, source),
    ):
        notes += [f"Samples in {here} but not in {there} were left out: {listed(lost)}."] if lost else []
    return pairs[:, 0], pairs[:, 1], notes


def satisfies(condition: str, column_of: Callable[[str], pl.Series]) -> Bools:
    """Which rows meet a condition such as `sex=F` or `age>=18`. Those with a missing value do not."""
    if (parts := _CONDITION.fullmatch(condition)) is None:
        raise InputError(f"--where needs a column, a comparison and a value, such as age>=18, not {condition!r}")
    column, value = column_of(parts[1]), parts[3].strip("'\"")
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        column = column.cast(pl.String)
        if "=" in parts[2] and parts[2][0] in "=!" and value not in column:
            raise InputError(f"column {parts[1]!r} never has the value {value!r}")
        return _COMPARISONS[parts[2]](column, value).fill_null(False).to_numpy()
    try:
        number = float({"true": "1", "false": "0"}.get(value.lower(), value))
    except ValueError:
        raise InputError(f"column {parts[1]!r} holds numbers, and cannot be compared with {value!r}") from None
    return _COMPARISONS[parts[2]](column.cast(pl.Float64).fill_nan(None), number).fill_null(False).to_numpy()
