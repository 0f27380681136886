"""Deciding whether a column of text cells is one of numbers."""

from collections.abc import Callable

import polars as pl

from sparsegic.data.text import DATE, GRADE, missing_spellings
from sparsegic.errors import InputError, option

MISSING_NUMBER = ["none", "missing", "n.a.", "nd", "n.d.", "–", "—"]
"""In lower case. In a text column, these may be real levels."""
NUMBER_LIKE = r"^[^\w]*[-+]?[\d.,' \u00a0\u202f]*\d[^\w]*$"
_BOUND = r"^([<>≤≥]=? ?-?[\d.]+|[\d.]+ ?\+|[\d.]+ ?(-|–|to) ?[\d.]+)$"
_MAYBE_NUMBER = r"(?i)\d|inf|nan"
_TRUTH = {"true": "1", "false": "0"}
_MOST_GRADES = 12  # distinct numbers on a scale that also has words or ranges
_ROWS_PER_GRADE = 3
_MANY_WORDS = 10  # distinct ones, which among whole numbers make codes, as on tickets


def trimmed(cells: pl.Series) -> pl.Series:
    """Text without surrounding spaces, with null for a missing value."""
    text = cells.str.strip_chars().str.normalize("NFC")
    return text.set(text.is_in(missing_spellings(bool(text.str.contains(GRADE).any()))).fill_null(False), None)


def to_numbers(cells: pl.Expr, decimal_comma: bool) -> pl.Expr:
    """Null where a cell is no plain number. Beside decimal commas, a point marks thousands or is a slip."""
    if decimal_comma:
        numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        return pl.when(~cells.str.contains(".", literal=True)).then(numbers)
    return cells.cast(pl.Float64, strict=False)


def parse_cells(cells: pl.Series, locate: Callable[[int], str], decimal_comma: bool = False) -> pl.Series:
    """Floats if the column is one of numbers, or else trimmed text. Missing values become null.

    A few words among measurements are an error, which `locate` places by row, and never turn the column into text.
    """
    if not decimal_comma and (numbers := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
        return numbers
    distinct = cells.rename("cell").value_counts(name="rows").drop_nulls()
    text = pl.col("text")
    spelled = text.str.replace("−", "-", literal=True)
    if (words := trimmed(distinct["cell"])).drop_nulls().str.to_lowercase().is_in(list(_TRUTH)).all():
        spelled = text.str.to_lowercase().replace(_TRUTH)
    elif not words.str.contains(_MAYBE_NUMBER).any():
        return cells.replace_strict(distinct["cell"], words, default=None, return_dtype=pl.String)
    distinct = distinct.with_columns(text=words).with_columns(number=to_numbers(spelled, decimal_comma))
    present = distinct.filter(~text.str.to_lowercase().is_in(MISSING_NUMBER))
    strays = present.filter(pl.col("number").is_null())
    if len(strays) and _are_measurements(present, strays):
        row = cells.is_in(strays["cell"].to_list()).arg_true()[0]
        raise InputError(
            f"{locate(row)}, column {cells.name!r}: {cells[row].strip()!r} is not a plain number, though the column "
            f"is one of numbers; correct it, or pass {option('categorical', [cells.name])}"
        )
    values = distinct["text" if len(strays) or (present.is_empty() and words.count()) else "number"]
    return cells.replace_strict(distinct["cell"], values, default=None, return_dtype=values.dtype)


def _are_measurements(present: pl.DataFrame, strays: pl.DataFrame) -> bool:
    """Whether a column's numbers are quantities, so that its stray cells are slips. Each row is a distinct cell."""
    text, number = pl.col("text"), pl.col("number")
    numeric = present.filter(number.is_not_null() | (text.str.contains(NUMBER_LIKE) & ~text.str.contains(DATE)))
    n_rows, plain = present["rows"].sum(), numeric["number"].drop_nulls().unique()
    if 2 * numeric["rows"].sum() <= n_rows and len(plain) <= max(_MOST_GRADES, len(present) / 2):
        return False
    if len(present) - len(numeric) >= _MANY_WORDS and (plain % 1 == 0).all():
        return False
    bounds = strays["text"].str.contains(_BOUND)
    few = len(numeric) - (bounds & strays["text"].str.contains(NUMBER_LIKE)).sum() <= _MOST_GRADES
    meant = bounds.any() or (strays["rows"] > 1).any()  # a slip is seldom made twice
    return not (few and meant and n_rows >= _ROWS_PER_GRADE * len(present))
