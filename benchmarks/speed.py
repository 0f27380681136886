"""Time and extra memory of `select`, beside abess and adelie's path in the same run."""

import argparse
import tracemalloc
from functools import partial

import sparsegic as sg
from benchmarks.peers import Adelie, abess_select, best_time, print_header, print_row
from benchmarks.problems import add_problem_options, speed_problems


def peak_megabytes(task):
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def abess_seconds(case):
    tall = case.X.shape[0] > 1500  # there, its sequential search runs for many minutes
    settings = [{"path_type": search, "thread": threads} for search in ("gs", "seq")[: 2 - tall] for threads in (1, 2)]
    return min(best_time(partial(abess_select, case, **options), budget=0.5) for options in settings)


def adelie_seconds(case):
    with Adelie() as adelie:
        return adelie.run("time", case)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_problem_options(parser)
    parser.add_argument("--peers", nargs="*", default=["abess", "adelie"])
    args = parser.parse_args()
    print_header(
        "problem",
        "n × p",
        "seconds",
        *(f"÷ {peer}" for peer in args.peers),
        "÷ unchecked rows",
        "extra MB",
        "allowed MB",
    )
    for name, case in speed_problems(args):
        select = partial(sg.select, case.X, case.y, family=case.family, groups=case.groups)
        select()
        seconds = best_time(select)
        ratios = [seconds / {"abess": abess_seconds, "adelie": adelie_seconds}[peer](case) for peer in args.peers]
        pairs = [(best_time(select, 1), best_time(partial(select, dependence="none"), 1)) for _ in range(7)]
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
