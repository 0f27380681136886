"""One column's effect by double selection (Belloni, Chernozhukov and Hansen, 2014).

A confounder that is weak for the outcome escapes a selection for the outcome, and biases the estimate all the same if
it is strong for the treatment. So controls are selected for each of the two, and the last fit has them all.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._linalg import orthonormal, unit_length, without
from sparsegic.criteria import Calibrated
from sparsegic.data.prepare import Prepared
from sparsegic.data.response import Response
from sparsegic.data.sources import read_sources
from sparsegic.data.vectors import plain_labels, row_labels
from sparsegic.design import Standardized
from sparsegic.engine.correction import Rows
from sparsegic.engine.structures import settle_selection
from sparsegic.errors import InputError, listed
from sparsegic.losses import Gaussian, Local, Loss, bind
from sparsegic.models.options import Options
from sparsegic.noise.jackknife import jackknife_variance
from sparsegic.results.effect import Effect
from sparsegic.results.text import DEPENDENCE_WORDS, plural
from sparsegic.solvers import Problem
from sparsegic.solvers.newton import newton

_LENIENT = Calibrated(0.5)  # for the treatment: a needless control costs little there, and a missed one biases
_DETERMINED = 1e-8  # of the treatment's variance
_UNBOUNDED = 1e4  # a variance of the log odds for each standard deviation of the treatment


class _Controls(NamedTuple):
    """What one selection chose."""

    names: list[str]
    block: Floats
    rows: Rows


def estimate_effect(prepared: Prepared, column: int, options: Options, level: float) -> Effect:
    """`column` is the treatment's, and is among the kept ones."""
    problem, loss = prepared.problem, prepared.problem.loss
    (name,), sources = prepared.schema.names_of(np.array([column]), True), read_sources(options.dependence, prepared)
    treatment, options = problem.columns.gather(np.array([column])), replace(options, dependence=sources)
    others = _without(prepared, column)
    beside = _select(prepared, options)
    # For classes, the rows that the outcome's model is least sure of say the most about the effect.
    weights = (
        loss.weights if loss.family.quadratic else _fit(loss, np.vstack([problem.fixed, beside.block]))[1].curvature
    )
    assigning = _select(_for_treatment(others, treatment, weights), replace(options, rule=_LENIENT))
    chosen = beside, _select(others, options), assigning

    root = np.sqrt(loss.weights / loss.n)
    basis = orthonormal(np.vstack([others.problem.fixed, *(own.block for own in chosen)]) * root)
    if np.sum((left := without(treatment * root, basis)) ** 2) < _DETERMINED:
        culprits = listed(assigning.names) if assigning.names else "the kept columns"
        raise InputError(f"{name!r} is determined by {culprits}, so its own effect cannot be told; leave those out")
    if problem.sample.capacity < len(basis) + 3:
        raise InputError(f"there are too few rows for the treatment and {plural(len(basis) - 1, 'control')}")
    coef, local = _fit(loss, block := np.vstack([left, basis]) / root)
    clusterings = [_cluster_numbers(labels, prepared) for labels in sources.labels]
    variance, df = _variance(block * local.root, local.pearson[0], loss, clusterings, beside.rows)
    estimate, error = np.array([coef[0], np.sqrt(variance)]) * problem.columns.factor[column]
    margin = float(stdtrit(df, (1 + level) / 2)) * error
    found = [DEPENDENCE_WORDS[kind] for kind in _beyond_clusters(beside.rows)]
    classes = prepared.schema.response.classes
    return Effect(
        treatment=name,
        estimate=float(estimate),
        standard_error=float(error),
        interval=(float(estimate - margin), float(estimate + margin)),
        p_value=float(2 * stdtr(df, -abs(estimate) / (error + 1e-300))),
        level=level,
        degrees_of_freedom=df,
        family=loss.family.name,
        classes=None if classes is None else plain_labels(classes),
        n=loss.n,
        n_clusters=min((int(own.max()) + 1 for own in clusterings), default=None),
        controls=list(dict.fromkeys(name for own in chosen for name in own.names)),
        n_candidates=len(problem.groups),
        notes=[f"The interval also allows for {' and '.join(found)} among the rows."] * bool(found) + prepared.notes,
    )


def _without(prepared: Prepared, column: int) -> Prepared:
    problem, kept = prepared.problem, prepared.problem.kept[prepared.problem.kept != column]
    problem = Problem(problem.columns, problem.groups, problem.loss, kept, problem.covariates)
    return replace(prepared, problem=problem, schema=replace(prepared.schema, kept=kept))


def _for_treatment(others: Prepared, treatment: Floats, weights: Floats) -> Prepared:
    problem, frequency = others.problem, others.problem.loss.frequency
    loss = bind(Gaussian(), treatment, weights / frequency + 1e-9, frequency, 0 * weights)
    columns = Standardized(problem.columns.design, loss.weights, response=treatment[0])
    extra = problem.covariates and Standardized(problem.covariates.design, loss.weights)
    schema = replace(others.schema, response=Response(loss.family), uses_offset=False)
    return replace(others, problem=Problem(columns, problem.groups, loss, problem.kept, extra), schema=schema)


def _select(prepared: Prepared, options: Options) -> _Controls:
    fit, rows = settle_selection(prepared, options)
    return _Controls([unit.name for unit in fit.units], rows.given.problem.columns.gather(fit.model.support), rows)


def _fit(loss: Loss, block: Floats) -> tuple[Floats, Local]:
    coef = newton(loss, block, np.zeros((1, len(block))), np.zeros(len(block))).coef
    return coef[0], loss.at(coef @ block)


def _cluster_numbers(labels: Array, prepared: Prepared) -> Ints:
    return np.unique(row_labels(labels, "dependence", prepared.used), return_inverse=True)[1]


def _beyond_clusters(rows: Rows) -> list[str]:
    return [kind for name in rows.names for kind in name.split("+") if kind != "clusters"]


def _variance(rooted: Floats, residual: Floats, loss: Loss, clusterings: list[Ints], rows: Rows) -> tuple[float, float]:
    """Of the first row's coefficient, with its degrees of freedom. Of several kinds of dependence, the worst counts."""
    controls = orthonormal(rooted[1:])
    own = without(rooted[:1], controls)
    least = 0.0 if loss.family.quadratic else 1 / (np.sum(own**2) + 1e-300)
    if least > _UNBOUNDED:
        raise InputError(
            "the treatment and its controls separate the classes, so the odds ratio has no finite estimate"
        )
    fit = np.vstack([unit_length(own), controls]), own[0] / np.sum(own**2), residual
    variances = [jackknife_variance(*fit, clusters, loss.frequency) for clusters in clusterings]
    if _beyond_clusters(rows) or not clusterings:
        variance, df = jackknife_variance(*fit, None, loss.frequency)
        inflations = [allowance.correlation.inflation(own)[0] for allowance in rows.applied]
        variances.append((variance * float(np.prod(inflations)) * rows.prepared.problem.inflation, df))
    variance, df = max(variances)
    # Near separation, residuals vanish and say nothing of the noise.
    return max(variance, float(least)), df
