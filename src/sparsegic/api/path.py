"""`path`: penalized fits along a grid of λ."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sparsegic._arrays import starts_of
from sparsegic._threads import own_threads
from sparsegic.api.options import penalty_values, whole_number
from sparsegic.data.prepare import prepare
from sparsegic.errors import InputError
from sparsegic.losses import Family
from sparsegic.results.path import Path
from sparsegic.solvers import Pool
from sparsegic.solvers.path import GroupLassoPath, default_lambdas


@own_threads()
def path(
    X: Any,
    y: Any,
    *,
    family: str | Family | None = None,
    groups: Any = None,
    keep: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    offset: Any = None,
    lambdas: Any = None,
    n_lambdas: int = 50,
    min_ratio: float | None = None,
    standardize: bool = True,
    tolerance: float = 1e-6,
) -> Path:
    """Minimize mean loss + λ Σ √m_g ‖β_g‖ for each λ. The mean loss is RSS/2n, or the negative log-likelihood over n.

    Args:
        lambdas: The values of λ, in any order. By default `n_lambdas` of them, falling geometrically from the least
            that gives the empty model to `min_ratio` times that (0.05 if p ≥ n, otherwise 0.001).
        standardize: Whether β refers to columns of variance one. Coefficients are returned on the scale of X.
        tolerance: How far the optimality conditions may be off, relative to λ.

    The other arguments are those of `select`.
    """
    if not 0 < tolerance < 1 or not (min_ratio is None or 0 < min_ratio < 1):
        raise InputError("tolerance and min_ratio must lie strictly between 0 and 1")
    problem, features, response = prepare(
        X,
        y,
        family=family,
        groups=groups,
        keep=keep,
        sample_weight=sample_weight,
        frequency=frequency,
        offset=offset,
        standardize=standardize,
    )
    pool = Pool(problem)
    solver = GroupLassoPath(pool, np.sqrt(problem.groups.sizes), tolerance)
    if lambdas is None:
        ratio = min_ratio or (0.05 if len(problem.groups.columns) >= problem.n else 0.001)
        lambdas = default_lambdas(solver.lambda_max, whole_number(n_lambdas, "n_lambdas", 1), ratio)
    grid = penalty_values(lambdas)
    order = np.argsort(-grid, kind="stable")
    solved = list(solver.follow(grid[order]))
    solutions = [solved[i] for i in order.argsort()]
    columns, coefs, intercepts = zip(
        *(pool.to_user_scale(s.slots, s.coef, s.fixed_coef) for s in solutions), strict=True
    )
    starts = starts_of(np.array([len(row) for row in columns]))
    matrix = csr_array((np.hstack(coefs)[0], np.concatenate(columns), starts), shape=(len(grid), features.count))
    matrix.sort_indices()
    return Path(grid, matrix, np.concatenate(intercepts), np.array([s.gap for s in solutions]), response.family.name)
