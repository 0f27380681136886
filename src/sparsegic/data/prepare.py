"""From the arguments that the public functions share to a Problem."""

import math
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints
from sparsegic._memory import require_room
from sparsegic.data.declared import read_declared, split_declared
from sparsegic.data.entries import Entries
from sparsegic.data.features import Encoded, Features, as_items, count_rows, read_features
from sparsegic.data.grouping import read_groups
from sparsegic.data.labels import aligned, labels_of
from sparsegic.data.response import Response
from sparsegic.data.rows import read_rows
from sparsegic.data.schema import Schema
from sparsegic.data.summary.ld import LD
from sparsegic.data.summary.rows import made_up_rows
from sparsegic.data.table import Table
from sparsegic.data.tables import as_table, in_memory
from sparsegic.data.unusable import Outcome
from sparsegic.dependence import Allowance, Correlation
from sparsegic.dependence.markers import MarkerPanel
from sparsegic.design import Dense, Design, RowSubset, Sparse, Standardized
from sparsegic.design.matrices import Sampling, Stack
from sparsegic.design.whitened import RowTransform, Whitened
from sparsegic.errors import InputError, option, worded
from sparsegic.losses import FAMILIES, Gaussian, Likelihood, Loss, as_family, bind
from sparsegic.losses.loss import MadeUpLoss
from sparsegic.solvers import Problem
from sparsegic.solvers.nuisance import fit_family
from sparsegic.terms import Groups

_WHITENING_WORK = 5e9  # multiplications, above which only gathered columns are whitened


@dataclass(frozen=True)
class Prepared:
    problem: Problem
    schema: Schema
    source: Design | Entries
    used: Bools
    standardize: bool
    encoded: Encoded
    encoded_covariates: Encoded | None
    notes: list[str]
    allowances: tuple[Allowance, ...] = ()
    whitening_cost: float = 0.0
    """Of one column, through all the whitenings so far."""
    other_markers: Ints | None = None
    """Where only some columns of X are candidates: those that show who is related."""

    @property
    def passes(self) -> float:
        return self.problem.columns.design.passes

    def by_matrix_rows(self) -> Prepared:
        """Matrix samples with each of their rows as a group. A table stays as it is."""
        problem, shape = self.problem, self.schema.features.shape
        if len(shape) == 1:
            return self
        labels = np.array([f"row {i}" for i in range(shape[0])]).repeat(shape[1])
        candidate = np.zeros(problem.columns.n_columns, bool)
        candidate[problem.groups.columns] = True
        regrouped = Problem(
            problem.columns,
            Groups.from_labels(labels, candidate),
            problem.loss,
            problem.kept,
            problem.covariates,
            inflation=problem.inflation,
        )
        return replace(self, problem=regrouped, schema=replace(self.schema, grouped=True))

    def whitened(self, correlation: Correlation) -> Prepared:
        """The Gaussian problem with independent rows of equal weight. Its coefficients are those of this one."""
        problem, loss, root = self.problem, self.problem.loss, np.sqrt(self.problem.loss.weights)
        transform = RowTransform(
            lambda block: correlation.whiten(block * root),
            lambda block: correlation.whiten_adjoint(block) * root,
            len(root),
            loss.weights / loss.weights.sum() if correlation.is_series else None,  # whitening hides its level
        )
        y = loss.y - loss.offset if loss.family.quadratic else problem.null.residual / loss.weights
        ones, mean = np.ones(len(root)), y.mean(axis=1, keepdims=True)
        white = bind(FAMILIES["gaussian"], transform.apply(y - mean) + mean, ones, ones, 0 * ones)
        cost = self.whitening_cost + correlation.cost
        costly = cost * problem.columns.n_columns > _WHITENING_WORK
        columns = Standardized(Whitened(problem.columns, transform, costly), ones, response=white.y[0])
        extra = problem.covariates and Standardized(Whitened(problem.covariates, transform), ones)
        return replace(
            self,
            problem=Problem(columns, problem.groups, white, problem.kept, extra),
            source=columns.design,
            used=ones > 0,
            whitening_cost=cost,
        )

    def inflated(self, factor: float) -> Prepared:
        problem = copy(self.problem)
        problem.inflation *= factor
        return replace(self, problem=problem)

    def on_rows(self, rows: Ints) -> Prepared:
        """A Gaussian problem on some of its rows."""
        problem, loss, used = self.problem, self.problem.loss, np.zeros_like(self.used)
        used[np.flatnonzero(self.used)[rows]] = True
        part = loss.on_rows(rows)
        columns = Standardized(RowSubset(problem.columns.design, rows), part.weights, response=part.y[0])
        extra = problem.covariates and Standardized(RowSubset(problem.covariates.design, rows), part.weights)
        return replace(self, problem=Problem(columns, problem.groups, part, problem.kept, extra), used=used)

    def marker_panel(self) -> MarkerPanel:
        """The rest of the file where X is part of a set of genotypes, and otherwise X."""
        genotypes = self.encoded.genotypes
        rest = genotypes.background() if genotypes and genotypes.background else None
        if rest is None:
            markers = self.problem.groups.distinct if self.other_markers is None else self.other_markers
            placed = self.schema.features.markers
            return MarkerPanel(self.problem.columns, markers, placed.chromosome[markers] if placed else None, "X")
        columns = _standardized(rest.values, None, self.used, self.problem.loss, True)
        markers = np.flatnonzero(columns.varies)
        return MarkerPanel(columns, markers, rest.markers.chromosome[markers], f"the rest of {rest.fileset.source}")

    def operator(self, low_rank: bool) -> Stack | Sampling:
        """X as a linear map, scaled only in ways that keep a low rank or, otherwise, any structure at all."""
        if isinstance(self.source, Entries):
            return Sampling(self.source.rows[self.used], self.source.columns[self.used], self.source.shape)
        columns, shape = self.problem.columns, self.schema.features.shape
        active = columns.varies.copy()
        active[self.problem.kept] = False
        variance = np.where(active, columns.deviation**2, 0.0).reshape(shape)
        factor: Array
        if low_rank and len(shape) == 1:
            factor = columns.factor * active
        elif low_rank:
            factor = _balance(variance) if self.standardize else _balance(variance) > 0
        else:
            factor = active.reshape(shape) / (np.sqrt(variance.mean()) if self.standardize and active.any() else 1.0)
        if isinstance(self.source, Sparse):
            raise InputError("this norm needs X as a dense array")
        rows = None if self.used.all() else np.flatnonzero(self.used)
        if isinstance(self.source, Dense):
            values = self.source.values.reshape(-1, *shape)
        else:
            require_room(
                2 * math.prod(self.source.shape), "this norm needs X as a dense array, which", "use fewer columns"
            )
            values = self.source.read(np.arange(columns.n_columns)).T.copy().reshape(-1, *shape)
        return Stack(values, rows, columns.mean.reshape(shape), factor.astype(float), len(self.problem.loss.y))


