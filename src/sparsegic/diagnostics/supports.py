"""Conditions on one particular support."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic._threads import own_threads
from sparsegic.data.vectors import as_numbers, as_vector
from sparsegic.diagnostics.findings import Basis, Explained, Finding
from sparsegic.diagnostics.inputs import LinearScreener, prepare_table
from sparsegic.errors import InputError

_CONE = 3.0
_OUTSIDERS = 10


@dataclass(frozen=True, repr=False)
class SupportCheck(Explained):
    method: str
    size: int
    separation: float
    """Without noise: the least correctly signed score in the support, minus the largest outside."""
    observed_separation: float | None
    """The same for the scores of y."""
    irrepresentable: float
    eigenvalue_lower: float
    """Bounds on the least ‖Xv‖²/(n‖v_S‖²) over v with ‖v outside S‖₁ ≤ 3‖v_S‖₁."""
    eigenvalue_upper: float
    estimated_effects: bool

    def findings(self) -> list[Finding]:
        basis = Basis.ESTIMATED if self.estimated_effects else Basis.PROVED
        effects = "their fitted effects" if self.estimated_effects else "these effects"
        findings = []
        for kind, gap, data in [
            (Basis.PROVED, self.observed_separation, "On the observed response"),
            (basis, self.separation, f"With {effects} and no noise"),
        ]:
            if gap is not None:
                verb = "separates" if gap > 0 else "does not separate"
                findings.append(
                    (kind, f"{data}, {self.method} {verb} the support of {self.size} from the rest (margin {gap:.3g}).")
                )
        verdict = (
            "below 1, so the lasso can"
            if self.irrepresentable < 1
            else "not below 1, so the lasso alone cannot reliably"
        )
        return [
            *findings,
            (
                Basis.PROVED,
                f"For these signs, the irrepresentable constant is {self.irrepresentable:.3g}: {verdict} recover them.",
            ),
            (
                Basis.PROVED,
                f"Bounds: their restricted eigenvalue is from {self.eigenvalue_lower:.3g} to "
                f"{self.eigenvalue_upper:.3g}.",
            ),
        ]


@own_threads()
def check_support(
    X: Any,
    support: Any,
    y: Any = None,
    *,
    coef: Any = None,
    method: str = "holp",
    keep: Any = None,
    ridge: float | None = None,
) -> SupportCheck:
    """Check the columns in `support` (names or indices).

    Their effects are `coef` (in that order, on the scale of X), or else those of least squares on y, or else equal.
    """
    prepared = prepare_table(X, y, keep=keep)
    screener, problem = LinearScreener(prepared, method, ridge), prepared.problem
    columns = np.array([prepared.schema.features.locate(item)[0] for item in support], np.int64)
    if len(columns) == 0 or len(set(columns)) < len(columns) or not np.isin(columns, problem.groups.columns).all():
        raise InputError("the support must list one or more distinct columns that vary and are not kept")
    inside = problem.groups.columns.searchsorted(columns)
    block = screener.columns(inside)
    covariances = screener.rows.cross(block) / problem.n
    own, outside = covariances[:, inside], np.delete(covariances, inside, axis=1)
    effects = np.ones(len(inside))
    if coef is not None:
        effects = (
            as_numbers(as_vector(coef, "coef", len(inside), "columns in the support"), "coef")
            / problem.columns.factor[columns]
        )
    elif y is not None:
        effects = np.linalg.lstsq(block.T, screener.rows.target[0])[0]

    def separation(response: Floats) -> float:
        scores = screener.apply(response)[0]
        return float((scores[inside] * np.sign(effects)).min() - np.abs(np.delete(scores, inside)).max(initial=0))

    least = max(float(np.linalg.eigvalsh(own)[0]), 0.0)
    pull = np.abs(np.linalg.lstsq(own, np.sign(effects))[0] @ outside).max(initial=0) if least > 1e-10 else np.inf
    lower = least - 2 * _CONE * np.sqrt(len(inside)) * np.linalg.norm(outside, axis=0).max(initial=0)
    if screener.rows.tall and len(values := screener.rows.spectrum[0]) == len(problem.groups.columns):
        lower = max(lower, values[0] / problem.n)
    upper = _eigenvalue_witness(screener, block, covariances, inside)
    observed = None if y is None else separation(screener.rows.target)
    noiseless = separation((effects @ block)[None])
    return SupportCheck(
        method,
        len(inside),
        noiseless,
        observed,
        float(pull),
        max(float(lower), 0.0),
        upper,
        coef is None and y is not None,
    )


def _eigenvalue_witness(screener: LinearScreener, block: Floats, covariances: Floats, inside: Ints) -> float:
    """The least ratio among some vectors of the cone, in which correlated outside columns cancel the support's."""
    least = np.inf
    for v in np.vstack([np.linalg.eigh(covariances[:, inside])[1].T[:3], np.eye(len(inside))[:20]]):
        closeness = np.abs(v @ covariances)
        closeness[inside] = -np.inf
        others, fitted = screener.columns(largest(closeness, _OUTSIDERS)), v @ block
        cancel = np.linalg.lstsq(others.T, fitted)[0]
        cancel *= min(1, _CONE * np.abs(v).sum() / max(np.abs(cancel).sum(), 1e-300))
        least = min(least, float(np.sum((fitted - cancel @ others) ** 2)) / screener.problem.n)
    return least
