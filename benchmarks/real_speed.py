"""`select` and `path` on real tables, beside the peers' default paths and adelie's 5-fold cross-validation."""

import argparse
import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import sparsegic as sg
from benchmarks.peers import Adelie, R, best_time, print_header, print_row
from benchmarks.posterior import module


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=Path, required=True, help="the folder with real.py")
    warnings.simplefilter("ignore")
    peers = "÷ adelie's path", "÷ its cross-validation", "÷ glmnet's path"
    print_header("table", "n × p", "ms", *peers, "÷ unchecked rows", "`path` ÷ adelie's")
    ratios = []
    with Adelie() as adelie, R() as r:
        for name, read in module(parser.parse_args().problems.resolve(), "real").TABLES.items():
            X, y, family = read()
            y = np.unique(y, return_inverse=True)[1] if family == "multinomial" else y
            select, varying = partial(sg.select, X, y, family=family), X[:, X.std(axis=0) > 0]
            case = SimpleNamespace(
                X=(varying - varying.mean(axis=0)) / varying.std(axis=0), y=y, family=family, groups=None
            )
            tasks = select, partial(select, dependence="none"), partial(sg.path, case.X, y, family=family)
            seconds, unchecked, path = (best_time(task, 10, 2 + best_time(task, 1)) for task in tasks)
            theirs = adelie.run("time", case), adelie.run("folds", case), r.path_seconds(case.X, y, family)
            ratios.append([*(seconds / own for own in (*theirs, unchecked)), path / theirs[0]])
            print_row(name, "{:,} × {:,}".format(*X.shape), f"{1e3 * seconds:,.0f}", *ratios[-1])
    print_row("median", "", "", *np.median(ratios, axis=0))


if __name__ == "__main__":
    main()
