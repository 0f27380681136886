"""P-values and intervals by repeated sample splitting: select on one half, and test on the other."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtrit

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic.criteria import Calibrated
from sparsegic.data.expansion import Expansion
from sparsegic.data.prepare import Prepared
from sparsegic.dependence import Correlation, Form, Serial
from sparsegic.dependence.assumptions import objection_to
from sparsegic.engine.related import Relations
from sparsegic.noise.scales import copies_of
from sparsegic.resampling.job import Job
from sparsegic.resampling.validated import select_from
from sparsegic.results.evidence import Inference, Interval
from sparsegic.solvers import Problem
from sparsegic.solvers.newton import newton
from sparsegic.solvers.nuisance import fit_family
from sparsegic.terms.derived import Curve

_SPARE_UNITS = 5
_LENIENT = 0.5  # an error rate: a test is valid only if the first half has missed nothing


class _Half(NamedTuple):
    p_values: dict[str, float]
    bounds: dict[str, tuple[float, float, float]]


def split_inference(job: Job, splits: int, level: float, rng: np.random.Generator) -> Inference:
    """Twice the median of Bonferroni-adjusted p-values is a p-value for the whole family of units.

    In the same way, the median ends of intervals at half the error rate keep the level.
    """
    halves = job.map("splitting", lambda rows: _test(job, rows, level), [job.folds(2, rng) == 0 for _ in range(splits)])
    p_values, middle = defaultdict[str, list[float]](list), splits // 2
    for half in halves:
        for name, p_value in half.p_values.items():
            p_values[name].append(p_value)
    adjusted = {name: min(2 * sorted(values + [1.0] * splits)[middle], 1.0) for name, values in p_values.items()}
    adjusted = {unit.name: adjusted.get(unit.name, 1.0) for unit in job.fit.units} | {
        k: p for k, p in adjusted.items() if p < 1
    }
    intervals = {}
    for name in dict.fromkeys(name for half in halves for name in half.bounds):
        estimates, lows, highs = zip(*(half.bounds[name] for half in halves if name in half.bounds), strict=True)
        if len(estimates) > middle:  # a split that did not select the column says nothing about it
            intervals[name] = Interval(
                float(np.median(estimates)), sorted(lows, reverse=True)[middle], sorted(highs)[middle]
            )
    return Inference(dict(sorted(adjusted.items(), key=lambda item: item[1])), intervals, level, splits)


def _test(job: Job, first: Bools, level: float) -> _Half:
    options = job.options
    if isinstance(options.rule, Calibrated):
        options = replace(options, rule=replace(options.rule, error_rate=_LENIENT))
    fit, held_out = select_from(job.inputs.on_rows(first), options), job.inputs.on_rows(~first).prepared
    if options.has_terms:
        held_out = Expansion(held_out, options.smooth, options.interactions).with_terms(fit.schema.terms)
    room = held_out.problem.sample.draws / 8
    larger = [c for c in fit.candidates if c.size <= fit.model.size + _SPARE_UNITS and c.n_selected <= room]
    model = max([fit.model, *larger], key=lambda candidate: candidate.size)
    columns = model.columns[: model.n_selected]
    df = held_out.problem.sample.draws - len(columns) - len(held_out.problem.fixed)
    if df < 3 or len(columns) == 0:
        return _Half({}, {})
    shared = Relations(held_out, options.dependence).form
    forms = [*([shared] if shared else []), *([Serial()] if options.dependence.time else [])]
    coef, covariance, identified = _estimate(held_out, columns, forms)
    p_values, place = {}, {column: k for k, column in enumerate(columns.tolist())}
    for unit in model.units:
        own = [place[column] for column in unit.columns.tolist()]
        block = covariance[np.ix_(own, own)]
        statistic = coef[own] @ np.linalg.pinv(block, 1e-9, hermitian=True) @ coef[own] / unit.size
        testable = identified[own].all() or (len(own) > 1 and _spans_itself(held_out.problem, columns, own))
        p_values[unit.name] = float(fdtrc(unit.size, df, statistic)) * model.size if testable else 1.0
    factor = held_out.problem.columns.factor[columns]
    margins = stdtrit(df, 1 - (1 - level) / 4) * np.sqrt(covariance.diagonal())
    bounds = np.column_stack([coef, coef - margins, coef + margins]) * factor[:, None]
    names = fit.schema.names_of(columns, levels=True)
    # Each half has its own knots, so the coefficients of a curve cannot be compared.
    shown = [k for j, k in sorted(place.items()) if identified[k] and not isinstance(fit.schema.term_of(j), Curve)]
    return _Half(p_values, {names[k]: tuple(bounds[k].tolist()) for k in shown})


def _spans_itself(problem: Problem, columns: Ints, own: list[int]) -> bool:
    """Whether a group's collinearity is all among its own columns, which does not affect its test."""
    block = problem.adjusted(problem.columns.gather(columns))
    ranks = [
        np.linalg.matrix_rank(part, 1e-5) if len(part) else 0 for part in (block, block[own], np.delete(block, own, 0))
    ]
    return bool(ranks[0] == ranks[1] + ranks[2])


