"""Each unit's probability, from a long run whose chains must agree."""

import numpy as np

from sparsegic._progress import Report
from sparsegic.dependence import Allowance
from sparsegic.results.records import Signal, Weights
from sparsegic.search.prior import MANY
from sparsegic.solvers import Fit, Pool
from sparsegic.terms.hierarchy import NONE
from sparsegic.weighing.doubts import Doubts
from sparsegic.weighing.outside import Outsiders
from sparsegic.weighing.rounds import Rounds
from sparsegic.weighing.signals import find_signals
from sparsegic.weighing.working import is_flat

_AGREED = 0.08  # the largest standard error of any probability
_EXPANSIONS = 4
_EXTENSIONS = (_AGREED / 2,) * 2 + (_AGREED,) * 3  # the error that calls for each further, doubled run


def weigh_units(
    pool: Pool, selected: Fit, allowances: tuple[Allowance, ...], n_unseen: int, seed: int, report: Report
) -> Weights:
    """There is no background here: it could stand in for real effects of modest size, and would hide them."""
    outsiders = Outsiders(pool, n_unseen, MANY)
    outsiders.add_rivals(selected)
    centre = None if pool.problem.loss.family.quadratic or is_flat(pool, selected) else selected.predictor(pool)
    rounds = Rounds(pool, selected, centre, outsiders, seed, doubts=Doubts(pool, selected, allowances))
    for _ in rounds.refine(_EXPANSIONS, report):
        pass
    target, prior, chains = rounds.target, rounds.prior, rounds.chains
    draws = chains.run(target, prior, sweeps := chains.affordable(target, pool.problem.columns.design.shape))
    for bar in _EXTENSIONS:
        if draws.error > bar:
            report("weighing: the chains differ, and run on")
            draws = draws.joined(chains.run(target, prior, sweeps := 2 * sweeps))
    draws, limits = draws.with_parents(pool.parents), []
    if draws.error > _AGREED:
        limits.append(
            f"The sampler's chains disagree: one probability has a standard error of {draws.error:.2f}. Several quite "
            "different models fit alike, and another seed will give other probabilities."
        )
    signals = [Signal(pool.units[slots], coverages) for slots, coverages in find_signals(pool, draws)]
    probabilities = outsiders.all_probabilities(prior, draws)
    for slot, parent in zip(*np.nonzero(pool.parents != NONE), strict=True):  # against the sampler's own error
        line = pool.units[pool.parents[slot, parent]]
        probabilities[line] = max(probabilities[line], draws.inclusion[slot])
    return Weights(pool.problem.groups, probabilities, signals, limits)
