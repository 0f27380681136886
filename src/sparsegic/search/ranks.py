"""The default search for a low-rank coefficient: the best fit of each rank."""

import numpy as np

from sparsegic._factored import Factored, svd
from sparsegic.criteria import Pricing
from sparsegic.design.matrices import Sampling, Stack
from sparsegic.solvers import Problem
from sparsegic.solvers.alternating import RankFit, refine, widened

_LOOKAHEAD = 2  # ranks past the best
_PRECISION = 2e-3  # sweeps stop once they gain less than this share of a price
_SWEEPS_TO_WIN = 15  # a fit is left once this many more sweeps at its pace would not make it the best
_RESTARTS = 8
_SCARCE = 6  # rows a parameter below which the fit of a rank has local minima


class RankSearch:
    def __init__(self, problem: Problem, operator: Stack | Sampling, pricing: Pricing) -> None:
        self.problem, self.operator, self.pricing = problem, operator, pricing
        empty = Factored.rank_zero(operator.shape)
        self.fits = [RankFit(empty, problem.null_coef, max(problem.null.deviance, problem.floor))]
        self._price = pricing.price(pricing.dims.rank_sizes(1)[0], 0, 0)
        self._rng = np.random.default_rng(0)
        self._finished: set[int] = set()

    def run(self, pricing: Pricing) -> None:
        """Grow the rank while it may pay, then come back down: a truncated larger fit can escape a local minimum."""
        fits, self.pricing = self.fits, pricing
        while pricing.rank_penalty(len(fits)) < np.inf and fits[-1].deviance > self.problem.floor:
            if len(fits) > self._best() + _LOOKAHEAD and not self._clearly_paid(len(fits) - 1):
                break
            fits.append(self._refined(widened(self.problem, self.operator, fits[-1])))
        if self._best() in self._finished:
            return
        for rank in range(len(fits) - 2, 0, -1):
            if rank >= self._best() - 1:
                self._offer(rank, fits[rank + 1]._replace(coef=svd(fits[rank + 1].coef).leading(rank).factored()))
        for rank in range(max(self._best(), 1), len(fits)):
            self._restart(rank)
        if best := self._best():
            fits[best] = self._refined(fits[best], 1e-7)
        self._finished.add(best)

    def _clearly_paid(self, rank: int) -> bool:
        """In a large matrix many noise directions gain almost their price, so a narrow win is no reason to go on."""
        price = self.pricing.rank_penalty(rank) - self.pricing.rank_penalty(rank - 1)
        return self._value(rank) < self._value(rank - 1) - 0.1 * price

    def _restart(self, rank: int) -> None:
        """Try other starts where rows are scarce, until two in a row agree with the best fit."""
        agreed = 0
        for _ in range(_RESTARTS if rank <= self._best() + 1 else 0):
            if agreed == 2 or self.problem.n > _SCARCE * sum(self.pricing.dims.rank_sizes(rank)):
                return
            gain = self._offer(rank, widened(self.problem, self.operator, self.fits[rank - 1], self._rng))
            agreed = agreed + 1 if abs(gain) < 10 * _PRECISION * self._price else 0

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
        misfit, tolerance = self.pricing.misfit, precision * self._price
        target = self._value(self._best()) - self.pricing.rank_penalty(start.coef.right.shape[1])

        def converged(old: float, new: float) -> bool:
            """Also where the fit is so far from winning that more sweeps at this pace would not get it there."""
            return misfit(old) - misfit(new) < max(tolerance, (misfit(new) - target) / _SWEEPS_TO_WIN)

        return refine(self.problem, self.operator, start, converged)

    def _value(self, rank: int) -> float:
        return self.pricing.misfit(self.fits[rank].deviance) + self.pricing.rank_penalty(rank)

    def _best(self) -> int:
        return min(range(len(self.fits)), key=self._value)
