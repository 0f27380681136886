"""From a wide CSV file to X and y, beside the general readers."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.csv

from benchmarks.peers import best_time, print_header, print_row
from sparsegic.cli.loading import load
from sparsegic.cli.options import FileOptions, ModelOptions
from sparsegic.data.features import read_features


def ours(path):
    return read_features(load(FileOptions(path), ModelOptions(["g0"])).X)


def main():
    print_header("table", "sparsegic", "polars", "pyarrow", "numpy.loadtxt", "÷ fastest")
    with tempfile.TemporaryDirectory() as folder:
        for p in (5000, 50_000):
            path, header = Path(folder) / "wide.csv", ",".join(f"g{j}" for j in range(p))
            np.savetxt(
                path, np.random.default_rng(0).standard_normal((200, p)), "%.6f", ",", header=header, comments=""
            )
            readers = ours, pl.read_csv, pyarrow.csv.read_csv, partial(np.loadtxt, delimiter=",", skiprows=1)
            seconds = [best_time(partial(reader, path), budget=3) for reader in readers]
            print_row(f"200 × {p:,}", *seconds, seconds[0] / min(seconds[1:]))


if __name__ == "__main__":
    main()
