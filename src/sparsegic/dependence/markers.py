"""Whether columns are genetic markers of related rows. No test depends on how the markers are coded."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._linalg import orthonormal, unit_length, without
from sparsegic.dependence.factored import MAX_ESTIMATED_ROWS, estimate_kinship
from sparsegic.dependence.related import Shared
from sparsegic.design import Standardized
from sparsegic.solvers import Problem

MIN_MARKERS = 100
_TRIAL_SHARES = (0.05, 0.2, 0.6)
_MIN_ROWS = 20
_CHI2_MEDIAN = 0.4549
_TRIAL_COLUMNS, _TRIAL_ROWS = 64, 1000
_LEAST_MARKERS = 0.3  # of the columns; the others may be rare variants
_BETWEEN_LEVELS = 0.07  # of a column's variance; three levels leave 0.11 of a uniform one's, and 0.19 of a normal one's
_LINKAGE_COLUMNS, _LEADING, _REGIONAL = 256, 20, 0.8


class MarkerPanel(NamedTuple):
    """The columns from which kinship is estimated."""

    columns: Standardized
    markers: Ints
    chromosomes: Array | None
    """Of each marker, where they are known."""
    origin: str

    def kinship(self) -> Shared:
        return estimate_kinship(self.columns, self.markers, self.origin)

    def shows_relatives(self, problem: Problem) -> bool:
        """Whether these are markers whose typical marginal statistic is inflated, as relatives make it."""
        if len(self.markers) < MIN_MARKERS or problem.n < _MIN_ROWS:
            return False
        if self.columns.knows_products(problem.null.residual):  # whichever test reads less of X comes first
            return self._is_inflated(problem) and self._are_markers()
        return self._are_markers() and self._is_inflated(problem)

    def is_one_region(self) -> bool:
        """Whether a few haplotypes make up these markers. Their kinship would be that of the locus itself."""
        if not self._are_markers():
            return False
        block = self._sample(_LINKAGE_COLUMNS)
        values = np.linalg.eigvalsh(block @ block.T)[::-1]
        return bool(values[: min(_LEADING, max(min(block.shape) // 5, 1))].sum() > _REGIONAL * values.sum())

    def without(self, needed: Array, wanted: Array) -> MarkerPanel | None:
        """Leave out the `needed` chromosomes, and as many `wanted` ones as leaves half the markers.

        None if the needed ones alone are too many: those that stayed would absorb all the more.
        """
        assert self.chromosomes is not None
        if np.isin(self.chromosomes, needed).mean() > 0.5:
            return None
        kept, names = np.ones(len(self.markers), bool), list[str]()
        for name in dict.fromkeys([*needed.tolist(), *wanted.tolist()]):
            if len(kept) / 2 <= (fewer := kept & (self.chromosomes != name)).sum() < kept.sum():
                kept, names = fewer, [*names, name]
        origin = f"{self.origin} without chromosome{'s' * (len(names) > 1)} {', '.join(names)}"
        return MarkerPanel(self.columns, self.markers[kept], self.chromosomes[kept], origin) if names else None

    def _is_inflated(self, problem: Problem) -> bool:
        scores = marginal_statistics(self.columns, self.markers, problem)
        return bool(np.median(scores) > inflated_median(len(self.markers)))

    def _sample(self, count: int) -> Floats:
        return self.columns.gather(self.markers[:: -(-len(self.markers) // count)])

    def _are_markers(self) -> bool:
        """Whether most columns lie near three evenly spaced levels, or are on two of which neither is rare."""
        if self.chromosomes is not None:
            return True
        block = self._sample(_TRIAL_COLUMNS)[:, :: -(-self.columns.n_rows // _TRIAL_ROWS)]
        low, span = block.min(axis=1, keepdims=True), np.ptp(block, axis=1, keepdims=True)
        levels = np.rint(2 * (block - low) / (span + 1e-300))
        centred, values = levels - levels.mean(axis=1, keepdims=True), block - block.mean(axis=1, keepdims=True)
        fit = np.sum(centred * values, axis=1) ** 2 / (np.sum(centred**2, axis=1) * np.sum(values**2, axis=1) + 1e-300)
        # Rare indicators are words or categories, and so are any indicators on more rows than kinship can take.
        common = (np.abs(levels.mean(axis=1) - 1) < 0.8) & (self.columns.n_rows <= MAX_ESTIMATED_ROWS)
        on_levels = fit > 1 - _BETWEEN_LEVELS
        return bool(
            on_levels.mean() > 0.5 and np.mean(on_levels & ((levels == 1).any(axis=1) | common)) >= _LEAST_MARKERS
        )


def inflated_median(n_markers: int) -> float:
    """The median χ² statistic above which the rows may be related."""
    return _CHI2_MEDIAN * (1.05 + 6 / n_markers**0.5)


def marginal_statistics(columns: Standardized, which: Ints, problem: Problem) -> Floats:
    """Each column's χ² statistic with each of the empty model's residuals."""
    residual = problem.null.residual
    squares = np.sum(residual**2 / problem.loss.weights, axis=1, keepdims=True)
    return columns.cross(which, residual) ** 2 / (squares + 1e-300)


def least_value(kinship: Floats, fixed: Floats, columns: Floats, response: Floats, price: float) -> float:
    """The least misfit plus prices under this kinship, at a few of its shares and with the strongest few columns."""
    size = np.linalg.norm(response)
    n, block, least = len(kinship), unit_length(np.vstack([fixed, columns, response])), np.inf
    for share in _TRIAL_SHARES:
        mixture = np.multiply(kinship, share * n / kinship.trace(), dtype=np.float32)  # twice as fast, and ample here
        mixture.flat[:: n + 1] += 1 - share
        root = cholesky(mixture.T, lower=True, overwrite_a=True, check_finite=False)
        white = solve_triangular(root, block.T.astype(np.float32), lower=True, check_finite=False).T.astype(float)
        own = without(white[len(fixed) :], orthonormal(white[: len(fixed)]))
        inverse = np.linalg.pinv(own[:-1] @ own[:-1].T, hermitian=True)
        order = np.argsort(-((inverse @ own[:-1] @ own[-1]) ** 2) / inverse.diagonal())
        parts = np.linalg.qr(own[np.r_[order, -1]].T).R[:, -1] ** 2 * size**2
        misfits = n * np.log(parts[::-1].cumsum()[::-1] / n + 1e-300) + 2 * np.log(root.diagonal()).sum()
        least = min(least, float((misfits + price * np.arange(len(parts))).min()))
    return least + float(np.log(n))  # the share's own price
