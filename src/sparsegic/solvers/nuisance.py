"""A family's own parameter, such as a dispersion or a scale, fitted together with a model."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.solvers.newton import newton
from sparsegic.solvers.problem import Problem

_MAX_ROUNDS = 60


class FamilyFit(NamedTuple):
    problem: Problem
    """The one given, unless the parameter moved."""
    converged: bool


def fit_family(problem: Problem, block: Floats | None = None, start: Floats | None = None) -> FamilyFit:
    """Alternate between the parameter and the coefficients of the fixed rows and `block`, from `start`."""
    loss = problem.loss
    if not loss.family.own_parameters():
        return FamilyFit(problem, True)
    block = problem.fixed if block is None else np.vstack([problem.fixed, block])
    coef = np.pad(loss.start()[None], ((0, 0), (0, len(block) - 1))) if start is None else start
    ridge = problem.ridge * (np.arange(len(block)) >= len(problem.fixed)) * 1e-6
    for _ in range(_MAX_ROUNDS):
        family = loss.family.reestimated(loss.y[0], (coef @ block)[0] + loss.offset, loss.weights, loss.n - len(block))
        if settled := family is loss.family:
            break
        loss = loss.with_family(family)
        coef = newton(loss, block, coef, ridge, 1e-12).coef
    return FamilyFit(problem if loss is problem.loss else problem.with_loss(loss), settled)
