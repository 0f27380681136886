"""The sampler against the sum over all models."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, gammaln, log_softmax, logsumexp, softmax

from sparsegic._arrays import starts_of
from sparsegic.search.chains import Chains
from sparsegic.search.gibbs import Prior, Target
from sparsegic.search.prior import ModelPrior, Outside
from sparsegic.search.term_prior import term_prior
from sparsegic.terms import Groups
from sparsegic.terms.hierarchy import CURVE, PAIR, Hierarchy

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


def test_terms_match_enumeration(rng):
    """Three lines, a curve of the first, and pairs of the first with each other one."""
    X, parents = rng.standard_normal((N, 6)), np.array([[0, -1], [0, 1], [0, 2]])
    y, prior, logs = 0.4 * X[:, 3] + 0.4 * X[:, 4] + rng.standard_normal(N), small_prior(3), []
    groups = Groups(np.arange(6), np.arange(7), hierarchy=Hierarchy(3, np.array([CURVE, PAIR, PAIR]), parents, 3, 3))
    states = np.array(list(product(range(-1, 3), repeat=6)))
    for grades, present in zip(states, states >= 0, strict=True):
        k, tables = len({*np.flatnonzero(present[:3]), *parents[present[3:]].ravel()} - {-1}), prior.tables
        covariance = np.eye(N) + X * (VARIANCES[grades] * present) @ X.T
        by_centre = tables.log_grades[:, grades[present]].sum(axis=1, keepdims=True)
        counts, rivals = np.array([present[3], present[4:].sum()]), np.maximum([k, k * (k - 1) / 2], 1)
        terms = np.sum(gammaln(counts + 1) - counts * np.log(rivals) - 3 * np.log(counts + 1))
        misfit = y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(covariance)[1]
        logs.append(logsumexp(tables.log_joint + by_centre + k * tables.log_odds) + terms - misfit / 2)
    quadratic = X.T @ X, np.zeros((6, 0)), np.zeros((1, 0)), (y @ X)[None, None], np.array([y @ y]), np.zeros(1)
    target = Target(*quadratic, np.arange(7), np.zeros(6), 0.0, 1.0, term_prior(groups, np.arange(6), np.arange(0)))
    draws = Chains(np.zeros(0, np.int64), np.zeros(0), 0).run(target, prior, 8000)
    np.testing.assert_allclose(draws.inclusion, softmax(logs) @ (states >= 0), atol=0.015)
