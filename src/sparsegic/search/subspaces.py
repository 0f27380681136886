"""The paper's procedure for any norm: threshold the path's components, and refit within their span."""

from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._factored import Matrix
from sparsegic.criteria import Pricing
from sparsegic.design.matrices import Operator, Stack
from sparsegic.solvers import Problem
from sparsegic.solvers.newton import newton
from sparsegic.solvers.path import default_lambdas
from sparsegic.solvers.proximal import ProximalPath
from sparsegic.terms.norms import Component, Norm

_LOOKAHEAD = 3  # components past the best model
_PATIENCE = 5  # values of λ without a better model
_DRAWS = 1000


class SubspaceFit(NamedTuple):
    components: list[Component]
    weights: Floats
    """The coefficients of the components' directions."""
    fixed_coef: Floats
    deviance: float
    criterion: float
    converged: bool = True

    def coef(self, zero: Matrix) -> Matrix:
        directions = [direction for component in self.components for direction in component.directions]
        terms = [direction * weight for direction, weight in zip(directions, self.weights.tolist(), strict=True)]
        return sum(terms[1:], terms[0]) if terms else zero


def subspace_search(
    problem: Problem, operator: Operator, norm: Norm, pricing: Pricing, lambdas: Floats | None, threshold: float | None
) -> list[SubspaceFit]:
    """The best refit found for each number of components."""
    path = ProximalPath(problem, operator, norm, 1e-3 if lambdas is None else 1e-6)
    named = lambdas is not None and threshold is not None
    leaders = {} if named else {0: _refit(problem, pricing, [], problem.fixed)}
    stale = 0
    for solution in path.follow(default_lambdas(path.lambda_max, 60, 1e-4) if lambdas is None else lambdas):
        best = min(leaders.values(), key=lambda fit: fit.criterion, default=None)
        reach = (
            pricing.max_units
            if named or best is None
            else min(2 * len(best.components) + _LOOKAHEAD, pricing.max_units)
        )
        strong = takewhile(lambda component: component.strength > (threshold or 0), norm.components(solution.coef))
        components = list(islice(strong, reach))
        directions = [direction for component in components for direction in component.directions]
        block = np.vstack([problem.fixed, operator.forward_each(directions)]) if directions else problem.fixed
        for count in range(1, len(components) + 1) if threshold is None else [len(components)]:
            fit = _refit(problem, pricing, components[:count], block)
            if fit.criterion < (leaders[count].criterion if count in leaders else np.inf):
                leaders[count] = fit._replace(converged=fit.converged and solution.converged)
        improved = best is None or any(fit.criterion < best.criterion - 0.1 for fit in leaders.values())
        stale = 0 if improved or len(components) < reach else stale + 1
        if lambdas is None and stale > _PATIENCE:
            break
    return [fit for _, fit in sorted(leaders.items())] or [_refit(problem, pricing, [], problem.fixed)]


def _refit(problem: Problem, pricing: Pricing, components: list[Component], block: Floats) -> SubspaceFit:
    n_fixed, count = len(problem.fixed), sum(len(component.directions) for component in components)
    penalty = pricing.penalty(range(len(components)), pricing.dims.sizes_of([len(c.directions) for c in components]))
    if penalty == np.inf:
        return SubspaceFit(components, np.zeros(count), problem.null_coef, np.inf, np.inf)
    ridges = np.r_[np.zeros(n_fixed), np.full(count, problem.ridge)]
    start = np.hstack([problem.null_coef, np.zeros((1, count))])
    coef, deviance, _, converged = newton(problem.loss, block[: n_fixed + count], start, ridges, problem.floor)
    deviance = max(deviance, problem.floor)
    criterion = pricing.misfit(deviance) + penalty
    return SubspaceFit(components, coef[0, n_fixed:], coef[:, :n_fixed], deviance, criterion, converged)


def noise_gains(problem: Problem, operator: Stack, norm: Norm) -> tuple[float, ...]:
    """Draws of the squared dual norm of the gradient under standard normal noise: what one unit gains by chance."""
    rng, root, gains = np.random.default_rng(0), np.sqrt(problem.loss.weights / problem.n), []
    for _ in range(_DRAWS // 50):
        noise = rng.standard_normal((50, len(root))) * root
        noise -= problem.weigh(noise @ problem.fixed.T @ problem.fixed) / problem.n
        gains += [norm.dual(gradient.reshape(operator.shape)) ** 2 for gradient in operator.cross(noise)]
    return tuple(gains)
