"""A selection by any criterion. Cross-validation is the one that must select again on parts of the rows."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Bools, Floats
from sparsegic.criteria import CV, Calibrated
from sparsegic.data.sources import read_sources
from sparsegic.engine.structures import select_prepared
from sparsegic.errors import InputError, option
from sparsegic.models.options import Options
from sparsegic.resampling.inputs import Inputs
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection

_LENIENT = Calibrated(error_rate=0.9, multipliers={})  # its candidates reach well past any size that predicts best


def select_from(inputs: Inputs, options: Options) -> Selection:
    if isinstance(options.rule, CV):
        return _validated(inputs, replace(options, rule=_LENIENT), options.rule)
    return select_prepared(inputs.prepared, options)


def _validated(inputs: Inputs, options: Options, rule: CV) -> Selection:
    if inputs.prepared.schema.features.sampled:
        raise InputError(f"{option('criterion', 'cv')} does not apply to the entries of a matrix")
    whole = select_prepared(inputs.prepared, options)
    loss = inputs.prepared.problem.loss.with_family(whole.schema.response.family)
    structure = whole.structure if whole.structures else options.structure
    sources = read_sources(options.dependence, inputs.prepared).settled(whole.dependence)
    options = replace(options, structure=structure, dependence=sources)

    def errors_in(training: Inputs, held: Bools) -> Floats:
        fit, errors = select_prepared(training.prepared, options), []
        for candidate in whole.candidates:
            alike = max((c for c in fit.candidates if _size(c) <= _size(candidate)), key=_size, default=fit.model)
            errors.append(loss.held_out_deviance(loss.from_user(inputs.link(fit, alike)), held))
        return np.array(errors)

    errors = np.sum(inputs.across_folds(options.dependence, rule.folds, rule.seed, errors_in), axis=0) / loss.n
    candidates = [
        replace(candidate, criterion=error, units=[replace(u, rise=None, substitutes=[]) for u in candidate.units])
        for candidate, error in zip(whole.candidates, errors.tolist(), strict=True)
    ]
    best, pricing = min(candidates, key=lambda candidate: candidate.criterion), replace(whole.pricing, criterion=rule)
    return replace(
        whole, model=best, candidates=candidates, near_misses=[], pricing=pricing, structures={}, averaging=None
    )


def _size(candidate: Candidate) -> tuple[int, int]:
    return candidate.rank or 0, candidate.size
