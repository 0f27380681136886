"""Sure independence screening."""

import numpy as np

from sparsegic._linalg import COLLINEAR
from sparsegic.screening.ranking import Ranking, Request


def sis(request: Request) -> Ranking:
    """Xᵀr/n, with r the empty model's residuals. Columns are adjusted for the kept ones and standardized again."""
    problem = request.problem
    residual = problem.null.residual
    vectors = np.vstack([residual, problem.weigh(problem.fixed[1:])])
    scores, overlap = np.split(problem.columns.cross(problem.groups.columns, vectors) / problem.n, [len(residual)])
    if len(overlap) == 0:
        return request.rank(scores)
    variance = 1 - np.einsum("ij,ij->j", overlap, overlap)
    return request.rank(scores / np.sqrt(np.where(variance > COLLINEAR, variance, np.inf)))
