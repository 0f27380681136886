"""Fits the default criterion's dispersion and price multipliers to the finalists of a search."""

from dataclasses import replace

import numpy as np

from sparsegic.criteria import Calibrated
from sparsegic.dependence import Correlation
from sparsegic.losses import Binomial, Family, Poisson, Scaled
from sparsegic.search.noise import NoiseCheck
from sparsegic.search.scoreboard import Scoreboard
from sparsegic.search.surrogate import Neighbours, Surrogate
from sparsegic.solvers import Fit
from sparsegic.solvers.refit import Model

MIN_ROWS = 25  # with fewer, resampled residuals cannot reach any price, and real effects would be vetoed
_MAX_FREE_UPDATES = 40
_RIVALS = 0.1  # the share of a price within which an outside unit counts as a finalist


class Calibration:
    """Does nothing unless the criterion is the default one with its multipliers left open."""

    def __init__(self, board: Scoreboard, correlation: Correlation | None = None) -> None:
        self.board, self.pool, self.correlation = board, board.pool, correlation
        self.loss = board.pool.problem.loss
        criterion = board.pricing.criterion
        self.active = isinstance(criterion, Calibrated) and criterion.multipliers is None
        self.multipliers: dict[int, float] = {}
        self.dispersion = 1.0
        self.upheaval = False
        """Whether the last update changed prices by enough to call for a fresh search."""
        self._noise = NoiseCheck(board)
        self._visited: list[Model] = []
        self._priced = 0
        if self.active:
            if isinstance(self.loss.family, Scaled):  # effects that are still missing must not raise the prices
                self.dispersion = min(self._estimate_dispersion(board.best), 1.0)
            self._reprice()

    def update(self, neighbours: Neighbours | None = None) -> bool:
        """Calibrate on the best model. Return whether the search must resume."""
        fit = self.board.best
        if (
            not self.active
            or not len(self.pool)
            or (self._visited and self._visited[-1] == fit.model and not self._unpriced())
        ):
            return False
        dispersion = self._estimate_dispersion(fit)
        # Once a model comes back, prices may only rise, so that the alternation ends.
        only_up = fit.model in self._visited or len(self._visited) > _MAX_FREE_UPDATES
        if dispersion > self.dispersion or not only_up:
            self.upheaval = abs(np.log(dispersion / self.dispersion)) > 0.2
            self.dispersion = dispersion
            self._reprice()
            if self.board.best is not fit:
                self._visited += [fit.model, (-1,)]
                return True
        self._visited.append(fit.model)
        self._priced = len(self.pool)
        neighbours = neighbours or Surrogate(self.pool, self.board.pricing, fit).neighbours()
        before = dict(self.multipliers)
        factors = self._estimate_multipliers(fit, neighbours)
        if self.correlation is not None:
            inflations = self._noise.inflations(fit, self.correlation)
            factors = {slot: max(factors.get(slot, 1.0), 1.0) * inflation for slot, inflation in inflations.items()}
        for slot, factor in factors.items():
            unit = int(self.pool.units[slot])
            factor = max(factor, self.multipliers.get(unit, 1.0) if only_up else 1.0)
            if factor > 1 or unit in self.multipliers:
                self.multipliers[unit] = factor
        self._reprice()
        changes = [
            max(new / (old := before.get(u, 1.0)), old / new)
            for u, new in self.multipliers.items()
            if new != before.get(u, 1.0)
        ]
        self.upheaval = self.upheaval or max(changes, default=1) > 1.5
        return self.board.best is not fit or self.upheaval or max(changes, default=1) > 1 + _RIVALS

    def _unpriced(self) -> bool:
        """With dependent rows every unit needs a multiplier, also those that joined the pool since the last update."""
        return self.correlation is not None and len(self.pool) > self._priced

    def raise_dispersion(self) -> None:
        """Stop overdispersed counts from pulling a search to the size cap before they are priced."""
        if self.active and (dispersion := self._estimate_dispersion(self.board.best)) > 1.5 * self.dispersion:
            self.dispersion = dispersion
            self._reprice()

    def _reprice(self) -> None:
        criterion = self.board.pricing.criterion
        assert isinstance(criterion, Calibrated)
        raised = {unit: factor for unit, factor in sorted(self.multipliers.items()) if factor > 1}
        if raised != criterion.multipliers or self.dispersion != criterion.dispersion:
            self.board.reprice(replace(criterion, multipliers=raised, dispersion=self.dispersion))

    def _estimate_dispersion(self, fit: Fit) -> float:
        loss = self.loss
        if isinstance(loss.family, Poisson):
            pearson = np.sum(fit.local(self.pool).pearson ** 2)
            return max(float(pearson) / max(loss.n - len(fit.rows) - len(self.pool.problem.fixed), 1), 1.0)
        if isinstance(loss.family, Scaled) and fit.deviance > self.pool.problem.floor:
            # Noise gains χ² times the scores' variance over their curvature. The misfit assumes the mean deviance.
            local = fit.local(self.pool)
            return float(np.sum(local.residual**2 / loss.frequency) / local.curvature.sum() * loss.n / fit.deviance)
        if (isinstance(loss.family, Binomial) or not isinstance(loss.family, Family)) and np.ptp(loss.precision) > 0:
            # A class's or an event's variance is fixed by its mean, so unequal weights add to the score's variance.
            curvature = fit.local(self.pool).curvature
            return max(float(curvature @ loss.precision / curvature.sum()), 1.0)
        return 1.0

    def _estimate_multipliers(self, fit: Fit, neighbours: Neighbours) -> dict[int, float]:
        """Multipliers by slot: for the model, for units that might enter it, and for close substitutes."""
        pool, loss = self.pool, self.loss
        raised = np.isin(pool.units, list(self.multipliers))
        overdispersed = isinstance(loss.family, Poisson) and self.dispersion > 1 + 3 * np.sqrt(2 / loss.n)
        if (
            not (self.board.pricing.dims.unknown_variance or overdispersed)
            or loss.n < MIN_ROWS
            or fit.deviance <= pool.problem.floor
        ):
            return dict.fromkeys(np.flatnonzero(raised).tolist(), 1.0)
        price = self.board.pricing.price(int(pool.sizes.min()), 0, 0)
        factors = self._noise.multipliers(fit, np.flatnonzero(raised | (neighbours.toggles < _RIVALS * price)))
        for slot, swaps in zip(fit.model, neighbours.swaps, strict=True):
            # A substitute stands in the same place, and must not win just because it has no multiplier yet.
            if factors[slot] > 1:
                close = swaps < min(factors[slot] - 1, 1) * price
                factors |= {
                    rival: max(factors[slot], factors.get(rival, 1)) for rival in np.flatnonzero(close).tolist()
                }
        return factors
