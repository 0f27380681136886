"""From the coefficients that solvers work with to those of the user's columns. These records hold no rows of X."""

import math
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, positions_in
from sparsegic._jit import kernel
from sparsegic.terms import Groups

UserCoef = tuple[Ints, Floats, Floats]
"""Columns, their coefficients and the intercepts, for raw data. The kept columns and the covariates come last."""


class ColumnScale(NamedTuple):
    """How the columns were standardized, and the fixed ones made orthogonal."""

    groups: Groups
    mean: Floats
    factor: Floats
    fixed_columns: Ints
    fixed_mean: Floats
    fixed_transform: Floats
    outputs: Floats | None
    """Takes a row a predictor to the rows that users see, where those differ."""

    def to_user(self, columns: Ints, coef: Floats, fixed_coef: Floats) -> UserCoef:
        """The coefficients have a row a predictor, and may be stacked along further axes in front."""
        if self.groups.overlap:  # each group has its own share of a coefficient
            columns, places = np.unique(columns, return_inverse=True)
            shares, coef = coef, np.zeros((*coef.shape[:-1], len(columns)))
            np.add.at(coef.T, places, shares.T)
        if self.outputs is not None:
            coef, fixed_coef = self.outputs @ coef, self.outputs @ fixed_coef
        coef = np.concatenate([coef * self.factor[columns], fixed_coef[..., 1:] @ self.fixed_transform], axis=-1)
        mean = np.concatenate([self.mean[columns], self.fixed_mean])
        return np.concatenate([columns, self.fixed_columns]), coef, fixed_coef[..., 0] - coef @ mean


class PoolScale(NamedTuple):
    """How a pool's rows were made from standardized columns."""

    columns: ColumnScale
    units: Ints
    starts: Ints
    loadings: Floats
    """Each row's regression on the fixed rows, which was taken from it."""
    axes: Floats
    """For each row in turn, its coefficients on its unit's columns."""
    axis_starts: Ints

    def to_user(self, slots: Ints, coef: Floats, fixed_coef: Floats, dense: Floats | None = None) -> UserCoef:
        """`dense` are further coefficients, of all the standardized candidates of X itself."""
        groups = self.columns.groups
        rows = slots if groups.single else positions_in(self.starts, slots)
        fixed_coef, columns = fixed_coef - coef @ self.loadings[rows], groups.columns_of(self.units[slots])
        if not groups.single:
            count, sizes = math.prod(coef.shape[:-1]), self.starts[slots + 1] - self.starts[slots]
            flat, spread = np.ascontiguousarray(coef).reshape(count, len(rows)), np.zeros((count, len(columns)))
            coef = _unrotate(flat, rows, sizes, self.axes, self.axis_starts, spread).reshape(
                *coef.shape[:-1], len(columns)
            )
        if dense is not None:
            width = len(self.columns.mean)
            spread = np.array([np.bincount(columns, row, width) for row in coef], float)
            columns = np.r_[groups.distinct, groups.columns_of(groups.terms)]
            coef = spread[:, columns]
            coef[:, : len(groups.distinct)] += dense
        return self.columns.to_user(columns, coef, fixed_coef)


@kernel
def _unrotate(coef: Floats, rows: Ints, sizes: Ints, axes: Floats, axis_starts: Ints, spread: Floats) -> Floats:
    first_row, first_column = 0, 0
    for size in sizes:
        for j in range(first_row, first_row + size):
            first, last = axis_starts[rows[j]], axis_starts[rows[j] + 1]
            for r in range(len(coef)):
                for k in range(last - first):
                    spread[r, first_column + k] += coef[r, j] * axes[first + k]
        first_row, first_column = first_row + size, first_column + last - first
    return spread
