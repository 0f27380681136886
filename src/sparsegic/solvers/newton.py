"""Damped Newton iterations for a smooth loss on a small dense block."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._linalg import inner_products, solve_gram
from sparsegic.losses import Loss

_MAX_HALVINGS = 50


class Optimum(NamedTuple):
    coef: Floats
    deviance: float
    """With the ridge term."""
    finite: bool
    """False if the predictor was still moving when the deviance had stopped: the minimum lies at infinity."""


def newton(
    loss: Loss,
    block: Floats,
    start: Floats,
    ridge: Floats,
    tolerance: float = 1e-9,
    *,
    steps: int = 100,
    base: Floats | float = 0.0,
) -> Optimum:
    """Minimize deviance(base + coef @ block) + Σ ridge·coef², until a step promises less than `tolerance`."""
    coef = start
    eta = base + coef @ block
    local = loss.at(eta)
    value = local.deviance + float(coef[0] ** 2 @ ridge)
    for _ in range(steps):
        score = local.residual @ block.T - ridge * coef
        rooted = block * np.sqrt(local.curvature)
        hessian = inner_products(rooted, rooted)
        hessian.flat[:: len(hessian) + 1] += ridge + 1e-14
        step = solve_gram(hessian, score)
        promised = float(step[0] @ score[0])
        move = step @ block
        if promised < tolerance + 1e-13 * abs(value):
            return Optimum(coef + step, value - promised, bool(np.abs(move).max() < 0.1))
        for _ in range(_MAX_HALVINGS):
            trial = loss.at(eta + move)
            trial_value = trial.deviance + float((coef + step)[0] ** 2 @ ridge)
            if trial_value < value:
                break
            step, move = step / 2, move / 2
        else:
            return Optimum(coef, value, True)  # rounding error in the deviance hides any further gain
        coef, eta, local, value = coef + step, eta + move, trial, trial_value
    return Optimum(coef, value, False)
