"""Noise that breaks the normal approximation, and effects that must be found in spite of it.

Each case takes a generator, and returns X, y, the options and the true columns. With none, any selection is a failure.
"""

from functools import partial

import numpy as np
from scipy.special import expit, log_ndtr

import sparsegic as sg


class Probit(sg.Family):
    """A family that the package knows nothing about."""

    def evaluate(self, y, eta):
        signed = (2 * y - 1) * eta
        ratio = np.exp(-(signed**2) / 2 - log_ndtr(signed)) / np.sqrt(2 * np.pi)
        return -log_ndtr(signed), (2 * y - 1) * ratio, ratio * (ratio + signed)


class Exponential(sg.Family):
    """Waiting times with a log link. It assumes that their standard deviation equals their mean."""

    def evaluate(self, y, eta):
        ratio = y * np.exp(-np.maximum(eta, -300))
        return ratio + eta - np.log(y) - 1, ratio - 1, ratio


def _first(effect):
    return [0] if effect else []


def rare_columns(rng):
    return rng.random((500, 5000)) < 0.005, rng.lognormal(size=500), {}, []


def volatile_rows(rng, effect=0.0):
    scale = np.where(np.arange(200) < 6, 5.0, 1.0)
    X = rng.standard_normal((200, 2000)) * scale[:, None]
    return X, effect * X[:, 0] + rng.standard_normal(200) * scale, {}, _first(effect)


def noisy_subgroup(rng, effect=0.0):
    noisy = np.arange(200) < 20
    markers = noisy[:, None] & (rng.random((200, 200)) < 0.4)
    X = np.column_stack([rng.standard_normal((200, 1800)), markers])
    return X, effect * X[:, 0] + rng.normal(0, 1 + 3 * noisy), {}, _first(effect)


def growing_noise(rng, effect=0.0):
    X = rng.lognormal(0, 0.8, (300, 30))
    return X, effect * X[:, 0] + X[:, 0] * rng.standard_normal(300), {}, _first(effect)


