"""The sampler's prior on curves and interactions.

A line that a term needs enters at the rate, as any line does, whether or not it has a slope of its own. Given the
lines, the chance of t terms of a kind falls as (t + 1)⁻³: most data have none, and some have many. All sets of one size
are alike.
"""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._jit import kernel
from sparsegic.terms import Groups
from sparsegic.terms.hierarchy import CURVE, LINE, NONE, PAIR

_DECAY = 3.0


class TermPrior(NamedTuple):
    """By position among a pool's units. Where those are all lines, it is empty."""

    kinds: Ints
    needs: Ints
    """The two lines that each needs, or NONE."""
    log_rivals: Floats
    """For each number of lines in a model and each kind, how many terms it could have."""


NO_TERMS = TermPrior(np.zeros(0, np.int64), np.zeros((0, 2), np.int64), np.zeros((0, 3)))


def term_prior(groups: Groups, units: Ints, held: Ints) -> TermPrior:
    """The units at the positions `held` are in every model, and are not drawn."""
    if (hierarchy := groups.hierarchy) is None or not len(groups.terms):
        return NO_TERMS
    kinds, needs = hierarchy.kinds_of(units), hierarchy.needs_among(units)
    needs[np.isin(needs, held)] = NONE
    counts = np.count_nonzero(kinds[held] == LINE) + np.arange(np.count_nonzero(kinds == LINE) + 3)
    rivals = [[1.0, hierarchy.rivals(CURVE, count), hierarchy.rivals(PAIR, count)] for count in counts.tolist()]
    return TermPrior(kinds, needs, np.log(rivals))


@kernel
def count_kinds(terms: TermPrior, slots: Ints, skipped: int) -> tuple[Ints, Ints]:
    """For the units in all slots but one: a one for each line that they need and for NONE, and each kind's count."""
    needed, counts = np.zeros(len(terms.kinds) + 1, np.int64), np.zeros(3, np.int64)
    needed[NONE] = 1
    for slot in range(len(slots)):
        unit = slots[slot]
        if slot != skipped and unit >= 0:
            counts[terms.kinds[unit]] += terms.kinds[unit] != LINE
            for line in terms.needs[unit]:
                counts[LINE] += 1 - needed[line]
                needed[line] = 1
    return needed, counts


@kernel
def price_needs(terms: TermPrior, slots: Ints, slot: int, log_odds: float, doubts: Floats, priced: Floats) -> None:
    """Add to each unit's doubts how far its prior for this slot falls short of the rate's odds."""
    (needed, counts), shortfalls = count_kinds(terms, slots, slot), np.empty((3, 3))
    for brought in range(3):
        before, after = terms.log_rivals[counts[LINE]], terms.log_rivals[counts[LINE] + brought]
        crowding = counts[CURVE] * (after[CURVE] - before[CURVE]) + counts[PAIR] * (after[PAIR] - before[PAIR])
        for kind in range(3):
            one_more = np.log(counts[kind] + 1) - _DECAY * np.log1p(1 / (counts[kind] + 1))
            own = 0.0 if kind == LINE else after[kind] - one_more
            shortfalls[kind, brought] = own + crowding + (1 - brought) * log_odds
    for unit in range(len(doubts)):
        brought = 2 - needed[terms.needs[unit, 0]] - needed[terms.needs[unit, 1]]
        priced[unit] = doubts[unit] + shortfalls[terms.kinds[unit], brought]
