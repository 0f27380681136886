"""Models of one response whose units are not sets of columns: singular directions, or those of a user's norm."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._factored import Factored, Matrix, svd
from sparsegic.criteria import Calibrated, Pricing
from sparsegic.data.prepare import Prepared
from sparsegic.design.matrices import Operator, Sampling, Stack
from sparsegic.errors import InputError
from sparsegic.losses import Family, Likelihood, Scaled
from sparsegic.models.settings import Settings, dimensions
from sparsegic.results.records import Candidate, Unit
from sparsegic.results.selection import Selection
from sparsegic.search.ranks import RankSearch
from sparsegic.search.subspaces import noise_gains, subspace_search
from sparsegic.structures.norms import Norm, NuclearNorm

NO_COLUMNS = np.zeros(0, np.int64)


def fits_any_norm(family: Likelihood) -> bool:
    """The other families need the searches among columns."""
    return isinstance(family, Family) and not isinstance(family, Scaled)


def select_low_rank(prepared: Prepared, settings: Settings) -> Selection:
    """Trace regression and matrix completion."""
    problem, operator = prepared.problem, prepared.operator(low_rank=True)
    if isinstance(operator, Sampling):
        shape = len(np.unique(operator.rows)), len(np.unique(operator.columns))
    else:
        shape = int(operator.factor.any(axis=1).sum()), int(operator.factor.any(axis=0).sum())
    dims = replace(dimensions(problem), matrix=shape, n_units=min(shape), n_columns=shape[0] * shape[1])
    dims = replace(dims, sampled=isinstance(operator, Sampling))
    if settings.search == "path":
        pricing = Pricing(settings.rule, replace(dims, fitted_by="subspaces"), settings.max_size)
        found = subspace_search(problem, operator, NuclearNorm(), pricing, settings.lambdas, settings.threshold)
        zero = Factored.rank_zero(operator.shape)
        fits = {len(fit.components): (fit.coef(zero), fit.fixed_coef, fit.deviance) for fit in found}
    else:
        search = RankSearch(problem, operator, Pricing(settings.rule, dims, settings.max_size), settings.report)
        fits, pricing = dict(enumerate(search.run())), search.pricing
    candidates = [
        _candidate(prepared, operator, pricing, directions(pricing, rank), *fit) for rank, fit in fits.items()
    ]
    return choose(candidates, prepared, pricing, "low-rank", settings)


def select_by_norm(prepared: Prepared, settings: Settings, norm: Norm) -> Selection:
    problem, operator = prepared.problem, prepared.operator(low_rank=False)
    if not fits_any_norm(problem.loss.family):
        raise InputError(f"your own norm cannot be combined with the {problem.loss.family.name} family")
    if not isinstance(operator, Stack) or len(problem.loss.y) > 1 or settings.search == "exhaustive":
        raise InputError("select takes your own norm for one response and an array X, and searches along its path")
    gains = noise_gains(problem, operator, norm) if isinstance(settings.rule, Calibrated) else (0.0,)
    pricing = Pricing(settings.rule, replace(dimensions(problem), noise_gains=gains), settings.max_size)
    candidates = []
    for fit in subspace_search(problem, operator, norm, pricing, settings.lambdas, settings.threshold):
        units = [
            Unit(part.name, np.flatnonzero(np.any(part.directions, axis=0)), len(part.directions), 1.0)
            for part in fit.components
        ]
        coef = fit.coef(np.zeros(operator.shape))
        candidates.append(_candidate(prepared, operator, pricing, units, coef, fit.fixed_coef, fit.deviance))
    return choose(candidates, prepared, pricing, norm.name, settings)


def directions(pricing: Pricing, rank: int) -> list[Unit]:
    sizes = enumerate(pricing.dims.rank_sizes(rank))
    return [Unit(f"direction {k + 1}", NO_COLUMNS, size, pricing.criterion.multiplier(k)) for k, size in sizes]


def choose(
    candidates: list[Candidate], prepared: Prepared, pricing: Pricing, structure: str, settings: Settings
) -> Selection:
    best = min(candidates, key=lambda candidate: candidate.criterion)
    return Selection(best, candidates, [], prepared.schema, pricing, structure, settings.search)


def _candidate(
    prepared: Prepared,
    operator: Operator,
    pricing: Pricing,
    units: list[Unit],
    coef: Matrix,
    fixed_coef: Floats,
    deviance: float,
) -> Candidate:
    coef, shift = operator.to_user_scale(coef)
    columns, values, intercept = prepared.problem.to_user_scale(NO_COLUMNS, np.zeros((1, 0)), fixed_coef)
    numbers = list(range(len(units)))
    value = pricing.value(deviance, numbers, [unit.size for unit in units]) * pricing.report_scale
    candidate = Candidate(units, numbers, deviance, value, columns, values, intercept - shift, False, 0)
    if pricing.dims.matrix is not None:
        return replace(candidate, rank=len(units), factors=svd(coef, count=len(units)))
    selected = np.unique(np.concatenate([NO_COLUMNS, *(unit.columns for unit in units)]))
    selected = selected[~np.isin(selected, columns)]
    values = np.hstack([coef.ravel()[None, selected], values])
    return replace(candidate, columns=np.r_[selected, columns], coef=values, n_selected=len(selected))
