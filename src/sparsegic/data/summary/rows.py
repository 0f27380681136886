"""Rows that are made up to have a study's sums of products, so that least squares on them is the study's own."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import submatrix
from sparsegic.data.encoding import Encoding
from sparsegic.data.features import Encoded, Features
from sparsegic.data.summary.ld import LD, Linked, line_up
from sparsegic.data.summary.mismatch import apparent_panel_size, explained, find_conflicts, refuse_squares, ridge_for
from sparsegic.data.summary.statistics import as_statistics
from sparsegic.design import Dense
from sparsegic.errors import InputError, listed, option

_DEGENERATE = 1e-6  # the variance of a direction that is taken to be none
_ROUNDING = 0.1  # of a z-score
_CHANCE = 4.0  # standard errors
_OWN_PANEL = 0.8  # of the study's size
_NOTABLE = 1.05
_LARGEST_RIDGE = 0.25
_MOST_CONFLICTS, _FEW_CONFLICTS = 0.2, 10  # the first as a share of the markers
_NAMED_CONFLICTS = 200


class MadeUp(NamedTuple):
    X: Encoded
    y: Floats
    n: float
    inflation: float
    """What every gain must be divided by."""


class _Root(NamedTuple):
    """Rows whose products are the correlations between the markers, and a response with the given ones."""

    rows: Floats
    response: Floats
    mismatch: float
    """The largest part of a given correlation that no response can have."""

    @classmethod
    def of(cls, correlations: Floats, given: Floats, ridge: float = 0.0) -> _Root:
        matrix = correlations / (1 + ridge)
        np.fill_diagonal(matrix, 1.0)
        factor, order, rank, _ = lapack.dpstrf(matrix.T, tol=_DEGENERATE, overwrite_a=True)
        rows, order = np.triu(factor[:rank]), order - 1
        response = solve_triangular(rows[:, :rank], given[order[:rank]], trans="T", check_finite=False)
        rows = rows[:, order.argsort()]
        return cls(rows, response, float(np.abs(response @ rows - given).max()))


def made_up_rows(ld: LD, y: Any) -> MadeUp:
    linked = line_up(ld, as_statistics(y))
    statistics, notes = linked.statistics, list(linked.notes)
    names = None if statistics.name is None else statistics.name.tolist()
    features = Features((len(statistics),), names, markers=linked.markers)
    usable = np.isfinite(statistics.z) & (linked.correlations.diagonal() > 0.5)
    if statistics.error is not None:
        usable &= statistics.error > 0
    if len(columns := np.flatnonzero(usable)) == 0:
        raise InputError(f"no marker has both a statistic and its LD. {' '.join(notes)}".strip())
    if len(columns) < len(usable):
        notes.append(f"Markers left out for lacking a statistic or for not varying: {len(usable) - len(columns):,}.")
    n, correlations = _study(ld, linked, columns)
    given = statistics.z[columns] / np.sqrt(statistics.z[columns] ** 2 + n - 2)  # the correlations with the trait

    root, z = _Root.of(correlations, given), given * np.sqrt(n)
    refuse_squares(correlations, z)
    size = linked.panel_size or apparent_panel_size(correlations, len(root.rows))
    excess = _excess(root, correlations, z, n, size)
    fits = excess < 1 + _CHANCE * np.sqrt(2 / len(root.rows))
    signs = find_conflicts(correlations, z, size, not fits)
    if (wrong := signs != 1).any():
        notes += _conflict_notes(features, columns, signs)
        columns, given, z = columns[signs != 0], (signs * given)[signs != 0], (signs * z)[signs != 0]
        correlations = submatrix(correlations, np.flatnonzero(signs))
        excess = _excess(_Root.of(correlations, given), correlations, z, n, size)
    is_own = not wrong.any() and (excess < np.inf if size >= _OWN_PANEL * n else fits and not linked.panel_size)
    inflation = 1.0
    if not is_own:
        root = _regularized(correlations, given, ridge_for(z, size))
        inflation += explained(correlations, z, size)[0] * (1 / size + 1 / n)
        inflation = inflation if linked.panel_size else min(inflation, max(excess, 1.0))
    if inflation > _NOTABLE:
        advice = "" if linked.panel_size else f" If it is from more, give {option('panel_size')}."
        notes.append(
            f"The LD is not the study's own, and is as noisy as that of {size:,.0f} people. All gains were divided by "
            f"{inflation:.2f} for that.{advice}"
        )
    # Where no trait could have all these correlations, its variance is enlarged, which shrinks every gain alike.
    variance = max(1.0, (1 if is_own else 2) * float(root.response @ root.response))
    X, response = _with_intercept(root, variance)
    values = np.zeros((len(X), len(statistics)), order="F")
    values[:, columns] = X * _scales(linked, n)[columns]
    values += 0.0 if linked.means is None else linked.means
    features = replace(features, encoding=Encoding(len(statistics), means=linked.means))
    return MadeUp(Encoded(Dense(values), features, notes), response, n, inflation / variance)


def _study(ld: LD, linked: Linked, columns: Ints) -> tuple[float, Floats]:
    """Its size, and the correlations of its z-scores. A marker's people are taken to be among those of a larger one."""
    counts, correlations = linked.statistics.count, submatrix(linked.correlations, columns)
    if counts is None or not (counts[columns] > 3).all():
        if ld.n is None:
            raise InputError(f"give the number of people in the study as {option('n')}, or as a column N")
        return float(ld.n), correlations
    if np.ptp(roots := np.sqrt(counts[columns])):
        correlations *= np.minimum(ratios := roots / roots[:, None], ratios.T)
    return float(ld.n or counts[columns].max()), correlations


