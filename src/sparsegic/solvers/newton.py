"""Damped Newton iterations for a smooth loss on a small dense block."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import COLLINEAR, gram_solver
from sparsegic.losses import Local, Loss
from sparsegic.losses.loss import flat, unflat

_MAX_STEPS = 100
_MAX_HALVINGS = 50
_COSTLY_PRODUCTS = 2_000_000
_LEAST_CAUTION = 0.02
_SLOW = 0.4  # of what the last step promised


class Optimum(NamedTuple):
    coef: Floats
    deviance: float
    """With the ridge term."""
    finite: bool
    """False if the predictor was still moving when the deviance had stopped: the minimum lies at infinity."""
    converged: bool = True
    """False if the steps ran out."""


def newton(
    loss: Loss,
    block: Floats,
    start: Floats,
    ridge: Floats,
    tolerance: float = 1e-9,
    *,
    steps: int | None = None,
    base: Floats | float = 0.0,
    hasty: bool = False,
    least: float = -np.inf,
) -> Optimum:
    """Minimize deviance(base + coef @ block) + Σ ridge·coef², until a step promises less than `tolerance`.

    The tolerance is in the loss's unit, or where its scale is free, relative to the mean deviance. A `hasty` run
    saves a Hessian, and does not check that the minimum is finite. A deviance below `least` shows that it is not.
    """
    coef, scaled, curvature = start, loss.family.free_scale, _Curvature(block, ridge, loss)
    local = loss.at(eta := base + coef @ block)
    value = local.deviance + float(np.vdot(coef * ridge, coef))
    for _ in range(steps or _MAX_STEPS):
        if value < least:
            return Optimum(coef, value, False)
        score = local.residual @ block.T - ridge * coef
        enough = tolerance * (abs(value) / loss.n if scaled else loss.unit) + 1e-13 * abs(value)
        step = curvature.step(local, score, enough, hasty)
        if (promised := float(np.vdot(step, score))) <= enough:
            finite = hasty or not loss.family.ridge or bool(np.abs(step @ block).max() < 0.1)
            return Optimum(coef + step, value - promised, finite)
        whole = step
        if scaled and promised > 2 * value > 0:
            # No deviance is negative, so the curvature has all but vanished along the step.
            step = step * (value / promised)
        move = step @ block
        for _ in range(_MAX_HALVINGS):
            trial = loss.at(moved := eta + move)
            trial_value = trial.deviance + float(np.vdot((new := coef + step) * ridge, new))
            if trial_value < value:
                break
            step, move = step / 2, move / 2
        else:
            return Optimum(coef, value, True)  # rounding error in the deviance hides any further gain
        coef, eta, local, value = new, moved, trial, trial_value
        curvature.took(step, step is whole)
    return Optimum(coef, value, not loss.family.ridge, False)


class _Curvature:
    """Turns scores into steps. A costly Hessian is kept, and corrected by BFGS, for as long as that converges fast."""

    def __init__(self, block: Floats, ridge: Floats, loss: Loss) -> None:
        self._block = block
        self._diagonal = (ridge if loss.family.free_scale else ridge + 1e-14 * loss.unit).repeat(loss.width)
        self._damping = 1.0 if loss.family.ridge else 1 + 10 * COLLINEAR  # so that nested factors need no eigenvectors
        self._is_costly = len(self._diagonal) ** 2 * block.shape[1] > _COSTLY_PRODUCTS
        self._solve: Callable[[Floats], Floats] | None = None
        self._pairs: list[tuple[Floats, Floats, float]] = []
        self._taken = self._score = block[:0]
        self._promised, self._caution = np.inf, 0.0

    def took(self, step: Floats, in_full: bool) -> None:
        """Outliers have no curvature, so a step can run far along a rare level. Some expected curvature stops that."""
        self._taken, self._caution = step, self._caution / 4 if in_full else max(8 * self._caution, _LEAST_CAUTION)
        if not in_full:
            self._solve = None

    def step(self, local: Local, score: Floats, enough: float, hasty: bool) -> Floats:
        """Unless `hasty`, only a new Hessian may promise less than `enough`."""
        step = None if self._solve is None or not (hasty or self._is_costly) else self._corrected(score, self._solve)
        promised = np.inf if step is None else float(np.vdot(step, score))
        if step is None or not (hasty if promised <= enough else self._is_costly and promised < _SLOW * self._promised):
            if self._caution and local.observed is not None:
                local = local._replace(observed=local.observed + self._caution * local.curvature)
            hessian = local.hessian(self._block)
            hessian.flat[:: len(hessian) + 1] = hessian.diagonal() * self._damping + self._diagonal
            self._solve, self._pairs = gram_solver(hessian), []
            step = unflat(self._solve(flat(score)), len(score))
        if self._is_costly:
            self._score, self._promised = score, float(np.vdot(step, score))
        return step

    def _corrected(self, score: Floats, solve: Callable[[Floats], Floats]) -> Floats:
        """The two loops of limited-memory BFGS."""
        if self._is_costly and (product := float(np.vdot(change := self._score - score, self._taken))) > 0:
            self._pairs.append((self._taken, change, product))
        shares = []
        for taken, change, product in reversed(self._pairs):
            shares.append(np.vdot(taken, score) / product)
            score = score - shares[-1] * change
        step = unflat(solve(flat(score)), len(score))
        for (taken, change, product), share in zip(self._pairs, reversed(shares), strict=True):
            step = step + (share - np.vdot(change, step) / product) * taken
        return step
