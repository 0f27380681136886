"""The rows of a table as samples: their ids, and how they line up with those of another table."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from sparsegic._arrays import Ints
from sparsegic._memory import require_room
from sparsegic.data.tables import numbered_apart
from sparsegic.errors import InputError, listed
from sparsegic.io.layout import UNNAMED
from sparsegic.io.sheet import Sheet

_TOTAL = re.compile(r"(?i)\s*(grand )?(totals?|sum|mean|average):?\s*")
_CHECKED_COLUMNS = 20


def distinct_ids(sheet: Sheet, ids: pl.Series) -> list[str]:
    if len(gaps := (ids.fill_null("") == "").arg_true()):
        raise InputError(f"{sheet.place(gaps[0])}: column {ids.name!r} has no id")
    if repeated := ids.filter(ids.is_duplicated()).unique(maintain_order=True).to_list():
        raise InputError(f"{sheet.source}: column {ids.name!r} repeats the ids {listed(repeated)}")
    return ids.to_list()


def transposed(sheet: Sheet, id_column: str, columns: Sequence[str]) -> Sheet:
    """From features in rows to features in columns, with the samples' ids first."""
    if not columns:
        raise InputError(f"{sheet.source} has no columns of samples")
    require_room(2 * sheet.height * len(columns), f"transposing {sheet.source}", "save it with a row a sample")
    values = sheet.numbers(columns, "which cannot be samples; name the samples with --columns, or these with --drop")
    spellings = sheet.spelled(id_column).to_list()
    features, notes = numbered_apart([name or UNNAMED.format(row + 2) for row, name in enumerate(spellings)])
    ids = pl.Series(UNNAMED.format(1), columns)
    return Sheet(
        sheet.source,
        [ids.name, *features],
        {ids.name: ids},
        values.T,
        features,
        [ids.name],
        notes=[*sheet.notes, *notes],
    )


def match_ids(table: Sheet, ids: pl.Series, samples: Sheet, their_ids: pl.Series) -> tuple[Ints, list[str]]:
    """For each row of the table, the row of the samples with its id or else −1, and notes on ids without a partner."""
    ours, theirs = distinct_ids(table, ids), {name: row for row, name in enumerate(distinct_ids(samples, their_ids))}
    partners = np.array([theirs.get(name, -1) for name in ours], np.int64)
    if (partners < 0).all():
        raise InputError(
            f"no id in {table.source} ({listed(ours)}) is in column {their_ids.name!r} of {samples.source} "
            f"({listed(list(theirs))}); name the id columns with --id and --sample-id, and check whether --transpose "
            "is needed"
        )
    known, notes = set(ours), []
    for lost, here, there in (
        ([name for name in ours if name not in theirs], table.source, samples.source),
        ([name for name in theirs if name not in known], samples.source, table.source),
    ):
        notes += [f"Samples in {here} but not in {there} were left out: {listed(lost)}."] if lost else []
    return partners, notes


def refuse_totals(table: Sheet) -> None:
    """A spreadsheet's last row may summarize the others, and would then be a wild outlier."""
    if table.height < 4:
        return
    labelled = any(
        column.dtype == pl.String and _TOTAL.fullmatch(column[-1] or "") and column[-1] not in column[:-1]
        for column in (table.series[name] for name in table.names[:2] if name in table.series)
    )
    sums = _last_is_sum(table)
    if labelled or (next(sums, False) and next(sums, False) and all(sums)):
        raise InputError(
            f"{table.place(table.height - 1)}: the last row looks like a total or a mean of the others; remove it"
        )


def _last_is_sum(table: Sheet) -> Iterator[bool]:
    for column in map(table.require, table.names[:_CHECKED_COLUMNS]):
        if column.dtype.is_numeric() or column.dtype == pl.String:
            values = column.cast(pl.Float64, strict=False).to_numpy()
            if np.nan_to_num(values[-1]) and np.isfinite(values).sum() > 3:
                yield bool(np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4, atol=0))
