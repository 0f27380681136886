"""Dealing rows into folds."""

import numpy as np

from sparsegic._arrays import Ints
from sparsegic.data.prepare import Prepared
from sparsegic.data.sources import Sources
from sparsegic.data.vectors import plain_labels, row_labels
from sparsegic.errors import InputError

_HALVING_BLOCKS = 4  # few, so that the halves of a time series touch in few places


def deal_folds(prepared: Prepared, sources: Sources, count: int, rng: np.random.Generator) -> Ints:
    """A fold number for each row, or −1 where it is unused.

    Clusters and matched sets stay whole, time stays in blocks, and otherwise classes and events are spread evenly.
    """
    used, loss = prepared.used, prepared.problem.loss
    if not loss.has_rows:
        raise InputError("summary statistics have no rows to resample or to hold out")
    n, strata = len(loss.weights), None
    if sources.labels:
        blocks = np.unique(row_labels(sources.labels[0], "dependence", used), return_inverse=True)[1]
    elif loss.strata is not None and loss.strata.max() + 1 >= max(count, np.sqrt(n)):
        blocks = loss.strata  # splitting small strata would leave their rows little to be compared with
    elif sources.time:
        blocks = (np.arange(n) + rng.integers(n)) % n * (count if count > 2 else _HALVING_BLOCKS) // n
    else:
        blocks, strata = np.arange(n), loss.outcomes
    if blocks.max() + 1 < count:
        raise InputError(f"{blocks.max() + 1} rows or clusters cannot be dealt into {count} parts")
    order = rng.permutation(blocks.max() + 1)
    order = order if strata is None else order[np.argsort(strata[order], kind="stable")]
    folds = np.full(len(used), -1)
    folds[used] = dealt = (order.argsort() % count)[blocks]
    outcomes = loss.outcomes
    if prepared.schema.response.classes is not None:
        for label, own in zip(plain_labels(prepared.schema.response.classes), np.unique(outcomes), strict=True):
            _require_spread(dealt[outcomes == own], f"the class {label!r} has too few rows")
    elif loss.family.is_censored:
        _require_spread(dealt[outcomes > 0], "there are too few events")
    return folds


def _require_spread(folds: Ints, shortage: str) -> None:
    if np.ptp(folds) == 0:
        raise InputError(f"{shortage} ({len(folds):,}) to be in every training set, so the rows cannot be resampled")
