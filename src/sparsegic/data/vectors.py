"""Arguments with one value a row."""

from decimal import Decimal
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Bools, Floats
from sparsegic._foreign import is_instance, unmasked
from sparsegic.design.device import to_host
from sparsegic.errors import InputError


def as_array(values: Any) -> Array:
    """In main memory, wherever the values were."""
    return unmasked(values.compute() if is_instance(values, "dask.array.Array") else to_host(values))


def as_vector(values: Any, name: str, length: int, per: str = "rows") -> Array:
    vector = as_array(values)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} must be a vector, not an array of shape {vector.shape}")
    if len(vector) != length:
        raise InputError(f"X has {length} {per} but {name} has {len(vector)} values")
    return vector


def as_numbers(values: Array, name: str) -> Floats:
    """Finite floats, or an error that names the first row that is not."""
    try:
        if values.dtype.kind not in "biufOUST":
            raise TypeError(f"it has type {values.dtype}")
        numbers = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers: {error}") from None
    if not np.isfinite(numbers).all():
        place = np.argwhere(~np.isfinite(numbers))[0]
        column = f", column {place[1]}" if len(place) > 1 else ""
        raise InputError(
            f"{name} has {'NaN' if np.isnan(numbers[tuple(place)]) else 'infinity'} at row {place[0]}{column}"
        )
    return numbers


def row_vector(values: Any, name: str, n_rows: int, default: float, dropped: Bools | None = None) -> Floats:
    """A number for each row, from None, one number or a vector. Rows that are `dropped` may have gaps."""
    if values is None:
        return np.full(n_rows, default)
    if (values := as_array(values)).ndim == 0:
        values = np.full(n_rows, values)
    vector = as_vector(values, name, n_rows)
    return as_numbers(vector if dropped is None or not dropped.any() else np.where(dropped, default, vector), name)


def row_weights(values: Any, name: str, n_rows: int, dropped: Bools | None = None) -> Floats:
    weights = row_vector(values, name, n_rows, 1.0, dropped)
    if len(negative := np.flatnonzero(weights < 0)):
        raise InputError(f"{name} is negative at row {negative[0]}")
    return weights


def is_missing(values: Array) -> Bools:
    """Where an array holds None, NaN or pandas' NA."""
    if values.dtype.kind == "O":
        return np.array([v is None or str(v != v) != "False" for v in values.ravel()], bool).reshape(values.shape)
    return np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)


def as_labels(labels: Array, name: str, position: str = "row") -> Array:
    """Labels that can be sorted, with none missing."""
    if len(missing := np.flatnonzero(is_missing(labels))):
        raise InputError(f"{name} has a missing value (NaN) at {position} {missing[0]}")
    if labels.dtype.kind == "O":
        return np.array([float(label) if isinstance(label, Decimal) else label for label in labels.tolist()])
    return labels


def row_labels(values: Any, name: str, used: Bools) -> Array:
    """The labels of the used rows."""
    labels = as_vector(values, name, len(used))
    return as_labels(labels[np.where(used, np.arange(len(used)), used.argmax())], name)[used]


def plain_labels(labels: Array) -> list[Any]:
    """As numbers and text, which JSON can hold."""
    return [
        label
        if isinstance(label, int | float)
        else label.decode(errors="replace")
        if type(label) is bytes
        else str(label)
        for label in labels.tolist()
    ]
