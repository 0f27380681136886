"""The variance of one coefficient, whatever the rows' variances and the dependence within clusters.

Each cluster, or row, is left out in turn, which for rows is HC3. The degrees of freedom are Satterthwaite's, as in Bell
and McCaffrey (2002). The jackknife errs on the wide side, by about as much as a selection makes residuals too small.
"""

import numpy as np

from sparsegic._arrays import Floats, Ints, runs_by_size, starts_of

_FITTED = 1e-8  # a direction of which the fit leaves less than this share has no residual


def jackknife_variance(
    basis: Floats, influence: Floats, residual: Floats, clusters: Ints | None, copies: Floats
) -> tuple[float, float]:
    """Of the estimate `influence @ y`, in a fit on the orthonormal rows of `basis`. Also its degrees of freedom.

    A row may stand for several independent `copies`, unless there are clusters.
    """
    if clusters is None:
        basis, influence, residual = (values / np.sqrt(copies) for values in (basis, influence, residual))
        starts = np.arange(len(residual) + 1)
    else:
        order, starts = clusters.argsort(kind="stable"), starts_of(np.bincount(clusters))
        basis, influence, residual, copies = (
            basis[:, order],
            influence[order],
            residual[order],
            np.ones(len(starts) - 1),
        )
    restored = influence * _restoring(np.sum(basis**2, axis=0))
    for _, rows in runs_by_size(starts):
        directions, values, _ = np.linalg.svd(basis.T[rows], full_matrices=False)
        along = (_restoring(values**2) - 1) * np.einsum("cik,ci->ck", directions, influence[rows])
        restored[rows] = influence[rows] + np.einsum("cik,ck->ci", directions, along)
    scores, squares, fitted = (np.add.reduceat(restored * own, starts[:-1], -1) for own in (residual, restored, basis))
    # The scores' covariance, were the noise independent and of one size, is diag(squares) − fittedᵀ fitted.
    taken = np.sum(fitted**2, axis=0)
    spread = copies @ (squares**2 - 2 * squares * taken) + np.sum((fitted * copies @ fitted.T) ** 2)
    return float(copies @ scores**2), float((copies @ (squares - taken)) ** 2 / (spread + 1e-300))


def _restoring(leverage: Floats) -> Floats:
    return np.where(leverage < 1 - _FITTED, 1 / np.maximum(1 - leverage, _FITTED), 0.0)
