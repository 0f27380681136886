"""`screen`: a quick cut of the candidates."""

from typing import Any

import numpy as np

from sparsegic._arrays import Ints
from sparsegic._threads import own_threads
from sparsegic.criteria import Calibrated, Dimensions, Pricing
from sparsegic.data.options import size_or_none, whole_number
from sparsegic.data.prepare import prepare
from sparsegic.engine.dependent import whiten_for_screening
from sparsegic.engine.loop import settle
from sparsegic.errors import InputError, option
from sparsegic.losses import Likelihood
from sparsegic.models.columns import PoolSteps
from sparsegic.models.working import working_problem
from sparsegic.results.screening import Screening
from sparsegic.screening import Request, screener
from sparsegic.search.thresholded import PrefixSearch
from sparsegic.solvers import Pool, Problem


@own_threads()
def screen(
    X: Any,
    y: Any,
    method: Any = "holp",
    size: int | str | None = None,
    *,
    threshold: float | None = None,
    family: str | Likelihood | None = None,
    groups: Any = None,
    keep: Any = None,
    covariates: Any = None,
    categorical: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    offset: Any = None,
    strata: Any = None,
    transform: str | None = None,
    min_expression: float | None = None,
    dependence: Any = "auto",
    ridge: float | None = None,
) -> Screening:
    """Score every column, and keep the best.

    Args:
        method: "sis", "holp", "ridge-holp", "spearman", "forward", "tilted", "isis", "preconditioned", or the p × n
            matrix or linear operator A of the scores A y.
        size: How many variables or groups to keep, or "criterion" for the number that minimizes the default
            criterion. By default about n − 1 columns' worth, or all that pass the threshold.
        threshold: What a score's size must exceed.
        ridge: The ridge of "ridge-holp"; by default the likeliest.

    The other arguments are those of `select`.
    """
    run = screener(method)
    threshold, ridge = size_or_none(threshold, "threshold"), size_or_none(ridge, "ridge")
    if ridge is not None and run is not screener("ridge-holp"):
        raise InputError(f"{option('ridge')} applies only with {option('method', 'ridge-holp')}")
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
        transform=transform,
        min_expression=min_expression,
    )
    prepared, notes, _ = whiten_for_screening(prepared, dependence, isinstance(method, str) and method != "spearman")
    problem, features, units = prepared.problem, prepared.schema.features, prepared.problem.groups
    if features.sampled:
        raise InputError("the entries of a matrix have no columns to screen")
    by_criterion = isinstance(size, str) and size == "criterion"
    most = max(int((problem.n - 1) * len(units) / max(len(units.columns), 1)), 1)
    if by_criterion:
        most = max(int(most / np.log(problem.n + 1)), 1)
    elif size is not None:
        most = whole_number(size, "size", 1)
    elif threshold is not None:
        most = len(units)
    pricing = Pricing(Calibrated(), Dimensions.of(problem))
    scores, best = run(Request(problem, pricing, most, -np.inf if threshold is None else threshold, ridge))
    if by_criterion:
        best = _best_prefix(problem, best)
    scores = problem.loss.to_user(scores) if problem.loss.width > 1 else scores
    spread = np.zeros((features.count, len(scores)))
    spread[units.columns] = scores.T
    labels = None if units.labels is None else [str(label) for label in units.labels[best]]
    passed = units.columns_of(best)
    name = method if isinstance(method, str) else "linear"
    return Screening(
        name,
        spread if len(scores) > 1 else spread[:, 0],
        passed[np.sort(np.unique(passed, return_index=True)[1])],
        labels,
        features,
        prepared.notes + notes,
        prepared.passes,
    )


def _best_prefix(problem: Problem, ranked: Ints) -> Ints:
    """The leading units that minimize the default criterion."""
    problem = working_problem(problem) if len(problem.loss.y) > 1 else problem
    pricing = Pricing(Calibrated(), Dimensions.of(problem))
    chosen = settle(PoolSteps(Pool(problem), pricing, lambda board: PrefixSearch(board, ranked))).units
    return ranked[: np.flatnonzero(np.isin(ranked, chosen)).max(initial=-1) + 1]
