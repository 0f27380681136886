"""What the noise law takes from units whose gain overstates their evidence, as skewed or dependent rows make it."""

import numpy as np

from sparsegic._arrays import Floats, Ints, starts_of
from sparsegic._threads import split
from sparsegic.dependence import Allowance
from sparsegic.noise.law import NoiseLaw
from sparsegic.noise.scores import Scorer
from sparsegic.solvers import Fit, Pool

_BLOCK_VALUES, _LEAST_COLUMNS = 30_000, 8
_TELLING = 6.0  # a gain this far above its degrees of freedom can make a unit probable
_SLACK = 0.85  # evidence differs from the gain by chance, and close rivals must compete by fit alone
_AMPLE = 2.0  # times the price


class Doubts:
    """Units are judged beside the selected model, whose own units have passed the law already."""

    def __init__(self, pool: Pool, selected: Fit, allowances: tuple[Allowance, ...]) -> None:
        self._pool, self._selected, self._law = pool, selected, NoiseLaw(pool.problem, allowances)
        self._gains, self._evidence = np.zeros((2, 0))
        self._price = 2 * np.log(20 * len(pool.seen))

    def __call__(self) -> tuple[Floats, float]:
        """What each of the pool's units loses of its log Bayes factor, and the factor that inflates all gains."""
        pool = self._pool
        if pool.problem.floor >= self._selected.deviance or not pool.problem.loss.has_rows:
            return np.zeros(len(pool)), pool.problem.inflation
        if len(self._gains) < len(pool):
            self._judge_new()
        judged, inflation = self._evidence < np.inf, pool.problem.inflation
        if self._law.allowances and judged.any():
            inflation *= max(float(np.median(self._gains[judged] / (self._evidence[judged] + 1e-9))), 1.0)
        gains = self._gains / inflation
        short = self._evidence < self._needed(gains, pool.sizes)
        return np.where(short, (gains - self._evidence) / 2, 0.0), inflation

    def _needed(self, gains: Floats, sizes: Ints) -> Floats:
        return np.minimum(_SLACK * gains, _AMPLE * (self._price + sizes * self._pool.problem.loss.width))

    def _judge_new(self) -> None:
        pool, fit, known = self._pool, self._selected, len(self._gains)
        scorer, new = Scorer(fit.local(pool), pool.model_rows(fit.rows)), np.arange(known, len(pool))
        self._gains, self._evidence = np.r_[self._gains, 0 * new], np.r_[self._evidence, np.full(len(new), np.inf)]
        telling = _TELLING + pool.sizes * pool.problem.loss.width
        if len(pool.block) == len(pool):
            new = new[-pool.problem.sample.draws * scorer.misfits(pool.block[known:]) > telling[new]]
        n_columns = max(_BLOCK_VALUES // pool.block.shape[1], _LEAST_COLUMNS)
        for slots in (new[part] for part in split(len(new), n_columns * len(pool) // len(pool.block))):
            scores = scorer.scores(pool.block[pool.rows_of(slots)], starts_of(pool.sizes[slots]))
            self._gains[slots] = gains = self._law.gains(scores.misfits)
            if len(shown := np.flatnonzero(gains > telling[slots])):
                needed = self._needed(gains, pool.sizes[slots])[shown]
                self._evidence[slots[shown]] = self._law.evidence(scores.take(shown), needed)
