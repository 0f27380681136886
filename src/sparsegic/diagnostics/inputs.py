"""X as the diagnostics see it."""

from typing import Any

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.data.features import read_features
from sparsegic.data.prepare import Prepared, prepare
from sparsegic.data.vectors import as_array
from sparsegic.errors import InputError, unknown
from sparsegic.screening.holp import RowSpace

LINEAR = ("sis", "holp", "ridge-holp")


def prepare_table(X: Any, y: Any = None, keep: Any = None) -> Prepared:
    """Without y, a response of zeros stands in."""
    design, features, *_ = read_features(X)
    if len(features.shape) > 1 or np.shape(as_array(y))[1:] not in ((), (1,)):
        raise InputError("this diagnostic is for a table and one response")
    prepared = prepare(X, np.zeros(design.shape[0]) if y is None else y, keep=keep)
    if len(prepared.problem.groups.columns) < 2:
        raise InputError("this diagnostic needs at least two columns that vary")
    return prepared


class LinearScreener:
    """A of SIS, HOLP or ridge-HOLP, on the standardized columns with the kept ones projected out."""

    def __init__(self, prepared: Prepared, method: str, ridge: float | None) -> None:
        if method not in LINEAR:
            raise unknown("linear screener", method, LINEAR)
        if ridge is not None and method != "ridge-holp":
            raise InputError("ridge applies only with method='ridge-holp'")
        self.problem, self.method, self.rows = prepared.problem, method, RowSpace(prepared.problem)
        self.ridge = 0.0
        if method == "ridge-holp":
            self.ridge = self.rows.likeliest_ridge() if ridge is None else ridge

    def columns(self, positions: Any) -> Floats:
        return self.rows.project(self.problem.columns.gather(self.rows.columns[positions]) * self.rows.root)

    def apply(self, vectors: Floats) -> Floats:
        """A times each row. On columns of X, that gives the rows of Φ, which is symmetric."""
        if self.method == "sis":
            return self.rows.cross(vectors) / self.problem.n
        return self.rows.apply(vectors, self.ridge)

    def diagonals(self) -> Floats:
        """Those of Φ and of AAᵀ."""
        if self.method == "sis":
            overlap = self.rows.cross(self.rows.fixed)
            variances = 1 - np.sum(overlap**2, axis=0) / self.problem.n
            return np.array([variances, variances / self.problem.n])
        values, vectors = self.rows.spectrum
        weights = np.array([1 / (values + self.ridge), 1 / (values + self.ridge) ** 2])
        if self.rows.tall:
            return (weights * values) @ (vectors**2).T
        scaled = vectors * self.rows.root[:, None]
        return self.problem.columns.each_piece(lambda block: weights @ ((block @ scaled) ** 2).T, self.rows.columns)