def _balance(variance: Floats) -> Floats:
    """Factors aᵢ·bⱼ that give every row and column of the samples a mean variance of about one."""
    rows, columns = np.ones(len(variance)), np.ones(variance.shape[1])
    for _ in range(10):
        rows = _reciprocal(variance @ columns / len(columns))
        columns = _reciprocal(rows @ variance / len(rows))
    return np.sqrt(np.outer(rows, columns))


def _reciprocal(values: Floats) -> Floats:
    return np.divide(1.0, values, np.zeros(len(values)), where=values > 0)


def prepare(
    X: Any,
    y: Any,
    *,
    family: str | Likelihood | None = None,
    groups: Any = None,
    keep: Any = None,
    covariates: Any = None,
    categorical: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    offset: Any = None,
    strata: Any = None,
    transform: str | None = None,
    min_expression: float | None = None,
    standardize: bool = True,
) -> Prepared:
    if isinstance(X, LD):
        about_rows = covariates, as_items(categorical) or None, sample_weight, frequency, offset, strata, transform
        if any(value is not None for value in (*about_rows, min_expression)):
            raise InputError(f"summary statistics have no rows, and take only {option('keep')} and {option('groups')}")
        return _prepare_summary(X, y, family, groups, keep)
    covariates = covariates if covariates is None or isinstance(covariates, Encoded) else as_table(covariates)
    declared, declared_covariates = split_declared(categorical, covariates)
    X = X if isinstance(X, Encoded | Entries) else read_declared(X, declared)
    given = {"y": y, "covariates": covariates, "sample_weight": sample_weight, "frequency": frequency}
    given |= {"offset": offset, "strata": strata}
    labels = X.labels if isinstance(X, Encoded) and X.labels is not None else labels_of(X, *given.values())
    ordered = {name: aligned(values, labels, name) for name, values in given.items()}
    moved = [name for name in given if ordered[name] is not given[name]]
    notes = [f"Matched to the rows by their index, which lists them differently: {', '.join(moved)}."] if moved else []
    covariates = ordered.pop("covariates")
    response, loss, used, row_notes = read_rows(count_rows(X), _allows_gaps(X), family, **ordered)
    encoded, columns = _read_columns(
        X, used, loss, standardize, keep, transform, min_expression, response.outcomes(loss.data)
    )
    encoded, features = encoded._replace(labels=labels), encoded.features
    notes += row_notes + encoded.notes
    if response.headings is not None and len(features.shape) > 1:
        raise InputError("several responses or classes need an X with rows and columns only")
    if len(features.shape) > 1 and (groups is not None or keep is not None):
        raise InputError(
            f"{option('groups')} and {option('keep')} name columns, which matrix samples do not have; pass "
            f"{worded(python='covariates', command='the name of another array')} instead"
        )
    extra, extra_features, beside = None, None, _read_covariates(covariates, declared_covariates, used)
    if beside is not None:
        notes += [f"Covariates: {note}" for note in beside.notes]
        extra_features = replace(beside.features, prefix="covariate")
        extra = _standardized(beside.design, extra_features.names_of(np.arange(extra_features.count)), used, loss, True)
    kept, units, group_notes = read_units(features, columns, groups, keep)
    problem = fit_family(Problem(columns, units, loss, kept, extra)).problem
    response = replace(response, family=problem.loss.family)
    schema = Schema(features, response, extra_features, kept, groups is not None, bool(loss.offset.any()))
    source = X if isinstance(X, Entries) else encoded.design
    return Prepared(problem, schema, source, used, standardize, encoded, beside, notes + group_notes)


