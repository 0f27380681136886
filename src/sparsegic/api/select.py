"""`select`: the main job."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from sparsegic._threads import own_threads
from sparsegic.api.options import penalty_values, whole_number
from sparsegic.criteria import CriterionLike, Dimensions, Pricing, as_criterion
from sparsegic.data.prepare import prepare
from sparsegic.errors import InputError, unknown
from sparsegic.losses import Binomial, Family
from sparsegic.results.assemble import Assembler
from sparsegic.results.selection import Selection
from sparsegic.screening import SCREENERS, rank_units, run_screener
from sparsegic.search.calibration import Calibration
from sparsegic.search.evidence import signal_remains
from sparsegic.search.exhaustive import exhaustive_search
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.stepwise import StepwiseSearch
from sparsegic.search.thresholded import path_search
from sparsegic.solvers import Pool, Problem

_SEARCHES = ("auto", "path", "exhaustive")
_WEAK_EFFECTS = (
    "Taken together, the unselected columns are still clearly associated with the response. There may be many weak "
    "effects, none strong enough to select; for prediction, ridge regression may do better."
)


@own_threads()
def select(
    X: Any,
    y: Any,
    *,
    family: str | Family | None = None,
    groups: Any = None,
    keep: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    offset: Any = None,
    error_rate: float | None = None,
    criterion: CriterionLike = "default",
    max_size: int | None = None,
    n_candidates: int | None = None,
    search: str = "auto",
    screen: str = "auto",
    lambdas: Any = None,
    threshold: float | None = None,
    progress: bool | Callable[[str], None] = False,
) -> Selection:
    """Select the smallest set of variables or groups that the data support.

    Args:
        X: An n × p array or data frame. It is not changed.
        y: The response.
        family: "gaussian", "binomial" or "poisson". By default binomial if y has two values, otherwise Gaussian.
        groups: A label for each column, or a mapping from column names to labels. A group is selected whole.
        keep: Names or indices of columns that are always in the model, unpenalized.
        sample_weight: Relative precisions. Their scale does not matter, and a zero removes the row.
        frequency: How many identical observations each row stands for.
        offset: A known term of the linear predictor.
        error_rate: The chance of adding any irrelevant unit to the true model; by default min(0.05, 1/√n).
        criterion: "default", "aic", "bic", "ebic", "hbic", "ricc", "theory", a number or function for the paper's
            a_n, or a Criterion such as another result's `rule`.
        max_size: The most units that a model may have.
        n_candidates: The original number of candidate units, if X has been screened already.
        search: "auto" (path and stepwise), "path" (the paper's procedure) or "exhaustive".
        screen: The screener that fills the first pool of the "auto" search. Later passes can add any column.
        lambdas: For search="path", the values of λ to use.
        threshold: For search="path", the ξ that a unit's standardized norm must exceed; by default each is tried.
        progress: True to report to standard error, or a function that takes each message.
    """
    rule = as_criterion(criterion, error_rate)
    _check_search(search, screen, lambdas, threshold)
    grid = None if lambdas is None else np.sort(penalty_values(lambdas))[::-1]
    cap = None if max_size is None else whole_number(max_size, "max_size", 0)
    problem, features, response = prepare(
        X, y, family=family, groups=groups, keep=keep, sample_weight=sample_weight, frequency=frequency, offset=offset
    )
    board = Scoreboard(Pool(problem), Pricing(rule, dimensions(problem, n_candidates), cap))
    calibration, findings = Calibration(board), []
    if len(problem.groups) and not board.pricing.dims.exact_null:
        stepwise = StepwiseSearch(board, calibration, _reporter(progress))
        if search == "auto" and board.pricing.max_units:
            scores = None if screen == "auto" else run_screener(problem, screen)
            stepwise.run(None if scores is None else rank_units(problem.groups, scores, stepwise.refill_size))
        else:
            if search == "path":
                path_search(board, calibration, grid, threshold)
            elif search == "exhaustive":
                exhaustive_search(board, calibration)
            stepwise.gather_rivals()
        findings += [_WEAK_EFFECTS] if signal_remains(board, stepwise.scores) else []
    model, candidates, near_misses = Assembler(board, features).assemble()
    return Selection(
        model=model,
        candidates=candidates,
        near_misses=near_misses,
        features=features,
        response=response,
        kept=problem.kept,
        grouped=groups is not None,
        pricing=board.pricing,
        search=search,
        uses_offset=bool(problem.loss.offset.any()),
        findings=findings,
    )


def dimensions(problem: Problem, n_candidates: int | None) -> Dimensions:
    groups, null = problem.groups, problem.null
    n_units = len(groups) if n_candidates is None else whole_number(n_candidates, "n_candidates", len(groups))
    binomial = isinstance(problem.loss.family, Binomial)
    variance = float(np.sum(null.residual**2 / problem.loss.weights)) / problem.n
    return Dimensions(
        n=problem.n,
        n_units=n_units if len(groups) else 0,
        n_columns=len(groups.columns) * n_units // max(len(groups), 1),
        n_fixed=len(problem.fixed),
        smallest_unit=int(groups.sizes.min()) if len(groups) else 1,
        largest_unit=int(groups.sizes.max(initial=1)),
        unknown_variance=problem.loss.family.quadratic,
        variance_bound=0.25 if binomial else max(variance, 1e-300),
        exact_null=null.deviance <= problem.floor,
        balanced_n=4 * float(null.curvature.sum()) if binomial else None,
    )


def _check_search(search: str, screen: str, lambdas: Any, threshold: float | None) -> None:
    if search not in _SEARCHES:
        raise unknown("search", search, _SEARCHES)
    if screen not in ("auto", *SCREENERS):
        raise unknown("screener", screen, ("auto", *SCREENERS))
    if search != "path" and (lambdas is not None or threshold is not None):
        raise InputError("lambdas and threshold apply only with search='path'")
    if search != "auto" and screen != "auto":
        raise InputError(f"search={search!r} uses every column, so it takes no screener")
    if threshold is not None and not threshold >= 0:
        raise InputError(f"threshold must be zero or positive, not {threshold}")


def _reporter(progress: bool | Callable[[str], None]) -> Callable[[str], None]:
    if callable(progress):
        return progress
    return lambda message: print(message, file=sys.stderr) if progress else None
