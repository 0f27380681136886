"""How often anything is selected when nothing is relevant, and how often the search misses the exhaustive minimum."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import sparsegic as sg
from benchmarks.peers import print_header, print_row
from benchmarks.problems import NULL_CASES, small_random_problem

PERMUTED = {
    "riboflavin": ("riboflavin", "y", {}),
    "bardet": ("bardet", "y", {}),
    "bardet, grouped": ("bardet", "y", {"groups": np.arange(100) // 5}),
    "leukemia": ("leukemia_train", "y", {}),
    "oaks, Gaussian": ("oaks_counts", "E_alphitoides", {}),
    "oaks, Poisson": ("oaks_counts", "E_alphitoides", {"family": "poisson"}),
}


def permuted(X, y, options, rng):
    return X, rng.permutation(y), options


def finds_minimum(seed):
    X, y, options = small_random_problem(seed)
    fit = sg.select(X, y, **options)
    return fit.criterion < sg.select(X, y, criterion=fit.rule, search="exhaustive", **options).criterion + 1e-4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with the public tables, whose responses are permuted")
    parser.add_argument("--runs", type=int, default=500)
    args = parser.parse_args()
    cases = dict(NULL_CASES)
    for name, (file, target, options) in PERMUTED.items() if args.data else ():
        table = pl.read_csv(args.data / f"{file}.csv.gz", infer_schema_length=None)
        cases[f"{name}, permuted"] = partial(permuted, table.drop(target).to_numpy(), table[target].to_numpy(), options)
    print_header("nothing is relevant", "runs that select anything")
    rates = []
    for name, make in cases.items():
        problems = (make(np.random.default_rng(seed)) for seed in range(args.runs))
        rates.append(np.mean([len(sg.select(X, y, **options).support) > 0 for X, y, options in problems]))
        print_row(name, f"{rates[-1]:.1%}")
    print_row("**pooled**", f"**{np.mean(rates):.1%}**")
    hits = sum(map(finds_minimum, range(args.runs)))
    print(f"\nThe default search found the exhaustive minimum in {hits} of {args.runs} small problems.")


if __name__ == "__main__":
    main()
