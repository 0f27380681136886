"""Penalized paths for any norm, by accelerated proximal gradient steps through a linear operator."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats
from sparsegic._factored import Factored, Matrix, inner
from sparsegic.design.matrices import Operator
from sparsegic.losses import Local
from sparsegic.solvers.problem import Problem
from sparsegic.terms.norms import Norm

_MAX_STEPS = 20_000
_STEP_GROWTH = 1.05
_GAP_INTERVAL = 2


class NormSolution(NamedTuple):
    lam: float
    coef: Matrix
    fixed_coef: Floats
    gap: float
    converged: bool = True


class _Iterate(NamedTuple):
    coef: Matrix
    eta: Floats
    back: Matrix = None
    """The adjoint of the weighted predictor, where that came at no cost."""

    def beyond(self, earlier: _Iterate, share: float) -> _Iterate:
        if share == 0:
            return self
        pairs = zip(self, earlier, strict=True)
        return _Iterate(*(a * (1 + share) - b * share for a, b in pairs if a is not None and b is not None))


class ProximalPath:
    """Minimizes deviance/2n + λ·norm, with the fixed coefficients profiled out.

    The step follows the curvature along the moves actually made, which is far below the largest eigenvalue's.
    """

    def __init__(self, problem: Problem, operator: Operator, norm: Norm, tolerance: float) -> None:
        self.problem, self.operator, self.norm, self.tolerance = problem, operator, norm, tolerance
        gradient = operator.adjoint(problem.null.residual / problem.n)
        self.lambda_max = 0.0 if problem.null.deviance <= problem.floor else norm.dual(gradient)
        zero = Factored(gradient.left, gradient.right) if isinstance(gradient, Factored) else 0 * gradient
        self._zero = _Iterate(zero, np.zeros_like(problem.null.residual), zero)
        self._null_gradient = gradient
        self._fixed_coef, self._step = problem.null_coef, 1.0
        if self.lambda_max > 0:
            probe = norm.prox(gradient, 0.9 * self.lambda_max)
            curvature = float(np.sum(operator.forward(probe) ** 2 @ problem.null.curvature)) / problem.n
            self._step = inner(probe, probe) / curvature

    def follow(self, lambdas: Floats) -> Iterator[NormSolution]:
        """Yield the solution at each of the descending `lambdas`."""
        last, earlier, solved = self._zero, self._zero, [np.inf, self.lambda_max]
        for lam in lambdas.tolist():
            if lam >= self.lambda_max:
                yield NormSolution(lam, self._zero.coef, self.problem.null_coef, 0.0)
                continue
            share = min((solved[-1] - lam) / max(solved[-2] - solved[-1], 1e-300), 1.0)
            (last, gap, converged), earlier = self._solve(lam, last.beyond(earlier, share)), last
            solved.append(lam)
            self._local(last.eta)
            yield NormSolution(lam, last.coef, self._fixed_coef, gap, converged)

    def _local(self, eta: Floats) -> Local:
        self._fixed_coef = self.problem.fit_fixed(eta, self._fixed_coef)
        return self.problem.loss.at(eta + self._fixed_coef @ self.problem.fixed)

    def _iterate(self, coef: Matrix) -> _Iterate:
        loss = self.problem.loss
        both = self.operator.forward_and_back(coef, loss.weights / loss.n) if loss.family.quadratic else None
        return _Iterate(coef, *both) if both else _Iterate(coef, self.operator.forward(coef))

    def _gradient(self, point: _Iterate, dual: Floats) -> Matrix:
        if not isinstance(point.back, np.ndarray) or len(point.eta) > 1:
            return self.operator.adjoint(dual / self.problem.n)
        # For least squares the gradient is affine in the coefficient, so it needs no pass of its own.
        return self._null_gradient - point.back + np.tensordot(self.problem.loadings(point.eta)[0], self._fixed_back, 1)

    @cached_property
    def _fixed_back(self) -> Floats:
        problem = self.problem
        return np.array([self.operator.adjoint(row[None] / problem.n) for row in problem.weigh(problem.fixed)])

    def _solve(self, lam: float, start: _Iterate) -> tuple[_Iterate, float, bool]:
        n, current, point, momentum, gap = self.problem.n, start, start, 1.0, np.inf
        for number in range(1, _MAX_STEPS + 1):
            local = self._local(point.eta)
            dual = self.problem.dual_point(local)
            gradient = self._gradient(point, dual)
            self._step *= _STEP_GROWTH
            while True:
                coef = self.norm.prox(point.coef + gradient * self._step, self._step * lam)
                new, move = self._iterate(coef), coef - point.coef
                reached, length = self._local(new.eta), inner(move, move)
                # The change of the gradient along the move keeps its digits where that of the loss does not.
                bend = float(np.vdot(local.residual - reached.residual, new.eta - point.eta)) / n
                if bend * self._step <= length or length <= 1e-24 * inner(coef, coef):
                    break
                self._step *= max(0.9 * length / (bend * self._step), 0.3)
            if number % _GAP_INTERVAL == 0:
                penalty = lam * self.norm.value(coef)
                if new.back is not None:
                    dual = self.problem.dual_point(reached)
                    gradient = self._gradient(new, dual)
                dual = dual * lam / max(lam, self.norm.dual(gradient))
                fenchel = self.problem.loss.fenchel_gap(new.eta + self._fixed_coef @ self.problem.fixed, dual)
                gap = max(penalty + (fenchel - float(np.vdot(dual, new.eta))) / n, 0.0)
                if gap <= self.tolerance * (penalty + reached.deviance / (2 * n)):
                    return new, gap, True
            if inner(move, coef - current.coef) < 0:  # the momentum points uphill
                momentum = 1.0
            previous, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
            current, point = new, new.beyond(current, float((previous - 1) / momentum))
        return new, gap, False
