"""From the model file's records to a result."""

from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sparsegic._factored import Factors
from sparsegic.criteria import GIC, Calibrated, Criterion, Dimensions, Ranks
from sparsegic.criteria.composite import PRICINGS
from sparsegic.criteria.resolve import CRITERIA
from sparsegic.data.encoding import Encoding
from sparsegic.data.features import Features
from sparsegic.data.genotypes import Markers
from sparsegic.data.response import Response
from sparsegic.data.schema import Schema
from sparsegic.errors import InputError
from sparsegic.losses import FAMILIES, Baseline, Family, Likelihood, Sample, as_family
from sparsegic.results import model_file as file
from sparsegic.results.graph import Graph
from sparsegic.results.posterior import Posterior
from sparsegic.results.records import BroughtAlong, Candidate, NearMiss, Signal, Substitute, Unit, Weights
from sparsegic.results.selection import Selection
from sparsegic.terms import Groups
from sparsegic.terms.derived import Curve, Pair, Term, Terms
from sparsegic.terms.hierarchy import Hierarchy


def load(path: str | PathLike[str], family: Family | None = None) -> Any:
    """Read a saved Selection, Posterior or Graph. A fit of your own `family` needs it again: no code is stored."""
    name = Path(path).name
    try:
        result = file.read(path)
        if isinstance(result, file.GraphResult):
            if family is not None:
                raise InputError(f"{name} holds a graph, which has no family")
            return _graph(result.graph)
        if family is None and result.own_family:
            raise InputError(f"{name} was fitted with a family of your own; pass that to sparsegic.load, in Python")
        fit = _selection(result, family and as_family(family))
        return fit if result.posterior is None else Posterior(fit, _weights(result.posterior))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged, or is not a model file: {error}") from None


def _selection(result: file.SelectionResult, family: Likelihood | None) -> Selection:
    schema, response, criterion = result.schema, result.schema.response, result.criterion
    family = family or type(FAMILIES[response.family])(**result.family_settings)
    classes = None if response.classes is None else np.array(response.classes)
    return Selection(
        model=_candidate(result.model),
        candidates=[_candidate(fit) for fit in result.candidates],
        near_misses=[NearMiss(m.name, float(m.gain), float(m.price), float(m.multiplier)) for m in result.near_misses],
        schema=Schema(
            features=_features(schema.features),
            response=Response(family, classes, response.names, response.strata),
            covariates=None if schema.covariates is None else _features(schema.covariates),
            kept=np.array(schema.kept, np.int64),
            grouped=schema.grouped,
            uses_offset=schema.uses_offset,
            terms=Terms([_term(term) for term in schema.terms]),
        ),
        pricing=PRICINGS[result.pricing](_rule(criterion), _dimensions(criterion.dimensions), criterion.max_size),
        structure=result.structure,
        search=result.search,
        findings=result.findings,
        structures={name: float(value) for name, value in result.structures.items()},
        dependence=result.dependence,
        passes=result.passes,
        limits=result.limits,
        uncorrected_size=result.uncorrected_size,
        averaging=_candidate(result.averaged),
    )


def _weights(saved: file.Posterior) -> Weights:
    columns = np.array(saved.columns, np.int64)
    starts = np.arange(len(columns) + 1) if saved.starts is None else np.array(saved.starts, np.int64)
    labels = None if saved.labels is None else np.array(saved.labels)
    return Weights(
        groups=Groups(columns, starts, labels, len(set(saved.columns)) < len(columns)),
        probabilities=np.array(saved.probabilities, float),
        signals=[Signal(np.array(own.units, np.int64), np.array(own.coverages, float)) for own in saved.signals],
        background_share=saved.background_share,
        limits=saved.limits,
    )


def _candidate(fit: file.Fit) -> Candidate:
    return Candidate(
        units=[_unit(unit) for unit in fit.units],
        numbers=fit.numbers,
        deviance=float(fit.deviance),
        criterion=float(fit.criterion),
        columns=np.array(fit.columns, np.int64),
        coef=np.array(fit.coef, float),
        intercept=np.array(fit.intercept, float),
        separated=fit.separated,
        n_selected=fit.n_selected,
        rank=fit.rank,
        factors=None if fit.factors is None else Factors(*(np.array(part, float) for part in fit.factors)),
        baseline=None if fit.baseline is None else _baseline(fit.baseline),
        brought=None if fit.brought is None else BroughtAlong(fit.brought.numbers, float(fit.brought.deviance)),
    )


