"""Checks of scalar options."""

from numbers import Real
from typing import Any

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.errors import InputError, option


def whole_number(value: Any, name: str, least: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float | np.number)
        or float(value) % 1 != 0
        or value < least
    ):
        raise InputError(f"{option(name)} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def size_or_none(value: Any, name: str) -> float | None:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(f"{option(name)} must be zero or a positive number, not {value!r}")
    return None if value is None else float(value)


def penalty_values(lambdas: Any) -> Floats:
    values = np.atleast_1d(lambdas)
    if (
        values.dtype.kind not in "iuf"
        or values.ndim != 1
        or len(values) == 0
        or not (np.isfinite(values) & (values > 0)).all()
    ):
        raise InputError("lambdas must be one or more positive, finite numbers")
    return values.astype(np.float64)
