"""One pass over X for the vectors of many searches. It keeps only the few large products of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._jit import kernel
from sparsegic._linalg import COLLINEAR, unit_length
from sparsegic._threads import split
from sparsegic.solvers import Problem

_PIECE_VALUES = 1 << 18


class Found(NamedTuple):
    """For one vector. A statistic is n times its squared partial correlation with a column."""

    columns: Ints
    """Those whose statistics pass the vector's bar, strongest first."""
    statistics: Floats
    n_above: int
    """How many exceed the level that all vectors share."""


def scan_together(problem: Problem, vectors: Floats, bars: Floats, level: float) -> list[Found]:
    """`vectors` are residuals times the rows' weights. Single precision is enough, since refits decide."""
    root, columns, design = np.sqrt(problem.loss.weights), problem.groups.columns, problem.columns.design
    directions = (unit_length(vectors / root) * root).astype(np.float32)
    fixed, bars = problem.weigh(problem.fixed[1:]) / problem.n, bars.astype(np.float32)

    def scan(block: Floats, at: slice) -> Floats:
        left = 1 - np.sum((block @ fixed.T) ** 2, axis=1)
        factors = (1 / np.where(left > COLLINEAR, left, np.inf)).astype(np.float32)
        return _sift(block.astype(np.float32) @ directions.T, factors, bars, level, at.start)

    pieces = split(len(columns), max(_PIECE_VALUES // max(len(vectors), design.shape[0]), 64))
    records = problem.columns.fold(scan, _merged, columns, pieces)
    counts, (owners, places, statistics) = records[: len(vectors), 2].astype(int), records[len(vectors) :].T
    order = np.lexsort((-statistics, owners))
    cuts = owners[order].searchsorted(np.arange(1, len(vectors)))
    parts = np.split(columns[places[order].astype(int)], cuts), np.split(statistics[order], cuts), counts
    return list(map(Found, *parts, strict=True))


def _merged(parts: Sequence[Floats]) -> Floats:
    count = int(np.count_nonzero(parts[0][:, 0] < 0))
    return np.vstack([sum(part[:count] for part in parts), *(part[count:] for part in parts)])


@kernel
def _sift(products: Array, factors: Array, bars: Array, level: float, first: int) -> Floats:
    """First a row for each vector, which starts negative and ends in its count above the level.

    Then a row for each large product: its vector, its column and its statistic.
    """
    count, shared_bar = len(bars), np.float32(level)
    above, n_large = np.zeros(count, np.int32), np.zeros(len(products), np.int64)
    for j in range(len(products)):
        row, found = products[j], np.int32(0)
        for v in range(count):
            row[v] = statistic = row[v] * row[v] * factors[j]
            above[v] += statistic > shared_bar
            found += statistic > bars[v]
        n_large[j] = found
    records, place = np.full((count + n_large.sum(), 3), -1.0), count
    for v in range(count):
        records[v, 2] = above[v]
    for j in range(len(products)):
        for v in range(count if n_large[j] else 0):
            if products[j, v] > bars[v]:
                records[place, 0], records[place, 1], records[place, 2] = v, first + j, products[j, v]
                place += 1
    return records
