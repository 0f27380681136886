"""Criterion-weighted averages of models, for prediction."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from sparsegic._factored import Factored, svd
from sparsegic._threads import own_threads
from sparsegic.criteria import Calibrated, Pricing
from sparsegic.results.records import Candidate
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.surrogate import Surrogate
from sparsegic.solvers import Fit, Pool

_TEMPERATURE = 2.0  # posterior weights would have 1, but prices set against false selection are too high for prediction
_WALKS, _STEPS = 16, 500
_NEGLIGIBLE = 1e-4


def pool_averager(board: Scoreboard, model: Candidate) -> Callable[[], Candidate]:
    """Put off the averaging until it is asked for, holding on to the pool but not to X."""
    pool = copy(board.pool)
    pool.problem = copy(pool.problem)
    pool.problem.columns = copy(pool.problem.columns)
    del pool.problem.columns.design
    return partial(_average_pool, pool, board.best, board.pricing, model)


@own_threads()
def _average_pool(pool: Pool, fit: Fit, pricing: Pricing, model: Candidate) -> Candidate:
    """Average over all models in the pool. For other losses than least squares, on the expansion at the best one."""
    if pricing.criterion.paper_scale or fit.deviance <= pool.problem.floor:
        return model
    if isinstance(rule := pricing.criterion, Calibrated):  # multipliers guard the error rate; only vetoes matter here
        vetoes = {unit: factor for unit, factor in (rule.multipliers or {}).items() if factor == math.inf}
        pricing = pricing.with_criterion(replace(rule, multipliers=vetoes))
    coef = Surrogate(pool, pricing, fit).average(_TEMPERATURE, _WALKS, _STEPS)
    sizes = np.maximum.reduceat(np.abs(coef[0]), pool.starts[:-1])
    slots = np.flatnonzero(sizes > _NEGLIGIBLE * sizes.max())
    coef = coef[:, pool.rows_of(slots)]
    fixed_coef = pool.problem.fit_fixed(coef @ pool.block[pool.rows_of(slots)], fit.fixed_coef)
    columns, coef, intercept = pool.to_user_scale(slots, coef, fixed_coef)
    selected = len(columns) - len(pool.problem.kept_block)
    return replace(model, units=[], numbers=[], columns=columns, coef=coef, intercept=intercept, n_selected=selected)


def average_candidates(model: Candidate, candidates: list[Candidate], report_scale: float) -> Candidate:
    """Average the stored candidates."""
    if report_scale != 1:  # the paper's criterion is on no likelihood scale
        return model
    weights = np.exp((model.criterion - np.array([c.criterion for c in candidates])) / (2 * _TEMPERATURE))
    pairs = [(float(w), c) for w, c in zip(weights / weights.sum(), candidates, strict=True) if w > 0]
    selected = np.unique(np.concatenate([c.support for _, c in pairs]))
    columns = np.r_[selected, model.columns[model.n_selected :]]
    coef, place = np.zeros((len(model.coef), len(columns))), {j: k for k, j in enumerate(columns.tolist())}
    for weight, candidate in pairs:
        coef[:, [place[j] for j in candidate.columns.tolist()]] += weight * candidate.coef
    terms: list[Factored] = [c.factors.factored() * weight for weight, c in pairs if c.factors is not None]
    factors = svd(sum(terms[1:], terms[0])) if terms else None
    intercept = np.sum([weight * c.intercept for weight, c in pairs], axis=0)
    return replace(
        model,
        units=[],
        numbers=[],
        columns=columns,
        coef=coef,
        intercept=intercept,
        n_selected=len(selected),
        factors=factors,
    )
