"""Models of several responses in which each has its own variables."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import solve_gram
from sparsegic.criteria import Calibrated, Criterion, Dimensions, Pricing
from sparsegic.criteria.composite import EntryPricing
from sparsegic.data.prepare import Prepared
from sparsegic.design import Dense, Standardized
from sparsegic.models.assemble import Assembler
from sparsegic.models.base import UNFINISHED_FIT, Staged, Steps
from sparsegic.models.columns import ColumnSteps
from sparsegic.models.options import Options
from sparsegic.models.working import working_problem
from sparsegic.results.records import Candidate, NearMiss
from sparsegic.results.selection import Selection
from sparsegic.solvers import Problem

_SWEEPS = 2
_MAX_REFITS = 200


class _Found:
    """One response's selection, with its standardized columns."""

    def __init__(self, steps: ColumnSteps, prepared: Prepared) -> None:
        self.steps, self.assembler = steps, Assembler(steps.board, prepared.schema)
        self.model, self.rule = self.assembler.plain(steps.board.best), steps.board.pricing.criterion
        self.columns = self.model.columns[: self.model.n_selected]
        self.block = prepared.problem.columns.gather(self.columns)
        self.coef = self.model.coef[0, : len(self.columns)] / prepared.problem.columns.factor[self.columns]


class OwnVariables(Staged):
    """Selects for each response in turn, priced as one of all the entries.

    Where the noise covariance can be estimated, each search is repeated given the other responses' residuals. That is
    a coordinate step on the joint criterion, and it turns correlated noise into power.
    """

    def __init__(self, prepared: Prepared, options: Options, least_gain: float = -np.inf) -> None:
        """The search ends early if its first two sweeps lower the criterion by less than `least_gain`."""
        problem, self.options, self._least_gain = prepared.problem, options, least_gain
        working, q = working_problem(problem, options.rule.paper_scale), len(problem.loss.y)
        self._joint, self._null_deviance = working.joint and len(working.loss.y) == q, working.null.deviance
        self._total = q * (options.n_candidates or len(problem.groups))
        self._targets, self._parts = problem.null.residual / problem.loss.weights, dict[int, _Found]()
        super().__init__(prepared)

    def stages(self) -> Iterator[Steps]:
        hopeless = yield from self._descend([False] + [True] * _SWEEPS * self._joint, self._least_gain)
        if self._joint and not hopeless and self._gain() < -1e-6:
            # Effects that the responses share can pay in each alone and not jointly. Steps from nothing only gain.
            yield from self._descend([True] * (_SWEEPS + 1))

    def _gain(self) -> float:
        return self.pricing.misfit(self._null_deviance) - self.winner().criterion

    def _descend(self, sweeps: list[bool], least_gain: float = -np.inf) -> Generator[Steps, None, bool]:
        """Each of `sweeps` says whether its searches are given the other responses' residuals.

        Return whether they were given up.
        """
        problem, targets, parts = self.prepared.problem, self._targets, self._parts
        residuals, q, before = targets.copy(), len(targets), None
        for conditional in sweeps:
            for j in range(q):
                others = np.delete(residuals, j, axis=0) if conditional else residuals[:0]
                options = replace(
                    self.options, n_candidates=self._total or None, rule=_own_rule(self.options.rule, j, q)
                )
                seeds = parts[j].steps.board.pool.units if j in parts else None
                yield (
                    steps := ColumnSteps(
                        _given(problem, problem.loss.y[j] - problem.loss.offset, others), options, seeds
                    )
                )
                parts[j] = _Found(steps, self.prepared)
                residuals[j] = targets[j] - parts[j].coef @ problem.adjusted(parts[j].block)
            if conditional and least_gain > -np.inf and self._gain() < least_gain:
                return True
            if before == (before := [part.model.numbers for part in parts.values()]):
                break
        return False

    @property
    def pricing(self) -> Pricing:
        rule, q, dims = self.options.rule, len(self._targets), Dimensions.of(self.prepared.problem)
        if isinstance(rule, Calibrated):
            owned = ((j, getattr(part.rule, "multipliers", {})) for j, part in self._parts.items())
            rule = replace(rule, multipliers={k * q + j: factor for j, own in owned for k, factor in own.items()})
        n_fixed = dims.n_fixed + self._joint * (q - 1)
        dims = replace(dims, n_units=self._total, n_columns=q * dims.n_columns, n_fixed=n_fixed)
        return EntryPricing(rule, dims, self.options.max_size)

    def winner(self) -> Candidate:
        return self._joined([part.model for part in self._parts.values()])[0]

    def result(self) -> Selection:
        models, misses, limits = list[Candidate](), list[NearMiss](), self.limits
        for part, name in zip(self._parts.values(), self.prepared.schema.response.names or [], strict=True):
            part.steps.finish()
            model, _, own, _ = part.assembler.assemble()
            models.append(model)
            misses += [replace(miss, name=f"{miss.name} → {name}") for miss in own]
            limits = limits + part.steps.all_limits()
        model, converged = self._joined(models)
        return Selection(
            model=model,
            candidates=[model],
            near_misses=sorted(misses, key=lambda miss: miss.price - miss.gain)[:5],
            schema=self.prepared.schema,
            pricing=self.pricing,
            structure="sparse",
            search=self.options.search,
            limits=list(dict.fromkeys(limits + [UNFINISHED_FIT] * (not converged))),
        )

    def _joined(self, models: list[Candidate]) -> tuple[Candidate, bool]:
        """The responses' models as one, and whether its refit converged."""
        problem, parts, pricing = self.prepared.problem, list(self._parts.values()), self.pricing
        q, names = len(parts), self.prepared.schema.response.names or []
        coefs, converged = (
            _joint_refit(problem, parts, self._targets) if self._joint else ([p.coef for p in parts], True)
        )
        selected = np.unique(np.concatenate([part.columns for part in parts]))
        coef = np.zeros((q, len(selected)))
        for row, part, values in zip(coef, parts, coefs, strict=True):
            row[selected.searchsorted(part.columns)] = values
        fitted = coef @ problem.columns.gather(selected)
        fixed_coef = problem.fit_fixed(fitted, problem.null_coef)
        residuals = problem.loss.at(fitted + fixed_coef @ problem.fixed).residual / np.sqrt(problem.loss.weights)
        rss = np.maximum(np.einsum("ij,ij->i", residuals, residuals), problem.floor)
        deviance = float(q * np.exp(np.log(rss).mean()) if pricing.logarithmic else rss.sum())
        deviance = problem.generalized_rss(residuals @ residuals.T)[0] if self._joint else deviance
        units = [
            replace(u, name=f"{u.name} → {names[j]}", response=j) for j, own in enumerate(models) for u in own.units
        ]
        numbers = [k * q + j for j, own in enumerate(models) for k in own.numbers]
        value = pricing.value(deviance, numbers, [unit.size for unit in units]) * pricing.report_scale
        user_coef = problem.scale.to_user(selected, coef, fixed_coef)
        return Candidate(units, numbers, deviance, value, *user_coef, False, len(selected)), converged


