"""`select` on real tables, beside adelie's default path on the standardized columns."""

import argparse
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import sparsegic as sg
from benchmarks.peers import Adelie, best_time, print_header, print_row
from benchmarks.posterior import module


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=Path, required=True, help="the folder with real.py")
    print_header("table", "n × p", "seconds", "÷ adelie", "÷ adelie, with dependence='none'")
    ratios = []
    for name, read in module(parser.parse_args().problems.resolve(), "real").TABLES.items():
        X, y, family = read()
        if family in ("gaussian", "binomial"):
            select, varying = partial(sg.select, X, y, family=family), X[:, X.std(axis=0) > 0]
            select()
            seconds = np.array([best_time(select), best_time(partial(select, dependence="none"))])
            standardized = (varying - varying.mean(axis=0)) / varying.std(axis=0)
            with Adelie() as adelie:
                ratios.append(
                    seconds / adelie.run("time", SimpleNamespace(X=standardized, y=y, family=family, groups=None))
                )
            print_row(name, "{:,} × {:,}".format(*X.shape), seconds[0], *ratios[-1])
    print_row("median", "", "", *np.median(ratios, axis=0))


if __name__ == "__main__":
    main()
