"""Text cells that should be numbers."""

from collections.abc import Callable

import polars as pl

from sparsegic.errors import InputError

_MISSING = ["NA", "N/A", "#N/A", "NaN", "NULL", "<NA>", ".", "?", "-", "--", ""]
MISSING = sorted({spelling for word in _MISSING for spelling in (word, word.lower(), word.capitalize())})
"""Spellings of a missing value in any column."""
_MISSING_NUMBER = ["none", "missing", "n.a.", "nd", "n.d.", "–", "—"]  # in a text column, these may be real levels
_TRUTH = {"true": "1", "false": "0"}
_NUMBER_LIKE = r"^[^\w]*[-+]?[\d.,' \u{a0}\u{202f}]*\d[^\w]*$"


def trimmed(cells: pl.Series) -> pl.Series:
    """Text without surrounding spaces, with null for a missing value."""
    text = cells.str.strip_chars().str.normalize("NFC")
    return text.set(text.is_in(MISSING).fill_null(False), None)


def parse_cells(cells: pl.Series, locate: Callable[[int], str], decimal_comma: bool = False) -> pl.Series:
    """Floats if the column is one of numbers, or else trimmed text. Missing values become null.

    A few words among numbers are an error, which `locate` places by row, and never turn the column into text.
    """
    if not decimal_comma and (numbers := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
        return numbers
    text = trimmed(cells)
    lower = text.str.to_lowercase()
    if lower.drop_nulls().is_in(list(_TRUTH)).all():
        return lower.replace(_TRUTH).cast(pl.Float64)
    spelled = text.str.replace("−", "-", literal=True)
    if decimal_comma:  # a point is then a thousands separator or a slip, and is not read
        spelled = spelled.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    numbers = spelled.cast(pl.Float64, strict=False)
    present = text.is_not_null() & ~lower.is_in(_MISSING_NUMBER).fill_null(False)
    if 2 * (numbers.is_not_null() | text.str.contains(_NUMBER_LIKE)).sum() <= present.sum():
        return text
    if len(stray := (present & numbers.is_null()).arg_true()):
        raise InputError(
            f"{locate(stray[0])}, column {cells.name!r}: {text[stray[0]]!r} is not a plain number, "
            "though the column is one of numbers; correct it, or declare the column categorical"
        )
    return numbers