def logistic_groups(rng):
    return rng.standard_normal((150, 1500)), rng.random(150) < 0.5, {"groups": np.arange(1500) // 15}, []


def counts(rng, n, mean=11, shape=2.0, effect=0.0, skewed=False):
    X = rng.lognormal(size=(n, 2000)) if skewed else rng.standard_normal((n, 2000))
    y = rng.poisson(mean * np.exp(effect * X[:, 0]) * rng.gamma(shape, 1 / shape, n))
    return X, y, {"family": "poisson"}, _first(effect)


def abundances(rng):
    """Species counts: the response and the columns are all mostly zero, with a long tail."""
    X = rng.negative_binomial(0.4, 0.01, (120, 150))
    return X, rng.negative_binomial(0.1, 0.003, 120), {"family": "poisson"}, []


def shares(rng, n, effect=0.0):
    X, trials = rng.standard_normal((n, 300)), rng.integers(5, 200, n)
    y = rng.binomial(trials, expit(effect * X[:, 0] - 1 + 0.8 * rng.standard_normal(n))) / trials
    return X, y, {"family": "binomial", "frequency": trials}, _first(effect)


def small_table(rng):
    """Eight cells of a factorial trial, of which every factor matters."""
    X = np.array(list(np.ndindex(2, 2, 2)), float)
    y = rng.binomial(200, expit(0.55 * X.sum(axis=1) - 1)) / 200
    return X, y, {"family": "binomial", "frequency": np.full(8, 200)}, [0, 1, 2]


def skewed(rng, n):
    return rng.gamma(0.5, size=(n, 600)), rng.standard_t(2, n) ** 2, {}, []


def few_rows(rng, n):
    X = rng.standard_normal((n, 400))
    return X, 3.5 * X[:, 0] + rng.standard_normal(n), {}, [0]


def survey(rng, family):
    X, weights = rng.standard_normal((250, 400)), rng.lognormal(0, 1.1, 250)
    y = {"gaussian": rng.standard_normal(250), "binomial": rng.random(250) < 0.3, "poisson": rng.poisson(0.7, 250)}
    return X, y[family], {"family": family, "sample_weight": weights}, []


def kept_exposure(rng):
    """The variance grows as the square of a mean that a kept column sets, and the candidates grow with it."""
    size = rng.standard_normal(200)
    X = rng.standard_normal((200, 500)) * np.exp(0.5 * size[:, None])
    y = rng.poisson(np.exp(3 + size) * rng.gamma(3, 1 / 3, 200))
    return X, y, {"family": "poisson", "covariates": size}, []


def incidence(rng, effect=0.0):
    X, years = rng.standard_normal((150, 300)), rng.lognormal(11, 1, 150)
    y = rng.poisson(years * 2e-4 * np.exp(effect * X[:, 0])) / years
    return X, y, {"family": "poisson", "sample_weight": years}, _first(effect)


def classes(rng, n, chances):
    return rng.standard_normal((n, 800)), rng.choice(len(chances), n, p=chances), {"family": "multinomial"}, []


def survival(rng, n, end=np.inf, group=1, effect=0.0):
    X = rng.standard_normal((n, 600))
    time = rng.exponential(size=n) * np.exp(-effect * X[:, :3].sum(axis=1))
    options = {"family": "cox", "groups": np.arange(600) // group}
    return X, np.c_[np.minimum(time, end), time < end], options, [0, 1, 2] if effect else []


def sizes(rng):
    """Countries or firms: y is a share of a size that spans many powers of ten, as the other columns do."""
    X = np.exp(2.2 * rng.standard_normal((200, 1)) + 0.7 * rng.standard_normal((200, 10)))
    return X, X[:, 0] * rng.lognormal(0, 0.15, 200), {}, [0]


def heavy_tails(rng):
    X = rng.standard_normal((150, 200))
    return X, 0.7 * X[:, 0] + rng.standard_t(2, 150), {"family": "huber"}, [0]


def lone_outlier(rng):
    """One column marks a single row, which was mistyped."""
    X, y = rng.standard_normal((300, 12)), rng.standard_normal(300)
    X[:, 0], y[0] = np.arange(300) == 0, 15
    return X, y, {}, []


def carriers(rng, family, columns=1):
    X = rng.random((500, 400)) < 0.02
    X[:, :columns] = rng.permutation(500)[:, None] // 10 == np.arange(columns)
    carrying = X[:, :columns].any(axis=1)
    y = {
        "gaussian": 3 * carrying + rng.standard_normal(500),
        "binomial": rng.random(500) < np.where(carrying, 0.9, 0.05),
        "poisson": rng.poisson(np.where(carrying, 20, 2) * rng.gamma(4, 1 / 4, 500)),
    }
    return X, y[family], {"family": family}, list(range(columns))


def far_row(rng, family):
    """One row is far out in both X and y."""
    X, y = rng.standard_normal((100, 500)), rng.standard_normal(100)
    X[0], y[0] = 12 * X[0], 25
    return X, y, {"family": family}, []


def amounts(rng, effect=0.0):
    X = rng.standard_normal((100, 300))
    return X, np.exp(effect * X[:, 0]) * rng.lognormal(0, 1.2, 100), {"family": "gamma"}, _first(effect)


def own_family(rng, kind, effect=0.0):
    X = rng.standard_normal((120, 500))
    if kind is Probit:
        return X, effect * X[:, 0] + rng.standard_normal(120) > 0, {"family": Probit()}, _first(effect)
    return X, np.exp(effect * X[:, 0]) * rng.gamma(0.4, size=120), {"family": Exponential()}, _first(effect)


def volatile_matrices(rng, several):
    scale = np.where(np.arange(300) < 12, 4.0, 1.0)[:, None]
    X, Y = rng.standard_normal((300, 36)) * scale, rng.standard_normal((300, 4)) * scale
    return (X, Y, {}, []) if several else (X.reshape(300, 6, 6), Y[:, 0], {}, [])


NOTHING_TRUE = {
    "rare columns, log-normal response": rare_columns,
    "volatile rows": volatile_rows,
    "noisy subgroup": noisy_subgroup,
    "logistic groups of 15": logistic_groups,
    "overdispersed counts": partial(counts, n=200),
    "overdispersed counts, 25 rows": partial(counts, n=25, shape=1.0),
    "overdispersed counts, skewed columns": partial(counts, n=60, skewed=True),
    "abundances": abundances,
    "mostly zero counts": partial(counts, n=150, mean=0.15),
    "overdispersed proportions, 20 rows": partial(shares, n=20),
    "overdispersed proportions, 120 rows": partial(shares, n=120),
    "skewed X and y, 15 rows": partial(skewed, n=15),
    "skewed X and y, 80 rows": partial(skewed, n=80),
    **{f"survey weights, {family}": partial(survey, family=family) for family in ("gaussian", "binomial", "poisson")},
    "variance that outgrows the mean": kept_exposure,
    "noise that grows with a column": growing_noise,
    "rates weighted by exposure": incidence,
    "rare classes": partial(classes, n=150, chances=[0.7, 0.2, 0.04, 0.03, 0.03]),
    "six classes, 60 rows": partial(classes, n=60, chances=[1 / 6] * 6),
    "log-normal amounts, gamma": amounts,
    "few events": partial(survival, n=80, end=0.4),
    "survival, groups of 12": partial(survival, n=60, group=12),
    "an outlier with its own column": lone_outlier,
    **{f"a row far out, {family}": partial(far_row, family=family) for family in ("gaussian", "huber")},
    "a user's probit": partial(own_family, kind=Probit),
    "a user's family with the wrong scale": partial(own_family, kind=Exponential),
    "volatile matrix samples": partial(volatile_matrices, several=False),
    "volatile rows, four responses": partial(volatile_matrices, several=True),
}
SOMETHING_TRUE = {
    "an effect beside volatile rows": partial(volatile_rows, effect=0.7),
    "an effect beside a noisy subgroup": partial(noisy_subgroup, effect=1.0),
    "an effect whose noise grows with it": partial(growing_noise, effect=1.5),
    "an effect on overdispersed counts, 40 rows": partial(counts, n=40, effect=1.4),
    "an effect on overdispersed proportions": partial(shares, n=60, effect=1.0),
    "an effect on rates": partial(incidence, effect=0.2),
    "an effect on log-normal amounts": partial(amounts, effect=1.2),
    "an effect on mostly zero counts": partial(counts, n=300, mean=0.1, effect=1.1),
    "effects on survival": partial(survival, n=100, effect=0.85),
    "a share of a size": sizes,
    "an effect under heavy tails, huber": heavy_tails,
    "an effect in 16 rows": partial(few_rows, n=16),
    "a small table of proportions": small_table,
    **{f"ten carriers, {name}": partial(carriers, family=name) for name in ("gaussian", "binomial", "poisson")},
    "six rare variants": partial(carriers, family="gaussian", columns=6),
    "an effect in a user's probit": partial(own_family, kind=Probit, effect=1.2),
    "an effect in a user's family": partial(own_family, kind=Exponential, effect=1.3),
}


def failure_rate(make, runs):
    def fails(X, y, options, truth):
        fit = sg.select(X, y, **options)
        return not set(truth) <= set(fit.support) if truth else fit.model.size > 0

    return np.mean([fails(*make(np.random.default_rng(seed))) for seed in range(runs)])
