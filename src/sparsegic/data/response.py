"""The response: its family, and its labels where it has classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Bools, Floats
from sparsegic.data.vectors import as_labels, as_numbers, as_vector, is_missing
from sparsegic.errors import InputError, unknown
from sparsegic.losses import FAMILIES, Binomial, Family


@dataclass(frozen=True, eq=False)
class Response:
    family: Family
    classes: Array | None = None
    names: list[str] | None = None
    """Given only where there are several responses."""

    def decode(self, eta: Floats, labels: bool) -> Array:
        """From linear predictors, a row a response, to means or class labels."""
        if labels and self.classes is not None:
            return self.classes[(eta[0] > 0).astype(int)]
        return self.family.mean(eta[0] if self.names is None else eta.T)


def missing_responses(y: Any, n_rows: int) -> Bools:
    values = np.asarray(y)
    if values.ndim == 0 or len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(np.atleast_1d(values))} values")
    return is_missing(values).reshape(n_rows, -1).sum(axis=1) > 0


def read_response(y: Any, family: str | Family | None, used: Bools, dropped: Bools) -> tuple[Response, Floats]:
    """Choose the family if none is given, and code y as numbers with a row a response. Only `used` rows count."""
    if isinstance(family, str):
        if family.lower() not in FAMILIES:
            raise unknown("family", family, FAMILIES)
        family = FAMILIES[family.lower()]
    values = np.asarray(y)[np.where(dropped, used.argmax(), np.arange(len(used)))]  # a placeholder for dropped rows
    if values.ndim == 2 and values.shape[1] > 1:
        return _read_several(values, getattr(y, "columns", None), family or FAMILIES["gaussian"])
    values = as_labels(as_vector(values, "y", len(used)), "y")
    numeric = values.dtype.kind in "iuf"
    if numeric:
        as_numbers(values, "y")
    if family is None or isinstance(family, Binomial):
        classes = np.unique(values[used])
        if len(classes) == 2:
            return Response(family or FAMILIES["binomial"], classes), (values == classes[1]).astype(float)[None]
        if len(classes) == 1 and (family is not None or not numeric):
            raise InputError(f"y has only one class, {classes[0].item()!r}; two are needed")
        if not numeric or (family is not None and not 0 <= classes[0] <= classes[-1] <= 1):
            shown = ", ".join(map(repr, classes[:4].tolist())) + (", …" if len(classes) > 4 else "")
            raise InputError(f"y has {len(classes)} classes ({shown}), but the binomial family takes two")
    family = family or FAMILIES["gaussian"]
    numbers = as_numbers(values, "y")
    family.check(numbers)
    return Response(family), numbers[None]


def _read_several(y: Array, columns: Any, family: Family) -> tuple[Response, Floats]:
    if not family.quadratic:
        raise InputError(f"several responses must be Gaussian; fit {family.name} ones one at a time")
    values = as_numbers(y, "y")
    names = [f"y{j}" for j in range(values.shape[1])] if columns is None else [str(name) for name in columns]
    return Response(family, names=names), np.ascontiguousarray(values.T)
