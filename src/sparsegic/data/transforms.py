"""The transforms of counts, and the notes on them, that dense and sparse tables share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Bools, Floats
from sparsegic.errors import InputError, option

TRANSFORMS = ("log", "log-cpm")
_EXPRESSED_SHARE = 0.1


def transform_dense(
    values: Floats, columns: Bools, transform: str | None, names: list[str], least: float | None = None, used: Any = ...
) -> Bools:
    """Transform the columns in place, and return which are too faint by `least`."""
    faint = np.zeros(len(columns), bool)
    if not columns.any() or (transform is None and least is None):
        return faint
    block, places = values[:, columns], np.flatnonzero(columns)
    require_counts(block, lambda k: (k // len(places), int(places[k % len(places)])), transform, names)
    if transform == "log-cpm":
        block *= per_million(np.nansum(block, axis=1), used)[:, None]
    if least is not None:
        faint[columns] = is_faint(np.mean(block[used] >= least, axis=0))
    if transform:
        values[:, columns] = np.log2(1 + block)
    return faint


def require_counts(
    values: Floats, place_of: Callable[[int], tuple[int, int]], transform: str | None, names: list[str] | None
) -> None:
    """`place_of` gives the row and column of a flat position."""
    if transform and len(negative := np.flatnonzero(values < 0)):
        row, column = place_of(int(negative[0]))
        raise InputError(
            f"{transform} needs values of zero or more, but row {row} of column "
            f"{names[column] if names else column!r} is {values.flat[negative[0]]:g}"
        )


def per_million(totals: Floats, used: Any) -> Floats:
    if len(empty := np.arange(len(totals))[used][totals[used] == 0]):
        raise InputError(f"log-cpm needs counts in every row, but row {empty[0]} has none")
    return 1e6 / np.where(totals > 0, totals, 1.0)


def is_faint(expressed_shares: Floats) -> Bools:
    return expressed_shares < _EXPRESSED_SHARE


def faint_note(faint: Bools, least: float | None) -> list[str]:
    return [f"{faint.sum():,} columns below {least:g} in nine rows of ten were left out."] if faint.any() else []


def filled_note(count: int) -> list[str]:
    return [f"Missing values filled with their column's mean: {count:,}."] if count else []


def raw_count_note(sample: Array, row_totals: Callable[[], Floats], n_columns: int) -> list[str]:
    """`sample` holds some of the measured values."""
    sample = np.nan_to_num(sample[:: len(sample) // 100_000 + 1])
    if n_columns < 50 or sample.min(initial=0) < 0 or sample.max(initial=0) < 20 or (sample % 1).any():
        return []
    totals = row_totals()
    if totals.min() < 0 or (totals % 1).any() or totals.max() < 1.5 * totals.min():
        return []
    return [
        f"X looks like raw counts, with row totals from {totals.min():,.0f} to {totals.max():,.0f}. "
        f"Unless those totals are meaningful, pass {option('transform', 'log-cpm')}."
    ]
