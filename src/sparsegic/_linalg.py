"""Dense linear algebra on blocks that hold one variable a row."""

import numpy as np
from scipy.linalg import lapack

from sparsegic._arrays import Floats, Ints, runs_by_size
from sparsegic._jit import kernel
from sparsegic._threads import interruptibly, parallel_map, split

COLLINEAR = 1e-10
"""A column is collinear with others when they leave less than this share of its variance."""

_PARALLEL_PRODUCTS = 20_000_000


def inner_products(left: Floats, right: Floats) -> Floats:
    """`left @ right.T`, on several threads where that pays."""
    n = left.shape[1]
    if len(left) * len(right) * n < _PARALLEL_PRODUCTS:
        return left @ right.T
    longest = (n + 1) // 2 if len(left) * len(right) > 250_000 else min((n + 1) // 2, 8192)
    first, *others = parallel_map(lambda rows: left[:, rows] @ right[:, rows].T, split(n, longest))
    for other in others:
        first += other
    return first


def eigh(matrix: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues and vectors of a symmetric matrix that may be large."""
    return np.linalg.eigh(matrix) if len(matrix) < 1000 else interruptibly(lambda: np.linalg.eigh(matrix))


def submatrix(gram: Floats, rows: Ints) -> Floats:
    """The same rows and columns of a square matrix, as a new C-ordered array."""
    return gram.take(rows, axis=0).take(rows, axis=1)


def orthonormalizer(gram: Floats) -> Floats:
    """T such that the rows of `T @ block` are an orthonormal basis of the block with this Gram matrix."""
    scale = np.sqrt(gram.diagonal())
    scale = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(gram / scale / scale[:, None])
    kept = values > COLLINEAR
    return (vectors[:, kept] / np.sqrt(values[kept])).T / scale


def solve_gram(gram: Floats, right: Floats) -> Floats:
    """Solve `x @ gram = right`, leaving out directions in which the Gram matrix is singular."""
    if len(gram) == 0:
        return right
    factor, solution, failed = lapack.dposv(gram, right.T)
    if not failed and (factor.diagonal() ** 2 > COLLINEAR * gram.diagonal()).all():
        return solution.T
    root = orthonormalizer(gram)
    return right @ root.T @ root


def unit_directions(block: Floats, starts: Ints, target: Floats) -> Floats:
    """For each run of rows, the direction in its span that fits the rows of `target` best, of length one or zero."""
    directions = block[starts[:-1]]
    for runs, positions in runs_by_size(starts):
        members = block[positions]
        scores = members @ target.T
        coef = np.linalg.pinv(members @ members.mT, COLLINEAR, hermitian=True) @ scores
        leading = np.linalg.eigh(scores.mT @ coef)[1][:, :, -1:]
        directions[runs] = ((coef @ leading).mT @ members)[:, 0]
    lengths = np.sqrt(np.einsum("ij,ij->i", directions, directions))
    directions /= np.where(lengths > 0, lengths, 1.0)[:, None]
    return directions


@kernel
def cholesky(matrix: Floats, size: int, floors: Floats) -> int:
    """Factor the leading lower triangle in place, with inverted pivots, and return the rank.

    A pivot at or below its floor becomes zero, which leaves that variable out of later solves.
    """
    rank = 0
    for i in range(size):
        for j in range(i + 1):
            value = matrix[i, j]
            for k in range(j):
                value -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = value * matrix[j, j]
            elif value > floors[i]:
                matrix[i, i] = 1.0 / np.sqrt(value)
                rank += 1
            else:
                matrix[i, i] = 0.0
    return rank
