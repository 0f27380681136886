"""Storage that is read in rectangular tiles. Each operation runs on dense tiles, and its results are merged."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._threads import parallel_reduce
from sparsegic.design.base import Design, Merge, PieceTask, Products, total, whole_runs
from sparsegic.design.dense import Dense

Pending = Any
"""A result, or what stands for one until it is computed."""


class Panel(NamedTuple):
    """Those of the wanted columns that lie in one column of tiles."""

    number: int
    places: Ints
    """Their positions among the wanted columns."""
    columns: Ints
    """Their positions in the tiles, ascending."""


class Tiled(Design):
    """A subclass says how to get a tile, and whether work is done at once or put off and done elsewhere."""

    def __init__(self, row_cuts: Sequence[int], column_cuts: Sequence[int], dtype: Any, room: int) -> None:
        """`room` is how many numbers one step of a pass may hold, beside a tile."""
        self.bands = [slice(a, b) for a, b in pairwise(row_cuts)]
        self.column_cuts, self.room = np.array(column_cuts), room
        self.shape = row_cuts[-1], column_cuts[-1]
        if np.dtype(dtype).kind == "f":
            self.epsilon = max(self.epsilon, float(np.finfo(dtype).eps))

    @abstractmethod
    def on_tile(self, task: Callable[..., Any], band: int, panel: Panel, *arguments: Any) -> Pending:
        """`task(tile, columns, *arguments)`, for an array that holds the panel's columns in those positions."""

    def call(self, task: Callable[..., Any], *arguments: Any) -> Pending:
        return task(*arguments)

    def share(self, value: Any) -> Pending:
        """An argument that many tiles will need."""
        return value

    def merged(self, merge: Callable[[Sequence[Any]], Any], parts: Iterable[Pending]) -> Pending:
        return reduce(lambda earlier, part: merge([earlier, part]), parts)

    def compute(self, parts: Iterable[Pending]) -> Iterable[Any]:
        return parts

    def each_block[Result](
        self, task: Callable[[slice], Result], count: int, width: float = 1, depth: int = 1
    ) -> list[Result]:
        """Blocks are as wide as there is room for, since a tile that two of them share is read twice."""
        items = max(int(self.room / (max(width, 1) * max(depth, 8))), 1)
        return [task(slice(first, min(first + items, count))) for first in range(0, count, items)]

    def record(self, columns: Ints) -> None:
        """Reads are counted by the tile."""

    def gather(self, columns: Ints, centre: Floats, factor: Floats) -> Floats:
        block, panels = np.empty((len(columns), self.shape[0])), self._panels(columns)
        places = [(panel.places, rows) for panel in panels for rows in self.bands]
        for place, part in zip(places, self.compute(self._gathered(panels, centre, factor)), strict=True):
            block[place] = part
        return block

    def moments(self, columns: Ints, weights: Floats, probe: Floats) -> Floats:
        vectors = self._by_band(np.array([weights, probe]))
        return self._by_column(columns, 5, _moments, _pooled, vectors)[:3]

    def products_with(self, vectors: Floats) -> Products:
        shared = self._by_band(vectors)
        return lambda columns: self._by_column(columns, len(vectors), _products, total, shared)

    def combine(self, columns: Ints, coef: Floats) -> Floats:
        return self._by_row(Dense.combine, columns, coef)

    def there_and_back(self, columns: Ints, vectors: Floats, weights: Floats) -> tuple[Floats, Floats]:
        if len(self.bands) > 1:
            return super().there_and_back(columns, vectors, weights)
        panels, shared, coef = self._panels(columns), self.share(vectors), np.empty((len(vectors), len(columns)))
        parts = (self.on_tile(_there_and_back, 0, panel, shared, weights[panel.places]) for panel in panels)
        (joined,) = self.compute([self.merged(_joined, parts)])
        coef[:, np.concatenate([panel.places for panel in panels])] = joined[0]
        return coef, joined[1]

    def fold(
        self, task: PieceTask, merge: Merge, columns: Ints, centre: Floats, factor: Floats, pieces: Sequence[slice]
    ) -> Floats:
        starts, shared = np.array([0, *(piece.stop for piece in pieces)]), self.share(task)

        def on_stretch(at: slice) -> Pending:
            own = [piece for piece in pieces if at.start <= piece.start and piece.stop <= at.stop]
            block = self._assembled(range(len(self.bands)), columns[at], centre[at], factor[at])
            return self.call(_fold_block, shared, merge, block, own)

        if len(columns) == 0:
            return task(np.zeros((0, self.shape[0])), pieces[0])
        (result,) = self.compute([self.merged(merge, map(on_stretch, whole_runs(starts, self._width(self.shape[0]))))])
        return result

    row_gram = Design.folded_row_gram

    def group_products(self, columns: Ints, centre: Floats, factor: Floats, starts: Ints, weights: Floats) -> Floats:
        def on_band(at: slice, band: int) -> Pending:
            block = self._assembled([band], columns[at], centre[at], factor[at])
            own = starts[(starts >= at.start) & (starts <= at.stop)] - at.start
            return self.call(_group_products, block, own, weights[self.bands[band]])

        stretches = whole_runs(starts, self._width(self.bands[0].stop))
        parts = (self.merged(total, (on_band(at, band) for band in range(len(self.bands)))) for at in stretches)
        return np.concatenate(list(self.compute(parts)))

    def _width(self, n_rows: int) -> int:
        """How many columns of this height to gather at a time."""
        return max(self.room // n_rows, 1)

    def _panels(self, columns: Ints) -> list[Panel]:
        order = np.argsort(columns, kind="stable")
        ascending = columns[order]
        return [
            Panel(number, order[a:b], ascending[a:b] - self.column_cuts[number])
            for number, (a, b) in enumerate(pairwise(ascending.searchsorted(self.column_cuts).tolist()))
            if a < b
        ]

    def _by_band(self, vectors: Floats) -> list[Pending]:
        return [self.share(np.ascontiguousarray(vectors[:, rows])) for rows in self.bands]

    def _gathered(
        self, panels: list[Panel], centre: Floats, factor: Floats, bands: Iterable[int] | None = None
    ) -> Iterator[Pending]:
        for panel in panels:
            for band in bands or range(len(self.bands)):
                yield self.on_tile(_on_dense, band, panel, Dense.gather, centre[panel.places], factor[panel.places])

    def _assembled(self, bands: Sequence[int], columns: Ints, centre: Floats, factor: Floats) -> Pending:
        panels = self._panels(columns)
        parts = list(self._gathered(panels, centre, factor, bands))
        return self.call(_assemble, np.concatenate([panel.places for panel in panels]), len(bands), *parts)

    def _by_column(
        self, columns: Ints, depth: int, task: Callable[..., Floats], merge: Merge, vectors: list[Pending]
    ) -> Floats:
        """Results with a column for each of `columns`, merged over the bands."""
        result, panels = np.empty((depth, len(columns))), self._panels(columns)
        parts = (
            self.merged(merge, (self.on_tile(task, band, panel, own) for band, own in enumerate(vectors)))
            for panel in panels
        )
        for panel, part in zip(panels, self.compute(parts), strict=True):
            result[:, panel.places] = part
        return result

    def _by_row(self, method: Callable[..., Floats], columns: Ints, *by_column: Floats) -> Floats:
        """Results with a column for each row of X, summed over the panels."""
        panels = self._panels(columns)
        if not panels:
            return np.zeros((*by_column[0].shape[:-1], self.shape[0]))
        own = [[self.share(values[..., panel.places]) for values in by_column] for panel in panels]
        parts = (
            self.merged(total, (self.on_tile(_on_dense, band, p, method, *a) for p, a in zip(panels, own, strict=True)))
            for band in range(len(self.bands))
        )
        return np.hstack(list(self.compute(parts)))


def _on_dense(tile: Array, columns: Ints, method: Callable[..., Floats], *arguments: Floats) -> Floats:
    return method(Dense(tile), columns, *arguments)


def _products(tile: Array, columns: Ints, vectors: Floats) -> Floats:
    products = (design := Dense(tile)).products_with(vectors)
    return np.hstack(design.each_block(lambda block: products(columns[block]), len(columns)))


def _there_and_back(tile: Array, columns: Ints, vectors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    design = Dense(tile)
    return _joined(design.each_block(lambda at: design.there_and_back(columns[at], vectors, weights[at]), len(columns)))


def _joined(parts: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    coefs, combined = zip(*parts, strict=True)
    return np.hstack(coefs), total(combined)


def _moments(tile: Array, columns: Ints, vectors: Floats) -> Floats:
    """A band's own moments, with its total weight and its sum of the probe."""
    design, (weight, probe) = Dense(tile), vectors.sum(axis=1)
    shares = vectors[0] / weight if weight > 0 else np.full(len(tile), 1 / len(tile))
    centred = vectors[1] - probe * shares
    parts = design.each_block(lambda block: design.moments(columns[block], shares, centred), len(columns), 0.25)
    return np.vstack([np.hstack(parts), np.full((2, len(columns)), [[weight], [probe]])])


def _pooled(parts: Sequence[Floats]) -> Floats:
    """Differences are taken from the heaviest band, so a large mean cancels no digits and a constant stays one."""
    means, variances, products, weights, probes = np.stack(parts, axis=1)
    shares, origin = weights[:, 0] / max(weights[:, 0].sum(), 1e-300), means[weights[:, 0].argmax()]
    with np.errstate(invalid="ignore", over="ignore"):
        shift = shares @ (means - origin)
        gaps = means - origin - shift
        pooled = origin + shift, shares @ (variances + gaps**2), (products + probes * gaps).sum(axis=0)
    return np.array([*pooled, weights.sum(axis=0), probes.sum(axis=0)])


def _assemble(places: Ints, n_bands: int, *parts: Floats) -> Floats:
    block = np.block([list(parts[first : first + n_bands]) for first in range(0, len(parts), n_bands)])
    return block if (places[1:] > places[:-1]).all() else block[places.argsort()]


def _fold_block(task: PieceTask, merge: Merge, block: Floats, pieces: list[slice]) -> Floats:
    first = pieces[0].start
    return parallel_reduce(lambda piece: task(block[piece.start - first : piece.stop - first], piece), merge, pieces)


def _group_products(block: Floats, starts: Ints, weights: Floats) -> Floats:
    count = len(block)
    return Dense(block.T).group_products(np.arange(count), np.zeros(count), np.ones(count), starts, weights)
