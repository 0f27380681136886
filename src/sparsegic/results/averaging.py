"""Criterion-weighted averages of models, for prediction."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sparsegic._arrays import Floats, positions_in
from sparsegic._factored import Factored, svd
from sparsegic._threads import own_threads
from sparsegic.criteria import Calibrated, Pricing
from sparsegic.results.records import Candidate
from sparsegic.search.explorer import Explorer
from sparsegic.search.quadratic import Quadratic
from sparsegic.solvers.scaling import PoolScale

_TEMPERATURE = 2.0  # posterior weights would have 1, but prices set against false selection are too high for prediction
_WALKS, _STEPS = 16, 500
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True, eq=False)
class PoolAverage:
    """What it takes to average over all models in the pool later on. It holds no rows of X."""

    quadratic: Quadratic
    scale: PoolScale
    fixed_coef: Floats
    """Those of the quadratic's empty model."""


@own_threads()
def average_pool(parts: PoolAverage, model: Candidate, pricing: Pricing) -> Candidate:
    """For other losses than least squares, the average is on the expansion at the chosen model."""
    quadratic, scale = parts.quadratic, parts.scale
    if pricing.criterion.paper_scale or model.deviance <= quadratic.floor:
        return model
    if isinstance(rule := pricing.criterion, Calibrated):  # multipliers guard the error rate; only vetoes matter here
        vetoes = {unit: factor for unit, factor in (rule.multipliers or {}).items() if factor == math.inf}
        pricing = pricing.with_noise(vetoes, rule.dispersion)
    table = pricing.table(scale.units, np.diff(scale.starts), model.size, scale.columns.groups.overlap)
    coef = Explorer(quadratic, table).average(_TEMPERATURE, _WALKS, _STEPS)
    sizes = np.maximum.reduceat(np.abs(coef[0]), scale.starts[:-1])
    rows = positions_in(scale.starts, slots := np.flatnonzero(sizes > _NEGLIGIBLE * sizes.max()))
    fixed_coef = parts.fixed_coef - coef[:, rows] @ quadratic.give[rows]
    columns, coef, intercept = scale.to_user(slots, coef[:, rows], fixed_coef)
    selected = len(columns) - len(scale.columns.fixed_columns)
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
