"""The default search for a low-rank coefficient: the best fit of each rank."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._factored import Factored, svd
from sparsegic.criteria import Calibrated, Pricing
from sparsegic.criteria.multipliers import TREND, variance_trend
from sparsegic.design.matrices import Sampling, Stack
from sparsegic.solvers import Problem
from sparsegic.solvers.alternating import RankFit, refine, widened

_LOOKAHEAD = 2  # ranks past the best
_PRECISION = 2e-3  # sweeps stop once they gain less than this share of a price
_MAX_INFLATION = 1.4
_HOPE = 15  # sweeps
_RESTARTS = 8
_SCARCE = 6  # rows a parameter below which the fit of a rank has local minima


class RankSearch:
    def __init__(
        self, problem: Problem, operator: Stack | Sampling, pricing: Pricing, report: Callable[[str], None]
    ) -> None:
        self.problem, self.operator, self.pricing, self.report = problem, operator, pricing, report
        empty = Factored.rank_zero(operator.shape)
        self.fits = [RankFit(empty, problem.null_coef, max(problem.null.deviance, problem.floor))]
        self._rng = np.random.default_rng(0)
        self._calibrating = isinstance(pricing.criterion, Calibrated) and pricing.criterion.multipliers is None

    def run(self) -> list[RankFit]:
        """Grow the rank while it may pay, then come back down: a truncated larger fit can escape a local minimum."""
        fits, pricing = self.fits, self.pricing
        while pricing.rank_penalty(len(fits)) < np.inf and fits[-1].deviance > self.problem.floor:
            if len(fits) > self._best() + _LOOKAHEAD and not self._clearly_paid(len(fits) - 1):
                break
            self._calibrate(len(fits) - 1)
            fits.append(self._refined(widened(self.problem, self.operator, fits[-1])))
            self.report(f"rank {len(fits) - 1}: criterion {self._value(len(fits) - 1):.6g}")
        for rank in range(len(fits) - 2, 0, -1):
            if rank >= self._best() - 1:
                self._offer(rank, fits[rank + 1]._replace(coef=svd(fits[rank + 1].coef).leading(rank).factored()))
        for rank in range(max(self._best(), 1), len(fits)):
            self._restart(rank)
        if best := self._best():
            fits[best] = self._refined(fits[best], 1e-7)
        return fits

    def _clearly_paid(self, rank: int) -> bool:
        """In a large matrix many noise directions gain almost their price, so a narrow win is no reason to go on."""
        price = self.pricing.rank_penalty(rank) - self.pricing.rank_penalty(rank - 1)
        return self._value(rank) < self._value(rank - 1) - 0.1 * price

    def _calibrate(self, rank: int) -> None:
        """Raise the next direction's price, if this rank's residuals call for it."""
        problem, fit, criterion = self.problem, self.fits[rank], self.pricing.criterion
        if not self._calibrating or not isinstance(criterion, Calibrated):
            return
        loss, dims, factor = problem.loss, self.pricing.dims, 1.0
        local = loss.at(self.operator.forward(fit.coef) + fit.fixed_coef @ problem.fixed)
        if dims.balanced_n is not None:  # rows that are already well classified say little about a new direction
            *earlier, size = dims.rank_sizes(rank + 1)
            informed = replace(dims, balanced_n=4 * float(local.curvature.sum()))
            ratio = criterion.price(informed, size, rank, sum(earlier)) / criterion.price(
                dims, size, rank, sum(earlier)
            )
            factor = min(ratio, _MAX_INFLATION) * float(local.curvature @ loss.precision / local.curvature.sum())
        else:
            shares = loss.frequency / loss.n
            squares = local.pearson[0] ** 2 / loss.frequency
            if not loss.family.quadratic:
                factor = max(float(shares @ squares), 1.0) * dims.n / (dims.n - sum(dims.rank_sizes(rank)))
            if self._spread is not None and variance_trend(np.sqrt(squares), self._spread, shares, loss.n) > TREND:
                factor *= float((shares @ (self._spread * squares)) / (shares @ self._spread) / (shares @ squares))
        raised = {**(criterion.multipliers or {}), **({rank: factor} if factor > 1 else {})}
        self.pricing = self.pricing.with_criterion(replace(criterion, multipliers=raised))

    @cached_property
    def _spread(self) -> Floats | None:
        """About each sample's squared size. Single entries all have the same."""
        if isinstance(self.operator, Sampling):
            return None
        return (
            np.sqrt(self.problem.columns.row_fourth_powers(self.problem.groups.columns)) * self.problem.loss.precision
        )

    def _restart(self, rank: int) -> None:
        """Try other starts where rows are scarce, until two in a row agree with the best fit."""
        agreed = 0
        for _ in range(_RESTARTS if rank <= self._best() + 1 else 0):
            if agreed == 2 or self.problem.n > _SCARCE * sum(self.pricing.dims.rank_sizes(rank)):
                return
            gain = self._offer(rank, widened(self.problem, self.operator, self.fits[rank - 1], self._rng))
            agreed = agreed + 1 if abs(gain) < 10 * _PRECISION * self.pricing.rank_penalty(1) else 0

    def _offer(self, rank: int, start: RankFit) -> float:
        """Refine from another start, keep the better fit, and return the gain."""
        if start.coef.right.shape[1] < rank:
            return 0.0
        fit = self._refined(start)
        gain = self.pricing.misfit(self.fits[rank].deviance) - self.pricing.misfit(fit.deviance)
        if gain > 0:
            self.fits[rank] = fit
        return gain

    def _refined(self, start: RankFit, precision: float = _PRECISION) -> RankFit:
        misfit, tolerance = self.pricing.misfit, precision * self.pricing.rank_penalty(1)
        target = self._value(self._best()) - self.pricing.rank_penalty(start.coef.right.shape[1])

        def converged(old: float, new: float) -> bool:
            """Also where the fit is so far from winning that more sweeps at this pace would not get it there."""
            return misfit(old) - misfit(new) < max(tolerance, (misfit(new) - target) / _HOPE)

        return refine(self.problem, self.operator, start, converged, self.problem.loss.family.ridge)

    def _value(self, rank: int) -> float:
        return self.pricing.misfit(self.fits[rank].deviance) + self.pricing.rank_penalty(rank)

    def _best(self) -> int:
        return min(range(len(self.fits)), key=self._value)
