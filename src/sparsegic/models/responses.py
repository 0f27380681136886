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
from sparsegic.models.working import ROWS_PER_RESPONSE, compression_note, working_problem
from sparsegic.results.assemble import Assembler
from sparsegic.results.records import Candidate, Unit
from sparsegic.results.selection import Selection
from sparsegic.solvers import Pool, Problem

_ALTERNATIONS = 4


def select_rows(prepared: Prepared, settings: Settings) -> Selection:
    problem = prepared.problem
    working = working_problem(problem, settings.rule.paper_scale)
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
        selected = len(columns) - len(self.problem.kept_block)
        return Candidate(units, numbers, deviance, value, columns, coef, intercept, False, selected, rank)


def rank_is_estimable(problem: Problem, settings: Settings) -> bool:
    """Whether least squares on all columns leaves enough rows to estimate the noise."""
    spare = problem.n - len(problem.fixed) - len(problem.groups.columns)
    return spare > min(len(problem.loss.y), problem.n // ROWS_PER_RESPONSE) + 2 and settings.n_candidates is None


def select_reduced_rank(prepared: Prepared, settings: Settings) -> Selection:
    problem = prepared.problem
    working = working_problem(problem, settings.rule.paper_scale)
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
    working, rows = working_problem(problem, settings.rule.paper_scale), rows or select_rows(prepared, settings)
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
