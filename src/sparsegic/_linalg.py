"""Dense linear algebra on blocks that hold one variable a row."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from scipy.linalg import lapack

from sparsegic._arrays import Array, Floats, Ints, runs_by_size
from sparsegic._jit import kernel, lean_kernel
from sparsegic._threads import interruptibly, parallel_map, split

COLLINEAR = 1e-10
"""A column is collinear with others when they leave less than this share of its variance."""

_PARALLEL_PRODUCTS = 20_000_000
_FEW_VARIABLES = 32  # up to here, BLAS spends longer on its copies than on the products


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


def add_outer_products(bands: list[Array], blocks: Iterable[Array]) -> None:
    """Add each `block.T @ block` to a lower triangle, in place. A band holds its rows as far as the diagonal."""

    def add(block: Array, band: Array) -> None:
        rows, stop = band.shape
        band += block[:, stop - rows : stop].T @ block[:, :stop]

    for block in blocks:
        parallel_map(partial(add, block.astype(bands[0].dtype, copy=False)), bands[::-1])
        del block  # before the next is gathered


def weighted_gram(block: Floats, weights: Floats) -> Floats:
    if len(block) <= _FEW_VARIABLES and block.flags.c_contiguous:
        return small_gram(block, weights)
    rooted = block * np.sqrt(weights)
    return inner_products(rooted, rooted)


def eigh(matrix: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues and vectors of a symmetric matrix that may be large."""
    return np.linalg.eigh(matrix) if len(matrix) < 1000 else interruptibly(lambda: np.linalg.eigh(matrix))


def submatrix(gram: Floats, rows: Ints) -> Floats:
    """The same rows and columns of a square matrix, as a new C-ordered array."""
    return gram.take(rows, axis=0).take(rows, axis=1)


def orthonormalizer(gram: Floats) -> Floats:
    """T such that the rows of `T @ block` are an orthonormal basis of the block with this Gram matrix."""
    if (root := _inverse_root(gram)) is not None:
        return root
    scale = np.sqrt(np.maximum(gram.diagonal(), 0))
    scale = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(gram / scale / scale[:, None])
    kept = values > COLLINEAR
    return (vectors[:, kept] / np.sqrt(values[kept])).T / scale


def _inverse_root(gram: Floats) -> Floats | None:
    """The inverse of the Cholesky factor, unless the variables are nearly collinear."""
    if len(gram) == 0:
        return gram
    factor, failed = lapack.dpotrf(gram, lower=True)
    if failed:
        return None
    inverse = lapack.dtrtri(factor, lower=True)[0]
    return inverse if np.vdot(inverse * gram.diagonal(), inverse) < 1e-3 / COLLINEAR else None


def solve_gram(gram: Floats, right: Floats) -> Floats:
    """Solve `x @ gram = right`, leaving out directions in which the Gram matrix is singular."""
    return gram_solver(gram)(right)


def gram_solver(gram: Floats) -> Callable[[Floats], Floats]:
    """`solve_gram` for one right-hand side after another."""
    if len(gram) == 0:
        return lambda right: right
    factor, failed = lapack.dpotrf(gram, 1, 0)
    if not failed and _has_pivots(factor.T, np.ascontiguousarray(gram)):
        return lambda right: lapack.dpotrs(factor, right.T, 1)[0].T if len(right) else right
    root = orthonormalizer(gram)
    return lambda right: right @ root.T @ root


@lean_kernel
def _has_pivots(factor: Floats, gram: Floats) -> bool:
    count = 0
    for i in range(len(gram)):
        count += factor[i, i] ** 2 > COLLINEAR * gram[i, i]
    return count == len(gram)


def unit_directions(block: Floats, starts: Ints, target: Floats) -> Floats:
    """For each run of rows, the direction in its span that fits the rows of `target` best, of length one or zero."""
    directions = block[starts[:-1]]
    for runs, positions in runs_by_size(starts):
        members = block[positions]
        scores = members @ target.T
        grams = members @ members.mT
        grams += COLLINEAR * (grams.max(axis=(1, 2), keepdims=True) + 1e-300) * np.eye(positions.shape[1])
        coef = np.linalg.solve(grams, scores)
        leading = np.linalg.eigh(scores.mT @ coef)[1][:, :, -1:]
        directions[runs] = ((coef @ leading).mT @ members)[:, 0]
    lengths = np.sqrt(np.einsum("ij,ij->i", directions, directions))
    directions /= np.where(lengths > 0, lengths, 1.0)[:, None]
    return directions


@lean_kernel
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


@kernel
def small_gram(block: Floats, weights: Floats) -> Floats:
    """Two rows against four at a time, over stretches that stay in the cache."""
    size = len(block)
    gram, last = np.zeros((size + 3, size + 3)), size - 1
    for first in range(0, len(weights), 512):
        start, count = np.uint64(first), np.uint64(min(512, len(weights) - first))
        for a in range(0, size, 2):
            a1 = min(a + 1, last)
            for b in range(0, a + 2, 4):
                b1, b2, b3 = min(b + 1, last), min(b + 2, last), min(b + 3, last)
                s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
                for i in range(start, start + count):
                    u, v = weights[i] * block[a, i], weights[i] * block[a1, i]
                    x0, x1, x2, x3 = block[b, i], block[b1, i], block[b2, i], block[b3, i]
                    s0, s1, s2, s3 = s0 + u * x0, s1 + u * x1, s2 + u * x2, s3 + u * x3
                    t0, t1, t2, t3 = t0 + v * x0, t1 + v * x1, t2 + v * x2, t3 + v * x3
                for k, total in enumerate((s0, s1, s2, s3, t0, t1, t2, t3)):
                    gram[a + k // 4, b + k % 4] += total
    whole = np.empty((size, size))
    for a in range(size):
        for b in range(size):
            whole[a, b] = gram[max(a, b), min(a, b)]
    return whole


def orthonormal(block: Floats) -> Floats:
    """Rows that span the block's. Where some are collinear, the pivots of a Cholesky factor leave those out."""
    if (root := _inverse_root(gram := inner_products(block, block))) is not None:
        return root @ block
    scale = 1 / np.sqrt(gram.diagonal() + 1e-300)
    if not gram.any():
        return block[:0]
    factor, order, rank, _ = lapack.dpstrf(gram * scale * scale[:, None], COLLINEAR, lower=True)
    transform, kept = np.zeros((rank, len(block))), order[:rank] - 1
    transform[:, kept] = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0])
    return transform * scale @ block


def without(block: Floats, basis: Floats) -> Floats:
    """What orthonormal rows leave of each row of a block."""
    return block - inner_products(block, basis) @ basis


def unit_length(block: Floats) -> Floats:
    return block / (np.sqrt(np.vecdot(block, block)) + 1e-300)[:, None]
