"""The combinations of several responses that a search runs on."""

import numpy as np

from sparsegic.solvers import Problem

_ROWS_PER_RESPONSE = 4
_REDUNDANT = 1e-8


def working_problem(problem: Problem, paper_scale: bool = False) -> Problem:
    """The problem on uncorrelated combinations of the responses, so that log det can serve as the misfit.

    Where there are more responses than a quarter of the rows, the leading principal components stand in for them.
    They are functions of the total scatter alone, which leaves Wilks' and Roy's null laws as they are.
    """
    if paper_scale:
        return problem
    residual = problem.null.residual / problem.loss.weights
    scale = np.sqrt(np.einsum("ij,ij->i", problem.null.residual, residual))
    varies = scale > 1e-14 * np.sqrt(problem.loss.y**2 @ problem.loss.weights)
    if not varies.any():
        return problem.with_response(np.zeros((1, residual.shape[1])))
    root = np.sqrt(problem.loss.weights)
    _, values, components = np.linalg.svd(residual[varies] * root / scale[varies, None], full_matrices=False)
    count = min(
        np.count_nonzero(values**2 > _REDUNDANT), max(int(problem.n - len(problem.fixed)) // _ROWS_PER_RESPONSE, 1)
    )
    # This common scale keeps the determinant.
    typical = np.exp(np.log(values[:count]).mean() + np.log(scale[varies]).mean())
    return problem.with_response(components[:count] * typical / root, joint=True)


def rank_is_estimable(problem: Problem) -> bool:
    """Whether least squares on all columns leaves enough rows to estimate the noise of several responses."""
    spare = problem.n - len(problem.fixed) - len(problem.groups.columns)
    return spare > min(len(problem.loss.y), problem.n // _ROWS_PER_RESPONSE) + 2


def compression_note(problem: Problem, working: Problem) -> list[str]:
    if len(working.loss.y) == len(problem.loss.y):
        return []
    return [
        f"The {len(problem.loss.y)} responses are collinear or too many for this many rows, so the search used their "
        f"{len(working.loss.y)} leading principal components. The coefficients are for all of them."
    ]