def _excess(root: _Root, correlations: Floats, z: Floats, n: float, size: float) -> float:
    """The mean χ² statistic of the directions beside the clear signals. With the study's own LD it is about one."""
    total = n * float(root.response @ root.response)
    if root.mismatch * np.sqrt(n) > _ROUNDING or total > 1.001 * n:
        return np.inf
    signal, count = explained(correlations, z, size)
    return (total - signal) / max(len(root.rows) - count, 1) / max(1 - signal / n, 1e-3)


def _regularized(correlations: Floats, given: Floats, ridge: float) -> _Root:
    """A matrix that was computed pair by pair may need a larger ridge than is asked for."""
    while len((root := _Root.of(correlations, given, ridge)).rows) < len(given):
        if (ridge := 4 * ridge) > _LARGEST_RIDGE:
            raise InputError("the LD matrix is far from positive definite; compute all of it from one set of people")
    return root


def _with_intercept(root: _Root, variance: float) -> tuple[Floats, Floats]:
    """X and y with means of zero: a row for what no marker explains, and one that is reflected onto the constant."""
    count = len(root.rows) + 2
    both = np.zeros((count, root.rows.shape[1] + 1))
    both[2:, :-1], both[2:, -1] = root.rows, root.response
    both[1, -1] = np.sqrt(max(variance - float(root.response @ root.response), 0))
    normal = np.eye(1, count)[0] - count**-0.5
    both -= np.outer(normal * 2 / (normal @ normal), normal @ both)
    both *= np.sqrt(count)
    return both[:, :-1], both[:, -1]


def _scales(linked: Linked, n: float) -> Floats:
    """Each marker's standard deviation over the trait's, where that is known. Coefficients are then for one allele."""
    statistics = linked.statistics
    if statistics.error is None:
        return np.ones(len(statistics)) if linked.deviations is None else linked.deviations
    return 1 / (np.where(statistics.error > 0, statistics.error, np.nan) * np.sqrt(statistics.z**2 + n - 2))


def _conflict_notes(features: Features, columns: Ints, signs: Ints) -> list[str]:
    if (count := int(np.sum(signs != 1))) > max(_MOST_CONFLICTS * len(signs), _FEW_CONFLICTS):
        raise InputError(
            f"the statistics of {count:,} of {len(signs):,} markers contradict the LD; check that both count the "
            "same alleles and list the markers alike, and that the panel has the study's ancestry"
        )
    reasons = {
        0: "Markers left out because their statistics contradict those of linked markers, as a swapped allele or poor "
        "imputation makes them",
        -1: "Markers whose alleles are clearly swapped, but which lead a signal and so were kept with the other sign",
    }
    named = {reason: features.names_of(columns[signs == sign]) for sign, reason in reasons.items()}
    return [f"{reason}: {listed(names, _NAMED_CONFLICTS)}." for reason, names in named.items() if names]
