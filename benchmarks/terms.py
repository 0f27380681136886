"""Curves and interactions: planted ones beside abess, false ones, and held-out scores on real tables."""

import argparse
import time
import tracemalloc
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.special import expit

import sparsegic as sg
from benchmarks import posterior_cases as cases
from benchmarks.peers import abess_select, best_time, print_header, print_row
from benchmarks.posterior import module
from sparsegic.terms.derived import Curve

BOTH = {"smooth": True, "interactions": True}
_SHAPES = (np.square, np.abs, lambda x: np.sin(2 * x), lambda x: np.maximum(x, 0), lambda x: np.exp(-(x**2)))


def planted(seed, correlation, noise, n=500, p=1000):
    """Four lines, two curves and three pairs, of which one brings along a column with no effect of its own."""
    rng = np.random.default_rng(seed)
    X = sg.simulate(n=n, p=p, s=0, correlation=correlation, seed=seed).X
    a, b, c, d, e, f, g = columns = rng.choice(p, 7, replace=False).tolist()
    curves = [_SHAPES[k](X[:, j]) for k, j in zip(rng.choice(len(_SHAPES), 2, replace=False), (e, f), strict=True)]
    curves = [
        own / np.std(own - np.polyval(np.polyfit(x, own, 1), x)) for own, x in zip(curves, X.T[[e, f]], strict=True)
    ]
    pairs = [sorted(pair) for pair in ((a, b), (c, d), (a, g))]
    parts = np.array([*X.T[[a, b, c, d]], *curves, *(X[:, i] * X[:, j] for i, j in pairs)])
    y = (rng.uniform(0.7, 1.3, len(parts)) * rng.choice([-1, 1], len(parts))) @ parts + noise * rng.standard_normal(n)
    return X, y, {*(f"x{j}" for j in columns), f"s(x{e})", f"s(x{f})", *(f"x{i}:x{j}" for i, j in pairs)}


def abess_on_all_terms(X, y):
    """Its seconds, without the time to build the matrix, and its terms. It is credited with their parents too."""
    (n, p), ones = X.shape, np.ones(len(y))
    left, right = np.triu_indices(p, 1)
    full = np.empty((n, 4 * p + len(left)), order="F")
    full[:, :p] = X
    for j in range(p):
        full[:, p + 3 * j : p + 3 * j + 3] = Curve.fit(j, X[:, j].copy(), ones, ones).evaluate(X.T[[j]]).T
        full[:, 4 * p :][:, left.searchsorted(j) : left.searchsorted(j + 1)] = X[:, [j]] * X[:, j + 1 :]
    start = time.perf_counter()
    chosen = abess_select(SimpleNamespace(X=full, y=y, groups=None, family="gaussian"))
    seconds, names = time.perf_counter() - start, set()
    for k in chosen.tolist():
        own = [k] if k < p else [(k - p) // 3] if k < 4 * p else [left[k - 4 * p], right[k - 4 * p]]
        names |= {*(f"x{j}" for j in own), f"s(x{own[0]})" if p <= k < 4 * p else ":".join(f"x{j}" for j in own)}
    return seconds, names


def recovery(_, runs):
    print_header("correlation", "noise", "errors", "abess's", "seconds", "abess's", "times faster", "MB")
    for correlation, noise in ((0.0, 2.0), (0.6, 2.0), (0.6, 3.0)):
        rows = []
        for X, y, truth in (planted(seed, correlation, noise) for seed in range(runs)):
            seconds = best_time(partial(sg.select, X, y, **BOTH), 2)
            tracemalloc.start()
            ours = {unit.name for unit in sg.select(X, y, **BOTH).units}
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            their_seconds, theirs = abess_on_all_terms(X, y)
            rows.append([len(ours ^ truth), len(theirs ^ truth), seconds, their_seconds, their_seconds / seconds, peak])
        print_row(correlation, noise, *np.mean(rows, axis=0))


def nulls(_, runs, n=500, p=1000):
    """The share of runs with any false unit."""
    print_header("columns", "response", "nothing relevant", "five straight lines")
    responses = {
        "normal": lambda rng, eta: eta + rng.standard_normal(n),
        "t(3)": lambda rng, eta: eta + rng.standard_t(3, n),
        "two classes": lambda rng, eta: rng.random(n) < expit(1.5 * eta),
    }
    for columns, response in [*(("normal", name) for name in responses), ("log-normal", "t(3)")]:
        false = np.zeros(2)
        for rng in map(np.random.default_rng, range(runs)):
            X = rng.standard_normal((n, p)) if columns == "normal" else rng.lognormal(0, 0.7, (n, p))
            for k, size in enumerate((0, 5)):
                fit = sg.select(X, responses[response](rng, 0.6 * (X - X.mean())[:, :size].sum(axis=1)), **BOTH)
                false[k] += any(unit.columns[0] >= size for unit in fit.units)
        print_row(columns, response, *false / runs)


def tables(folder, _, names=None):
    kinds = ("selected", "averaged", "posterior")
    print_header("table", "measure", *(heading for kind in kinds for heading in (kind, "with terms")))
    for name in names or module(folder, "real").TABLES:
        (X, y, family), predictors = module(folder, "real").TABLES[name](), []
        for train, test in (folds := cases.folds(y, family)):
            given = [(X[train], y[train], {"family": family, **terms}) for terms in ({}, BOTH)]
            fits = [sg.select(X, y, **options) for X, y, options in given]
            posteriors = [sg.posterior(X, y, **options) for X, y, options in given]
            predicts = [fit.predict for fit in fits] + [partial(fit.predict, averaged=True) for fit in fits]
            predictors.append([own(X[test], kind="link") for own in predicts + [post.predict for post in posteriors]])
        tests = [test for _, test in folds]
        scores = (cases.held_out_score(y, family, tests, own) for own in zip(*predictors, strict=True))
        print_row(name, {"gaussian": "R²", "cox": "concordance"}.get(family, "log loss"), *scores)


PARTS = {recovery: 8, nulls: 500, tables: 0}


def main():
    parts, parser = {part.__name__: part for part in PARTS}, argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--problems", type=Path, default=Path(), help="for tables: the folder with real.py")
    parser.add_argument("--runs", type=int)
    args = parser.parse_args()
    parts[args.part](args.problems.resolve(), args.runs or PARTS[parts[args.part]])


if __name__ == "__main__":
    main()
