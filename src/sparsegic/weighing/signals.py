"""Signals: lists of correlated units that stand in for each other. A credible set is the start of such a list."""

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic.search.chains import Draws
from sparsegic.search.gibbs import EMPTY
from sparsegic.solvers import Pool

PURITY = 0.5
"""The least correlation between two units of a set."""
_LEAST_LEAD, _LEAST_MEMBER = 0.004, 1e-4
_LEAST_COVERAGE, _FULL = 0.3, 0.9995
_DOUBT = 4  # draws
_EXCLUSIVE = 0.5  # a member is with the others at most this many times as often as chance would have it


def find_signals(pool: Pool, draws: Draws) -> list[tuple[Ints, Floats]]:
    """For each signal, its slots by falling probability, and the chance that those up to each hold a real effect."""
    inclusion, signals = draws.inclusion, []
    order = np.argsort(-inclusion, kind="stable")
    free, tried = inclusion > _LEAST_MEMBER, np.zeros(len(inclusion), bool)
    present = np.zeros((len(inclusion) + 1, len(draws.models)), bool)
    present[np.where(draws.models == EMPTY, len(inclusion), draws.models), np.arange(len(draws.models))[:, None]] = True
    for lead in order[inclusion[order] > _LEAST_LEAD].tolist():
        if not free[lead] or tried[lead]:
            continue
        allowed = free & _is_close(pool, lead)
        if inclusion[allowed].sum() < _LEAST_COVERAGE:
            continue
        slots, coverages, covered = [lead], [inclusion[lead]], present[lead].copy()
        allowed[lead] = False
        for slot in order[allowed[order]].tolist():
            if coverages[-1] > _FULL:
                break
            # With some doubt, so that a unit that is seldom drawn is not refused for a coincidence.
            shared = np.count_nonzero(present[slot] & covered)
            together = shared / (np.count_nonzero(present[slot]) + _DOUBT)
            if allowed[slot] and together <= _EXCLUSIVE * coverages[-1] + (1 - _EXCLUSIVE) * coverages[-1] ** 4:
                slots.append(slot)
                coverages.append(min(coverages[-1] + inclusion[slot] - shared / len(covered), 1.0))
                covered |= present[slot]
                allowed &= _is_close(pool, slot)
        tried[slots] = True
        if coverages[-1] >= _LEAST_COVERAGE:
            signals.append((np.array(slots), np.maximum.accumulate(coverages)))
            free[slots] = False
    return signals


def _is_close(pool: Pool, slot: int) -> Bools:
    """Between groups, the correlation is the root of the mean R² of the smaller one's directions on the other's."""
    rows, variances = slice(pool.starts[slot], pool.starts[slot + 1]), pool.gram.diagonal()
    squares = (pool.gram[rows] ** 2 / variances[rows, None]).sum(axis=0) / variances
    return np.add.reduceat(squares, pool.starts[:-1]) >= PURITY**2 * np.minimum(pool.sizes, pool.sizes[slot])
