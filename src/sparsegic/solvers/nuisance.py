"""A family's own parameter, such as a dispersion or a scale, fitted together with a model."""

import math

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.losses import Scaled
from sparsegic.solvers.newton import newton
from sparsegic.solvers.problem import Problem

_MAX_ROUNDS = 40


def with_fitted_family(problem: Problem, block: Floats | None = None, start: Floats | None = None) -> Problem:
    """Alternate between the parameter and the coefficients of the fixed rows and `block`, from `start`."""
    loss, family = problem.loss, problem.loss.family
    if not isinstance(family, Scaled) or not family.is_open:
        return problem
    block = problem.fixed if block is None else np.vstack([problem.fixed, block])
    coef = np.pad(loss.start()[None], ((0, 0), (0, len(block) - 1))) if start is None else start
    ridge = family.ridge * (np.arange(len(block)) >= len(problem.fixed)) * 1e-6
    for number in range(_MAX_ROUNDS):
        value = family.estimate(loss.y[0], (coef @ block)[0] + loss.offset, loss.weights, loss.n - len(block))
        previous, family = family.parameter, family.with_estimate(value)
        if number and abs(math.log(value / previous)) < 1e-6:
            break
        coef = newton(loss.with_family(family), block, coef, ridge, 1e-12).coef
    return problem.with_loss(loss.with_family(family))
