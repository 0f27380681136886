"""The sampler against the sum over all models."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, log_softmax, logsumexp, softmax

from sparsegic._arrays import starts_of
from sparsegic.search.chains import Chains
from sparsegic.search.gibbs import Prior, Target
from sparsegic.search.prior import ModelPrior, Outside

N, LEVELS, VARIANCES = 30, (0.0, 0.3, 2.0), np.array([0.05, 0.3, 2.0])


def small_prior(n_units):
    """Three grades, two centres and two rates."""
    prior = ModelPrior(n_units, Outside.of_noise(0, n_units, 1, 1), 1, N, False, 5.0)
    log_odds, prior.top = np.array([-2.0, 0.0]), 2
    log_joint = np.log([[0.1, 0.2], [0.4, 0.3]]) + n_units * np.log(expit(-log_odds))
    prior.tables = Prior(1 / VARIANCES, log_softmax([[0.0, -1, -2], [-2, -1, 0]], axis=1), log_joint, log_odds)
    return prior


def enumerated(X, Y, K, sizes, tables, known):
    """Inclusion probabilities, the levels' and the mean coefficients, from each model's n × n covariance."""
    logs, states, means = [], [], []
    for level, grades in product(LEVELS, product(range(-1, 3), repeat=len(sizes))):
        present = np.array(grades) >= 0
        variances = (VARIANCES[list(grades)] * present / np.sqrt(sizes)).repeat(sizes)
        covariance = np.eye(N) + level * K + X * variances @ X.T
        solved = np.linalg.solve(covariance, Y)
        misfit = np.vdot(Y, solved) if known else Y.size * np.log(np.vdot(Y, solved))
        by_centre = tables.log_grades[:, np.array(grades)[present]].sum(axis=1, keepdims=True)
        prior = logsumexp(tables.log_joint + by_centre + present.sum() * tables.log_odds)
        logs.append(prior - (misfit + Y.shape[1] * np.linalg.slogdet(covariance)[1]) / 2)
        states.append([*present, *np.equal(LEVELS, level)])
        means.append(solved.T @ X * variances)
    shares = softmax(logs) @ states
    return shares[: len(sizes)], shares[len(sizes) :], np.tensordot(softmax(logs), means, 1)


@pytest.mark.parametrize(
    ("sizes", "q", "known"),
    [([1, 1, 1, 1, 1], 1, False), ([1, 1, 1, 1], 1, True), ([2, 1, 3, 1], 1, False), ([1, 2, 1], 2, True)],
)
def test_probabilities_match_enumeration(rng, sizes, q, known):
    X, rest = rng.standard_normal((N, sum(sizes))), rng.standard_normal((N, 8))
    X[:, -1] = X[:, 0] + 0.2 * rng.standard_normal(N)
    Y, K = 0.9 * X[:, :1] + 0.3 * rest[:, :1] + rng.standard_normal((N, q)), rest @ rest.T / 8
    inverses = np.array([np.linalg.inv(np.eye(N) + level * K) for level in LEVELS])
    values, vectors = np.linalg.eigh(K)
    absorbed = 1 - 1 / (1 + np.outer(LEVELS, values))
    quadratics = X.T @ X, X.T @ vectors, absorbed, Y.T @ inverses @ X, np.trace(Y.T @ inverses @ Y, axis1=1, axis2=2)
    noise = (0.0, 1.0) if known else (float(Y.size), 0.0)
    starts, log_weights = starts_of(np.array(sizes)), q * np.linalg.slogdet(inverses)[1] / 2
    target, prior = Target(*quadratics, log_weights, starts, np.zeros(len(sizes)), *noise), small_prior(len(sizes))
    draws = Chains(np.zeros(0, np.int64), np.zeros(0), 0).run(target, prior, 8000)
    inclusion, levels, coef = enumerated(X, Y, K, np.array(sizes), prior.tables, known)
    np.testing.assert_allclose(draws.inclusion, inclusion, atol=0.015)
    np.testing.assert_allclose(draws.level_shares, levels, atol=0.015)
    np.testing.assert_allclose(draws.coef.sum(axis=0), coef, atol=0.015)