def _baseline(saved: file.Baseline) -> Baseline:
    return Baseline(np.array(saved.strata, np.int64), np.array(saved.times, float), np.array(saved.hazards, float))


def _unit(unit: file.Unit) -> Unit:
    return Unit(
        name=unit.name,
        columns=np.array(unit.columns, np.int64),
        size=unit.size,
        multiplier=float(unit.multiplier),
        rise=None if unit.rise is None else float(unit.rise),
        substitutes=[Substitute(other.name, float(other.rise), other.equivalent) for other in unit.substitutes],
        response=unit.response,
    )


def _features(columns: file.Columns) -> Features:
    encoding, markers = columns.encoding, columns.markers
    return Features(
        shape=tuple(columns.shape),
        names=columns.names,
        prefix=columns.prefix,
        sampled=columns.sampled,
        encoding=Encoding(
            width=encoding.width,
            indicators=encoding.indicators,
            baselines=encoding.baselines,
            means=None if encoding.means is None else np.array(encoding.means, float),
            transform=encoding.transform,
            untransformed=encoding.untransformed,
            gap_shares=encoding.gap_shares,
        ),
        markers=None
        if markers is None
        else Markers(
            chromosome=np.array(markers.chromosome, object),
            position=np.array(markers.position, np.int64),
            counted_allele=np.array(markers.counted_allele, object),
            other_allele=np.array(markers.other_allele, object),
        ),
    )


def _term(saved: file.Curve | file.Pair) -> Term:
    if isinstance(saved, file.Curve):
        return Curve(saved.column, np.array(saved.knots, float), np.array(saved.mixing, float))
    return Pair(tuple(np.array(own, np.int64) for own in saved.parents), np.array(saved.centres, float))


def _hierarchy(saved: file.Hierarchy) -> Hierarchy:
    kinds, parents = np.array(saved.kinds, np.int64), np.array(saved.parents, np.int64).reshape(-1, 2)
    return Hierarchy(saved.n_lines, kinds, parents, saved.n_curves, saved.n_pairs, saved.n_kept, saved.line_width)


def _rule(criterion: file.Criterion) -> Criterion:
    if criterion.name == Calibrated.name:
        return _default_rule(msgspec.convert(criterion.settings, file.DefaultRule, str_keys=True))
    return (GIC if criterion.name == GIC.name else type(CRITERIA[criterion.name]))(**criterion.settings)


def _default_rule(rule: file.DefaultRule) -> Calibrated:
    return Calibrated(
        error_rate=rule.error_rate,
        multipliers=None if rule.multipliers is None else {k: float(value) for k, value in rule.multipliers.items()},
        dispersion=rule.dispersion,
        competitors=rule.competitors,
        by_structure={name: _default_rule(own) for name, own in rule.by_structure.items()},
    )


def _dimensions(saved: file.Dimensions) -> Dimensions:
    return Dimensions(
        sample=Sample(
            saved.n, saved.draws, saved.capacity, saved.scale, saved.variance_bound, saved.balanced_n, saved.n_events
        ),
        n_units=saved.n_units,
        n_columns=saved.n_columns,
        n_fixed=saved.n_fixed,
        smallest_unit=saved.smallest_unit,
        largest_unit=saved.largest_unit,
        n_responses=saved.n_responses,
        exact_null=saved.exact_null,
        ranks=None if saved.matrix is None else Ranks(saved.matrix, saved.fitted_by, saved.sampled),
        noise_gains=tuple(saved.noise_gains),
        inflation=saved.inflation,
        hierarchy=None if saved.hierarchy is None else _hierarchy(saved.hierarchy),
    )


def _graph(graph: file.Graph) -> Graph:
    edges, precision = np.array(graph.edges, np.int64).reshape(-1, 2), np.diag(graph.precision.diagonal)
    precision[tuple(edges.T)] = precision[tuple(edges.T[::-1])] = graph.precision.on_edges
    rises = np.array(graph.rises, float)
    return Graph(graph.names, edges, precision, rises, float(graph.criterion), graph.n, graph.error_rate, graph.notes)
