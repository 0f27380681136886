"""The nuclear-norm path and rank selection, beside accelerated proximal gradient in NumPy; and a large completion."""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import MultiTaskLassoCV, RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sparsegic as sg
from benchmarks.matrix_problems import planted, trace_problem
from benchmarks.peers import best_time, print_header, print_row
from benchmarks.speed import peak_megabytes

GAP = 1e-4


def baseline_path(X, y, lambdas):
    """FISTA with step 1/L, a full SVD at each step and warm starts, stopped at the same relative duality gap."""
    n, shape = len(y), X.shape[1:]
    flat, y = (X - X.mean(axis=0)).reshape(n, -1), y - y.mean()
    probe = np.ones(flat.shape[1])
    for _ in range(20):
        probe = flat.T @ (flat @ (probe / np.linalg.norm(probe))) / n
    step, coef, coefs = 1 / (1.05 * np.linalg.norm(probe)), np.zeros(shape), []
    for lam in lambdas:
        point, momentum = coef, 1.0
        for number in range(1, 10_000):
            gradient = (y - flat @ point.ravel()) @ flat / n
            left, values, right = np.linalg.svd(point + step * gradient.reshape(shape), full_matrices=False)
            values = np.maximum(values - step * lam, 0)
            old, coef = coef, left * values @ right
            previous, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
            point = coef + (previous - 1) / momentum * (coef - old)
            if number % 10 == 0:
                residual = y - flat @ coef.ravel()
                primal = residual @ residual / (2 * n) + lam * values.sum()
                dual = residual * min(1, lam * n / np.linalg.norm((residual @ flat).reshape(shape), 2))
                if primal - (dual @ y - dual @ dual / 2) / n <= GAP * primal:
                    break
        coefs.append(coef)
    return coefs


def objective(X, y, coef, lam):
    return np.var(y - np.tensordot(X, coef)) / 2 + lam * np.linalg.norm(coef, "nuc")


def timed(task):
    start = time.perf_counter()
    return task(), time.perf_counter() - start


def against_baseline(rng):
    X, y = trace_problem(rng, 3000, planted(rng, (64, 64), "low-rank", 3))

    def our_path():
        return sg.path(X, y, n_lambdas=20, standardize=False, tolerance=GAP)

    path = our_path()
    coefs, path_seconds = timed(lambda: baseline_path(X, y, path.lambdas))
    excess = max(
        objective(X, y, path.coef(i), lam) / objective(X, y, coefs[i], lam) - 1 for i, lam in enumerate(path.lambdas)
    )
    _, folds_seconds = timed(
        lambda: [baseline_path(X[train], y[train], path.lambdas) for train, _ in KFold(5).split(y)]
    )
    print_header("64 × 64, n = 3,000, rank 3", "seconds", "baseline", "times faster")
    ours = best_time(our_path)
    print_row(
        f"path of 20 λ (objective at most {excess:.0e} above the baseline's)", ours, path_seconds, path_seconds / ours
    )
    fit, ours = sg.select(X, y), best_time(lambda: sg.select(X, y))
    print_row(f"`select` (rank {fit.rank}), against 5-fold cross-validation", ours, folds_seconds, folds_seconds / ours)


def large_completion(rng):
    left, right = rng.standard_normal((2, 5000, 5))
    rows, columns = np.divmod(rng.choice(25_000_000, 500_000, replace=False), 5000)
    X, y = sg.Entries(rows, columns), np.sum(left[rows] * right[columns], axis=1) + rng.standard_normal(len(rows))
    fit, seconds = timed(lambda: sg.select(X, y))
    megabytes = peak_megabytes(lambda: sg.select(X, y))
    print(f"\nCompletion of 5,000 × 5,000 from 2%: rank {fit.rank} in {seconds:.1f} s and {megabytes:.0f} MB.\n")


def yeast(folder):
    X, Y = (pl.read_csv(folder / f"yeast_{part}.csv.gz").to_numpy() for part in "XY")
    fits = {
        f"`structure={s!r}`": lambda X, Y, s=s: sg.select(X, Y, structure=s)
        for s in ("auto", "rows", "low-rank", "sparse", "low-rank-rows")
    }
    fits["ridge, leave-one-out"] = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 5, 40))).fit
    fits["multi-task lasso, 5-fold"] = make_pipeline(StandardScaler(), MultiTaskLassoCV(alphas=30, eps=0.02)).fit
    folds = list(KFold(10, shuffle=True, random_state=0).split(X))
    print_header("yeast, 10 folds", "held-out mean squared error")
    print_row("the training mean", np.mean([np.mean((Y[test] - Y[train].mean(axis=0)) ** 2) for train, test in folds]))
    for name, fit in fits.items():
        print_row(
            name, np.mean([np.mean((Y[test] - fit(X[train], Y[train]).predict(X[test])) ** 2) for train, test in folds])
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with yeast_X.csv.gz and yeast_Y.csv.gz")
    folder, rng = parser.parse_args().data, np.random.default_rng(0)
    against_baseline(rng)
    large_completion(rng)
    if folder:
        yeast(folder)


if __name__ == "__main__":
    main()
