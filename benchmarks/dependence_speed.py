"""What the default tests and corrections for dependent rows cost, on the public tables of a listing."""

import argparse
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

import sparsegic as sg
from benchmarks.peers import best_time, print_header, print_row
from benchmarks.posterior import module


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=Path, required=True, help="the folder with real.py")
    warnings.simplefilter("ignore")
    times = defaultdict(list)
    for _, X, y in module(parser.parse_args().problems.resolve(), "real").corpus():
        try:
            found = sg.select(X, y).dependence
        except sg.InputError:
            continue
        pair = [best_time(partial(sg.select, X, y, dependence=setting), 3, 0.5) for setting in ("auto", "none")]
        for rows in ("left as they are" if found == "none" else "corrected", "all"):
            times[rows].append(pair)
    print_header("rows", "tables", "median ms", "÷ unchecked rows, median", "ninth decile")
    for rows, pairs in sorted(times.items(), reverse=True):
        checked, unchecked = np.transpose(pairs)
        print_row(rows, len(pairs), 1e3 * np.median(checked), *np.quantile(checked / unchecked, [0.5, 0.9]))


if __name__ == "__main__":
    main()
