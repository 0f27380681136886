"""Error rates and coverage of sample splitting."""

import argparse

import numpy as np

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    splitting(args.runs)


if __name__ == "__main__":
    main()
