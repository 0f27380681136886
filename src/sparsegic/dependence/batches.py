"""Hidden batches, which move many columns and the response at once."""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import orthonormal, unit_length, without
from sparsegic.dependence.markers import marginal_statistics
from sparsegic.solvers import Problem

_MIN_COLUMNS = 50
_MOST = 5  # leading directions
_SAMPLED_VALUES, _MAX_COLUMNS = 250_000, 512
_MAX_ROWS, _GATE_COLUMNS = 3000, 2000
_INFLATED = 2.0  # the mean of the columns' marginal χ² statistics, below which no direction of X follows y
_POWER_STEPS = 3


def rival_directions(problem: Problem, selected: Floats, penalty: float) -> int:
    """How many leading directions of X explain the response as well as the selected columns, or 0."""
    if (
        len(problem.groups.distinct) < max(_MIN_COLUMNS, 4 * len(selected))
        or len(selected) == 0
        or not problem.loss.has_rows
    ):
        return 0
    if problem.columns.knows_products(problem.null.residual):  # then most data are dismissed without reading X again
        some = problem.groups.distinct[:: len(problem.groups.distinct) // _GATE_COLUMNS + 1]
        if marginal_statistics(problem.columns, some, problem).mean() < _INFLATED:
            return 0
    step = -(-problem.columns.n_rows // _MAX_ROWS)
    root, n = np.sqrt(problem.loss.weights[::step]), problem.sample.draws / step
    fixed = orthonormal(problem.fixed[:, ::step] * root)
    target = without(problem.null.residual[:, ::step] / root, fixed)
    length = np.linalg.norm(target) + 1e-300

    def adjusted(block: Floats) -> Floats:
        return unit_length(without(block[:, ::step] * root, fixed))

    sample = adjusted(problem.sampled_columns())
    if n * np.mean((sample @ target.T / length) ** 2) * len(target) < _INFLATED:
        return 0
    if (count := min(_SAMPLED_VALUES / problem.columns.n_rows, _MAX_COLUMNS)) > len(sample):
        sample = adjusted(problem.sampled_columns(count))
    leading = sample[:: -(-len(sample) // (2 * _MOST))]
    for _ in range(_POWER_STEPS):
        leading = orthonormal(leading @ sample.T @ sample)
    leading = np.linalg.svd(leading @ sample.T, full_matrices=False)[0].T @ leading

    def misfit(basis: Floats) -> float:
        return n * len(target) * float(np.log(np.sum(without(target, basis) ** 2) / length**2 + 1e-300))

    own = misfit(orthonormal(adjusted(selected))) + penalty / 2  # about what choosing them flatters them by
    counts = range(1, min(_MOST, len(leading)) + 1)
    return next((k for k in counts if misfit(leading[:k]) + k * len(target) * np.log(n) < own), 0)
