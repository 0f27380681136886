"""Iterated sure independence screening."""

import numpy as np

from sparsegic._arrays import largest
from sparsegic.screening.forward import Growth
from sparsegic.screening.ranking import Ranking, Request

_MAX_ROUNDS = 10


def iterated_sis(request: Request) -> Ranking:
    """Screen, select among the survivors, and screen again given those, until a round selects nothing.

    Selection is forward, at half the default prices, since a screen should err toward keeping. The selected units
    come first, and then the best of the last screen.
    """
    growth, sizes, n = Growth(request), request.problem.groups.sizes, request.problem.n
    for _ in range(_MAX_ROUNDS):
        before = len(growth.units)
        survivors = largest(growth.merits(), request.size - before)
        while len(survivors):
            merits = growth.merits()[survivors]
            best = int(survivors[merits.argmax()])
            gain = growth.gains()[best]
            price = request.pricing.price(int(sizes[best]), len(growth.units), int(sizes[growth.units].sum()))
            if gain <= max(request.threshold, 0) ** 2 or n * len(growth.residual) * gain < price / 2:
                break
            growth.add(best)
            survivors = survivors[survivors != best]
        if len(growth.units) == before:
            break
    passing = growth.gains() > max(request.threshold, 0) ** 2
    rest = largest(np.where(passing, growth.merits(), -np.inf), request.size - len(growth.units))
    return growth.ranking(growth.units + rest.tolist())
