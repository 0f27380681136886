"""The scores of many units against one model, each reduced to a direction and a vector of residuals."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, runs_by_size
from sparsegic._jit import kernel
from sparsegic._linalg import COLLINEAR, cholesky, inner_products, orthonormal, small_gram, unit_length, without
from sparsegic.dependence import Correlation
from sparsegic.losses import Local


class Scores(NamedTuple):
    """Arrays have a row a unit. Vectors are scaled by the root of the rows' curvature, and have length one or zero."""

    root: Floats
    basis: Floats
    """Orthonormal rows that span the model."""
    directions: Floats
    """The combination of each unit's columns, adjusted for the model, that fits the residuals best."""
    residuals: Floats
    """The model's Pearson residuals; of several responses, the combination that the unit fits best."""
    leverages: Floats
    """The share of each row's residual that the unit alone could fit."""
    misfits: Floats
    """Σ log(1 − ρ²) over all of the unit's canonical correlations with the residuals."""

    @property
    def correlations(self) -> Floats:
        return np.einsum("ij,ij->i", self.directions, self.residuals)

    def take(self, units: Ints) -> Scores:
        return Scores(self.root, self.basis, *(part[units] for part in self[2:]))


def reweighted(scores: Scores, scales: Floats) -> tuple[Floats, Floats]:
    """The directions and the residuals over each unit's own scales, both adjusted again for the model."""
    return _reweighted(*map(np.ascontiguousarray, (scores.basis, scores.directions, scores.residuals, scales)))


@kernel
def _reweighted(basis: Floats, directions: Floats, residuals: Floats, scales: Floats) -> tuple[Floats, Floats]:
    size, n = basis.shape
    sides, block, weights = np.empty((2, len(scales), n)), np.empty((size + 2, n)), np.empty(n)
    floors = np.zeros(size + 2)
    for j in range(size):
        for i in range(n):
            block[j, i] = basis[j, i]
    for unit in range(len(scales)):
        unevenness = 0.0
        for i in range(n):
            block[size, i], block[size + 1, i] = directions[unit, i], residuals[unit, i]
            weights[i], unevenness = 1 / scales[unit, i] ** 2, unevenness + abs(scales[unit, i] - scales[unit, 0])
        if unevenness > 0:
            factor = small_gram(block, weights)
            cholesky(factor, size + 2, floors)
            for side in range(size, size + 2):
                for j in range(size - 1, -1, -1):  # the factor's last rows hold the first half of each solve
                    for k in range(j + 1, size):
                        factor[side, j] -= factor[k, j] * factor[side, k]
                    factor[side, j] = coef = factor[side, j] * factor[j, j]
                    for i in range(n):
                        block[side, i] -= coef * basis[j, i]
        for i in range(n):
            sides[0, unit, i], sides[1, unit, i] = (
                block[size, i] / scales[unit, i],
                block[size + 1, i] / scales[unit, i],
            )
    return sides[0], sides[1]


def whitened(scores: Scores, correlation: Correlation) -> Scores:
    """The scores of generalized least squares."""
    basis = orthonormal(correlation.whiten(scores.basis))
    directions, residuals = (unit_length(without(correlation.whiten(side), basis)) for side in scores[2:4])
    change = log_left(np.einsum("ij,ij->i", directions, residuals)) / (log_left(scores.correlations) - 1e-300)
    return Scores(scores.root, basis, directions, residuals, scores.leverages, scores.misfits * change)


def scores_against(local: Local, model: Floats, block: Floats, starts: Ints) -> Scores:
    """`local` is the loss at the fit of the rows of `model`. Each run of the rows of `block` is a unit."""
    return Scorer(local, model).scores(block, starts)


class Scorer:
    """`scores_against`, for one block after another."""

    def __init__(self, local: Local, model: Floats) -> None:
        self._root, self._basis = local.root, orthonormal(model * local.root)
        responses = orthonormal(without(local.pearson, self._basis))
        self._responses = responses if len(responses) else 0 * local.pearson

    def misfits(self, block: Floats) -> Floats:
        """Those of single columns, which cost far less than their whole scores."""
        return log_left(np.sqrt(self.likeness(block, self._responses).sum(axis=1)))

    def likeness(self, block: Floats, targets: Floats) -> Floats:
        """The squared products of single columns' directions with the targets."""
        squares = (block @ (np.vstack([without(targets, self._basis), self._basis]) * self._root).T) ** 2
        whole = np.einsum("ij,ij,j->i", block, block, self._root**2)
        left = np.maximum(whole - squares[:, len(targets) :].sum(axis=1), COLLINEAR * whole + 1e-300)
        return squares[:, : len(targets)] / left[:, None]

    def scores(self, block: Floats, starts: Ints) -> Scores:
        return _scores(self._root, self._basis, self._responses, block * self._root, starts)


def _scores(root: Floats, basis: Floats, responses: Floats, block: Floats, starts: Ints) -> Scores:
    floors = COLLINEAR * np.einsum("ij,ij->i", block, block)
    block -= inner_products(block, basis) @ basis
    block[np.einsum("ij,ij->i", block, block) <= floors] = 0.0
    directions = unit_length(block[starts[:-1]])
    products = directions @ responses.T
    residuals, leverages = unit_length(products) @ responses, directions**2
    misfits = log_left(np.linalg.norm(products, axis=1))
    for runs, positions in runs_by_size(starts):
        axes = _axes(block[positions])
        left, correlations, right = np.linalg.svd(axes @ responses.T, full_matrices=False)
        directions[runs], residuals[runs] = (left[:, :, :1].mT @ axes)[:, 0], right[:, 0] @ responses
        leverages[runs], misfits[runs] = np.einsum("umi,umi->ui", axes, axes), log_left(correlations).sum(axis=1)
    return Scores(root, basis, directions, residuals, leverages, misfits)


def _axes(units: Floats) -> Floats:
    """For each of a stack of blocks, rows that span it and are orthonormal or zero."""
    if len(units) == 1 and len(axes := orthonormal(units[0])):  # far cheaper for a factor with many levels
        return axes[None]
    values, vectors = np.linalg.eigh(units @ units.mT)
    lengths = np.sqrt(np.where(values > COLLINEAR * values[:, -1:], values, np.inf))
    return (vectors / lengths[:, None]).mT @ units


def log_left(correlations: Floats) -> Floats:
    """log(1 − ρ²), cut off above rounding error, so that two computations of an exact fit agree."""
    return np.log(np.maximum(1 - correlations**2, 1e-12))
