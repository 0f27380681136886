"""From a selection to the model file's records."""

from dataclasses import replace
from os import PathLike

from sparsegic.criteria import GIC, Calibrated, Pricing
from sparsegic.criteria.composite import PRICINGS
from sparsegic.criteria.resolve import CRITERIA
from sparsegic.data.features import Features
from sparsegic.data.vectors import plain_labels
from sparsegic.errors import InputError
from sparsegic.losses import FAMILIES
from sparsegic.results import model_file as file
from sparsegic.results.fitted import Fitted
from sparsegic.results.records import Candidate, Unit, Weights
from sparsegic.terms.derived import Curve, Term
from sparsegic.terms.hierarchy import Hierarchy


def save_selection(fit: Fitted, path: str | PathLike[str], weights: Weights | None = None) -> None:
    schema, family = fit.schema, fit.schema.response.family
    own_family = type(family) is not type(FAMILIES.get(family.name))
    classes = None if fit.classes is None else plain_labels(fit.classes)
    result = file.SelectionResult(
        model=_fit(fit.model),
        averaged=_fit(fit.averaged_model),
        candidates=[_fit(candidate) for candidate in fit.candidates],
        near_misses=[file.NearMiss(miss.name, miss.gain, miss.price, miss.multiplier) for miss in fit.near_misses],
        schema=file.Schema(
            features=_columns(schema.features),
            response=file.Response(family.name, classes, schema.response.names, schema.response.strata),
            covariates=None if schema.covariates is None else _columns(schema.covariates),
            kept=schema.kept.tolist(),
            grouped=schema.grouped,
            uses_offset=schema.uses_offset,
            terms=[_term(term) for term in schema.terms.members],
        ),
        criterion=_criterion(fit.pricing),
        pricing=next(name for name, kind in PRICINGS.items() if type(fit.pricing) is kind),
        own_family=own_family,
        family_settings={} if own_family else vars(family),
        structure=fit.structure,
        search=fit.search,
        findings=fit.findings,
        structures=dict(fit.structures),
        dependence=fit.dependence,
        passes=fit.passes,
        limits=fit.limits,
        uncorrected_size=fit.uncorrected_size,
        posterior=None if weights is None else _posterior(weights),
    )
    file.write(result, path)


def _posterior(weights: Weights) -> file.Posterior:
    groups = weights.groups
    return file.Posterior(
        columns=groups.columns.tolist(),
        starts=None if groups.single else groups.starts.tolist(),
        labels=None if groups.labels is None else list(map(str, groups.labels)),
        probabilities=weights.probabilities.tolist(),
        signals=[file.Signal(signal.units.tolist(), signal.coverages.tolist()) for signal in weights.signals],
        background_share=weights.background_share,
        limits=weights.limits,
    )


def _fit(model: Candidate) -> file.Fit:
    factors = model.factors
    return file.Fit(
        units=[_unit(unit) for unit in model.units],
        numbers=model.numbers,
        deviance=model.deviance,
        brought=None if model.brought is None else file.BroughtAlong(model.brought.numbers, model.brought.deviance),
        criterion=model.criterion,
        columns=model.columns.tolist(),
        coef=model.coef.tolist(),
        intercept=model.intercept.tolist(),
        separated=model.separated,
        n_selected=model.n_selected,
        rank=model.rank,
        factors=factors and (factors.left.tolist(), factors.singular_values.tolist(), factors.right.tolist()),
        baseline=model.baseline and file.Baseline(*(part.tolist() for part in model.baseline)),
    )


def _unit(unit: Unit) -> file.Unit:
    others = [file.Substitute(other.name, other.rise, other.equivalent) for other in unit.substitutes]
    return file.Unit(unit.name, unit.columns.tolist(), unit.size, unit.multiplier, unit.rise, others, unit.response)


def _term(term: Term) -> file.Curve | file.Pair:
    if isinstance(term, Curve):
        return file.Curve(term.column, term.knots.tolist(), term.mixing.tolist())
    return file.Pair((term.parents[0].tolist(), term.parents[1].tolist()), term.centres.tolist())


def _hierarchy(own: Hierarchy) -> file.Hierarchy:
    return file.Hierarchy(
        own.n_lines, own.kinds.tolist(), own.parents.tolist(), own.n_curves, own.n_pairs, own.n_kept, own.line_width
    )


def _columns(features: Features) -> file.Columns:
    encoding, markers = features.encoding, features.markers
    return file.Columns(
        shape=list(features.shape),
        names=None if features.names is None else list(features.names),
        prefix=features.prefix,
        sampled=features.sampled,
        encoding=file.Encoding(
            width=encoding.width,
            indicators=encoding.indicators,
            baselines=encoding.baselines,
            means=None if encoding.means is None else encoding.means.tolist(),
            transform=encoding.transform,
            untransformed=encoding.untransformed,
            gap_shares=encoding.gap_shares,
        ),
        markers=None
        if markers is None
        else file.Markers(
            chromosome=markers.chromosome.tolist(),
            position=markers.position.tolist(),
            counted_allele=markers.counted_allele.tolist(),
            other_allele=markers.other_allele.tolist(),
        ),
    )


def _criterion(pricing: Pricing) -> file.Criterion:
    rule, dims, sample, ranks = pricing.criterion, pricing.dims, pricing.dims.sample, pricing.dims.ranks
    if type(rule) is not type(CRITERIA.get(rule.name)) and type(rule) is not GIC:
        raise InputError("a result cannot be saved with a criterion class of your own")
    if isinstance(rule, GIC):
        rule = replace(rule, a_n=rule.rate(dims))
    dimensions = file.Dimensions(
        n=sample.n,
        draws=sample.draws,
        capacity=sample.capacity,
        scale=sample.scale,
        variance_bound=sample.variance_bound,
        balanced_n=sample.balanced_n,
        n_events=sample.n_events,
        inflation=dims.inflation,
        hierarchy=None if dims.hierarchy is None else _hierarchy(dims.hierarchy),
        n_units=dims.n_units,
        n_columns=dims.n_columns,
        n_fixed=dims.n_fixed,
        smallest_unit=dims.smallest_unit,
        largest_unit=dims.largest_unit,
        n_responses=dims.n_responses,
        exact_null=dims.exact_null,
        matrix=None if ranks is None else ranks.shape,
        fitted_by="factors" if ranks is None else ranks.fitted_by,
        sampled=ranks is not None and ranks.sampled,
        noise_gains=list(dims.noise_gains),
    )
    settings = file.as_json_values(_default_rule(rule)) if isinstance(rule, Calibrated) else vars(rule)
    return file.Criterion(rule.name, settings, dimensions, pricing.max_size)


def _default_rule(rule: Calibrated) -> file.DefaultRule:
    return file.DefaultRule(
        error_rate=rule.error_rate,
        multipliers=None if rule.multipliers is None else dict(rule.multipliers),
        dispersion=rule.dispersion,
        competitors=rule.competitors,
        by_structure={name: _default_rule(own) for name, own in rule.by_structure.items()},
    )
