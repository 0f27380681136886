"""The first run, which compiles, and a warm command on a small file. `--against` names the source of a release."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import sparsegic as sg
from benchmarks.peers import best_time, print_header, print_row


def run(*arguments, **environment):
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package has its bytecode
    subprocess.run([sys.executable, *arguments], env=os.environ | environment, check=True, capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    sources = {"this release": Path(sg.__file__).parents[1], "the other": parser.parse_args().against}
    imports = best_time(partial(run, "-c", "import numba, polars, scipy.linalg"), 9)
    print_header("source", "rows", "first run, seconds", "warm run", "÷ importing numba, polars and scipy.linalg")
    with tempfile.TemporaryDirectory() as folder:
        data, file = sg.simulate(n=100, p=1000, s=4, seed=0), Path(folder) / "small.csv"
        for rows, drift in (("independent", 0), ("in time order", np.cumsum(data.X[:, -1]))):
            header = ",".join(["y", *(f"x{j}" for j in range(1000))])
            np.savetxt(file, np.c_[data.y + drift, data.X], "%.5g", ",", header=header, comments="")
            for name, source in ((name, source) for name, source in sources.items() if source):
                places = {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": f"{folder}/{name} {rows}"}
                command = partial(run, "-m", "sparsegic", "select", file, "--target", "y", **places)
                print_row(name, rows, best_time(command, 1), warm := best_time(command, 9, 6), warm / imports)


if __name__ == "__main__":
    main()
