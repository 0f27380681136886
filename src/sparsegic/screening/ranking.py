"""From the scores of columns to an order of units."""

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic.structures import Groups


def rank_units(groups: Groups, scores: Floats, size: int) -> Ints:
    """The best units first, by the root mean square of their columns' scores."""
    return largest(groups.norms(scores) / np.sqrt(groups.sizes), size)
