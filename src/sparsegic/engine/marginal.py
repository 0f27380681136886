"""Each column on its own: its test, its effect and its standard error, corrected as a selection would be."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc, betaln, log_ndtr

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import COLLINEAR, orthonormalizer, solve_gram, unit_length
from sparsegic._threads import split
from sparsegic.data.prepare import Prepared
from sparsegic.dependence import Serial
from sparsegic.dependence.assumptions import own_inflation
from sparsegic.design.calls import Calls
from sparsegic.engine.dependent import whiten_for_screening
from sparsegic.errors import InputError
from sparsegic.results.associations import Associations
from sparsegic.solvers import Problem
from sparsegic.solvers.newton import newton

_REFITS, _REFIT_VALUES = 5000, 20_000_000  # limits on the columns that get a fit of their own


class _Sums(NamedTuple):
    """Weighted sums of products of each standardized column and the residuals, beyond the fixed columns."""

    products: Floats
    squares: Floats
    residual_squares: Floats


class _Cohort(NamedTuple):
    """The genotypes behind X, and where the rows in use are among their samples."""

    calls: Calls
    rows: Ints


def marginal_associations(prepared: Prepared, dependence: Any) -> Associations:
    plain, genotypes = prepared.problem, prepared.encoded.genotypes
    cohort = None if genotypes is None else _Cohort(genotypes.calls, genotypes.rows[prepared.used])
    if len(plain.loss.y) > 1 or prepared.schema.features.sampled:
        raise InputError("associations are for the columns of X and one response")
    rows = whiten_for_screening(prepared, dependence, True)
    problem, columns = rows.prepared.problem, np.unique(plain.groups.columns)
    sums, counts, frequencies = _sums(problem, columns), np.full(len(columns), plain.n), None
    if cohort is not None:
        copies, missing = cohort.calls.taking(columns, np.zeros(len(columns))).tally(cohort.rows)
        frequencies = copies / np.maximum(2 * (len(cohort.rows) - missing), 1)
        if problem is plain and plain.loss.width == 1:  # whitening mixes the rows, so there the gaps stay filled
            counts[missing > 0] -= _drop_gaps(sums, plain, cohort, columns, np.flatnonzero(missing))

    inflations = _inflations(problem, columns) if rows.unwhitened_order else np.ones(len(columns))
    q = len(sums.products)
    df = np.maximum(problem.sample.draws * counts / plain.n / inflations - len(problem.fixed) - q, 1)
    information = np.where(sums.squares > COLLINEAR * problem.n, sums.squares, np.inf)
    correlations = sums.products / np.sqrt(information * sums.residual_squares + 1e-300)
    correlations = np.clip(np.linalg.norm(correlations, axis=0) if q > 1 else correlations[0], -1, 1)
    log_p, effects, errors = _log_tail(correlations, df, q), *np.full((2, len(columns)), np.nan)
    if plain.loss.width == 1:
        # One Newton step from the empty model. It is the whole fit for least squares, and close for small effects.
        scale = problem.columns.factor[columns] * plain.n / plain.null.curvature.sum()
        effects = np.where(information < np.inf, sums.products[0] / information * scale, np.nan)
        errors = np.sqrt(sums.residual_squares * (1 - correlations**2) / df / information) * scale + 0 * effects
    if problem is plain and plain.loss.width == 1 and not plain.loss.family.quadratic:
        count = min(_REFITS, _REFIT_VALUES // plain.columns.n_rows + 1)
        places = np.argsort(np.where(np.isnan(effects), np.inf, log_p), kind="stable")[:count]
        refits = _refits(plain, cohort, columns[places])
        found = np.isfinite(refits).all(axis=0) & np.isfinite(effects[places])
        effects[places := places[found]] = refits[0, found]
        errors[places] = refits[1, found] * np.sqrt(inflations[places])
        if cohort is not None:  # as PLINK has it; the score test overstates rare alleles in unbalanced studies
            log_p[places] = np.log(2) + log_ndtr(-np.abs(effects[places] / errors[places]))
    order = np.lexsort((-np.abs(correlations), log_p))
    return Associations(
        prepared.schema.features,
        columns[order],
        correlations[order],
        log_p[order],
        effects[order],
        errors[order],
        counts[order],
        None if frequencies is None else frequencies[order],
    )


def _sums(problem: Problem, columns: Ints) -> _Sums:
    """The residuals of several classes are whitened."""
    residual, scatter = problem.null.residual, problem.null_scatter
    if len(residual) > 1:
        residual = orthonormalizer(scatter) @ residual
    vectors = np.vstack([residual, problem.weigh(problem.fixed[1:])])
    products, overlaps = np.split(problem.columns.cross(columns, vectors), [len(residual)])
    squares = problem.n - np.sum(overlaps**2, axis=0) / problem.n
    return _Sums(products, squares, np.full(len(columns), 1.0 if len(scatter) > 1 else scatter.item()))


def _drop_gaps(sums: _Sums, problem: Problem, cohort: _Cohort, columns: Ints, places: Ints) -> Floats:
    """Take each marker's missing calls out of its sums, in place. Return how many observations that drops."""
    loss, source, k = problem.loss, problem.columns, len(problem.fixed)
    basis, (left, right) = np.vstack([problem.fixed, problem.null.residual / loss.weights]), np.triu_indices(k + 1)
    terms = np.zeros((len(left) + 1, cohort.calls.shape[0]))
    terms[:, cohort.rows] = np.vstack([problem.weigh(basis[left] * basis[right]), loss.frequency])
    sums_of, products_of = cohort.calls.sums_with(terms), source.products_with(problem.weigh(basis))

    def correct(block: slice) -> Floats:
        own, gram = columns[at := places[block]], np.empty((block.stop - block.start, k + 2, k + 2))
        missed, fill = sums_of(own)[1].T, (cohort.calls.fill[own] - source.mean[own]) * source.factor[own]
        gram[:, left, right] = gram[:, right, left] = terms[:-1].sum(axis=1) - missed[:, :-1]
        # The first row of the basis is all ones, so the first few of its pairs are its rows themselves.
        gram[:, -1, :-1] = gram[:, :-1, -1] = products_of(own).T - fill[:, None] * missed[:, : k + 1]
        gram[:, -1, -1] = problem.n - fill**2 * missed[:, 0]
        fixed, across = gram[:, :k, :k] + COLLINEAR * problem.n * np.eye(k), gram[:, :k, k:]
        rest = gram[:, k:, k:] - across.mT @ np.linalg.solve(fixed, across)
        sums.residual_squares[at], sums.products[0, at], sums.squares[at] = rest[:, 0, 0], rest[:, 0, 1], rest[:, 1, 1]
        return missed[:, -1]

    return np.concatenate([np.zeros(0), *cohort.calls.each_block(correct, len(places))])


