"""Forward regression, and the growing model that the other sequential screeners share."""

import numpy as np

from sparsegic._arrays import Floats, positions_in, runs_by_size, starts_of
from sparsegic._linalg import orthonormalizer
from sparsegic.screening.ranking import Ranking, Request
from sparsegic.solvers import Pool, refit

_REDUNDANT = 1e-8


class Growth:
    """A model that gains one unit at a time, with every column's partial correlation given it. One pass a step.

    Vectors are scaled by the roots of the rows' shares. For other losses than least squares, the residuals are those
    of the refitted model, and the variances are those of least squares.
    """

    def __init__(self, request: Request) -> None:
        self.request, self.problem = request, request.problem
        problem, groups = self.problem, self.problem.groups
        self.root = np.sqrt(problem.loss.weights / problem.n)
        self.units: list[int] = []
        self.basis = problem.fixed[:1] * self.root
        self.variances = np.ones(len(groups.columns))
        self._groups = []
        if not groups.single:
            packed, offsets = (
                problem.columns.group_correlations(groups.columns, groups.starts),
                starts_of(groups.sizes**2),
            )
            for runs, positions in runs_by_size(groups.starts):
                blocks = packed[positions_in(offsets, runs)].reshape(*positions.shape, -1)
                self._groups.append((runs, positions, blocks))
        self._pool, self._fit = Pool(problem), None if problem.loss.family.quadratic else refit(Pool(problem), ())
        self.residual = problem.null.residual / self.root / problem.n
        self._products = self.cross(self.residual)
        self._entry_scores = np.full_like(self._products, np.nan)
        self._exact = np.einsum("ij,ij->i", self.residual, self.residual) * 1e-20
        self._absorb(problem.fixed[1:] * self.root)

    def cross(self, vectors: Floats) -> Floats:
        return self.problem.columns.cross(self.problem.groups.columns, vectors * self.root)

    def adjusted(self, block: Floats) -> Floats:
        """Gathered columns, as vectors orthogonal to the model."""
        block = block * self.root
        for _ in range(2):
            block -= block @ self.basis.T @ self.basis
        return block

    def correlations(self) -> Floats:
        return self._normalized() / np.sqrt(np.where(self.variances > _REDUNDANT, self.variances, np.inf))

    def gains(self) -> Floats:
        """The share of the residual that each unit would explain, averaged over responses."""
        gains = np.mean(self.correlations()[:, self.problem.groups.starts[:-1]] ** 2, axis=0)
        for runs, positions, blocks in self._groups:
            products = self._normalized().T[positions]
            solved = np.linalg.solve(blocks + _REDUNDANT * np.eye(positions.shape[1]), products)
            gains[runs] = np.mean(np.sum(products * solved, axis=1), axis=1)
        gains[self.units] = 0.0
        return gains

    def merits(self) -> Floats:
        """Gains on a scale on which noise gives units of all sizes the same; −∞ for those that add nothing."""
        gains, sizes = self.gains(), self.problem.groups.sizes
        free = self.problem.n - len(self.basis)
        return np.where((gains > 1e-14) & (sizes < free), np.sqrt(np.abs(gains) * free) - np.sqrt(sizes), -np.inf)

    def add(self, unit: int) -> None:
        problem = self.problem
        own = slice(*problem.groups.starts[unit : unit + 2])
        self._entry_scores[:, own] = self.correlations()[:, own]
        self.units.append(unit)
        block = self.adjusted(problem.columns.gather(problem.groups.columns[own]))
        block = block[np.einsum("ij,ij->i", block, block) > _REDUNDANT]
        self._absorb(orthonormalizer(block @ block.T) @ block)
        if self._fit is not None:
            self._pool.add(np.array([unit]))
            self._fit = refit(self._pool, tuple(range(len(self._pool))), self._fit)
            self.residual = self._fit.local(self._pool).residual / self.root / problem.n
            self.residual -= self.residual @ self.basis.T @ self.basis
            self._products = self.cross(self.residual)

    def ranking(self, units: list[int]) -> Ranking:
        """Scores are partial correlations: on entry for the model's columns, and given the model for the others."""
        scores = np.where(np.isnan(self._entry_scores), self.correlations(), self._entry_scores)
        return Ranking(scores, np.array(units, np.int64))

    def _normalized(self) -> Floats:
        squares = np.einsum("ij,ij->i", self.residual, self.residual)
        return self._products / np.sqrt(np.where(squares > self._exact, squares, np.inf))[:, None]

    def _absorb(self, directions: Floats) -> None:
        if len(directions) == 0:
            return
        overlap, effects = self.cross(directions), self.residual @ directions.T
        self.basis = np.vstack([self.basis, directions])
        self.residual = self.residual - effects @ directions
        self._products = self._products - np.einsum("rd,dj->rj", effects, overlap)
        self.variances -= np.einsum("ij,ij->j", overlap, overlap)
        for _, positions, blocks in self._groups:
            own = overlap.T[positions]
            blocks -= own @ own.mT


def forward(request: Request) -> Ranking:
    """Add the unit that lowers the residual most. A threshold applies to its partial correlation."""
    growth = Growth(request)
    while len(growth.units) < min(request.size, len(request.problem.groups)):
        merits = growth.merits()
        best = int(merits.argmax())
        if merits[best] == -np.inf or (request.threshold > 0 and growth.gains()[best] <= request.threshold**2):
            break
        growth.add(best)
    return growth.ranking(growth.units)
