"""Conditions on a column, such as `sex=F`, `age>=18` or `status=1,2`."""

import operator
import re
from collections.abc import Callable

import polars as pl

from sparsegic.errors import InputError

_ORDERINGS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_CONDITION = re.compile(r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>)\s*(.*?)\s*")


def is_condition(text: str) -> bool:
    return _CONDITION.fullmatch(text) is not None


def evaluate(condition: str, column_of: Callable[[str], pl.Series]) -> pl.Series:
    """Whether each row meets it, under the column's name, and with null where the column has a gap."""
    if (parts := _CONDITION.fullmatch(condition)) is None:
        raise InputError(f"a condition has a column, a comparison and a value, such as age>=18, not {condition!r}")
    name, comparison, value = parts[1], parts[2], parts[3].strip("'\"")
    column = column_of(name)
    numeric = column.dtype.is_numeric() or column.dtype == pl.Boolean
    column = column.cast(pl.Float64).fill_nan(None) if numeric else column.cast(pl.String)
    several = comparison not in _ORDERINGS and (numeric or value not in column)
    words = [word.strip() for word in value.split(",")] if several else [value]
    values = [_number(word, name) for word in words] if numeric else words
    if comparison in _ORDERINGS:
        return _ORDERINGS[comparison](column, values[0])
    if not numeric and (absent := [word for word in words if word not in column]):
        raise InputError(f"column {name!r} never has the value {absent[0]!r}")
    return column.is_in(values) ^ (comparison == "!=")


def _number(word: str, name: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(word.lower(), word))
    except ValueError:
        raise InputError(f"column {name!r} holds numbers, and cannot be compared with {word!r}") from None
