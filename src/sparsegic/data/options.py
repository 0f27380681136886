"""Checks of scalar options."""

from typing import Any

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.errors import InputError


def whole_number(value: Any, name: str, least: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float | np.number)
        or float(value) % 1 != 0
        or value < least
    ):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def penalty_values(lambdas: Any) -> Floats:
    values = np.atleast_1d(np.asarray(lambdas, dtype=np.float64))
    if values.ndim != 1 or len(values) == 0 or not (np.isfinite(values) & (values > 0)).all():
        raise InputError("lambdas must be one or more positive, finite numbers")
    return values
