"""The penalized path of each structure, on the user's scale."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, starts_of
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


class Point(NamedTuple):
    columns: Ints
    coef: Floats
    intercept: Floats
    gap: float
    converged: bool
    factors: Factors | None = None


class Solver(NamedTuple):
    lambda_max: float
    follow: Callable[[Floats], Iterator[Point]]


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
    return Solver(
        path.lambda_max,
        lambda grid: (
            Point(*pool.scale.to_user(s.slots, s.coef, s.fixed_coef), s.gap, s.converged) for s in path.follow(grid)
        ),
    )


def _stacked(solvers: list[Solver]) -> Solver:
    """The lasso on the entries of a matrix is one lasso for each response."""

    def follow(grid: Floats) -> Iterator[Point]:
        for points in zip(*(solver.follow(grid) for solver in solvers), strict=True):
            columns = np.unique(np.concatenate([point.columns for point in points]))
            coef = np.zeros((len(points), len(columns)))
            for row, point in zip(coef, points, strict=True):
                row[columns.searchsorted(point.columns)] = point.coef[0]
            intercept = np.concatenate([point.intercept for point in points])
            yield Point(columns, coef, intercept, sum(p.gap for p in points), all(p.converged for p in points))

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

    def follow(grid: Floats) -> Iterator[Point]:
        for solution in path.follow(grid):
            coef, shift = operator.to_user_scale(solution.coef)
            columns, values, intercept = problem.scale.to_user(NO_COLUMNS, np.zeros((q, 0)), solution.fixed_coef)
            if len(free):
                columns, values = np.r_[free, columns], np.hstack([coef.reshape(-1, q)[free].T, values])
            factors = svd(coef) if low_rank else None
            yield Point(columns, values, intercept - shift, solution.gap, solution.converged, factors)

    return Solver(path.lambda_max, follow)


def assemble_path(prepared: Prepared, lambdas: Floats, points: list[Point]) -> Path:
    from scipy.sparse import csr_array

    features, q = prepared.schema.features, len(points[0].intercept)
    owns = [point.columns < features.count for point in points]
    coefs = None
    if not features.sampled:
        values = [point.coef[:, own].T.ravel() for point, own in zip(points, owns, strict=True)]
        places = [
            (point.columns[own, None] * q + np.arange(q)).ravel() for point, own in zip(points, owns, strict=True)
        ]
        starts = starts_of(np.array([len(row) for row in values]))
        coefs = csr_array((np.concatenate(values), np.concatenate(places), starts), (len(points), features.count * q))
        coefs.sort_indices()
        coefs.eliminate_zeros()
    intercepts = np.array([point.intercept for point in points])
    covariate_coefs = np.array([point.coef[:, ~own].T for point, own in zip(points, owns, strict=True)])
    return Path(
        lambdas=lambdas,
        coefs=coefs,
        intercepts=intercepts if q > 1 else intercepts[:, 0],
        gaps=np.array([point.gap for point in points]),
        converged=np.array([point.converged for point in points]),
        passes=prepared.passes,
        family=prepared.schema.response.family.name,
        parameters=prepared.schema.response.family.own_parameters(),
        shape=(*features.shape, q) if q > 1 else features.shape,
        covariate_coefs=covariate_coefs if q > 1 else covariate_coefs[..., 0],
        schema=prepared.schema,
        factors=[point.factors for point in points if point.factors is not None] or None,
    )
