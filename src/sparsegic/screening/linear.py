"""Any linear screener, from the user's matrix or operator A."""

from typing import Any

import numpy as np

from sparsegic.design import RowSubset
from sparsegic.errors import InputError
from sparsegic.screening.ranking import Ranking, Request


def linear(request: Request, operator: Any) -> Ranking:
    """A r, with r the empty model's residuals: the centred response, unless there are kept columns or weights."""
    problem = request.problem
    design, residual = problem.columns.design, problem.null.residual
    if isinstance(design, RowSubset):
        residual = design.pad(residual)
    shape = design.shape[1], residual.shape[1]
    if getattr(operator, "shape", None) != shape:
        raise InputError(f"a screener is a name, or a matrix or linear operator of the shape p × n, here {shape}")
    scores = np.asarray(operator @ residual.T, dtype=np.float64).T
    if not np.isfinite(scores).all():
        raise InputError("the screening matrix gave scores that are not finite")
    return request.rank(scores[:, problem.groups.columns])
