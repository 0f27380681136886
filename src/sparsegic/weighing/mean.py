"""The posterior mean of the coefficients, with the background."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._progress import Report
from sparsegic.losses import Baseline
from sparsegic.search.chains import Draws
from sparsegic.search.prior import MANY_BESIDE_BACKGROUND
from sparsegic.solvers import Fit, Pool, Problem, refit
from sparsegic.solvers.scaling import UserCoef
from sparsegic.weighing.background import Background
from sparsegic.weighing.doubts import Doubts
from sparsegic.weighing.outside import Outsiders
from sparsegic.weighing.rounds import Rounds
from sparsegic.weighing.working import is_flat

_EXPANSIONS = 5
_WORTH_A_PLACE = 1e-4  # a probability; units outside the pool add nothing to the mean
_SHARE_OF_SWEEPS = 0.4  # a mean needs fewer than each probability does
_DISCRIMINANT_SHARE, _AMPLE_INFORMATION = 0.4, 30.0  # the latter for each coefficient
_SCALES = 0.85 ** np.arange(12)
_WIDEST, _WIDEST_START = 16.0, 2.5  # of the discriminant, as standard deviations


class _Mean(NamedTuple):
    coef: Floats
    """Of the pool's rows."""
    duals: Floats
    """Of the background."""

    def moved(self, other: _Mean, step: float) -> _Mean:
        coef = np.pad(self.coef, ((0, 0), (0, other.coef.shape[1] - self.coef.shape[1])))
        return _Mean(coef + step * (other.coef - coef), self.duals + step * (other.duals - self.duals))

    def scaled(self, matrix: Floats) -> _Mean:
        return _Mean(matrix @ self.coef, matrix @ self.duals)


class MeanFit:
    def __init__(self, problem: Problem, likely: Ints, n_unseen: int, seed: int, report: Report) -> None:
        """The first pool has the `likely` units."""
        self._pool, self._background, self._seed, self._report = Pool(problem), Background(problem, seed), seed, report
        self._pool.add(likely)
        self._outsiders = Outsiders(self._pool, n_unseen, MANY_BESIDE_BACKGROUND, _WORTH_A_PLACE)

    def run(self, selected: Ints) -> tuple[UserCoef, Baseline | None, float]:
        """Also returns any baseline hazard, and the background's share of the variance that the units leave."""
        pool, problem, background = self._pool, self._pool.problem, self._background
        pool.add(selected)
        start = refit(pool, tuple(np.flatnonzero(np.isin(pool.units, selected)).tolist()))
        self._doubts = Doubts(pool, start, ())
        if problem.loss.family.quadratic:
            mean, _, draws = self._settle(start, None)
        elif problem.sample.scale == "known" and (problem.loss.family.has_classes or is_flat(pool, start)):
            mean, draws = self._with_discriminant(start)
        else:
            coef = np.zeros((problem.loss.width, len(pool.block)))
            coef[:, start.rows] = start.coef
            mean, _, draws = self._settle(start, _Mean(coef, 0 * problem.null.residual))
        fixed_coef, eta = self._fit_fixed(self._predictor(mean))
        user_coef = pool.scale.to_user(np.arange(len(pool)), mean.coef, fixed_coef, background.coefficients(mean.duals))
        share = float(draws.level_shares @ (background.levels / (1 + background.levels)))
        return user_coef, problem.loss.baseline(eta), share

    def _with_discriminant(self, start: Fit) -> tuple[_Mean, Draws]:
        """Only the rows near a boundary inform the likelihood. Where those are few, discriminant analysis has a share.

        That is the least-squares fit to the classes, divided by the variance of its errors.
        """
        mean, rounds, draws = self._settle(start, None)
        metric, scatter = rounds.working.metric, rounds.working.held_out_scatter(self._pool, draws)
        discriminant = mean.scaled(np.linalg.solve(scatter @ metric, metric))
        del rounds
        # A few far rows can make it far too sure of itself, and so can columns that were chosen for their small errors.
        identity, loss = np.eye(len(metric)), self._pool.problem.loss
        eta = self._predictor(discriminant)
        likeliest = min(_SCALES, key=lambda scale: loss.at(self._fit_fixed(scale * eta)[1]).deviance)
        spread = eta.std() + 1e-300
        scale, cautious = min(likeliest, _WIDEST / spread), min(likeliest, _WIDEST_START / spread)
        mean, rounds, draws = self._settle(start, discriminant.scaled(cautious * identity))
        working = rounds.working
        count = draws.inclusion @ self._pool.sizes + draws.level_shares @ working.absorbed.sum(axis=1)
        share = _DISCRIMINANT_SHARE * min(float(_AMPLE_INFORMATION * count / working.information), 1.0)
        return discriminant.scaled(scale * identity).moved(mean, 1 - share), draws

    def _settle(self, start: Fit, mean: _Mean | None) -> tuple[_Mean, Rounds, Draws]:
        """By least squares, or else by expansions of the loss, of which the first is at this mean."""
        pool, background = self._pool, self._background
        centre = None if mean is None else self._fit_fixed(self._predictor(mean))[1]
        rounds = Rounds(pool, start, centre, self._outsiders, self._seed, background=background, doubts=self._doubts)
        for draws, step in rounds.refine(_EXPANSIONS, self._report):
            mean = mean and mean.moved(self._mean_of(rounds, draws, background.is_held), step)
        sweeps = rounds.chains.affordable(rounds.target, pool.problem.columns.design.shape)
        draws = rounds.chains.run(rounds.target, rounds.prior, int(_SHARE_OF_SWEEPS * sweeps))
        latest = self._mean_of(rounds, draws, exact=True)
        return mean.moved(latest, rounds.move_towards(draws)) if mean else latest, rounds, draws

    def _mean_of(self, rounds: Rounds, draws: Draws, exact: bool) -> _Mean:
        working, shares = rounds.working, draws.level_shares
        duals = working.background_duals(working.residuals(self._pool, draws.coef, shares), shares, exact)
        return _Mean(np.linalg.solve(working.metric, draws.coef.sum(axis=0)), duals)

    def _predictor(self, mean: _Mean) -> Floats:
        return mean.coef @ self._pool.block + (self._background.times(mean.duals) if mean.duals.any() else 0.0)

    def _fit_fixed(self, eta: Floats) -> tuple[Floats, Floats]:
        """The fixed columns' coefficients beside a predictor, and the predictor with them."""
        problem = self._pool.problem
        fixed_coef = problem.fit_fixed(eta, problem.null_coef)
        return fixed_coef, eta + fixed_coef @ problem.fixed
