"""False plus missed units per problem, beside the peers."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import sparsegic as sg
from benchmarks.peers import Adelie, abess_select, print_header, print_row
from benchmarks.problems import RECOVERY, suite


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*")
    parser.add_argument("--problems", type=Path, help="a folder with scenarios.py, in place of our own problems")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    methods = {"sparsegic": lambda case: sg.select(case.X, case.y, family=case.family, groups=case.groups).support}
    with ExitStack() as stack:
        if not args.no_peers:
            adelie = stack.enter_context(Adelie())
            methods["abess"] = abess_select
            methods["abess, wide"] = lambda case: abess_select(case, wide=True)
            methods["adelie, CV"] = lambda case: np.array(adelie.run("select", case), int)
        print_header("cell", *methods)
        errors = []
        for name, make in suite(RECOVERY, args.problems).items():
            if not args.cells or name in args.cells:
                cases = map(make, range(args.first_seed, args.first_seed + args.seeds))
                errors.append([[sum(case.errors(method(case))) for method in methods.values()] for case in cases])
                print_row(name, *(f"{mean:.2f}" for mean in np.mean(errors[-1], axis=0)))
    print_row("**mean errors**", *(f"**{mean:.3f}**" for mean in np.mean(errors, axis=(0, 1))))
    print_row("**exact model**", *(f"{share:.0%}" for share in np.mean(np.equal(errors, 0), axis=(0, 1))))


if __name__ == "__main__":
    main()
