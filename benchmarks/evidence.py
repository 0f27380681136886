"""Error rates and coverage of sample splitting, and the held-out accuracy of averaged prediction."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sparsegic as sg
from benchmarks.dependence import simulated_settings
from benchmarks.peers import print_header, print_row


def simulated(**settings):
    def draw(seed):
        data = sg.simulate(**settings, seed=seed)
        return data.X, data.y, data.coef, {"family": data.family}

    return draw


def dependent(name):
    setting = simulated_settings()[name]

    def draw(seed):
        (X, noise), coef = setting.draw(np.random.default_rng(seed)), 0.5 * (np.arange(120) < 3)
        return X, X @ coef + noise, coef, setting.options

    return draw


def splitting(runs):
    print_header("problem", "runs with a false p < 0.05", "true ones with p < 0.05", "95% intervals that cover")
    problems = {
        "noise": simulated(n=100, p=500, s=0),
        "chain": simulated(n=200, p=500, s=4, signal=1.3),
        "blocks of correlation 0.8": simulated(n=200, p=500, s=4, signal=1.3, design="blocks", correlation=0.8),
        "logistic": simulated(n=500, p=300, s=3, family="binomial"),
        "AR(0.9) rows": dependent("AR(0.9)"),
        "40 clusters": dependent("40 clusters"),
    }
    for name, draw in problems.items():
        false, found, covered = [], [], []
        for X, y, coef, options in map(draw, range(runs)):
            result = sg.split_inference(X, y, 11, **options)
            significant = [int(unit[1:]) for unit, p in result.p_values.items() if p < 0.05]
            false.append((coef[significant] == 0).any())
            found += np.isin(np.flatnonzero(coef), significant).tolist()
            covered += [low <= coef[int(column[1:])] <= high for column, (_, low, high) in result.intervals.items()]
        print_row(name, *(f"{np.mean(shares):.1%}" if shares else "" for shares in (false, found, covered)))


def averaging(folder, repeats=3):
    print_header("held-out R²", "selected model", "averaged", "cross-validated lasso")
    for name, target in [("riboflavin", "y"), ("eyedata", "y"), ("gasoline", "octane")]:
        table = pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=None)
        X, y, errors = table.drop(target).to_numpy(), table[target].to_numpy(), []
        for seed in range(repeats):
            folds, ours = list(KFold(10, shuffle=True, random_state=seed).split(X)), np.zeros((2, len(y)))
            for train, test in folds:
                fit = sg.select(X[train], y[train])
                ours[:, test] = fit.predict(X[test]), fit.predict(X[test], averaged=True)
            lasso = make_pipeline(
                StandardScaler(), LassoCV(alphas=40, eps=0.01, cv=KFold(10, shuffle=True, random_state=0), tol=1e-3)
            )
            errors.append(np.mean((np.vstack([ours, cross_val_predict(lasso, X, y, cv=folds)]) - y) ** 2, axis=1))
        print_row(name, *(1 - np.mean(errors, axis=0) / y.var()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="measure averaging on the public tables in this folder instead")
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    return averaging(args.data) if args.data else splitting(args.runs)


if __name__ == "__main__":
    main()
