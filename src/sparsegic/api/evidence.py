"""Functions that weigh a selection. Those that resample take the options of `select`, and a seed."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.special import betainc

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import orthonormalizer, unit_length
from sparsegic._threads import own_threads
from sparsegic.criteria import Calibrated, Dimensions, Pricing
from sparsegic.data.options import whole_number
from sparsegic.data.prepare import prepare
from sparsegic.dependence import Serial
from sparsegic.dependence.assumptions import own_inflation
from sparsegic.engine.dependent import whiten_for_screening
from sparsegic.errors import InputError
from sparsegic.resampling import splitting
from sparsegic.resampling.held_out import validate
from sparsegic.resampling.job import DATA_OPTIONS, Job, only, require_known
from sparsegic.results.evidence import Associations, Inference, Stability, Validation
from sparsegic.screening import SCREENERS, Request
from sparsegic.solvers import Problem

_SUBSAMPLE_PARTS = 5


@own_threads()
def associations(X: Any, y: Any, **options: Any) -> Associations:
    """The long list: each column's correlation with the empty model's residuals, by the usual t or F test.

    It takes `dependence` and the options of `select` that describe the data. It does not search, so it takes no others.
    """
    require_known(options, [*DATA_OPTIONS, "dependence"])
    prepared = prepare(X, y, **only(options, DATA_OPTIONS))
    rows = whiten_for_screening(prepared, options.get("dependence", "auto"), True)
    problem = rows.prepared.problem
    if len(problem.loss.y) > 1 or prepared.schema.features.sampled:
        raise InputError("associations are for the columns of X and one response")
    dims = Dimensions.of(problem)
    scores = SCREENERS["sis"](Request(problem, Pricing(Calibrated(), dims), 0)).scores
    scores = (
        orthonormalizer(problem.null_scatter / dims.n) @ scores
        if len(scores) > 1
        else scores / np.sqrt(problem.null_scatter / dims.n + 1e-300)
    )
    correlations = np.clip(np.linalg.norm(scores, axis=0) if len(scores) > 1 else scores[0], -1, 1)
    columns, firsts = np.unique(problem.groups.columns, return_index=True)
    order = np.argsort(-np.abs(correlations[firsts]), kind="stable")
    draws = dims.sample.draws / (_inflations(problem, columns[order]) if rows.unwhitened_order else 1.0)
    df = np.maximum(draws - dims.n_fixed - len(scores), 1)
    correlations = correlations[firsts[order]]
    p_values = betainc(df / 2, len(scores) / 2, np.maximum(1 - correlations**2, 1e-16))
    ranking = np.argsort(p_values, kind="stable")  # differs only where the columns have their own degrees of freedom
    order, correlations, p_values = order[ranking], correlations[ranking], p_values[ranking]
    q_values = np.minimum.accumulate((p_values * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return Associations(prepared.schema.names_of(columns[order], levels=True), correlations, p_values, q_values)


def _inflations(problem: Problem, columns: Ints) -> Floats:
    correlation, residuals = Serial().fit(problem.null.pearson), unit_length(problem.null.pearson[:1])
    return problem.columns.each_piece(
        lambda block: own_inflation(correlation, unit_length(block * problem.null.root), residuals), columns
    )


@own_threads()
def stability(X: Any, y: Any, subsamples: int = 50, *, seed: int = 0, **options: Any) -> Stability:
    """How often each unit is selected on four fifths of the rows."""
    count, job, rng = whole_number(subsamples, "subsamples", 1), Job(X, y, options), np.random.default_rng(seed)
    subsets = [job.folds(_SUBSAMPLE_PARTS, rng) > 0 for _ in range(count)]
    chosen = job.map("subsampling", lambda rows: [unit.name for unit in job.select(rows).units], subsets)
    counts = Counter(dict.fromkeys((unit.name for unit in job.fit.units), 0))
    counts.update(name for names in chosen for name in names)
    families = {unit.name: {unit.name, *(other.name for other in unit.substitutes)} for unit in job.fit.units}
    either = {name: sum(not family.isdisjoint(names) for names in chosen) / count for name, family in families.items()}
    return Stability(
        {name: times / count for name, times in counts.most_common()}, either, count, 1 - 1 / _SUBSAMPLE_PARTS
    )


@own_threads()
def split_inference(
    X: Any, y: Any, splits: int = 51, *, level: float = 0.95, seed: int = 0, **options: Any
) -> Inference:
    """P-values and intervals that stay valid after selection, provided that half the rows find all real effects."""
    if not 0 < level < 1:
        raise InputError(f"level must lie strictly between 0 and 1, not {level}")
    job = Job(X, y, options)
    if job.fit.coef.ndim > 1 or job.fit.structure != "sparse":
        raise InputError("p-values are for the variables or groups of a table and one response")
    return splitting.split_inference(job, whole_number(splits, "splits", 1), level, np.random.default_rng(seed))


@own_threads()
def cross_validate(
    X: Any, y: Any, folds: int = 10, *, averaged: bool = False, seed: int = 0, **options: Any
) -> Validation:
    """Held-out error of the selected model, the averaged one and a baseline, with all the work redone in each fold.

    `averaged` says whether the result's `scores` and `predicted` are the averaged model's or the selected one's.
    """
    return validate(Job(X, y, options), whole_number(folds, "folds", 2), seed, averaged)
