"""A selection's own average of models. It has no rows of X, so it is over the units that the search had at hand."""

from dataclasses import dataclass, replace

import numpy as np

from sparsegic._arrays import Floats, positions_in, run_norms
from sparsegic._factored import Factored, svd
from sparsegic._linalg import solve_gram, submatrix
from sparsegic._threads import own_threads
from sparsegic.criteria import Pricing
from sparsegic.results.records import Candidate
from sparsegic.search.chains import Chains
from sparsegic.search.gibbs import Target
from sparsegic.search.prior import MANY, ModelPrior, Outside, typical_size
from sparsegic.search.quadratic import Quadratic
from sparsegic.search.term_prior import term_prior
from sparsegic.solvers.scaling import PoolScale

_NEGLIGIBLE = 1e-4
_VETO = 1e6


@dataclass(frozen=True, eq=False)
class PoolAverage:
    """What it takes to run the sampler later on."""

    quadratic: Quadratic
    scale: PoolScale
    fixed_coef: Floats
    """Those of the quadratic's empty model."""
    exact: bool
    """Whether the quadratic is the loss itself. If not, it holds only near the chosen model, whose units stay."""
    relatives: Floats | None = None
    """After a correction for kinship from X: each candidate column's share of what relatives have in common."""


@own_threads()
def average_pool(parts: PoolAverage, model: Candidate, pricing: Pricing) -> Candidate:
    quadratic, scale, dims = parts.quadratic, parts.scale, pricing.dims
    if pricing.criterion.paper_scale or model.deviance <= quadratic.floor:
        return model
    sizes, information = np.diff(scale.starts), float(quadratic.gram.diagonal().mean())
    groups, no_units = scale.columns.groups, scale.units[:0]
    multipliers = np.array([pricing.criterion.multiplier(unit) for unit in scale.units.tolist()])
    doubts = np.fmin(
        (multipliers - 1) * np.minimum(pricing.prices_beside(scale.units, sizes, no_units, 0), _VETO) / 2, _VETO
    )
    df, variance = (quadratic.scale, 0.0) if quadratic.logarithmic else (0.0, 1 / quadratic.scale)
    # The units that stay are profiled out, so that no prior shrinks them.
    staying, start = (
        (quadratic.centre[:0], quadratic.centre) if parts.exact else (quadratic.centre, quadratic.centre[:0])
    )
    held, doubts[staying] = positions_in(scale.starts, staying), _VETO
    give = solve_gram(submatrix(quadratic.gram, held), quadratic.gram[:, held])
    held_coef = solve_gram(submatrix(quadratic.gram, held), quadratic.score[:, held])
    gram, score = quadratic.gram - give @ quadratic.gram[held], quadratic.score - held_coef @ quadratic.gram[held]
    rss = np.array([quadratic.rss - np.vdot(held_coef, quadratic.score[:, held])])
    no_background = np.zeros((len(gram), 0)), np.zeros((1, 0))
    target = Target(gram, *no_background, score[None], rss, np.zeros(1), scale.starts, doubts, float(df), variance)
    target, lines = target._replace(terms=term_prior(groups, scale.units, staying)), sizes[scale.units < groups.n_lines]
    outside = Outside.of_noise(dims.n_units - len(lines), dims.n_units, typical_size(lines), 1)
    prior = ModelPrior(len(lines), outside, 1, information, not quadratic.logarithmic, MANY)
    chains = Chains(start, np.full(len(start), dims.sample.draws), 0, dims.sample.capacity)
    chains.burn_in(target, prior)
    coef = chains.run(target, prior, chains.affordable(target, ())).coef[0]
    coef[:, held] = held_coef - coef @ give
    norms = run_norms(coef, scale.starts)
    rows = positions_in(scale.starts, slots := np.flatnonzero(norms > _NEGLIGIBLE * norms.max()))
    fixed_coef = parts.fixed_coef - coef[:, rows] @ quadratic.give[rows]
    dense = None if parts.relatives is None else parts.relatives / scale.columns.factor[groups.distinct]
    return model.as_average(*scale.to_user(slots, coef[:, rows], fixed_coef, dense))


def average_candidates(model: Candidate, candidates: list[Candidate], report_scale: float) -> Candidate:
    """Average the stored candidates with the weights exp(−criterion/2)."""
    if report_scale != 1:  # the paper's criterion is on no likelihood scale
        return model
    weights = np.exp((model.criterion - np.array([c.criterion for c in candidates])) / 2)
    pairs = [(float(w), c) for w, c in zip(weights / weights.sum(), candidates, strict=True) if w > 0]
    selected = np.unique(np.concatenate([c.support for _, c in pairs]))
    columns = np.r_[selected, model.columns[model.n_selected :]]
    coef, place = np.zeros((len(model.coef), len(columns))), {j: k for k, j in enumerate(columns.tolist())}
    for weight, candidate in pairs:
        coef[:, [place[j] for j in candidate.columns.tolist()]] += weight * candidate.coef
    terms: list[Factored] = [c.factors.factored() * weight for weight, c in pairs if c.factors is not None]
    intercept = np.sum([weight * c.intercept for weight, c in pairs], axis=0)
    return replace(model.as_average(columns, coef, intercept), factors=svd(sum(terms[1:], terms[0])) if terms else None)
