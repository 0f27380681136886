"""Models whose units are sets of columns."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Ints
from sparsegic.criteria import Calibrated, Pricing
from sparsegic.data.schema import Schema
from sparsegic.losses import Scaled
from sparsegic.models.settings import Settings, dimensions
from sparsegic.models.working import working_problem
from sparsegic.results.assemble import Assembler
from sparsegic.results.averaging import pool_averager
from sparsegic.results.selection import Selection
from sparsegic.screening import Request
from sparsegic.search.calibration import Calibration
from sparsegic.search.evidence import neutral_pricing, signal_remains
from sparsegic.search.exhaustive import exhaustive_search
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.stepwise import StepwiseSearch
from sparsegic.search.thresholded import path_search
from sparsegic.solvers import Pool, Problem
from sparsegic.solvers.nuisance import with_fitted_family

_MAX_REFITS = 4
_WEAK_EFFECTS = (
    "Taken together, the unselected columns are still clearly associated with the response. There may be many weak "
    "effects, none strong enough to select; for prediction, ridge regression may do better."
)


def search_columns(problem: Problem, settings: Settings) -> tuple[Scoreboard, StepwiseSearch | None]:
    """Run the chosen search, in turn with the family's own parameter if it has one.

    The second result is None where there was nothing to search.
    """
    board, stepwise = _search(problem, settings, None)
    for _ in range(_MAX_REFITS):
        pool, best, family = board.pool, board.best, problem.loss.family
        if not isinstance(family, Scaled) or not family.is_open or not best.model:
            break
        problem = with_fitted_family(problem, pool.block[best.rows], np.hstack([best.fixed_coef, best.coef]))
        if not family.shapes_loss:
            pool.problem = problem
            break
        board, stepwise = _search(problem, settings, pool.units)
        if set(board.pool.units[board.best.slots]) == set(pool.units[best.slots]):
            break
    return board, stepwise


def _search(problem: Problem, settings: Settings, seeds: Ints | None) -> tuple[Scoreboard, StepwiseSearch | None]:
    pricing = Pricing(settings.rule, dimensions(problem, settings.n_candidates), settings.max_size)
    board = Scoreboard(Pool(problem), pricing)
    calibration = Calibration(board, settings.correlation)
    if len(problem.groups) == 0 or pricing.dims.exact_null:
        return board, None
    stepwise = StepwiseSearch(board, calibration, settings.report)
    if settings.search == "auto" and pricing.max_units:
        if seeds is None and settings.screen is not None:
            seeds = settings.screen(Request(problem, neutral_pricing(pricing), stepwise.refill_size)).units
        stepwise.run(seeds, settings.max_rounds)
        return board, stepwise
    if settings.search == "path":
        path_search(board, calibration, settings.penalty, settings.lambdas, settings.threshold)
    elif settings.search == "exhaustive":
        exhaustive_search(board, calibration)
    stepwise.gather_rivals()
    return board, stepwise


def best_prefix(problem: Problem, ranked: Ints) -> Ints:
    """The leading units that minimize the default criterion."""
    problem = working_problem(problem) if len(problem.loss.y) > 1 else problem
    board = Scoreboard(Pool(problem), Pricing(Calibrated(), dimensions(problem)))
    calibration, fit, lengths = Calibration(board), board.best, {board.best.model: 0}
    for length in range(1, len(ranked) + 1):
        if board.pool.add(ranked[length - 1 : length]) and board.value(fit) < np.inf:
            fit = board.fit(tuple(range(len(board.pool))), fit)
            lengths[fit.model] = length
    board.restrict(set(lengths))
    while calibration.update():
        pass
    return ranked[: lengths[board.best.model]]


def select_columns(
    problem: Problem, schema: Schema, settings: Settings, structure: str, original: Problem | None = None
) -> Selection:
    board, stepwise = search_columns(problem, settings)
    findings = [_WEAK_EFFECTS] if stepwise and signal_remains(board, stepwise.totals) else []
    model, candidates, near_misses = Assembler(board, schema.features, original).assemble()
    schema = schema.with_family(board.pool.problem.loss.family)
    fit = Selection(model, candidates, near_misses, schema, board.pricing, structure, settings.search, findings)
    if original is not None or len(board.pool) == 0:
        return fit
    averager = pool_averager(board, model) if problem.loss.width == 1 else None
    return replace(fit, averager=averager, residuals=board.best.local(board.pool).pearson)
