import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

import sparsegic as sg
from benchmarks.genomes import draw_calls, filled, write_plink

N = 203


@pytest.fixture
def cohort(rng, tmp_path, monkeypatch):
    """Calls, and a table of phenotypes in another order that lacks two samples."""
    monkeypatch.chdir(tmp_path)
    calls = draw_calls(rng, N, 600, missing=0.01)
    age, X = rng.integers(20, 70, N), filled(calls)
    trait = X[:, 45] - X[:, 410] + age / 20 + rng.normal(0, 0.4, N)
    write_plink("x", [calls], np.r_[0, -9, np.where(X[2:, 45] + rng.normal(0, 0.3, N - 2) > X[:, 45].mean(), 2, 1)])
    table = sg.read_plink("x").samples.select("FID", "IID", age=age, sex=pl.Series(["F", "M"] * N)[:N], trait=trait)
    table[2:].reverse().write_csv("pheno.tsv", separator="\t")
    return calls, table


@pytest.fixture
def plink():
    """Runs a command line of plink2 or plink1.9, where those are installed."""

    def plink(line):
        program, *arguments = line.split()
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")
        subprocess.run([program, *arguments], check=True, capture_output=True)

    return plink
