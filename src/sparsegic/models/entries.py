"""Models of several responses in which each has its own variables."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import solve_gram
from sparsegic.criteria import Calibrated, Criterion
from sparsegic.criteria.composite import EntryPricing
from sparsegic.data.prepare import Prepared
from sparsegic.design import Dense, Standardized
from sparsegic.models.columns import search_columns
from sparsegic.models.settings import Settings, dimensions
from sparsegic.models.working import working_problem
from sparsegic.results.assemble import Assembler
from sparsegic.results.records import Candidate, NearMiss
from sparsegic.results.selection import Selection
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.solvers import Problem

_SWEEPS = 2
_REFITS = 50


def select_entries(prepared: Prepared, settings: Settings) -> Selection:
    """Select for each response in turn, priced as one of all the entries.

    Where the noise covariance can be estimated, each search is repeated given the other responses' residuals. That is
    a coordinate step on the joint criterion, and it turns correlated noise into power.
    """
    problem, q = prepared.problem, len(prepared.problem.loss.y)
    working = working_problem(problem, settings.rule.paper_scale)
    joint = working.joint and len(working.loss.y) == q
    fit = _descend(prepared, settings, joint, [False] + [True] * _SWEEPS * joint)
    if joint and fit.criterion > fit.pricing.misfit(working.null.deviance) + 1e-6:
        # Effects that the responses share can pay in each alone and not jointly. Steps from the empty model only gain.
        return _descend(prepared, settings, joint, [True] * (_SWEEPS + 1))
    return fit


def _descend(prepared: Prepared, settings: Settings, joint: bool, sweeps: list[bool]) -> Selection:
    """Each of `sweeps` says whether its searches are given the other responses' residuals."""
    problem, q = prepared.problem, len(prepared.problem.loss.y)
    total = q * (settings.n_candidates or len(problem.groups))
    targets = problem.null.residual / problem.loss.weights
    residuals, found = targets.copy(), dict[int, _Found]()
    for conditional in sweeps:
        before = [part.model.numbers for part in found.values()]
        for j in range(q):
            others = np.delete(residuals, j, axis=0) if conditional else residuals[:0]
            alone = _given(problem, problem.loss.y[j] - problem.loss.offset, others)
            board, _ = search_columns(
                alone, replace(settings, n_candidates=total or None, rule=_own_rule(settings, j, q))
            )
            found[j] = _Found(board, prepared)
            residuals[j] = targets[j] - found[j].coef @ problem.adjusted(found[j].block)
        if before == [part.model.numbers for part in found.values()]:
            break
    parts = list(found.values())
    coefs = _joint_refit(problem, parts, targets) if joint else [part.coef for part in parts]
    return _assemble(prepared, settings, parts, coefs, joint, total)


class _Found:
    """One response's selection, with its standardized columns."""

    def __init__(self, board: Scoreboard, prepared: Prepared) -> None:
        self.model, _, self.near_misses = Assembler(board, prepared.schema.features).assemble()
        self.rule = board.pricing.criterion
        self.columns = self.model.columns[: self.model.n_selected]
        self.block = prepared.problem.columns.gather(self.columns)
        self.coef = self.model.coef[0, : len(self.columns)] / prepared.problem.columns.factor[self.columns]


def _given(problem: Problem, y: Floats, others: Floats) -> Problem:
    own = [] if (c := problem.covariates) is None else [c.gather(np.arange(c.n_columns))]
    covariates = Standardized(Dense(np.vstack([*own, others]).T), problem.loss.weights)
    return Problem(problem.columns, problem.groups, problem.loss.with_response(y[None]), problem.kept, covariates)


def _own_rule(settings: Settings, response: int, q: int) -> Criterion:
    rule = settings.rule
    if not isinstance(rule, Calibrated) or not rule.multipliers:
        return rule
    return replace(rule, multipliers={k // q: factor for k, factor in rule.multipliers.items() if k % q == response})


def _joint_refit(problem: Problem, parts: list[_Found], targets: Floats) -> list[Floats]:
    """Maximum likelihood for seemingly unrelated regressions, by iterated generalized least squares."""
    owner = np.repeat(np.arange(len(parts)), [len(part.columns) for part in parts])
    block, coef = problem.adjusted(np.vstack([part.block for part in parts])), np.concatenate([p.coef for p in parts])
    gram, products = problem.weigh(block) @ block.T, problem.weigh(block) @ targets.T
    for _ in range(_REFITS):
        residuals = targets - ((owner == np.arange(len(parts))[:, None]) * coef) @ block
        whitener = problem.generalized_rss(problem.weigh(residuals) @ residuals.T)[1]
        precision = (whitener.T @ whitener)[owner]
        previous, coef = coef, solve_gram(gram * precision[:, owner], (products * precision).sum(axis=1)[None])[0]
        if np.allclose(coef, previous, rtol=1e-9, atol=0):
            break
    return [coef[owner == j] for j in range(len(parts))]


def _assemble(
    prepared: Prepared, settings: Settings, parts: list[_Found], coefs: list[Floats], joint: bool, total: int
) -> Selection:
    problem, q, names = prepared.problem, len(parts), prepared.schema.response.names or []
    rule = settings.rule
    if isinstance(rule, Calibrated):
        raised = {
            k * q + j: f for j, part in enumerate(parts) for k, f in getattr(part.rule, "multipliers", {}).items()
        }
        rule = replace(rule, multipliers=raised)
    dims = dimensions(problem)
    dims = replace(dims, n_units=total, n_columns=q * dims.n_columns, n_fixed=dims.n_fixed + joint * (q - 1))
    pricing = EntryPricing(rule, dims, settings.max_size)
    selected = np.unique(np.concatenate([part.columns for part in parts]))
    coef = np.zeros((q, len(selected)))
    for row, part, values in zip(coef, parts, coefs, strict=True):
        row[selected.searchsorted(part.columns)] = values
    fitted = coef @ problem.columns.gather(selected)
    fixed_coef = problem.fit_fixed(fitted, problem.null_coef)
    residuals = problem.loss.at(fitted + fixed_coef @ problem.fixed).residual / np.sqrt(problem.loss.weights)
    rss = np.maximum(np.einsum("ij,ij->i", residuals, residuals), problem.floor)
    deviance = float(q * np.exp(np.log(rss).mean()) if pricing.logarithmic else rss.sum())
    deviance = problem.generalized_rss(residuals @ residuals.T)[0] if joint else deviance
    units = [
        replace(u, name=f"{u.name} → {names[j]}", response=j) for j, part in enumerate(parts) for u in part.model.units
    ]
    numbers = [k * q + j for j, part in enumerate(parts) for k in part.model.numbers]
    value = pricing.value(deviance, numbers, [unit.size for unit in units]) * pricing.report_scale
    model = Candidate(
        units, numbers, deviance, value, *problem.to_user_scale(selected, coef, fixed_coef), False, len(selected)
    )
    misses: list[NearMiss] = [
        replace(m, name=f"{m.name} → {names[j]}") for j, part in enumerate(parts) for m in part.near_misses
    ]
    misses.sort(key=lambda miss: miss.price - miss.gain)
    return Selection(model, [model], misses[:5], prepared.schema, pricing, "sparse", settings.search)
