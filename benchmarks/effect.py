"""How often `effect`'s 95% intervals cover, beside the coefficient of a kept treatment."""

import argparse
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import sparsegic as sg
from benchmarks.peers import print_header, print_row

TRUTH = 0.5


@cache
def _growth(file):
    table = pd.read_csv(file).drop(columns="Outcome")
    table = table.loc[:, table.std() > 0]
    table = (table - table.mean()) / table.std()
    return table.drop(columns="gdpsh465").to_numpy(), table["gdpsh465"].to_numpy()


def real_treatment(file, rng, strength):
    """Barro and Lee's columns. The outcome depends on three of the ten that are most like the treatment."""
    X, treatment = _growth(file)
    likeness = X.T @ treatment
    confounders = rng.choice(np.argsort(-abs(likeness))[:10], 3, replace=False)
    confounding = X[:, confounders] @ np.sign(likeness[confounders])
    return X, treatment, TRUTH * treatment + strength * confounding + rng.standard_normal(len(X)), {}


def made_treatment(file, rng):
    X, _ = _growth(file)
    shared = X[:, rng.choice(X.shape[1], 3, replace=False)].sum(axis=1)
    treatment = shared + 0.7 * rng.standard_normal(len(X))
    return X, treatment, TRUTH * treatment + 0.25 * shared + rng.standard_normal(len(X)), {}


def simulated(_, rng, n=200, p=500, unequal=False, clusters=0, outcome="normal", assigned=False, fading=False):
    """Confounders that are strong for the treatment, and too weak for the outcome to select."""
    X, labels = sg.simulate(n=n, p=p, s=0, correlation=0.5, seed=int(rng.integers(1 << 30))).X, None
    own, noise = rng.standard_normal((2, n))
    if clusters:
        labels = np.sort(rng.integers(clusters, size=n))
        X = (X + rng.standard_normal((clusters, p))[labels]) / np.sqrt(2)
        own, noise = (np.array([own, noise]) + rng.standard_normal((2, clusters))[:, labels]) / np.sqrt(2)
    shared = X @ (1.5 / np.arange(1, p + 1) ** 2) if fading else 0.7 * X[:, rng.choice(p, 5, replace=False)].sum(axis=1)
    treatment = (0.5 * shared + own > 0) * 1.0 if assigned else shared + own
    noise *= (0.3 + abs(own) + 0.5 * abs(X[:, 0])) / 1.6 if unequal else 1.0
    if outcome == "two classes":
        return X, treatment, rng.random(n) < expit(TRUTH * treatment + 0.25 * shared), {}
    return X, treatment, TRUTH * treatment + 0.25 * shared + noise, {"dependence": labels} if clusters else {}


CASES = {
    "growth, weak confounders": partial(real_treatment, strength=0.2),
    "growth, strong confounders": partial(real_treatment, strength=0.5),
    "growth, a made-up treatment": made_treatment,
    "five confounders": simulated,
    "confounders that fade": partial(simulated, n=100, p=200, fading=True),
    "a 0/1 treatment": partial(simulated, n=400, assigned=True),
    "unequal variances": partial(simulated, unequal=True),
    "50 clusters": partial(simulated, n=500, clusters=50),
    "20 clusters, unequal variances": partial(simulated, n=400, p=200, clusters=20, unequal=True),
    "two classes": partial(simulated, n=400, outcome="two classes"),
    "two classes, a 0/1 treatment": partial(simulated, n=600, outcome="two classes", assigned=True),
}


def run(growth, runs, names=CASES):
    print_header("case", "covered", "bias", "standard deviation", "controls", "bias with keep")
    for name in names:
        rows = []
        for X, treatment, y, options in (CASES[name](growth, np.random.default_rng(seed)) for seed in range(runs)):
            X = np.c_[treatment, X]
            found, kept = sg.effect(X, y, 0, **options), sg.select(X, y, keep=[0], **options).coef[0]
            covered = found.interval[0] < TRUTH < found.interval[1]
            rows.append([covered, found.estimate - TRUTH, len(found.controls), kept - TRUTH])
        (covered, bias, *others), spread = np.mean(rows, axis=0), np.std(rows, axis=0)[1]
        print_row(name, covered, f"{bias:.3f}", spread, *others)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("growth", type=Path, help="a CSV of GrowthData, from the R package hdm")
    parser.add_argument("--runs", type=int, default=500)
    run(**vars(parser.parse_args()))
