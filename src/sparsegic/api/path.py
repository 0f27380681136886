"""`path`: penalized fits along a grid of λ."""

import math
from typing import Any

from sparsegic._threads import own_threads
from sparsegic.data.options import penalty_values, whole_number
from sparsegic.data.prepare import prepare
from sparsegic.engine.paths import follow_path, path_solver
from sparsegic.errors import InputError
from sparsegic.losses import Likelihood
from sparsegic.models.options import as_structure
from sparsegic.results.path import Path
from sparsegic.solvers.path import default_lambdas, default_ratio
from sparsegic.solvers.penalties import Lasso, as_penalty
from sparsegic.terms.norms import Norm


@own_threads()
def path(
    X: Any,
    y: Any,
    *,
    family: str | Likelihood | None = None,
    structure: str | Norm | None = None,
    groups: Any = None,
    keep: Any = None,
    covariates: Any = None,
    categorical: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    offset: Any = None,
    strata: Any = None,
    penalty: str | Lasso = "lasso",
    lambdas: Any = None,
    n_lambdas: int | None = None,
    min_ratio: float | None = None,
    standardize: bool = True,
    tolerance: float = 1e-6,
) -> Path:
    """Minimize mean loss + λ Σ √m_g ‖β_g‖ for each λ. The mean loss is RSS/2n, or the negative log-likelihood over n.

    Args:
        structure: "sparse", "rows", "low-rank" (the nuclear norm) or your own `Norm`. By default "low-rank" for
            matrix samples, and "rows" for several responses.
        penalty: "lasso", or in its place "adaptive", "scad", "mcp" or "elastic-net"; or `AdaptiveLasso`, `SCAD`, `MCP`
            or `ElasticNet` with settings of your own.
        lambdas: The values of λ, in any order. By default `n_lambdas` (50) of them, falling geometrically from the
            least that gives the empty model to `min_ratio` times that (0.05 if p ≥ n, otherwise 0.001).
        standardize: Whether β refers to columns of variance one. For a low rank, the rows and columns of matrix
            samples are scaled instead of their entries, and for your own norm all of X at once.
            Coefficients are returned on the scale of X.
        tolerance: How far the optimality conditions may be off, relative to λ; for a norm, the relative gap.

    The other arguments are those of `select`.
    """
    if not 0 < tolerance < 1 or not (min_ratio is None or 0 < min_ratio < 1):
        raise InputError("tolerance and min_ratio must lie strictly between 0 and 1")
    if lambdas is not None and (n_lambdas is not None or min_ratio is not None):
        raise InputError("n_lambdas and min_ratio make the default grid, so they have no use beside lambdas")
    structure, penalty = as_structure(structure) if structure else None, as_penalty(penalty)
    prepared = prepare(
        X,
        y,
        family=family,
        groups=groups,
        keep=keep,
        covariates=covariates,
        categorical=categorical,
        sample_weight=sample_weight,
        frequency=frequency,
        offset=offset,
        strata=strata,
        standardize=standardize,
    )
    solver = path_solver(prepared, structure, penalty, tolerance)
    if lambdas is None:
        ratio = min_ratio or default_ratio(prepared.problem.n, math.prod(prepared.schema.features.shape))
        lambdas = default_lambdas(
            solver.lambda_max, whole_number(50 if n_lambdas is None else n_lambdas, "n_lambdas", 1), ratio
        )
    return follow_path(prepared, solver, penalty_values(lambdas))
