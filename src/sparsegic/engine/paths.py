"""The penalized path of each structure, on the user's scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic._factored import Factors, svd
from sparsegic.data.prepare import Prepared
from sparsegic.engine.combinations import applicable
from sparsegic.errors import InputError
from sparsegic.models.norms import NO_COLUMNS
from sparsegic.results.path import Path
from sparsegic.solvers import Pool, Problem
from sparsegic.solvers.path import PenalizedPath
from sparsegic.solvers.penalties import Lasso
from sparsegic.solvers.proximal import ProximalPath
from sparsegic.terms.norms import Norm, NuclearNorm


class Fits(NamedTuple):
    """Arrays have a row a λ."""

    columns: Ints
    """Those that some fit uses. The covariates come last."""
    coefs: Floats
    """Of shape (λ, response, column)."""
    intercepts: Floats
    gaps: Floats
    converged: Bools
    factors: list[Factors] | None = None


class Solver(NamedTuple):
    lambda_max: float
    follow: Callable[[Floats], Fits]


def path_solver(prepared: Prepared, structure: str | Norm | None, penalty: Lasso, tolerance: float) -> Solver:
    if isinstance(structure, Norm):
        return _by_norm(prepared, structure, penalty, tolerance)
    name, *others = applicable(prepared, structure or "auto")
    if name == "low-rank-rows" or (others and structure):
        raise InputError("a path follows one norm; choose the structure 'sparse', 'rows' or 'low-rank'")
    problem = prepared.problem
    if name == "low-rank":
        return _by_norm(prepared, NuclearNorm(), penalty, tolerance)
    if name == "sparse" and len(problem.loss.y) > 1:
        return _stacked(
            [
                _by_units(problem.with_response(y[None] - problem.loss.offset), penalty, tolerance)
                for y in problem.loss.y
            ]
        )
    return _by_units(prepared.by_matrix_rows().problem if name == "rows" else problem, penalty, tolerance)


def _by_units(problem: Problem, penalty: Lasso, tolerance: float) -> Solver:
    pool = Pool(problem)
    path = PenalizedPath(pool, np.sqrt(problem.groups.sizes), penalty, tolerance)

    def follow(grid: Floats) -> Fits:
        solutions = list(path.follow(grid))
        slots = np.unique(np.concatenate([own.slots for own in solutions]))
        rows = pool.rows_of(slots)
        coefs = np.zeros((len(grid), problem.loss.width, len(rows)))
        for coef, own in zip(coefs, solutions, strict=True):
            coef[:, rows.searchsorted(pool.rows_of(own.slots))] = own.coef
        fixed_coefs, gaps, converged = map(
            np.array, zip(*((own.fixed_coef, own.gap, own.converged) for own in solutions), strict=True)
        )
        return Fits(*pool.scale.to_user(slots, coefs, fixed_coefs), gaps, converged)

    return Solver(path.lambda_max, follow)


def _stacked(solvers: list[Solver]) -> Solver:
    """The lasso on the entries of a matrix is one lasso for each response."""

    def follow(grid: Floats) -> Fits:
        parts = [solver.follow(grid) for solver in solvers]
        columns = np.unique(np.concatenate([part.columns for part in parts]))
        coefs = np.zeros((len(grid), len(parts), len(columns)))
        for response, part in enumerate(parts):
            coefs[:, response, columns.searchsorted(part.columns)] = part.coefs[:, 0]
        gaps, converged = np.sum([part.gaps for part in parts], 0), np.all([part.converged for part in parts], 0)
        return Fits(columns, coefs, np.hstack([part.intercepts for part in parts]), gaps, converged)

    return Solver(max(solver.lambda_max for solver in solvers), follow)


def _by_norm(prepared: Prepared, norm: Norm, penalty: Lasso, tolerance: float) -> Solver:
    if penalty != Lasso() or not prepared.problem.loss.family.fits_any_norm:
        raise InputError(f"the {norm.name} norm takes no other penalty, and a Gaussian, binomial or Poisson response")
    if prepared.schema.grouped:
        raise InputError(f"the {norm.name} norm does not select columns, so it has no use for groups")
    problem, low_rank = prepared.problem, isinstance(norm, NuclearNorm)
    operator, q = prepared.operator(low_rank), len(problem.loss.y)
    path = ProximalPath(problem, operator, norm, tolerance)
    free = np.setdiff1d(np.arange(prepared.schema.features.count), problem.kept)

    def follow(grid: Floats) -> Fits:
        fits, factors = [], []
        for solution in path.follow(grid):
            coef, shift = operator.to_user_scale(solution.coef)
            columns, values, intercept = problem.scale.to_user(NO_COLUMNS, np.zeros((q, 0)), solution.fixed_coef)
            if len(free):
                columns, values = np.r_[free, columns], np.hstack([coef.reshape(-1, q)[free].T, values])
            fits.append((values, intercept - shift, solution.gap, solution.converged))
            factors += [svd(coef)] if low_rank else []
        coefs, intercepts, gaps, converged = map(np.array, zip(*fits, strict=True))
        return Fits(columns, coefs, intercepts, gaps, converged, factors or None)

    return Solver(path.lambda_max, follow)


def follow_path(prepared: Prepared, solver: Solver, lambdas: Floats) -> Path:
    from scipy.sparse import csr_array

    order = np.argsort(-lambdas, kind="stable")
    fits, back = solver.follow(lambdas[order]), order.argsort()
    features, q = prepared.schema.features, fits.intercepts.shape[1]
    own, coefs = fits.columns < features.count, None
    if not features.sampled:
        point, response, place = ((fits.coefs != 0) & own).nonzero()
        entries = fits.coefs[point, response, place], (order[point], fits.columns[place] * q + response)
        coefs = csr_array(entries, (len(lambdas), features.count * q))
    intercepts, covariate_coefs = fits.intercepts[back], fits.coefs[..., ~own].mT[back]
    return Path(
        lambdas=lambdas,
        coefs=coefs,
        intercepts=intercepts if q > 1 else intercepts[:, 0],
        gaps=fits.gaps[back],
        converged=fits.converged[back],
        passes=prepared.passes,
        family=prepared.schema.response.family.name,
        parameters=prepared.schema.response.family.own_parameters(),
        shape=(*features.shape, q) if q > 1 else features.shape,
        covariate_coefs=covariate_coefs if q > 1 else covariate_coefs[..., 0],
        schema=prepared.schema,
        factors=fits.factors and [fits.factors[index] for index in back],
    )
