"""Reduced-rank regression: several responses that share their directions."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._factored import svd
from sparsegic._linalg import orthonormalizer
from sparsegic.criteria import Dimensions, Pricing, Ranks
from sparsegic.data.prepare import Prepared
from sparsegic.models.base import residuals_of
from sparsegic.models.nested import Nested
from sparsegic.models.norms import directions
from sparsegic.models.options import Options
from sparsegic.models.working import compression_note, working_problem
from sparsegic.results.records import Candidate, Unit
from sparsegic.solvers import Pool, Problem
from sparsegic.solvers.path import UNFINISHED_PATH, default_lambdas
from sparsegic.solvers.proximal import ProximalPath
from sparsegic.terms.norms import NuclearNorm

_SPARE_RANKS = 8


class Canonical:
    """Canonical correlations between some units and the working responses: the best fit of every rank at once."""

    def __init__(self, problem: Problem, working: Problem, units: Ints, logarithmic: bool) -> None:
        self.problem, self.working, self.pool = problem, working, Pool(working)
        self.pool.add(units)
        basis = orthonormalizer(self.pool.gram)
        left, values, self.combinations = np.linalg.svd(basis @ self.pool.null_score.T, full_matrices=False)
        self.n_columns, self.max_rank = len(basis), len(values)
        self._axes = left.T @ basis
        q, total = len(working.loss.y), max(working.null.deviance, working.floor)
        if logarithmic:  # the working responses are uncorrelated and of one size
            shares = np.maximum(1 - values**2 * q / total, 1e-10)
            self.deviances = total * np.exp(np.r_[0, np.log(shares).cumsum()] / q)
        else:
            self.deviances = np.maximum(total - np.r_[0, (values**2).cumsum()], 1e-10 * total)

    def predictor(self, rank: int) -> Floats:
        """Of the working responses."""
        predictors = self._axes[:rank] @ self.pool.block
        return self.working.null_coef @ self.working.fixed + self.working.null.residual @ predictors.T @ predictors

    def candidate(self, rank: int, pricing: Pricing, units: list[Unit], numbers: list[int]) -> Candidate:
        """All the original responses, regressed on the first `rank` canonical predictors."""
        pool, axes = self.pool, self._axes[:rank]
        slots = np.arange(len(pool) if rank else 0)
        coef = (self.problem.null.residual @ (axes @ pool.block).T @ axes)[:, pool.rows_of(slots)]
        columns, coef, intercept = pool.scale.to_user(slots, coef, self.problem.null_coef)
        deviance = float(self.deviances[rank])
        value = pricing.value(deviance, numbers, [unit.size for unit in units], rank) * pricing.report_scale
        selected = len(columns) - len(self.problem.kept_block)
        return Candidate(units, numbers, deviance, value, columns, coef, intercept, False, selected, rank)


class ReducedRank(Nested):
    """Each rank has an exact solution, so the default search is exhaustive. A path only names the ranks to compare."""

    def __init__(self, prepared: Prepared, options: Options) -> None:
        problem, paper_scale = prepared.problem, options.rule.paper_scale
        working = working_problem(problem, paper_scale)
        self._fits = fits = Canonical(problem, working, np.arange(len(problem.groups)), not paper_scale)
        ranks = Ranks((fits.n_columns, len(working.loss.y)), "canonical")
        dims = replace(Dimensions.of(working), ranks=ranks, n_units=fits.max_rank, n_columns=fits.n_columns)
        super().__init__(prepared, working, Pricing(options.rule, dims, options.max_size), "low-rank", options.search)
        self.findings = compression_note(problem, working)
        listed = self._on_path(options) if options.search == "path" else range(fits.max_rank + 1)
        self._ranks = [
            rank for rank in listed if rank <= fits.max_rank and self.pricing.rank_penalty(rank) < np.inf
        ] or [0]

    def search(self) -> None:
        self._ranks = [rank for rank in self._ranks if rank <= self.best() + _SPARE_RANKS]

    def deviances(self) -> dict[int, float]:
        return {rank: float(self._fits.deviances[rank]) for rank in self._ranks}

    def unit_sizes(self, size: int) -> list[int]:
        return self.pricing.dims.rank_sizes(size)

    def predictor(self, size: int) -> Floats:
        return self._fits.predictor(size)

    def candidate(self, size: int) -> Candidate:
        return self._fits.candidate(size, self.pricing, directions(self.pricing, size), list(range(size)))

    def residuals(self) -> Floats:
        return residuals_of(self.prepared, self.winner())

    def _on_path(self, options: Options) -> list[int]:
        """The numbers of singular values above the threshold along the nuclear norm's path, or all up to those."""
        lambdas, threshold = options.lambdas, options.threshold
        path = ProximalPath(self.prepared.problem, self.prepared.operator(low_rank=True), NuclearNorm(), 1e-5)
        ranks = {0} if lambdas is None or threshold is None else set()
        for solution in path.follow(default_lambdas(path.lambda_max, 60, 1e-4) if lambdas is None else lambdas):
            self.limits = self.limits if solution.converged else [UNFINISHED_PATH]
            rank = len(svd(solution.coef, threshold or 0).singular_values)
            ranks.update(range(rank + 1) if threshold is None else [rank])
            if lambdas is None and rank >= self._fits.max_rank:
                break
        return sorted(ranks)
