"""Natural cubic splines with knots at a column's quantiles. Beyond the outer knots they are straight lines."""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._jit import kernel

_ROWS_FOR_FIVE_KNOTS = 100
_TAIL_ROWS, _TAIL_SHARES = 10, (0.025, 0.1)  # beyond an outer knot; with fewer, one far row would set the slope there


def knots_of(block: Floats, frequency: Floats) -> Floats:
    """For each row of the block, values that it takes. Ties repeat a knot, and a curve needs three distinct ones."""
    tail = np.clip(_TAIL_ROWS / (n := frequency.sum()), *_TAIL_SHARES)
    shares = np.array([tail, 0.25, 0.5, 0.75, 1 - tail])[:: 1 if n >= _ROWS_FOR_FIVE_KNOTS else 2]
    if (frequency == 1).all():
        return np.sort(block, axis=1)[:, np.ceil(shares * len(frequency)).astype(int) - 1]
    return np.quantile(block, shares, axis=1, weights=frequency, method="inverted_cdf").T


@kernel
def spline_basis(values: Floats, knots: Floats, basis: Floats) -> Floats:
    """Fill a row for each of the distinct, rising knots: the constant, the line, and then truncated cubics."""
    first, span = knots[0], knots[-1] - knots[0]
    last_inner = (knots[-2] - first) / span
    for i in range(len(values)):
        basis[0, i], basis[1, i] = 1.0, (values[i] - first) / span
    for k in range(len(knots) - 2):
        knot = (knots[k] - first) / span
        weight, slope = (1 - knot) / (1 - last_inner), 3 * (1 - knot) * (last_inner - knot)
        for i in range(len(values)):
            within = min(basis[1, i], 1.0)
            cubic = max(within - knot, 0.0) ** 3 - weight * max(within - last_inner, 0.0) ** 3
            basis[k + 2, i] = cubic + slope * (basis[1, i] - within)
    return basis
