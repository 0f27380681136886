"""Several chains of the sampler, which go on from where they were when the problem is refined."""

import math
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._threads import parallel_map
from sparsegic.search.gibbs import CENTRE, EMPTY, LEVEL, RATE, Chain, Record, Target, run_chain
from sparsegic.search.prior import ModelPrior

COUNT = 4
_SHORT_SWEEPS, _LEAST_SWEEPS, _MOST_SWEEPS = 12, 30, 500
_WORK = 2e8  # multiplications
_LEAST_CAP = 50  # units
_SPARE_SLOTS = 8
_KEPT_DRAWS = 8  # of each chain's coefficients


class Draws(NamedTuple):
    """Means over the sweeps of all chains, and each sweep's state."""

    by_chain: Floats
    """Each chain's inclusion probabilities."""
    coef: Floats
    """For each level, the mean coefficients times its probability."""
    models: Ints
    choices: Ints
    variance: float
    recent_coef: Floats
    recent_levels: Ints

    @property
    def inclusion(self) -> Floats:
        return np.minimum(self.by_chain.mean(axis=0), 1.0)

    @property
    def level_shares(self) -> Floats:
        return np.bincount(self.choices[:, LEVEL], minlength=len(self.coef)) / len(self.choices)

    @property
    def error(self) -> float:
        """The largest standard error of a probability, judged by how far the chains differ."""
        return float(self.by_chain.std(axis=0, ddof=1).max(initial=0) / np.sqrt(len(self.by_chain)))

    def with_parents(self, parents: Ints) -> Draws:
        """A line then counts as drawn wherever a term needs it, whether or not it has a slope of its own."""
        if not len(parents):
            return self
        needed = np.vstack([parents, [EMPTY, EMPTY]])[self.models].reshape(len(self.models), -1)
        brought, sweeps = np.zeros((len(needed), len(parents) + 1), bool), np.arange(len(needed))[:, None]
        brought[sweeps, needed] = True
        brought[sweeps, self.models] = False
        return self._replace(
            by_chain=self.by_chain + brought[:, :-1].mean(axis=0), models=np.hstack([self.models, needed])
        )

    def joined(self, later: Draws) -> Draws:
        share = len(later.models) / (len(self.models) + len(later.models))
        wider = ((0, 0), (0, later.models.shape[1] - self.models.shape[1]))
        return later._replace(
            by_chain=(1 - share) * self.by_chain + share * later.by_chain,
            coef=(1 - share) * self.coef + share * later.coef,
            models=np.vstack([np.pad(self.models, wider, constant_values=EMPTY), later.models]),
            choices=np.vstack([self.choices, later.choices]),
        )


class Chains:
    """All start from one model. Chains that start from nothing can stall, as a forward search does."""

    def __init__(self, start: Ints, gains: Floats, seed: int, capacity: float = np.inf) -> None:
        """`gains` are rough χ² statistics of the units of `start`. `capacity` is as in `Sample`."""
        self._start, self._gains, self._rng = start, gains, np.random.default_rng(seed)
        self._chains: list[Chain] = []
        self._largest = len(start)
        # Repeated rows can be fitted exactly, and that would draw the chains to ever larger models.
        self._most = max(capacity / 2, len(start) + _SPARE_SLOTS, _LEAST_CAP)

    def affordable(self, target: Target, shape: tuple[int, ...]) -> int:
        """The sweeps of a long run. It may cost as much as a few passes over an X of this shape."""
        width, n_units = target.starts[-1], len(target.starts) - 1
        size, q = width / n_units, target.scores.shape[1]
        columns = (self._largest + 2) * size
        sizes = np.diff(target.starts).astype(float)
        weighing = np.where(sizes * q == 1, 12, 100 + sizes**3 + 4 * q * sizes**2).sum() + 3000
        cost = COUNT * (self._room(n_units) * weighing + 3 * columns * (columns + q + 2 * size) * width)
        return int(np.clip(max(_WORK, 10 * math.prod(shape)) / cost, _LEAST_SWEEPS, _MOST_SWEEPS))

    def burn_in(self, target: Target, prior: ModelPrior) -> Draws:
        """Short runs, until the chains no longer fill their slots, which would hold the models' size down."""
        while True:
            draws = self.run(target, prior, _SHORT_SWEEPS)
            room = draws.models.shape[1]
            if self._largest < 0.9 * room - 1 or room >= min(len(target.starts) - 1, int(self._most)):
                return draws

    def run(self, target: Target, prior: ModelPrior, sweeps: int) -> Draws:
        (levels, q, width), n_units = target.scores.shape, len(target.starts) - 1
        chains = [self._with_room(chain, n_units, prior, levels) for chain in self._chains or self._first(prior)]
        room, kept, tables = len(chains[0].slots), min(_KEPT_DRAWS, sweeps), prior.tables

        def run(task: tuple[Chain, np.random.Generator]) -> Record:
            chain, rng = task
            record = Record(
                np.zeros(n_units),
                np.zeros((levels, q, width)),
                np.empty((sweeps, room), np.int64),
                np.empty((sweeps, 3), np.int64),
                np.empty(sweeps),
                np.empty((kept, q, width)),
            )
            chi2 = rng.chisquare(target.df or 1, sweeps)
            run_chain(target, tables, chain, rng.random((sweeps, 4 * room + 3)), chi2, record)
            return record

        records = parallel_map(run, list(zip(chains, self._rng.spawn(COUNT), strict=True)))
        inclusion, coef, models, choices, variances, recent = map(np.array, zip(*records, strict=True))
        self._chains, self._largest = chains, int(np.count_nonzero(models != EMPTY, axis=2).max())
        return Draws(
            inclusion / sweeps,
            coef.mean(axis=0) / sweeps,
            models.reshape(-1, room),
            choices.reshape(-1, 3),
            float(variances.mean()),
            np.roll(recent, -sweeps, axis=1).reshape(-1, q, width),
            choices[:, -kept:, LEVEL].ravel(),
        )

    def _first(self, prior: ModelPrior) -> list[Chain]:
        choices, grades = np.zeros(3, np.int64), prior.grades_for(self._gains)
        choices[CENTRE], choices[RATE] = 0, prior.rate_for(len(grades))
        return [Chain(self._start.copy(), grades.copy(), choices.copy()) for _ in range(COUNT)]

    def _room(self, n_units: int) -> int:
        """So many slots that the chains seldom fill them all."""
        known = len(self._chains[0].slots) if self._chains else 0
        return max(int(min(self._largest * 4 // 3 + _SPARE_SLOTS, n_units, self._most)), known)

    def _with_room(self, chain: Chain, n_units: int, prior: ModelPrior, levels: int) -> Chain:
        extra, choices = self._room(n_units) - len(chain.slots), chain.choices
        choices[LEVEL] = min(choices[LEVEL], levels - 1)
        choices[RATE] = min(choices[RATE], len(prior.tables.log_odds) - 1)
        grades = np.minimum(np.r_[chain.grades, np.zeros(extra, np.int64)], prior.top)
        return Chain(np.r_[chain.slots, np.full(extra, EMPTY)], grades, choices)