def _prepare_summary(ld: LD, y: Any, family: Any, groups: Any, keep: Any) -> Prepared:
    gaussian = Gaussian()
    if not as_family(family or gaussian).quadratic:
        raise InputError(f"summary statistics take no {option('family')}; those of cases and controls work as they are")
    X, response, n, inflation = made_up_rows(ld, y)
    X, ones = X._replace(design=X.design.metered()), np.ones(len(response))
    loss = MadeUpLoss(gaussian, response[None], ones, ones * n / len(ones), 0 * ones)
    columns = Standardized(X.design, loss.weights, response=response)
    kept, units, group_notes = read_units(X.features, columns, groups, keep)
    schema = Schema(X.features, Response(gaussian), None, kept, groups is not None, False)
    problem = Problem(columns, units, loss, kept, inflation=inflation)
    return Prepared(problem, schema, X.design, ones > 0, True, X, None, X.notes + group_notes)


def read_units(features: Features, columns: Standardized, groups: Any, keep: Any) -> tuple[Ints, Groups, list[str]]:
    """The kept columns, the candidates, and notes on those."""
    kept, candidate = features.locate(keep), columns.varies.copy()
    candidate[kept] = False
    return kept, *read_groups(features, groups, candidate)


def _allows_gaps(X: Table | Encoded | Entries) -> bool:
    return X.fills_gaps if isinstance(X, Table) else isinstance(X, Encoded) and X.features.encoding.means is not None


def _read_covariates(covariates: Any, categorical: list[str], used: Bools) -> Encoded | None:
    if covariates is None or isinstance(covariates, Encoded):
        return covariates
    table = in_memory(read_declared(covariates, categorical), "covariates")
    if count_rows(table) != len(used) or table.values.ndim > 2:
        raise InputError(f"X has {len(used)} rows but covariates has the shape {table.values.shape}")
    return read_features(table, used, np.ones(table.shape[1], bool))


def _read_columns(
    X: Table | Encoded | Entries,
    used: Bools,
    loss: Loss,
    rescale: bool,
    keep: Any,
    transform: str | None,
    least: float | None,
    outcomes: list[Outcome],
) -> tuple[Encoded, Standardized]:
    def read(source: Table | Encoded | Entries) -> tuple[Encoded, Standardized]:
        encoded = read_features(source, used, keep, transform, least, outcomes)
        encoded, features = encoded._replace(design=encoded.design.metered()), encoded.features
        names = features.names if features.width == features.count else features.names_of(np.arange(features.count))
        return encoded, _standardized(encoded.design, names, used, loss, rescale)

    plain = used.all() and not loss.weighted and transform is None and least is None
    if plain and isinstance(X, Table) and X.fills_gaps and isinstance(X.values, np.ndarray) and not X.text:
        with suppress(InputError):  # most tables have no gap, and this pass both shows that and gives their means
            encoded, columns = read(replace(X, presumed_complete=True))
            features = replace(encoded.features, encoding=replace(encoded.features.encoding, means=columns.mean))
            return encoded._replace(features=features), columns
    return read(X)


def _standardized(design: Design, names: Any, used: Bools, loss: Loss, rescale: bool) -> Standardized:
    subset = design if used.all() else RowSubset(design, np.flatnonzero(used))
    return Standardized(subset, loss.weights, names, rescale=rescale, response=loss.y[0])