def _estimate(prepared: Prepared, columns: Ints, forms: list[Form]) -> tuple[Floats, Floats, Bools]:
    """Standardized coefficients, their covariance, and which of them the rows identify."""
    problem, n_fixed = prepared.problem, len(prepared.problem.fixed)
    block = np.vstack([problem.fixed, problem.columns.gather(columns)])
    loss = fit_family(problem, block[n_fixed:]).problem.loss
    start = np.hstack([problem.null_coef, np.zeros((1, len(columns)))])
    coef = newton(loss, block, start, np.zeros(len(block))).coef[0]
    local = loss.at((coef @ block)[None])
    rooted, residual = block * local.root, local.pearson[0]
    unwhitened: list[Correlation] = []
    for form in forms:
        if loss.family.quadratic and (whitened := _least_squares(form, rooted, residual, coef)):
            rooted, residual, coef = whitened
        else:
            unwhitened.append(form.fit(residual[None]))
    influence = np.linalg.pinv(rooted.T, 1e-7)
    leverage = np.einsum("ij,ij->j", influence, rooted) / (copies := copies_of(problem))
    dispersion = 1.0 if problem.sample.scale == "known" else residual @ residual / (problem.sample.draws - len(block))
    # Each variance is the larger of the model's own and the sandwich (HC3), times what dependence adds.
    plain = np.einsum("ij,ij->i", influence, influence) + 1e-300
    sandwich = influence**2 @ (residual**2 / copies / np.maximum(1 - leverage, 1e-3) ** 2)
    inflation = np.maximum(dispersion, sandwich / plain)
    if local.exact is not None:  # where rows are coupled, their curvatures overstate the information
        inflation *= np.maximum(np.linalg.pinv(local.hessian(block), 1e-12).diagonal() / plain, 1.0)
    inflation *= np.max([np.ones(len(block)), *(own.inflation(influence) for own in unwhitened)], axis=0)
    scaled = (influence * np.sqrt(inflation)[:, None])[n_fixed:]
    identified = np.einsum("ij,ij->i", influence, rooted) > 1 - 1e-6
    return coef[n_fixed:], scaled @ scaled.T, identified[n_fixed:]


def _least_squares(form: Form, block: Floats, residual: Floats, coef: Floats) -> tuple[Floats, Floats, Floats] | None:
    """The whitened block, residual and coefficients, unless the rows are in an order that whitening does not suit."""
    target = residual + coef @ block
    for _ in range(2):  # each fit improves the other
        correlation = form.fit((target - coef @ block)[None])
        white = correlation.whiten(np.vstack([block, target]))
        coef = np.linalg.lstsq(white[:-1].T, white[-1])[0]
    if isinstance(form, Serial) and objection_to(block[1:], (target - coef @ block)[None], correlation):
        return None
    return white[:-1], white[-1] - coef @ white[:-1], coef
