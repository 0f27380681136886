"""The prior on models, and what the units outside the pool add to it. docs/posterior.md gives the formulas."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, expit, log_softmax, logsumexp

from sparsegic._arrays import Floats, Ints
from sparsegic.search.gibbs import CENTRE, RATE, Prior

STRENGTHS = 2.0 ** np.arange(1, 31)
"""The grades of a unit's prior variance, in units of the variance of its estimate. Weaker effects are background."""
_LEAST_CENTRE = 2
_ABOVE, _BELOW = 1.0, 1.5  # the log prior that a grade loses for each step from the centre
_FEW = 2.0  # above this expected number of real effects, each doubling is about as likely as the last...
MANY = 100.0
"""...up to about this number."""
MANY_BESIDE_BACKGROUND = 15.0
"""The same, where a background takes the weaker effects."""
_WIDEST_EFFECT = 25.0  # the largest prior variance on a log or logit scale that has no free variance of the noise
_GAIN_STEP = 0.125
_QUANTILES = 64


class Outside(NamedTuple):
    """Units that are not in the pool, in bins. Each is taken to act on its own, as the weak ones do."""

    gains: Floats
    """The χ² statistic beside the pool's mean fit."""
    sizes: Ints
    counts: Floats
    places: Ints
    """The bin of each unit that has been scored."""

    @classmethod
    def binned(cls, gains: Floats, sizes: Ints) -> Outside:
        steps = np.rint(np.minimum(gains, 1e4) / _GAIN_STEP).astype(np.int64)
        keys, bins, counts = np.unique(sizes * 2**20 + steps, return_inverse=True, return_counts=True)
        return cls((keys % 2**20).astype(float) * _GAIN_STEP, keys // 2**20, counts.astype(float), bins)

    @classmethod
    def of_noise(cls, count: int, n_units: int, size: int, q: int) -> Outside:
        """What irrelevant units would gain, if they are the weakest `count` of all."""
        beyond = 1 - count / max(n_units, 1) * (1 - ((np.arange(_QUANTILES) + 0.5) / _QUANTILES) ** 2)
        counts = count * np.diff((np.arange(_QUANTILES + 1) / _QUANTILES) ** 2)
        return cls(chdtri(size * q, beyond), np.full(_QUANTILES, size), counts, np.zeros(0, np.int64))

    def joined(self, other: Outside) -> Outside:
        return Outside._make(np.r_[ours, theirs] for ours, theirs in zip(self, other, strict=True))


class ModelPrior:
    def __init__(
        self, n_pool: int, outside: Outside, q: int, information: float, known_scale: bool, many: float
    ) -> None:
        """`information` is the sum of the rows' weights, so that of a standardized column's coefficient."""
        self._outside, self._q, self._n_pool, self.information = outside, q, n_pool, information
        self._many, grades = many, np.arange(len(STRENGTHS))
        self.top = len(grades) - 1
        if known_scale:  # classes that are separated would have no bound
            self.top = int(np.clip(np.log2(_WIDEST_EFFECT * information) - 1, _LEAST_CENTRE + 1, self.top))
        impossible = np.where(grades > self.top, -1e3, 0.0)
        steps = grades - grades[:, None]
        self._log_grades = log_softmax(impossible - np.maximum(_ABOVE * steps, -_BELOW * steps), axis=1)
        # Effects that explain more than the noise does become ever less likely.
        beyond = np.maximum(np.log(STRENGTHS / information), 0)
        self._log_centres = impossible - 1e3 * (grades < _LEAST_CENTRE) - beyond / 2
        n_units = max(n_pool + outside.counts.sum(), 1)
        self._log_odds = np.log(0.25 / n_units) + np.log(2) / 2 * np.arange(int(2 * np.log2(64 * n_units)))

    @cached_property
    def tables(self) -> Prior:
        rates, n_outside = expit(self._log_odds), self._outside.counts.sum()
        counts = rates * (self._n_pool + n_outside)
        log_rates = np.log(rates * (1 - rates) / (counts + _FEW)) - counts / self._many
        mean_factors = np.exp(self._log_grades) @ (self._outside.counts @ self._factors) / max(n_outside, 1)
        outside = n_outside * np.log1p(rates * (mean_factors[:, None] - 1))
        log_joint = self._log_centres[:, None] + log_rates + self._n_pool * np.log1p(-rates) + outside
        return Prior(self.information / STRENGTHS, self._log_grades, log_joint, self._log_odds)

    def outside_probabilities(self, choices: Ints) -> Floats:
        """For each unit that has been scored, from the chains' choices."""
        centres, rates = choices[:, CENTRE], choices[:, RATE]
        by_grade = np.exp(self._log_odds[rates]) @ np.exp(self._log_grades)[centres] / len(rates)
        odds = self._factors @ by_grade
        return (odds / (1 + odds))[self._outside.places]

    def grades_for(self, gains: Floats) -> Ints:
        return np.clip(np.log2(np.maximum(gains, 2)) - 1, 0, self.top).astype(np.int64)

    def rate_for(self, count: float) -> int:
        share = min((count + 1) / max(self._n_pool + self._outside.counts.sum(), 1), 0.9)
        return int(np.abs(expit(self._log_odds) - share).argmin())

    @cached_property
    def _factors(self) -> Floats:
        """Each bin's Bayes factor at each grade.

        Their mean is held to one, as noise has it. Where it is more, the units share a signal, which the pool's own
        units and the background must explain.
        """
        gains, sizes, counts = (part[:, None] for part in self._outside[:3])
        strengths = STRENGTHS / np.sqrt(sizes)
        logs = gains * strengths / (1 + strengths) / 2 - sizes * self._q / 2 * np.log1p(strengths)
        if not counts.any():
            return np.zeros(logs.shape)
        return np.exp(logs - np.maximum(logsumexp(logs, axis=0, b=counts / counts.sum()), 0))


def typical_size(sizes: Ints) -> int:
    return int(np.median(sizes)) if len(sizes) else 1
