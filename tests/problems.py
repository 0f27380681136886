"""Problems and comparisons that several test modules share."""

import cvxpy as cp
import numpy as np
import statsmodels.api as sm

import sparsegic as sg

CVXPY_LOSSES = {
    "gaussian": lambda y, eta: cp.square(y - eta) / 2,
    "binomial": lambda y, eta: cp.logistic(eta) - cp.multiply(y, eta),
    "poisson": lambda y, eta: cp.exp(eta) - cp.multiply(y, eta),
}
STATSMODELS = {"gaussian": sm.families.Gaussian, "binomial": sm.families.Binomial, "poisson": sm.families.Poisson}


def clear_problem(family="gaussian", n=300, p=400, s=3, **options):
    """Signals strong enough that the selection should be the truth."""
    signal = {"gaussian": 2.0, "binomial": 3.0, "poisson": 0.9}[family]
    return sg.simulate(n, p, s, **{"family": family, "signal": signal, "seed": 1} | options)


def glm(family, X, y, **options):
    return sm.GLM(y, np.column_stack([np.ones(len(y)), X]), STATSMODELS[family](), **options).fit(tol=1e-12)


def assert_same_fit(left, right):
    np.testing.assert_array_equal(left.support, right.support)
    np.testing.assert_allclose(left.coef, right.coef, rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(left.intercept, right.intercept, rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(left.criterion, right.criterion, rtol=1e-6)
