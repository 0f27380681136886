"""How often the rank and the structure of a coefficient matrix are found."""

import argparse
from collections import defaultdict
from itertools import product

import numpy as np

import sparsegic as sg
from benchmarks.matrix_problems import completion_problem, planted, responses_problem, trace_problem
from benchmarks.peers import print_header, print_row

SHAPES = [(15, 15), (30, 10), (10, 24)]
ROWS_PER_PARAMETER = [3, 6, 20]
SIGNAL = 2.0


def rank_runs(rng, shape, rank, multiple, correlation):
    """Problems of one rank, and the options to select with."""

    def rows(shape):
        return multiple * max(rank, 1) * (sum(shape) - max(rank, 1))

    coef = SIGNAL * planted(rng, shape, "low-rank", rank)
    trace = trace_problem(rng, rows(shape), coef, correlation)
    yield "trace regression", trace, {}
    yield "trace regression, path search", trace, {"search": "path"}
    yield "several responses", responses_problem(rng, rows(shape), coef, correlation, 0.8), {}
    if multiple > 3:  # at 3 rows a parameter, classes are close to separable
        yield "binomial trace regression, n from 6", trace_problem(rng, rows(shape), coef, correlation, "binomial"), {}
    large = 16 * shape[0], 16 * shape[1]
    yield "completion", completion_problem(rng, rows(large), SIGNAL * planted(rng, large, "low-rank", rank)), {}


def structure_runs(rng, shape, structure, multiple, correlation):
    size = rng.integers(1, 4) if structure == "low-rank" else rng.integers(2, 6)
    parameters = {"low-rank": size * (sum(shape) - size), "rows": size * shape[1], "sparse": size}[structure]
    n, coef = multiple * max(parameters, sum(shape)), SIGNAL * planted(rng, shape, structure, size)
    yield "trace regression", trace_problem(rng, n, coef, correlation)
    yield "several responses", responses_problem(rng, n, coef, correlation, 0.8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    grid = list(product(SHAPES, ROWS_PER_PARAMETER, (0.0, 0.5), range(parser.parse_args().seeds)))
    hits = defaultdict(lambda: defaultdict(list))
    for number, (shape, multiple, correlation, _) in enumerate(grid):
        rng = np.random.default_rng(number)
        for rank in range(6):
            for name, (X, y), options in rank_runs(rng, shape, rank, multiple, correlation):
                found = sg.select(X, y, structure="low-rank", **options).rank
                hits[name]["rank" if rank else "noise"].append(found == rank)
        for structure in ("low-rank", "rows", "sparse"):
            for name, (X, y) in structure_runs(rng, shape, structure, multiple, correlation):
                hits[name]["auto"].append(sg.select(X, y).structure == structure)
    print_header("problem", "ranks 1 to 5 found", "noise gives rank 0", "`auto` names the structure")
    for name, runs in hits.items():
        print_row(
            name, *(f"{np.mean(runs[k]):.1%} of {len(runs[k])}" if k in runs else "" for k in ("rank", "noise", "auto"))
        )


if __name__ == "__main__":
    main()
