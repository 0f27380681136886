"""Rows that are dependent, and rows that only look it. Cases are as in `noise_cases`."""

from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from benchmarks.genomes import draw_calls


def series(rng, n, p, persistence):
    return lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.standard_normal((n + 100, p)), 0)[100:]


def walks(rng, drift=0.0, tails=100, effect=0.0):
    X = (rng.standard_t(tails, (250, 40)) + drift * rng.standard_normal(40)).cumsum(axis=0)
    return X, effect * X[:, 0] + (rng.standard_t(tails, 250) + drift).cumsum(), {}, [0] if effect else []


def binary_series(rng, criterion="default", effect=0.0):
    X = series(rng, 300, 80, 0.9)
    y = rng.random(300) < expit(effect * X[:, 0] + 2.5 * series(rng, 300, 1, 0.9)[:, 0])
    return X, y, {"criterion": criterion}, [0] if effect else []


def future_sums(rng, dependence):
    """A return over the next eight steps, from the last three returns and from slow indicators."""
    returns = rng.standard_normal(510)
    X = np.column_stack([returns[2:502], returns[1:501], returns[:500], series(rng, 500, 20, 0.95)])
    return X, np.convolve(returns[3:], np.ones(8), "valid"), {"dependence": dependence}, []


def own_past(rng, dependence):
    values = series(rng, 251, 10, 0.8)
    return values[:-1], values[1:, 0], {"dependence": dependence}, [0]


def panel(rng):
    subject = np.arange(360) // 8
    X = rng.standard_normal((45, 30))[subject] + 0.3 * rng.standard_normal((360, 30))
    return X, rng.standard_normal(45)[subject] + 0.3 * rng.standard_normal(360), {}, []


def plates(rng):
    """Three plates, each with its cases first, and each with its own shift of every column."""
    y, plate = np.tile(np.arange(30) < 12, 3), np.arange(90) // 30
    X = rng.standard_normal((90, 500)) + 0.6 * rng.standard_normal((3, 500))[plate]
    X[:, 0] += 3 * y
    return X, y, {}, [0]


def sorted_table(rng, family, by):
    X = rng.standard_normal((250, 100))
    eta = X[:, :2].sum(axis=1)
    y = {
        "gaussian": eta + rng.normal(0, 1.5, 250),
        "binomial": rng.random(250) < expit(1.5 * eta),
        "poisson": rng.poisson(np.exp(0.6 * eta)),
    }[family]
    order = np.argsort(y if by == "response" else eta + rng.normal(0, 0.7, 250), kind="stable")
    return X[order], y[order], {"family": family}, [0, 1]


def dilutions(rng):
    """Replicate scans in order of concentration. A drifting baseline is in every column, and the analyte in one."""
    concentration = np.repeat(np.sort(rng.uniform(0, 10, 15)), 12)
    X = series(rng, 180, 2, 0.95) @ rng.standard_normal((2, 40)) + 0.03 * rng.standard_normal((180, 40))
    X[:, 0] += 0.15 * concentration
    return X, concentration, {}, [0]


def relatives(rng, coding="calls", cages=False, binary=False, effect=0.0):
    """Shuffled families of 20. The trait comes from markers that are not in X."""
    calls = draw_calls(rng, 400, 3000, family_size=20).T[rng.permutation(400)].astype(float)
    X, hidden, cage = calls[:, :2000], calls[:, 2000:] @ rng.standard_normal(1000), rng.permutation(400) // 5
    y = 1.2 * (hidden - hidden.mean()) / hidden.std() + rng.standard_normal(400) + cages * rng.normal(0, 0.7, 80)[cage]
    if effect:
        X[:, 0] = rng.binomial(2, 0.5, 400)
        y += effect * (X[:, 0] - 1)
    X = {
        "calls": X,
        "centred": X - 1,
        "dosages": X + rng.normal(0, 0.08, X.shape),
        "scaled": X * rng.uniform(1, 3, 2000),
    }[coding]
    return X, y > 0 if binary else y, {"dependence": cage} if cages else {}, [0] if effect else []


def locus(rng):
    """Unrelated people, and one stretch of eight haplotypes. Of identical markers, the first is returned."""
    haplotypes = np.c_[np.arange(8) % 2, rng.random((8, 299)) < 0.4]
    X = haplotypes[rng.integers(8, size=(2, 400))].sum(axis=0)
    return X, 0.7 * X[:, 0] + rng.standard_normal(400), {}, [0]


DEPENDENT_NOISE = {
    "random walks": walks,
    "random walks that drift": partial(walks, drift=0.5),
    "random walks with heavy tails": partial(walks, tails=4),
    "a binary series": binary_series,
    "a binary series, EBIC": partial(binary_series, criterion="ebic"),
    **{f"future sums on own lags, {name}": partial(future_sums, dependence=name) for name in ("auto", "time")},
    "a balanced panel": panel,
    **{f"relatives, {name}": partial(relatives, coding=name) for name in ("calls", "centred", "dosages", "scaled")},
    "relatives in named cages": partial(relatives, cages=True),
    "relatives, binary trait": partial(relatives, binary=True),
}
ORDERED_EFFECTS = {
    "an effect among random walks": partial(walks, effect=0.7),
    "an effect on a binary series": partial(binary_series, effect=3.0),
    **{f"a series' own past, {name}": partial(own_past, dependence=name) for name in ("auto", "time")},
    "cases first on each plate": plates,
    **{
        f"{family}, sorted by {by}": partial(sorted_table, family=family, by=by)
        for family in ("gaussian", "binomial", "poisson")
        for by in ("response", "risk")
    },
    "a dilution series": dilutions,
    "a binary trait among relatives": partial(relatives, binary=True, effect=1.3),
    "one locus": locus,
}
