"""The units outside the pool: which should join it, and how much probability the others hold."""

import numpy as np

from sparsegic._arrays import Floats, largest
from sparsegic.criteria import Calibrated, Dimensions, Pricing
from sparsegic.search.chains import Draws
from sparsegic.search.prior import ModelPrior, Outside, typical_size
from sparsegic.search.rivals import neutral_pricing
from sparsegic.search.scan import Scanner
from sparsegic.solvers import Fit, Pool, Problem, refit
from sparsegic.weighing.working import Working

_OVERLOOKED = 0.08  # the probability of a unit outside that calls for another scan
_NEW_COLUMNS, _WHOLE_POOL = 200, 300
_NEW_VALUES, _LEAST_NEW_COLUMNS = 1_000_000, 20
_SWAP_LOSS = 14.0  # a unit that fits this much worse in another's place has a thousandth of its probability
_LIKELY = 0.3
_LEADING = 12  # eigenvectors, whose share of each column is measured; the others' is taken to be the average one
_LEAST_VARIANCE = 0.01


class Outsiders:
    def __init__(self, pool: Pool, n_unseen: int, many: float, worth: float = 0.003) -> None:
        """`n_unseen` counts the candidates that were screened out of X. A probability of `worth` earns a place."""
        self._worth = worth
        self._pool, self._n_unseen, self._many = pool, n_unseen, many
        self._gains: Floats | None = None
        self._scanner = Scanner(pool)
        self._contested: set[int] | None = None
        pool.add(pool.problem.groups.terms)
        if len(pool.seen) <= units_within(pool.problem, _WHOLE_POOL):
            pool.add(np.arange(len(pool.seen)))

    def prior(self, information: float, known_scale: bool) -> ModelPrior:
        """Units that no pass has scored count as noise would."""
        pool, problem, outside = self._pool, self._pool.problem, ~self._pool.seen
        unknown = self._n_unseen + (int(outside.sum()) if self._gains is None else 0)
        sizes = pool.sizes[pool.units < problem.groups.n_lines]
        bins = Outside.of_noise(
            unknown, problem.groups.n_lines + self._n_unseen, typical_size(sizes), problem.loss.width
        )
        if self._gains is not None:
            bins = Outside.binned(self._gains[outside], problem.groups.sizes[outside]).joined(bins)
        return ModelPrior(len(sizes), bins, problem.loss.width, information, known_scale, self._many)

    def all_probabilities(self, prior: ModelPrior, draws: Draws) -> Floats:
        """Of every unit, in the pool or not."""
        inclusion = np.zeros(len(self._pool.seen))
        if self._gains is not None:
            inclusion[~self._pool.seen] = prior.outside_probabilities(draws.choices)
        inclusion[self._pool.units] = draws.inclusion
        return inclusion

    def widen(self, working: Working, draws: Draws, known_scale: bool) -> bool:
        """Add the likeliest units from outside. Return whether any was likely enough to change the fit."""
        pool = self._pool
        self._gains = _gains_beside(working, pool, draws)
        chances = np.where(pool.seen, 0.0, self.all_probabilities(self.prior(working.information, known_scale), draws))
        n_likely = int(draws.inclusion.sum()) + min(int(np.sum(chances > _OVERLOOKED)), _NEW_COLUMNS)
        self._admit(np.where(chances > self._worth, chances, -np.inf), n_likely)
        likely = np.flatnonzero(draws.inclusion > _LIKELY)
        new = self._contested is not None and not self._contested.issuperset(likely.tolist())
        if new and pool.sizes[likely].sum() < pool.problem.sample.draws / 2:
            self.add_rivals(refit(pool, tuple(likely.tolist())))
        return bool(chances.max() > _OVERLOOKED) and not pool.seen.all()

    def add_rivals(self, fit: Fit) -> None:
        """Add the units that could take the place of one of the fit's, and from now on those of any likely unit.

        Beside a unit, its rivals seem to explain nothing.
        """
        self._contested = {*(self._contested or ()), *fit.model}
        if fit.model and not self._pool.seen.all():
            pricing = neutral_pricing(Pricing(Calibrated(), Dimensions.of(self._pool.problem)))
            scores = self._scanner.scan(fit, pricing, fit.slots[:0], 0)
            swapped = scores.exchanged - pricing.prices(np.maximum(scores.ranks, 1))
            swapped = np.where(scores.ranks == 0, 0.0, swapped)  # a duplicate
            self._admit(np.where(swapped > -_SWAP_LOSS, swapped, -np.inf), len(fit.model))

    def _admit(self, merits: Floats, n_likely: int) -> None:
        count = units_within(self._pool.problem, _NEW_COLUMNS) + n_likely
        self._pool.add(largest(np.where(self._pool.seen, -np.inf, merits), count))


def units_within(problem: Problem, n_columns: int) -> int:
    """How many units to gather on the chance that they matter. Long columns cost more, and leave less in doubt."""
    affordable = min(n_columns, max(_NEW_VALUES // problem.columns.n_rows, _LEAST_NEW_COLUMNS))
    return int(affordable * len(problem.groups) / len(problem.groups.columns)) + 1


def _gains_beside(working: Working, pool: Pool, draws: Draws) -> Floats:
    """Each unit's χ² statistic beside the mean fit, roughly, by one pass. The best join the pool."""
    problem, eigen, shares = working.problem, working.eigen, draws.level_shares
    noise = working.noise(working.residuals(pool, draws.coef, shares), working.absorbed[:, None]).sum(axis=0)
    # The mean fits more closely than any one model, beside whose residuals the units would be weighed.
    each = working.residuals(pool, draws.recent_coef, np.ones(len(draws.recent_coef)))
    each = working.noise(each, working.absorbed[draws.recent_levels, None])
    noise *= np.sqrt(np.sum(each**2) / len(each) / (np.sum(noise**2) + 1e-300))
    absorbed, first = shares @ working.absorbed, max(len(eigen.values) - _LEADING, 0)
    others = problem.sample.draws - eigen.values[first:].sum()
    typical = min(absorbed[:first] @ eigen.values[:first] / max(others, 1e-9), 1.0)
    vectors = np.vstack([noise, working.fixed, eigen.vectors[first:]])
    # The share of each direction that is lost, beyond what every direction loses.
    losses = np.r_[np.ones(len(working.fixed)), absorbed[first:]] - typical
    products_of, columns, q = problem.columns.products_with(vectors * working.root), problem.groups.columns, len(noise)
    gains = np.empty(len(columns))

    def score(block: slice) -> None:
        squares = products_of(columns[block]) ** 2 / working.information
        variances = np.maximum(1 - typical - losses @ squares[q:], _LEAST_VARIANCE)
        gains[block] = squares[:q].sum(axis=0) / variances / draws.variance

    problem.columns.design.each_block(score, len(columns), depth=len(vectors))
    return gains if problem.groups.single else np.add.reduceat(gains, problem.groups.starts[:-1])
