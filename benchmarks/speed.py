"""Time and extra memory of `select`, beside abess and adelie's path in the same run."""

import argparse
import tracemalloc
from functools import partial
from pathlib import Path

import sparsegic as sg
from benchmarks.peers import Adelie, abess_select, best_time, print_header, print_row
from benchmarks.problems import SPEED, suite


def peak_megabytes(task):
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*")
    parser.add_argument("--problems", type=Path, help="a folder with scenarios.py and workloads.py")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    peers = [] if args.no_peers else ["÷ abess", "÷ adelie's path"]
    print_header("problem", "n × p", "seconds", *peers, "÷ unchecked rows", "extra MB", "allowed MB")
    for name, make in suite(SPEED, args.problems, workloads=True).items():
        if args.cells and name not in args.cells:
            continue
        case = make(0)
        select = partial(sg.select, case.X, case.y, family=case.family, groups=case.groups)
        select()
        seconds, ratios = best_time(select), []
        if peers:
            tall = case.X.shape[0] > case.X.shape[1]  # there, its sequential search runs for many minutes
            settings = [{"path_type": s, "thread": threads} for s in ("gs", "seq")[: 2 - tall] for threads in (1, 2)]
            abess = min(best_time(partial(abess_select, case, **options), budget=0.5) for options in settings)
            with Adelie() as adelie:
                ratios = [seconds / abess, seconds / adelie.run("time", case)]
        pairs = [(best_time(select, 1), best_time(partial(select, dependence="none"), 1)) for _ in range(15)]
        checked, unchecked = map(min, zip(*pairs, strict=True))
        shape = "{:,} × {:,}".format(*case.X.shape)
        print_row(
            name,
            shape,
            seconds,
            *ratios,
            checked / unchecked,
            round(peak_megabytes(select)),
            round(case.X.nbytes / 4e6 + 100),
        )


if __name__ == "__main__":
    main()
