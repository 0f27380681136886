"""Damped Newton iterations for a smooth loss on a small dense block."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import solve_gram
from sparsegic.losses import Loss
from sparsegic.losses.loss import flat, unflat

_MAX_STEPS = 100
_MAX_HALVINGS = 50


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
) -> Optimum:
    """Minimize deviance(base + coef @ block) + Σ ridge·coef², until a step promises less than `tolerance`.

    The tolerance is in the loss's unit, or where its scale is free, relative to the mean deviance. A `hasty` run
    saves a Hessian, and does not check that the minimum is finite.
    """
    coef, scaled = start, loss.family.free_scale
    eta = base + coef @ block
    local = loss.at(eta)
    value = local.deviance + float((coef**2 @ ridge).sum())
    diagonal = (ridge if scaled else ridge + 1e-14 * loss.unit).repeat(len(coef))
    hessian = None
    for _ in range(steps or _MAX_STEPS):
        score = local.residual @ block.T - ridge * coef
        enough = tolerance * (abs(value) / loss.n if scaled else loss.unit) + 1e-13 * abs(value)
        if hasty and hessian is not None:  # the last Hessian can tell that this is the end
            step = unflat(solve_gram(hessian, flat(score)), len(coef))
            if (promised := float(np.vdot(step, score))) <= enough:
                return Optimum(coef + step, value - promised, True)
        hessian = local.hessian(block)
        hessian.flat[:: len(hessian) + 1] += diagonal
        step = unflat(solve_gram(hessian, flat(score)), len(coef))
        promised = float(np.vdot(step, score))
        move = step @ block
        if promised <= enough:
            return Optimum(coef + step, value - promised, not loss.family.ridge or bool(np.abs(move).max() < 0.1))
        if scaled and promised > 2 * value > 0:
            # No deviance is negative, so the curvature has all but vanished along the step.
            step, move = step * (value / promised), move * (value / promised)
        for _ in range(_MAX_HALVINGS):
            trial = loss.at(eta + move)
            trial_value = trial.deviance + float(((coef + step) ** 2 @ ridge).sum())
            if trial_value < value:
                break
            step, move = step / 2, move / 2
        else:
            return Optimum(coef, value, True)  # rounding error in the deviance hides any further gain
        coef, eta, local, value = coef + step, eta + move, trial, trial_value
    return Optimum(coef, value, not loss.family.ridge, False)