def _given(problem: Problem, y: Floats, others: Floats) -> Problem:
    own = [] if (c := problem.covariates) is None else [c.gather(np.arange(c.n_columns))]
    covariates = Standardized(Dense(np.vstack([*own, others]).T), problem.loss.weights)
    return Problem(problem.columns, problem.groups, problem.loss.with_response(y[None]), problem.kept, covariates)


def _own_rule(rule: Criterion, response: int, q: int) -> Criterion:
    if not isinstance(rule, Calibrated) or not rule.multipliers:
        return rule
    return replace(rule, multipliers={k // q: factor for k, factor in rule.multipliers.items() if k % q == response})


def _joint_refit(problem: Problem, parts: list[_Found], targets: Floats) -> tuple[list[Floats], bool]:
    """Maximum likelihood for seemingly unrelated regressions, by iterated least squares, and whether it converged."""
    owner = np.repeat(np.arange(len(parts)), [len(part.columns) for part in parts])
    block, coef = problem.adjusted(np.vstack([part.block for part in parts])), np.concatenate([p.coef for p in parts])
    gram, products = problem.weigh(block) @ block.T, problem.weigh(block) @ targets.T
    for _ in range(_MAX_REFITS):
        residuals = targets - ((owner == np.arange(len(parts))[:, None]) * coef) @ block
        whitener = problem.generalized_rss(problem.weigh(residuals) @ residuals.T)[1]
        precision = (whitener.T @ whitener)[owner]
        previous, coef = coef, solve_gram(gram * precision[:, owner], (products * precision).sum(axis=1)[None])[0]
        if converged := bool(np.linalg.norm(coef - previous) <= 1e-9 * np.linalg.norm(coef)):
            break
    return [coef[owner == j] for j in range(len(parts))], converged
