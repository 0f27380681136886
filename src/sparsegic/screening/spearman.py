"""Screening by rank correlation, which no monotone transform of a column or of y changes."""

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._jit import kernel
from sparsegic._linalg import COLLINEAR, orthonormalizer
from sparsegic.errors import InputError
from sparsegic.losses import Family
from sparsegic.screening.ranking import Ranking, Request


def spearman(request: Request) -> Ranking:
    """Tied values share their mean rank. Kept columns are ranked too, and partialled out."""
    problem = request.problem
    shares = problem.loss.weights / problem.n
    if problem.loss.offset.any():
        raise InputError("Spearman screening has no linear predictor, so it cannot take an offset")

    def ranked(block: Floats) -> Floats:
        return _centred_ranks(block, block.argsort(axis=1), shares) * np.sqrt(shares)

    kept = ranked(problem.kept_block)
    basis = orthonormalizer(kept @ kept.T) @ kept

    def direction(block: Floats) -> Floats:
        ranks = ranked(block)
        ranks -= ranks @ basis.T @ basis
        squares = np.einsum("ij,ij->i", ranks, ranks)
        return ranks / np.sqrt(np.where(squares > COLLINEAR, squares, np.inf))[:, None]

    if isinstance(problem.loss.family, Family):
        target = direction(problem.loss.y)
    else:  # classes have no order and censored times no rank, so the empty model's residuals stand in
        target = problem.null.residual / np.sqrt(problem.loss.weights)
        target /= np.linalg.norm(target) + 1e-300
    scores = problem.columns.each_piece(lambda block: target @ direction(block).T, problem.groups.columns)
    return request.rank(scores, comparable=True)


@kernel
def _centred_ranks(block: Floats, order: Ints, shares: Floats) -> Floats:
    """The share of rows below each value, plus half of those equal to it, minus a half."""
    ranks = np.empty(block.shape)
    for j in range(len(block)):
        below, first = 0.0, 0
        while first < len(shares):
            last, tied = first, 0.0
            while last < len(shares) and block[j, order[j, last]] == block[j, order[j, first]]:
                tied += shares[order[j, last]]
                last += 1
            for i in range(first, last):
                ranks[j, order[j, i]] = below + tied / 2 - 0.5
            below, first = below + tied, last
    return ranks
