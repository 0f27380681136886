"""Models whose units are sets of columns."""

from sparsegic.criteria import Pricing
from sparsegic.data.schema import Schema
from sparsegic.models.settings import Settings, dimensions
from sparsegic.results.assemble import Assembler
from sparsegic.results.selection import Selection
from sparsegic.screening import rank_units, run_screener
from sparsegic.search.calibration import Calibration
from sparsegic.search.evidence import signal_remains
from sparsegic.search.exhaustive import exhaustive_search
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.stepwise import StepwiseSearch
from sparsegic.search.thresholded import path_search
from sparsegic.solvers import Pool, Problem

_WEAK_EFFECTS = (
    "Taken together, the unselected columns are still clearly associated with the response. There may be many weak "
    "effects, none strong enough to select; for prediction, ridge regression may do better."
)


def search_columns(problem: Problem, settings: Settings) -> tuple[Scoreboard, StepwiseSearch | None]:
    """Run the chosen search. The second result is None where there was nothing to search."""
    pricing = Pricing(settings.rule, dimensions(problem, settings.n_candidates), settings.max_size)
    board = Scoreboard(Pool(problem), pricing)
    calibration = Calibration(board)
    if len(problem.groups) == 0 or pricing.dims.exact_null:
        return board, None
    stepwise = StepwiseSearch(board, calibration, settings.report)
    if settings.search == "auto" and pricing.max_units:
        scores = None if settings.screen == "auto" else run_screener(problem, settings.screen)
        seeds = None if scores is None else rank_units(problem.groups, scores, stepwise.refill_size)
        stepwise.run(seeds, settings.max_rounds)
        return board, stepwise
    if settings.search == "path":
        path_search(board, calibration, settings.lambdas, settings.threshold)
    elif settings.search == "exhaustive":
        exhaustive_search(board, calibration)
    stepwise.gather_rivals()
    return board, stepwise


def select_columns(
    problem: Problem, schema: Schema, settings: Settings, structure: str, original: Problem | None = None
) -> Selection:
    board, stepwise = search_columns(problem, settings)
    findings = [_WEAK_EFFECTS] if stepwise and signal_remains(board, stepwise.scores) else []
    model, candidates, near_misses = Assembler(board, schema.features, original).assemble()
    return Selection(model, candidates, near_misses, schema, board.pricing, structure, settings.search, findings)
