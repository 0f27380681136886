"""The choice of a model's size by cross-validation."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Floats
from sparsegic._threads import parallel_map
from sparsegic.criteria import CV, Calibrated
from sparsegic.data.folds import deal_folds, settled_dependence
from sparsegic.data.prepare import Prepared
from sparsegic.errors import InputError
from sparsegic.losses import Cox, Loss, bind
from sparsegic.models.dependent import linear_predictor, select_dependent
from sparsegic.models.settings import Settings
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection
from sparsegic.structures.norms import Norm

_LENIENT = Calibrated(error_rate=0.9, multipliers={})  # its candidates reach well past any size that predicts best


def select_validated(
    prepared: Prepared,
    on_rows: Callable[[Bools], Prepared],
    settings: Settings,
    rule: CV,
    structure: str | Norm,
    dependence: Any,
) -> Selection:
    """`on_rows` prepares the same data without the rows that are false."""
    if prepared.schema.features.sampled:
        raise InputError("criterion='cv' does not apply to the entries of a matrix")
    settings = replace(settings, rule=_LENIENT)
    whole = select_dependent(prepared, settings, structure, dependence)
    dependence, structure = settled_dependence(dependence, whole.dependence), _same(structure, whole)
    folds = deal_folds(prepared, dependence, rule.folds, np.random.default_rng(rule.seed))
    loss = prepared.problem.loss.with_family(whole.schema.response.family)

    def held_out(fold: int) -> Floats:
        """The deviance of all rows less that of the training rows, which also suits a partial likelihood."""
        fit = select_dependent(on_rows(folds != fold), settings, structure, dependence)
        own = (folds != fold)[prepared.used]
        trained = bind(loss.family, loss.data[:, own], loss.precision[own], loss.frequency[own], loss.offset[own])
        scale, errors = loss.weights[own].sum() / trained.n, []
        for candidate in whole.candidates:
            alike = max((c for c in fit.candidates if _size(c) <= _size(candidate)), key=_size, default=fit.model)
            eta = linear_predictor(prepared, alike)
            errors.append(_deviance(loss, eta) - scale * _deviance(trained, eta[:, own]))
        return np.array(errors)

    errors = np.sum(parallel_map(held_out, range(rule.folds)), axis=0) / loss.n
    candidates = [
        replace(candidate, criterion=error, units=[replace(u, rise=None, substitutes=[]) for u in candidate.units])
        for candidate, error in zip(whole.candidates, errors.tolist(), strict=True)
    ]
    best = min(candidates, key=lambda candidate: candidate.criterion)
    pricing = whole.pricing.with_criterion(rule)
    return replace(
        whole, model=best, candidates=candidates, near_misses=[], pricing=pricing, structures={}, averager=None
    )


def _deviance(loss: Loss, eta: Floats) -> float:
    """Cox's loss holds the mean predictor at zero, which no held-out row should be charged for."""
    return loss.at(eta - loss.average(eta) if isinstance(loss.family, Cox) else eta).deviance


def _same(structure: str | Norm, fit: Selection) -> str | Norm:
    return structure if isinstance(structure, Norm) else fit.structure


def _size(candidate: Candidate) -> tuple[int, int]:
    return candidate.rank or 0, candidate.size
