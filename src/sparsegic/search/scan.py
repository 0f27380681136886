"""One batched pass over X that scores every unit against the current model."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, starts_of
from sparsegic._jit import lean_kernel
from sparsegic._linalg import cholesky, orthonormalizer
from sparsegic.criteria import Pricing
from sparsegic.solvers import Fit, Pool, refit
from sparsegic.solvers.geometry import geometry

_REDUNDANT = 1e-8  # a pass computes adjusted variances by subtraction, so it needs a wider margin than the pool


class Scores(NamedTuple):
    """For each unit, what it would gain on the criterion's scale, before its price. Exact for least squares."""

    alone: Floats
    exchanged: Floats
    """In place of a unit of the model, or together with a probe, net of that other unit's price."""
    later: Floats
    """After the look-ahead units have entered."""
    ranks: Ints
    """The dimensions that it would add to the model."""


class Scanner:
    """Scores units by the loss's gradient, with variances from the row weights alone."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._groups = groups = pool.problem.groups
        self.wide = (
            np.zeros(len(groups), bool) if groups.single else groups.sizes > max(pool.problem.columns.n_rows, 64)
        )
        """Groups too wide for their correlation matrix to be worth forming. Gather these instead."""
        self._any_wide, self._columns, self._starts = bool(self.wide.any()), groups.columns, groups.starts
        if self._any_wide:
            self._units = np.flatnonzero(~self.wide)
            self._columns, self._starts = groups.columns_of(self._units), starts_of(groups.sizes[self._units])

    @cached_property
    def _correlations(self) -> tuple[Floats, Ints]:
        if len(self._columns) == len(self._starts) - 1:
            return np.ones(len(self._columns)), self._starts
        packed = self.pool.problem.columns.group_correlations(self._columns, self._starts)
        return packed, starts_of(np.diff(self._starts) ** 2)

    def scan(self, fit: Fit, pricing: Pricing, probes: Ints, n_ahead: int, adjusted: bool = True) -> Scores:
        """`probes` are outside slots to pair units with. The first `n_ahead` are the look-ahead units.

        Unless `adjusted`, units are not adjusted for the model's, so a large model costs the pass nothing.
        """
        pool, problem = self.pool, self.pool.problem
        local, root = fit.local(pool), np.sqrt(problem.loss.weights)
        curvature = max(local.curvature.sum() / problem.n, 1e-300)
        scale = np.sqrt(pricing.slope(fit.deviance) / curvature)
        residual = local.residual / root * scale
        fit = fit if adjusted else refit(pool, ())
        space = geometry(pool, fit, probes, root, residual)
        q, rank, k = len(residual), len(space.basis), len(fit.slots)
        # Everything that the kernel needs is a linear combination of these few vectors.
        vectors = np.vstack([residual, space.basis, space.outsiders])
        ahead = space.outsiders[:n_ahead]
        identity = np.eye(len(vectors))
        mixing = np.vstack(
            [
                identity[: q + rank],
                space.members @ identity[q : q + rank],
                identity[q + rank :],
                orthonormalizer(ahead @ ahead.T) @ identity[q + rank : q + rank + n_ahead],
            ]
        )
        effects = mixing[q + rank :] @ (vectors @ residual.T)
        effects[:k] = space.effects * scale * curvature
        signs = np.repeat([-1.0, 1.0], [k, len(probes)])
        prices = self._prices_of(np.r_[fit.slots, probes], fit, pricing)
        del space, ahead
        vectors *= root / np.sqrt(problem.n)
        products_of, depth = problem.columns.products_with(vectors), len(vectors) + len(mixing)
        del vectors
        correlations, offsets = self._correlations
        effects = np.ascontiguousarray(effects.T)

        scores = np.zeros((4, len(self._groups)))

        def score(units: slice) -> None:
            starts = self._starts[units.start : units.stop + 1]
            products = products_of(self._columns[starts[0] : starts[-1]]).T @ mixing.T
            own = correlations[offsets[units.start] : offsets[units.stop]]
            part, widest = np.empty((4, len(starts) - 1)), int((starts[1:] - starts[:-1]).max())
            scratch = np.empty((widest, widest)), np.full(widest, _REDUNDANT), np.empty((3, len(signs)))
            _score(products, starts - starts[0], own, rank, effects, signs, signs * prices, part, *scratch)
            scores[:, self._units[units] if self._any_wide else units] = part

        if count := len(self._starts) - 1:
            problem.columns.design.each_block(score, count, len(self._columns) / count, depth)
        return Scores(scores[0], scores[1], scores[2], scores[3].astype(np.int64))

    def _prices_of(self, slots: Ints, fit: Fit, pricing: Pricing) -> Floats:
        pool = self.pool
        if not len(pool.parents):
            return pricing.prices(pool.sizes[slots])
        return pricing.prices_beside(pool.units[slots], pool.sizes[slots], pool.units[fit.slots], 0)


@lean_kernel
def _score(
    products: Floats,
    starts: Ints,
    correlations: Floats,
    rank: int,
    effects: Floats,
    signs: Floats,
    prices: Floats,
    scores: Floats,
    factor: Floats,
    floors: Floats,
    by_move: Floats,
) -> None:
    """A row of `products` holds a column's products with: residuals, basis, members, probes, look-ahead basis.

    With the unit whitened given the model, let z be its scores and u its products with a direction of effect a.
    Then adding (σ = 1) or dropping (σ = −1) that direction as well gains |z|² + σ (a − z·u)² / (1 − σ |u|²).
    """
    q, n_moves, n_directions = len(effects), len(signs), effects.shape[1]
    overlap, along, moved, offset = by_move[0], by_move[1], by_move[2], 0
    for unit in range(len(starts) - 1):
        rows = products[starts[unit] : starts[unit + 1]]
        size = len(rows)
        for a in range(size):
            for b in range(a + 1):
                left, right, shared = rows[a, q : q + rank], rows[b, q : q + rank], 0.0
                for j in range(rank):
                    shared += left[j] * right[j]
                factor[a, b] = correlations[offset + a * size + b] - shared
        offset += size * size
        scores[3, unit] = cholesky(factor, size, floors)
        for j in range(n_moves):
            overlap[j], moved[j] = 0.0, 0.0
        alone, later = 0.0, 0.0
        for a in range(size):
            row = rows[a]
            for b in range(a):
                earlier, weight = rows[b], factor[a, b]
                for j in range(len(row)):
                    row[j] -= weight * earlier[j]
            weight = factor[a, a]
            for j in range(len(row)):
                row[j] *= weight
            moves, ahead = row[q + rank :], row[q + rank + n_moves :]
            for j in range(n_moves):
                overlap[j] += moves[j] ** 2
            left_over = 1.0
            for j in range(n_directions - n_moves):
                left_over -= ahead[j] ** 2
            for r in range(q):
                alone += row[r] ** 2
                remaining, absorbed = row[r], effects[r, n_moves:]
                for j in range(n_directions - n_moves):
                    remaining -= ahead[j] * absorbed[j]
                later += remaining**2 / max(left_over, 1e-6)
        for r in range(q):
            for j in range(n_moves):
                along[j] = effects[r, j]
            for a in range(size):
                moves, weight = rows[a, q + rank :], rows[a, r]
                for j in range(n_moves):
                    along[j] -= weight * moves[j]
            for j in range(n_moves):
                moved[j] += along[j] ** 2
        for j in range(n_moves):
            moved[j] = signs[j] * moved[j] / max(1 - signs[j] * overlap[j], 1e-6) - prices[j]
        best = -np.inf
        for j in range(n_moves):
            best = max(best, moved[j])
        scores[0, unit], scores[1, unit], scores[2, unit] = alone, alone + best, later
