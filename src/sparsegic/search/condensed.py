"""A quadratic in which each *heavy* unit, such as a factor with hundreds of levels, is a single column.

A move of such a unit would cost the cube of its size. The condensed quadratic is exact for one move from the centre,
and for all moves of the other units. Beyond that it only proposes.
"""

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints, positions_in, starts_of
from sparsegic._linalg import solve_gram, submatrix
from sparsegic.search.quadratic import Quadratic

HEAVY_COLUMNS = 64
_MOST_HEAVY = 8  # every exchange between two of them must be refitted
_RIDGE = 1e-9  # of a column's variance, so that nested factors need no eigenvectors


def heavy_units(quadratic: Quadratic) -> Bools:
    heavy = np.diff(quadratic.starts) >= HEAVY_COLUMNS
    return heavy & (len(quadratic.score) == 1 and quadratic.centre_score is None and heavy.sum() <= _MOST_HEAVY)


def condensed(quadratic: Quadratic, heavy: Bools) -> Quadratic:
    """A heavy outsider becomes the direction that it would fit.

    One of the centre is regressed out of all others, and becomes an unrelated column that gains as much as it does.
    """
    if not heavy.any():
        return quadratic
    gram, score, starts, centre = quadratic.gram, quadratic.score, quadratic.starts, quadratic.centre
    ridged = gram + _RIDGE * np.diag(gram.diagonal())

    def regression(right: Floats, rows: Ints) -> Floats:
        return solve_gram(submatrix(ridged, rows), right[:, rows])

    def explained(units: Ints) -> float:
        rows = positions_in(starts, units)
        return float(np.vdot(regression(score, rows), score[:, rows]))

    new_starts, light = starts_of(np.where(heavy, 1, np.diff(starts))), np.flatnonzero(~heavy)
    mixing, held = np.zeros((new_starts[-1], len(gram))), centre[heavy[centre]]
    mixing[positions_in(new_starts, light), positions_in(starts, light)] = 1.0
    for unit in np.setdiff1d(np.flatnonzero(heavy), held).tolist():
        size = starts[unit + 1] - starts[unit]
        coef = regression(score, positions_in(starts, np.append(centre, unit)))
        mixing[new_starts[unit], starts[unit] : starts[unit + 1]] = coef[0, -size:]
    rows = positions_in(starts, held)
    mixing[:, rows] -= regression(mixing @ gram, rows)
    whole = explained(centre)
    gains = np.maximum([whole - explained(centre[centre != unit]) for unit in held.tolist()], 0.0)
    new_gram, new_score, places = mixing @ ridged @ mixing.T, score @ mixing.T, new_starts[held]
    new_gram[places, places], new_score[0, places] = 1.0, np.sqrt(gains)
    rss = quadratic.rss - explained(held) + float(gains.sum())
    return quadratic._replace(gram=new_gram, score=new_score, starts=new_starts, rss=rss)
