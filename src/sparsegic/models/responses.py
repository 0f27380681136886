"""Models of several responses that share their selected rows, their directions, or both."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import orthonormalizer
from sparsegic.criteria import Pricing
from sparsegic.criteria.composite import RowRankPricing
from sparsegic.data.prepare import Prepared
from sparsegic.models.columns import search_columns, select_columns
from sparsegic.models.norms import choose, directions
from sparsegic.models.settings import Settings, dimensions
from sparsegic.results.assemble import Assembler
from sparsegic.results.records import Candidate, Unit
from sparsegic.results.selection import Selection
from sparsegic.solvers import Pool, Problem

_ROWS_PER_RESPONSE = 4
_REDUNDANT = 1e-8
_ALTERNATIONS = 4


def working_problem(problem: Problem, settings: Settings) -> Problem:
    """The problem on uncorrelated combinations of the responses, so that log det can serve as the misfit.

    Where there are more responses than a quarter of the rows, the leading principal components stand in for them.
    They are functions of the total scatter alone, which leaves Wilks' and Roy's null laws as they are.
    """
    if settings.rule.paper_scale:
        return problem
    residual = problem.null.residual / problem.loss.weights
    scale = np.sqrt(np.einsum("ij,ij->i", problem.null.residual, residual))
    varies = scale > 1e-14 * np.sqrt(problem.loss.y**2 @ problem.loss.weights)
    if not varies.any():
        return problem.with_response(np.zeros((1, residual.shape[1])))
    root = np.sqrt(problem.loss.weights)
    _, values, components = np.linalg.svd(residual[varies] * root / scale[varies, None], full_matrices=False)
    count = min(
        np.count_nonzero(values**2 > _REDUNDANT), max(int(problem.n - len(problem.fixed)) // _ROWS_PER_RESPONSE, 1)
    )
    # This common scale keeps the determinant.
    typical = np.exp(np.log(values[:count]).mean() + np.log(scale[varies]).mean())
    return problem.with_response(components[:count] * typical / root, joint=True)


def compression_note(problem: Problem, working: Problem) -> list[str]:
    if len(working.loss.y) == len(problem.loss.y):
        return []
    return [
        f"The {len(problem.loss.y)} responses are collinear or too many for this many rows, so the search used their "
        f"{len(working.loss.y)} leading principal components. The coefficients are for all of them."
    ]


def select_rows(prepared: Prepared, settings: Settings) -> Selection:
    problem = prepared.problem
    working = working_problem(problem, settings)
    fit = select_columns(working, prepared.schema, settings, "rows", problem)
    return replace(fit, findings=fit.findings + compression_note(problem, working))


class ReducedRank:
    """Canonical correlations between some units and the working responses: the best fit of every rank at once."""

    def __init__(self, problem: Problem, working: Problem, units: Ints, logarithmic: bool) -> None:
        self.problem, self.working, self.pool = problem, working, Pool(working)
        self.pool.add(units)
        basis = orthonormalizer(self.pool.gram)
        left, values, self.combinations = np.linalg.svd(basis @ self.pool.null_score.T, full_matrices=False)
        self.n_columns, self.max_rank = len(basis), len(values)
        self._axes = left.T @ basis
        q, total = len(working.loss.y), max(working.null.deviance, working.floor)
        if logarithmic:  # the working responses are uncorrelated and of one size
            shares = np.maximum(1 - values**2 * q / total, 1e-10)
            self.deviances = total * np.exp(np.r_[0, np.log(shares).cumsum()] / q)
        else:
            self.deviances = np.maximum(total - np.r_[0, (values**2).cumsum()], 1e-10 * total)

    def candidate(self, rank: int, pricing: Pricing, units: list[Unit], numbers: list[int]) -> Candidate:
        """All the original responses, regressed on the first `rank` canonical predictors."""
        pool, axes = self.pool, self._axes[:rank]
        slots = np.arange(len(pool) if rank else 0)
        coef = (self.problem.null.residual @ (axes @ pool.block).T @ axes)[:, pool.rows_of(slots)]
        columns, coef, intercept = pool.to_user_scale(slots, coef, self.problem.null_coef)
        deviance = float(self.deviances[rank])
        value = pricing.value(deviance, numbers, [unit.size for unit in units], rank) * pricing.report_scale
        selected = int(self.problem.groups.sizes[pool.units[slots]].sum())
        return Candidate(units, numbers, deviance, value, columns, coef, intercept, False, selected, rank)


def rank_is_estimable(problem: Problem, settings: Settings) -> bool:
    """Whether least squares on all columns leaves enough rows to estimate the noise."""
    spare = problem.n - len(problem.fixed) - len(problem.groups.columns)
    return spare > min(len(problem.loss.y), problem.n // _ROWS_PER_RESPONSE) + 2 and settings.n_candidates is None


def select_reduced_rank(prepared: Prepared, settings: Settings) -> Selection:
    problem = prepared.problem
    working = working_problem(problem, settings)
    fits = ReducedRank(problem, working, np.arange(len(problem.groups)), not settings.rule.paper_scale)
    shape = fits.n_columns, len(working.loss.y)
    dims = replace(dimensions(working), matrix=shape, fitted_by="canonical", n_units=fits.max_rank, n_columns=shape[0])
    pricing = Pricing(settings.rule, dims, settings.max_size)
    values = [pricing.misfit(deviance) + pricing.rank_penalty(rank) for rank, deviance in enumerate(fits.deviances)]
    ranks = [rank for rank in range(min(int(np.argmin(values)) + 8, fits.max_rank) + 1) if values[rank] < np.inf]
    candidates = [fits.candidate(rank, pricing, directions(pricing, rank), list(range(rank))) for rank in ranks]
    return replace(
        choose(candidates, prepared, pricing, "low-rank", settings), findings=compression_note(problem, working)
    )


def select_rows_and_rank(prepared: Prepared, settings: Settings, rows: Selection | None = None) -> Selection:
    """Alternate between the rank that suits the rows, and the rows that suit that many response combinations."""
    problem = prepared.problem
    working, rows = working_problem(problem, settings), rows or select_rows(prepared, settings)
    pricing = RowRankPricing(rows.rule, rows.pricing.dims, settings.max_size)
    leaders: dict[int | None, tuple[Candidate, ReducedRank]] = {}

    def consider(model: Candidate) -> None:
        fits = ReducedRank(problem, working, np.array(model.numbers, np.int64), pricing.logarithmic)
        for rank in range(bool(model.units), fits.max_rank + 1):
            candidate = fits.candidate(rank, pricing, model.units, model.numbers)
            if candidate.criterion < (leaders[rank][0].criterion - 1e-6 if rank in leaders else np.inf):
                leaders[rank] = candidate, fits

    for model in rows.candidates:
        if model.size in (0, rows.model.size, rows.candidates[-1].size):
            consider(replace(model, units=[replace(unit, rise=None, substitutes=[]) for unit in model.units]))
    searched: set[tuple[int | None, ...]] = set()
    for _ in range(_ALTERNATIONS):
        ranked = [leader for rank, leader in leaders.items() if rank]
        best, fits = min(ranked, key=lambda leader: leader[0].criterion, default=leaders[0])
        if not best.rank or best.rank == len(working.loss.y) or (best.rank, *best.numbers) in searched:
            break
        searched.add((best.rank, *best.numbers))
        combined: Floats = fits.combinations[: best.rank] @ working.loss.y
        board, _ = search_columns(working.with_response(combined, working.joint), settings)
        consider(Assembler(board, prepared.schema.features).plain(board.best))
    candidates = [candidate for _, (candidate, _) in sorted(leaders.items())]
    return replace(
        choose(candidates, prepared, pricing, "low-rank-rows", settings), findings=compression_note(problem, working)
    )
