"""How far statistics and their LD disagree. docs/genetics.md gives the reasoning."""

import numpy as np
from scipy.special import chdtri

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import submatrix
from sparsegic._threads import split
from sparsegic.errors import InputError

_CLOSEST, _STRONGEST = 24, 6  # the markers from which each one's z-score is predicted
_RIDGE, _PANEL_RIDGE = 0.02, 2.0  # the latter over the panel's size
_DISTORTION = 8.0  # twice the χ² that the ridge may give a duplicate
_MOST_ROUNDS = 5
_LINKED = 0.25  # r²
_CONFLICT = 12.0  # on the χ² scale
_OUTLIER, _IMPLAUSIBLE = 30.0, 3.0  # the latter times the largest z-score nearby
_MOST_SIGNALS = 200
_SAMPLED_MARKERS = 500


def apparent_panel_size(correlations: Floats, rank: int) -> float:
    """Two lower bounds: m people give a rank below m, and give unlinked markers an r² of about 1/m."""
    step = len(correlations) // _SAMPLED_MARKERS + 1
    squares = np.triu(correlations[::step, ::step], 1) ** 2
    floor = np.median(squares[squares > 0]) / chdtri(1, 0.5) if squares.any() else 0.0
    return max(rank + 1.0, 1 / (floor + 1e-12))


def refuse_squares(correlations: Floats, z: Floats) -> None:
    """A matrix of r² has no negative entry, and yet many linked markers have clear effects of opposite signs."""
    clear = np.flatnonzero(z**2 > _CONFLICT)
    linked = np.triu(submatrix(correlations, clear) > _LINKED / 4, 1)
    if correlations.min() >= 0 and np.sum(linked & (np.outer(z[clear], z[clear]) < 0)) > max(linked.sum() / 6, 3):
        raise InputError("the LD matrix seems to hold r², as it has no negative entry; it must hold the signed r")


def find_conflicts(correlations: Floats, z: Floats, panel_size: float, suspected: bool) -> Ints:
    """For each marker 1, or 0 if its z-score contradicts those of linked markers, or −1 if its sign must be changed.

    A real effect also sets a marker apart. So one conflicts only if its opposite sign would fit, or if it is so much
    weaker than its near duplicates that no plausible effect could explain that. Unless a mismatch is `suspected`
    already, the evidence must be stronger.
    """
    signs, ridge, bar = np.ones(len(z), np.int64), ridge_for(z, panel_size), _CONFLICT if suspected else _OUTLIER
    for _ in range(_MOST_ROUNDS):
        if len(rest := np.flatnonzero(signs)) < 2:
            break
        own = submatrix(correlations, rest)
        if ((found := _conflicts(own, (signs * z)[rest], panel_size, ridge, bar)) == 1).all():
            break
        for j in np.flatnonzero(found < 0).tolist():
            found[j] *= signs[rest[j]] > 0 and _is_irreplaceable(own[j], z[rest], j)
        signs[rest] *= found
    return signs


def _is_irreplaceable(correlations: Floats, z: Floats, marker: int) -> bool:
    """Whether it leads a signal that no other marker could carry alone. Several would then be selected in its place."""
    links = np.delete(correlations, marker) ** 2
    leads = z[marker] ** 2 > np.max(np.delete(z, marker) ** 2 * (links > _LINKED))
    return bool(leads and z[marker] ** 2 * (1 - links.max()) > _price(len(z)))


def _price(n_markers: int) -> float:
    return float(chdtri(1, 0.05 / n_markers))


def ridge_for(z: Floats, panel_size: float) -> float:
    """Markers that are identical in a panel differ in a few of the study's people, and slight conflicts go unseen.

    A ridge allows for both. It also makes a strong signal's duplicates seem to differ from it, which limits its size.
    """
    return max(_PANEL_RIDGE / panel_size, min(_RIDGE, _DISTORTION / (np.max(z**2) + 1e-300)))


def _conflicts(correlations: Floats, z: Floats, panel_size: float, ridge: float, bar: float) -> Ints:
    """For each marker 1, or −1 if its opposite sign fits, or 0 if it conflicts otherwise."""
    neighbours, weights, left = _regressions(correlations, z, ridge)
    nearby = np.abs(z)[neighbours].max(axis=1)
    variances, z, found = left * (1 + nearby**2 / panel_size), z.copy(), np.ones(len(z), np.int64)
    while True:
        expected = np.einsum("ij,ij->i", weights, z[neighbours])
        misfit, flipped = (z - expected) ** 2 / variances, (z + expected) ** 2 / variances
        reversed_ = (misfit - flipped > bar) & (flipped < misfit / 3)
        faded = (
            (misfit > _OUTLIER) & (np.abs(expected - z) > _IMPLAUSIBLE * nearby * left) & (z * expected < expected**2)
        )
        if not (suspects := (reversed_ | faded) & (found == 1)).any():
            return found
        worst = np.where(suspects, misfit - flipped * reversed_, -np.inf).argmax()
        # Its neighbours looked wrong on its account, and are judged again.
        found[worst], z[worst] = (-1, -z[worst]) if reversed_[worst] else (0, expected[worst])


def _regressions(correlations: Floats, z: Floats, ridge: float) -> tuple[Ints, Floats, Floats]:
    """Each marker's regression on a few others: those markers, its coefficients, and the variance that it leaves."""
    count = min(_CLOSEST + _STRONGEST, len(z) - 1)
    neighbours = np.empty((len(z), count), np.int64)
    for rows in split(len(z), 256):
        sizes, own = np.abs(correlations[rows]), np.arange(rows.stop - rows.start)[:, None]
        sizes[own, own + rows.start] = -1.0
        closest = np.argpartition(-sizes, min(_CLOSEST, count) - 1, axis=1)[:, : min(_CLOSEST, count)]
        influence = np.where(sizes < 0, -1.0, sizes * np.abs(z))
        influence[own, closest] = np.inf
        neighbours[rows] = np.argpartition(-influence, count - 1, axis=1)[:, :count]
    among = correlations[neighbours[:, :, None], neighbours[:, None]] + ridge * np.eye(count)
    across = np.take_along_axis(correlations, neighbours, axis=1)
    weights = np.linalg.solve(among, across[..., None])[..., 0].astype(float, copy=False)
    return neighbours, weights, np.maximum(1 - np.einsum("ij,ij->i", weights, across), 0) + ridge


def explained(correlations: Floats, z: Floats, panel_size: float) -> tuple[float, int]:
    """The joint χ² statistic of the clear signals, and their number, by forward selection."""
    residuals, variances, rows, total = z.copy(), np.ones(len(z)), np.zeros((0, len(z))), 0.0
    while len(rows) < _MOST_SIGNALS:
        gains = residuals**2 / (np.maximum(variances, 0) + _RIDGE)
        if gains[best := gains.argmax()] < _price(len(z)) * (1 + total / panel_size):
            break
        root = np.sqrt(max(variances[best], _RIDGE))
        row, score = (correlations[best] - rows[:, best] @ rows) / root, residuals[best] / root
        residuals, variances, rows, total = (
            residuals - score * row,
            variances - row**2,
            np.vstack([rows, row]),
            total + score**2,
        )
    return total, len(rows)
