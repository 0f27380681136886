"""The problems on which `posterior` is measured, and what the peers make of them."""

from unittest import mock

import numpy as np
from scipy.linalg import toeplitz
from scipy.special import kl_div, log_softmax
from sklearn.model_selection import KFold, StratifiedKFold

from sparsegic.data.prepare import prepare
from sparsegic.resampling.scores import concordance

DISCOVERY = {
    "n = 200, 8 normal effects": (200, 8, False, 0.5, 0.0),
    "n = 300, 30 normal effects": (300, 30, False, 0.7, 0.5),
    "n = 600, 40 equal effects": (600, 40, True, 0.5, 0.5),
    "n = 400, 30 equal effects": (400, 30, True, 0.55, 0.0),
}
"""Rows, effects, whether they have one size, R², and the correlation of neighbours among the 1,000 columns."""
RESPONSES = {"normal": "gaussian", "t(3)": "gaussian", "logistic": "binomial", "Cox": "cox"}


def planted(X, seed):
    """One to five normal effects on real columns, which explain from 5% to 40% of the variance."""
    rng = np.random.default_rng([seed, *X.shape])
    truth = rng.choice(np.flatnonzero(X.std(axis=0) > 0), 1 + seed % 5, replace=False)
    signal = X[:, truth] / X[:, truth].std(axis=0) @ rng.standard_normal(len(truth))
    share = (0.05, 0.1, 0.2, 0.4)[seed // 5 % 4]
    return signal / signal.std() * np.sqrt(share / (1 - share)) + rng.standard_normal(len(X)), truth


def discovery_problem(name, response, seed, p=1000):
    """X, y, the true columns, and the columns' covariance. R² is that of the latent response."""
    (n, count, equal, share, rho), rng = DISCOVERY[name], np.random.default_rng([seed, *name.encode()])
    covariance = toeplitz(rho ** np.arange(p))
    X, truth = rng.standard_normal((n, p)) @ np.linalg.cholesky(covariance).T, rng.choice(p, count, replace=False)
    signal = X[:, truth] @ (rng.choice([-1.0, 1.0], count) if equal else rng.standard_normal(count))
    signal *= np.sqrt(share / (1 - share)) / signal.std()
    if response == "logistic":
        y = 1.0 * (signal * np.pi / np.sqrt(3) + rng.logistic(size=n) > 0)
    elif response == "Cox":
        time, end = rng.exponential(np.exp(-signal * np.pi / np.sqrt(6))), rng.exponential(4, n)
        y = np.c_[np.minimum(time, end), time < end]
    else:
        y = signal + (rng.standard_normal(n) if response == "normal" else rng.standard_t(3, n) / np.sqrt(3))
    return X, y, truth, covariance


def knockoff_discoveries(r, X, y, family, covariance, fdr=0.1):
    """Model-X knockoffs (Candès et al. 2018) with the true covariance, by a cross-validated lasso's coefficients."""
    rng, p = np.random.default_rng(0), len(covariance)
    spread, precision = min(1.0, 1.999 * np.linalg.eigvalsh(covariance)[0]), np.linalg.inv(covariance)
    root = np.linalg.cholesky(2 * spread * np.eye(p) - spread**2 * precision)
    knockoffs = X - spread * X @ precision + rng.standard_normal(X.shape) @ root.T
    if family == "cox":  # glmnet's Cox fit takes minutes here, so the lasso is on martingale residuals
        y, family = prepare(X, y, family="cox").problem.null.residual[0], "gaussian"
    sizes = np.abs(r.lasso(np.c_[X, knockoffs], y, family)[2][0])
    lead = sizes[:p] - sizes[p:]
    bars = [bar for bar in np.abs(lead[lead != 0]) if 1 + np.sum(lead <= -bar) <= fdr * np.sum(lead >= bar)]
    return np.flatnonzero(lead >= min(bars, default=np.inf))


def folds(y, family):
    """Five, and twice over where there are fewer than 200 rows."""
    kind = StratifiedKFold if family in ("binomial", "multinomial") else KFold
    return [fold for seed in range(1 + (len(y) < 200)) for fold in kind(5, shuffle=True, random_state=seed).split(y, y)]


def held_out_score(y, family, tests, predictors):
    """R², log loss or concordance, from each fold's rows and their linear predictors."""
    if family == "cox":
        pairs = [
            (np.r_[y[rows].T, [0 * rows]], eta.ravel(), np.ones(len(rows)))
            for rows, eta in zip(tests, predictors, strict=True)
        ]
        return float(np.mean([concordance(*pair) for pair in pairs]))
    observed, eta = y[np.concatenate(tests)], np.concatenate(predictors)
    if family == "gaussian":
        return float(1 - np.mean((observed - eta.ravel()) ** 2) / y.var())
    eta = eta if family == "multinomial" else np.c_[0 * observed, eta]
    return float(-log_softmax(eta, axis=1)[np.arange(len(eta)), observed.astype(int)].mean())


def with_new_rows(scenarios, name, seed, count=500):
    """A cell's problem with further rows, and the true linear predictor, which its maker does not return."""
    kind, rho, n, *rest = scenarios.GRID[name]
    with mock.patch.object(scenarios, "respond", wraps=scenarios.respond) as respond:
        problem = scenarios.make(name, seed, {name: (kind, rho, n + count, *rest)})
    eta, family, level, _ = respond.call_args.args
    if family in ("binomial", "poisson"):
        eta = eta * level / eta.std() + 0.5 * (family == "poisson")
    return problem, eta


def excess_loss(family, truth, guess):
    """The mean deviance of guessed means, beyond that of the true ones."""
    if family == "gaussian":
        return np.mean((truth - guess) ** 2)
    other = kl_div(1 - truth, np.maximum(1 - guess, 1e-15)) if family == "binomial" else 0
    return 2 * np.mean(kl_div(truth, guess) + other)
