"""How often noise is selected, an effect is missed, or the search misses the exhaustive minimum."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import sparsegic as sg
from benchmarks.noise_cases import NOTHING_TRUE, SOMETHING_TRUE, failure_rate
from benchmarks.peers import print_header, print_row
from benchmarks.problems import small_random_problem

PERMUTED = {
    "riboflavin": ("riboflavin", "y", {}),
    "bardet": ("bardet", "y", {}),
    "bardet, grouped": ("bardet", "y", {"groups": np.arange(100) // 5}),
    "leukemia": ("leukemia_train", "y", {}),
    "oaks, Gaussian": ("oaks_counts", "E_alphitoides", {}),
    "oaks, Poisson": ("oaks_counts", "E_alphitoides", {"family": "poisson"}),
}


def permuted(X, y, options, rng):
    return X, rng.permutation(y), options, []


def finds_minimum(seed):
    X, y, options = small_random_problem(seed)
    fit = sg.select(X, y, **options)
    return fit.criterion < sg.select(X, y, criterion=fit.rule, search="exhaustive", **options).criterion + 1e-4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with the public tables, whose responses are permuted")
    parser.add_argument("--runs", type=int, default=500)
    args = parser.parse_args()
    cases = dict(NOTHING_TRUE)
    for name, (file, target, options) in PERMUTED.items() if args.data else ():
        table = pl.read_csv(args.data / f"{file}.csv.gz", infer_schema_length=None)
        cases[f"{name}, permuted"] = partial(permuted, table.drop(target).to_numpy(), table[target].to_numpy(), options)
    print_header("nothing is relevant", "runs that select anything")
    rates = []
    for name, make in cases.items():
        rates.append(failure_rate(make, args.runs))
        print_row(name, f"{rates[-1]:.1%}")
    print_row("**pooled**", f"**{np.mean(rates):.1%}**")
    print()
    print_header("an effect is there", "runs that miss it")
    for name, make in SOMETHING_TRUE.items():
        print_row(name, f"{failure_rate(make, args.runs):.1%}")
    hits = sum(map(finds_minimum, range(args.runs)))
    print(f"\nThe default search found the exhaustive minimum in {hits} of {args.runs} small problems.")


if __name__ == "__main__":
    main()