def _refits(problem: Problem, cohort: _Cohort | None, columns: Ints) -> Floats:
    """Each column's coefficient and standard error by maximum likelihood, or NaN where that has no finite solution."""
    results, start = np.full((2, len(columns)), np.nan), np.c_[problem.null_coef, 0]
    for part in split(len(columns), 64):
        block, present = problem.columns.gather(own := columns[part]), np.ones((len(own), 1), bool)
        if cohort is not None:
            with_gaps = cohort.calls.taking(own, np.full(len(own), np.nan))
            present = np.isfinite(
                with_gaps.gather(np.arange(len(own)), np.zeros(len(own)), np.ones(len(own)))[:, cohort.rows]
            )
        for place, column, rows in zip(range(part.start, part.stop), block, present, strict=True):
            loss, model = problem.loss, np.vstack([problem.fixed, column])
            if not rows.all():
                loss, model = loss.on_rows(rows), model.compress(rows, axis=1)
            if (fit := newton(loss, model, start, np.zeros(len(model)))).finite and fit.converged:
                local = loss.at(fit.coef @ model)
                variance = solve_gram(local.hessian(model), np.eye(len(model))[-1:])[0, -1]
                if problem.sample.scale != "known":
                    variance *= np.sum(local.pearson**2) / max(problem.sample.draws - len(model), 1)
                results[:, place] = fit.coef[0, -1], np.sqrt(variance) if variance > 0 else np.nan
    return results * problem.columns.factor[columns]


def _log_tail(correlations: Floats, df: Floats, q: int) -> Floats:
    """The log p-value of the t or F test. Where p underflows, the first term of its series stands in."""
    left = np.maximum(1 - correlations**2, 1e-16)
    p = betainc(df / 2, q / 2, left)
    far = df / 2 * np.log(left) + (q / 2 - 1) * np.log(1 - left + 1e-300) - np.log(df / 2) - betaln(df / 2, q / 2)
    return np.where(p > 1e-300, np.log(np.maximum(p, 1e-300)), far)


def _inflations(problem: Problem, columns: Ints) -> Floats:
    correlation, residuals = Serial().fit(problem.null.pearson), unit_length(problem.null.pearson[:1])
    return problem.columns.each_piece(
        lambda block: own_inflation(correlation, unit_length(block * problem.null.root), residuals), columns
    )
