"""The sampler's rounds: short runs refine the pool and the working problem, and a longer one gives the answer."""

from collections.abc import Iterator

import numpy as np

from sparsegic._arrays import Floats, starts_of
from sparsegic._progress import Report
from sparsegic.noise.scales import dispersion
from sparsegic.search.chains import Chains, Draws
from sparsegic.search.gibbs import Target
from sparsegic.search.prior import ModelPrior
from sparsegic.search.term_prior import term_prior
from sparsegic.solvers import Fit, Pool
from sparsegic.weighing.background import Background
from sparsegic.weighing.doubts import Doubts
from sparsegic.weighing.outside import Outsiders
from sparsegic.weighing.working import Expansion, Working

_MOST_SCANS = 4
_STEPS = (1.0, 0.6, 0.35, 0.2, 0.1, 0.0)


class Rounds:
    def __init__(
        self,
        pool: Pool,
        start: Fit,
        centre: Floats | None,
        outsiders: Outsiders,
        seed: int,
        *,
        background: Background | None = None,
        doubts: Doubts | None = None,
    ) -> None:
        """The chains begin at `start`, and the loss is first expanded at the linear predictor `centre`.

        Without one, the empty model's residuals are fitted by least squares.
        """
        self.pool, self.outsiders, self._background, self._doubts = pool, outsiders, background, doubts
        self._rng, problem = np.random.default_rng(seed), pool.problem
        self._linear = centre is None
        self._known_scale = problem.sample.scale == "known" and not self._linear
        self._predictors = (problem.null_coef @ problem.fixed if centre is None else centre)[None]
        self.working = Working(problem, Expansion.around(problem, self._predictors), background)
        self.chains = Chains(start.slots, self._rough_gains(start), seed, problem.sample.capacity)
        self._built: tuple[Working, int, Target] | None = None

    @property
    def prior(self) -> ModelPrior:
        return self.outsiders.prior(self.working.information, self._known_scale)

    @property
    def target(self) -> Target:
        """For the present pool and working problem."""
        if self._built is None or self._built[:2] != (self.working, len(self.pool)):
            self._built = None  # its matrices are the largest arrays here
            self._built = self.working, len(self.pool), self._new_target()
        return self._built[2]

    def refine(self, expansions: int, report: Report) -> Iterator[tuple[Draws, float]]:
        """Yield each short run, with the share of the way to its linear predictors that the loss bears out."""
        expansions *= not self._linear
        scans, done = 0 if self.pool.seen.all() else _MOST_SCANS, 0
        while True:
            draws = self.chains.burn_in(self.target, self.prior)
            report(f"weighing: about {draws.inclusion.sum():.0f} real effects, in a pool of {len(self.pool)}")
            yield draws, self.move_towards(draws)
            if scans and (done % 2 == 0 or done >= expansions):
                scans = scans - 1 if self.outsiders.widen(self.working, draws, self._known_scale) else 0
            if (done := done + 1) <= expansions:
                expansion = Expansion.around(self.pool.problem, self._predictors)
                self.working = Working(self.pool.problem, expansion, self._background)
            if done >= expansions and not scans:
                return

    def move_towards(self, draws: Draws) -> float:
        """A quadratic can overshoot, so the predictors go only as far as their deviance allows. Return that share."""
        loss = self.pool.problem.loss
        if self._linear:
            return 1.0
        new, centre = self.working.predictors(self.pool, draws, self._rng), self._predictors.mean(axis=0)
        mean = new.mean(axis=0)
        deviances = np.array([loss.at(centre + step * (mean - centre)).deviance for step in _STEPS])
        # The prior may rightly give up some fit: about one unit of deviance for each coefficient.
        allowed = deviances.min() + draws.variance * (1 + draws.inclusion.sum()) * loss.width
        step = _STEPS[int(np.argmax(deviances <= allowed))]
        if step:
            self._predictors = new - (1 - step) * (mean - centre)
        return step

    def _rough_gains(self, fit: Fit) -> Floats:
        sample = self.pool.problem.sample
        squares = np.diff(np.r_[0, np.sum(fit.coef**2, axis=0).cumsum()][starts_of(self.pool.sizes[fit.slots])])
        gains = squares * self.working.information
        return np.minimum(gains, sample.draws) if sample.scale == "known" else gains * sample.draws / fit.deviance

    def _new_target(self) -> Target:
        pool, problem, working = self.pool, self.pool.problem, self.working
        gram, coordinates, scores, rss, log_dets = working.quadratics(pool)
        doubts, inflation = (np.zeros(len(pool)), 1.0) if self._doubts is None else self._doubts()
        q, known = scores.shape[1], self._known_scale
        variance = inflation * dispersion(problem, problem.null, problem.null.deviance) if known else 0.0
        df = 0.0 if known else max(q * working.df / inflation, 1.0)
        target = Target(
            gram, coordinates, working.absorbed, scores, rss, -q * log_dets / 2, pool.starts, doubts, df, variance
        )
        return target._replace(terms=term_prior(problem.groups, pool.units, pool.units[:0]))
