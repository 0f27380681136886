"""Slow and obvious computations, for the benchmarks and the tests to compare with."""

from itertools import combinations, product

import numpy as np


def direct_margin(Phi, s, rho, rows=None):
    """The RDD margin by its formula, vectorized over the rival, with i among `rows`."""
    p, least = len(Phi), np.inf
    for i, sign in product(range(p) if rows is None else rows, (1, -1)):
        sizes = np.abs(Phi[i] + sign * Phi)
        sizes[:, i] = sizes[np.arange(p), np.arange(p)] = 0
        count = min(s - 1, p - 1)
        crowding = np.partition(sizes, p - count - 1, axis=1)[:, p - count :].sum(axis=1)
        least = min(least, np.delete(Phi[i, i] + sign * Phi[:, i] - rho * crowding, i).min())
    return least


def strongly_consistent(Phi, s, rho):
    """By the definition. Scores are linear in the coefficients, so their extreme values are enough."""
    for size in range(1, s + 1):
        for support in map(list, combinations(range(len(Phi)), size)):
            coefs = np.array(list(product((1, -1, rho, -rho), repeat=size)))
            scores = coefs @ Phi[:, support].T
            if (
                (scores[:, support] * np.sign(coefs)).min(axis=1) <= np.abs(np.delete(scores, support, 1)).max(axis=1)
            ).any():
                return False
    return True
