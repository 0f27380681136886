"""From the response and the other arguments that have a value a row, to a loss."""

from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Floats
from sparsegic.data.offsets import check_offset
from sparsegic.data.response import Response, missing_responses, read_response
from sparsegic.data.vectors import row_vector, row_weights
from sparsegic.errors import InputError, option, worded
from sparsegic.losses import Loss, bind


def read_rows(
    n_rows: int, gaps_allowed: bool, family: Any, y: Any, sample_weight: Any, frequency: Any, offset: Any, strata: Any
) -> tuple[Response, Loss, Bools, list[str]]:
    """The response, its loss, the rows in use, and notes on those."""
    unanswered = missing_responses(y, n_rows) & gaps_allowed
    precision = row_weights(sample_weight, option("sample_weight"), n_rows, unanswered)
    counts = row_weights(frequency, option("frequency"), n_rows, unanswered)
    used = _rows_in_use(precision * ~unanswered, counts)
    response, values = read_response(y, family, strata, used, unanswered)
    offsets = row_vector(offset, option("offset"), n_rows, 0.0, ~used)[used]
    loss = bind(response.family, values, precision[used], counts[used], offsets)
    notes = [f"Rows dropped for having no response: {np.count_nonzero(unanswered):,}."] if unanswered.any() else []
    if response.names and unanswered.any():
        each = worded(python="select_each", command="--each")
        notes.append(f"A joint model needs every response in a row; {each} fits each on all the rows that it has.")
    if (
        family is None
        and response.names
        and len(values) <= 3
        and values.min() >= 0
        and np.isin(values[-1], (0, 1)).all()
    ):
        advice = worded(python="pass family='cox'", command="name the last with --event")
        notes.append(f"y was taken for {len(values)} Gaussian responses. For times and events, {advice}.")
    return response, loss, used, notes + check_offset(loss)


def _rows_in_use(precision: Floats, counts: Floats) -> Bools:
    if len(fractional := np.flatnonzero(counts != np.round(counts))):
        raise InputError(
            f"{option('frequency')} counts rows, but is fractional at row {fractional[0]}; "
            f"use {option('sample_weight')}"
        )
    used = (precision > 0) & (counts > 0)
    if not used.any():
        raise InputError("all weights are zero, or no row has a response")
    if counts[used].sum() < 2:
        raise InputError("there are too few rows: 1 sample")
    return used
