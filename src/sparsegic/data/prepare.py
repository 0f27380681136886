"""From the arguments that the public functions share to a Problem."""

from typing import Any, NamedTuple

import numpy as np

from sparsegic.data.features import Features, read_features
from sparsegic.data.response import Response, read_response
from sparsegic.data.vectors import row_vector, row_weights
from sparsegic.design import RowSubset, Standardized
from sparsegic.errors import InputError
from sparsegic.losses import Family, Loss
from sparsegic.solvers import Problem
from sparsegic.structures import Groups


class Prepared(NamedTuple):
    problem: Problem
    features: Features
    response: Response


def prepare(
    X: Any,
    y: Any,
    *,
    family: str | Family | None,
    groups: Any,
    keep: Any,
    sample_weight: Any,
    frequency: Any,
    offset: Any,
    standardize: bool = True,
) -> Prepared:
    design, features = read_features(X)
    n_rows = design.shape[0]
    precision, counts = row_weights(sample_weight, "sample_weight", n_rows), row_weights(frequency, "frequency", n_rows)
    if len(fractional := np.flatnonzero(counts != np.round(counts))):
        raise InputError(f"frequency counts rows, but is fractional at row {fractional[0]}; use sample_weight")
    used = (precision > 0) & (counts > 0)
    if not used.any():
        raise InputError("all weights are zero")
    if counts[used].sum() < 2:
        raise InputError("there are too few rows: 1 sample")
    response, values = read_response(y, family, used)
    loss = Loss(
        response.family, values[:, used], precision[used], counts[used], row_vector(offset, "offset", n_rows, 0.0)[used]
    )
    labels, kept = features.group_labels(groups), features.locate(keep)
    design = design if used.all() else RowSubset(design, np.flatnonzero(used))
    columns = Standardized(design, loss.weights, features.names, rescale=standardize)
    candidate = columns.varies.copy()
    candidate[kept] = False
    return Prepared(Problem(columns, Groups.from_labels(labels, candidate), loss, kept), features, response)
