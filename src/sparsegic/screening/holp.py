"""High-dimensional ordinary least-squares projection: Xᵀ(XXᵀ + rI)⁺ y.

X stands for the standardized columns with the fixed ones projected out, and rows scaled by their weights' roots.
"""

from functools import cached_property

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import eigh
from sparsegic._memory import MAX_DENSE_BYTES, require_room
from sparsegic.screening.ranking import Ranking, Request
from sparsegic.solvers import Problem

_TOLERANCE = 5e-6  # before the last correction, which gains about another digit
_RANK_CUTOFF = 1e-13
_MAX_PASSES = 300
_COPIES = 5  # of the Gram matrix, that decomposing it takes
_ROWS_PER_PASS = 25  # forming XXᵀ costs about as much as one pass for each of this many rows


def holp(request: Request) -> Ranking:
    """The least-squares solution of least norm."""
    return request.rank(request.problem.groups.spread(RowSpace(request.problem).scores(0.0)))


def ridge_holp(request: Request) -> Ranking:
    rows = RowSpace(request.problem)
    scores = rows.scores(rows.likeliest_ridge() if request.ridge is None else request.ridge)
    return request.rank(request.problem.groups.spread(scores))


def preconditioned_sis(request: Request) -> Ranking:
    """SIS after multiplying X and y by (XXᵀ)^(−½): HOLP, over the lengths of the transformed columns."""
    rows, columns = RowSpace(request.problem), request.problem.groups.distinct
    values, vectors = rows.spectrum
    if rows.tall:
        leverage = np.sum(vectors**2, axis=1)
    else:
        whitener = vectors * rows.root[:, None] / np.sqrt(values)
        leverage = request.problem.columns.each_piece(lambda block: np.sum((block @ whitener) ** 2, axis=1), columns)
    return request.rank(
        request.problem.groups.spread(rows.scores(0.0) / np.sqrt(np.where(leverage > 1e-12, leverage, np.inf)))
    )


class RowSpace:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.columns = problem, problem.groups.distinct
        self.root = np.sqrt(problem.loss.weights)
        self.fixed = problem.fixed * self.root / np.sqrt(problem.n)
        self.target = self.project(problem.null.residual / self.root)
        self.tall = len(self.columns) < len(self.root)
        self.order = min(len(self.columns), len(self.root))

    def project(self, vectors: Floats) -> Floats:
        """Remove what the fixed columns explain."""
        return vectors - vectors @ self.fixed.T @ self.fixed

    def cross(self, vectors: Floats) -> Floats:
        return self.problem.columns.cross(self.columns, vectors * self.root)

    def multiply(self, vectors: Floats) -> Floats:
        """`vectors @ XXᵀ`, in one pass."""
        return self.project(self.problem.columns.row_gram_product(self.columns, vectors * self.root) * self.root)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The non-zero eigenvalues and their vectors, of XᵀX for tall data and otherwise of XXᵀ."""
        advice = "use the screener 'holp' on wide data, or 'sis', which need none"
        require_room(_COPIES * self.order**2, f"decomposing a Gram matrix of {self.order:,} × {self.order:,}", advice)
        if self.tall:
            overlap = self.cross(self.fixed)
            gram = self.problem.columns.column_gram(self.columns) * self.problem.n - overlap.T @ overlap
        else:
            gram = self.problem.columns.row_gram(self.columns) * self.root * self.root[:, None]
            gram = self.project(self.project(gram).T)
        values, vectors = eigh(gram)
        kept = values > _RANK_CUTOFF * values.max(initial=self.problem.n)
        return values[kept], vectors[:, kept]

    def scores(self, ridge: float) -> Floats:
        return self.apply(self.target, ridge, iterate="spectrum" not in vars(self))

    def apply(self, target: Floats, ridge: float, iterate: bool = False) -> Floats:
        """Xᵀ(XXᵀ + rI)⁺ times each row of `target`, which must be orthogonal to the fixed columns."""
        n, too_large = len(self.root), 8 * _COPIES * self.order**2 > MAX_DENSE_BYTES
        if iterate and (len(self.columns) >= 4 * n or too_large) and (len(target) == 1 or too_large):
            duals = [_iterate(self, row[None], ridge, min(n // _ROWS_PER_PASS, _MAX_PASSES)) for row in target]
            if len(solved := [dual for dual in duals if dual is not None]) == len(target):
                return self.cross(self.project(np.vstack(solved)))
        values, vectors = self.spectrum
        dual = (self.cross(target) if self.tall else target) @ vectors / (values + ridge) @ vectors.T
        return dual if self.tall else self.cross(self.project(dual))

    def likeliest_ridge(self) -> float:
        """The ratio of noise to coefficient variance that maximizes the likelihood under normal coefficients."""
        values, vectors = self.spectrum
        if len(values) == 0 or not self.target.any():
            return 1.0
        target = self.target[self.target.any(axis=1)]
        target = target / np.linalg.norm(target, axis=1, keepdims=True)
        coordinates = self.cross(target) @ vectors / np.sqrt(values) if self.tall else target @ vectors
        inside, free = np.mean(coordinates**2, axis=0), len(self.root) - len(self.fixed)
        grid = values.mean() * np.geomspace(1e-4, 10, 101)
        variances = 1 + values / grid[:, None]
        noise = np.sum(inside / variances, axis=1) + max(1 - inside.sum(), 0)
        return float(grid[np.argmin(free * np.log(noise) + np.log(variances).sum(axis=1))])


def _iterate(rows: RowSpace, target: Floats, ridge: float, max_passes: int) -> Floats | None:
    """(XXᵀ + rI)⁺ y by least residuals in a Krylov space, or None where forming XXᵀ would be quicker.

    Unlike conjugate gradients, this also converges when repeated rows make the system inconsistent.
    """
    if max_passes < 6 or not target.any():
        return None
    basis, images = target / np.linalg.norm(target), np.zeros((0, target.shape[1]))
    mix, change = np.zeros(0), np.inf
    for _ in range(max_passes):
        images = np.vstack([images, rows.multiply(basis[-1:])])
        previous, mix = np.append(mix, 0.0), np.linalg.lstsq((images + ridge * basis).T, target[0], rcond=1e-10)[0]
        metric = images @ basis.T  # gives the squared norm of the scores
        last, change = change, np.sqrt(abs((mix - previous) @ metric @ (mix - previous)) / (mix @ metric @ mix))
        new = images[-1:]
        for _ in range(2):
            new = rows.project(new - new @ basis.T @ basis)
        rate = min(change / last, 0.9)
        exhausted = np.linalg.norm(new) < 1e-10 * np.linalg.norm(images[-1])
        if exhausted or (len(mix) > 2 and change * max(rate / (1 - rate), 0.1) < _TOLERANCE):
            # The scores need one more pass in any case, so a last correction along the residual is free.
            gap = target - mix @ (images + ridge * basis)
            return mix @ basis + (0 if exhausted else gap / (images[-1] @ basis[-1] + ridge))
        basis = np.vstack([basis, new / np.linalg.norm(new)])
    return None
