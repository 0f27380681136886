"""Every feature on a small and a large table, and what the interfaces add."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csc_array

import sparsegic as sg
from benchmarks.genomes import draw_calls, write_plink
from benchmarks.peers import best_time, print_header, print_row
from sparsegic.losses import FAMILIES
from sparsegic.screening import SCREENERS
from sparsegic.simulation import draw_response

SIZES = ((100, 1000), (600, 30_000))


def tasks(n, p, folder):
    rng, data = np.random.default_rng(0), sg.simulate(n, p, 4, seed=1)
    X, y, eta, select = data.X, data.y, data.X @ data.coef, partial(sg.select, data.X)
    yield "one pass, `y @ X`", partial(np.matmul, y, X)
    for family in FAMILIES:
        scores = np.column_stack([eta, -eta, X[:, 0], 0 * eta]) if family == "multinomial" else eta
        response = draw_response(rng, scores / (2 if family in ("poisson", "negative-binomial") else 1), family)
        yield f"select, {family}", partial(select, response, family=family)
        if family in ("gaussian", "binomial", "cox", "multinomial", "quantile"):
            yield f"path, {family}", partial(sg.path, X, response, family=family)
    for penalty in ("elastic-net", "adaptive", "scad", "mcp"):
        yield f"path, {penalty}", partial(sg.path, X, y, penalty=penalty)
    yield "select, groups of 5", partial(select, y, groups=np.arange(p) // 5)
    yield "select, overlapping groups", partial(select, y, groups=[range(j, j + 8) for j in range(0, p - 7, 4)])
    yield "select, 4 responses", partial(select, eta[:, None] * [1, 2, -1, 0] + rng.standard_normal((n, 4)))
    yield "select, matrix samples", partial(sg.select, X[:, : n // 4 * 4].reshape(n, 4, -1), y)
    yield "select, by the path", partial(select, y, search="path")
    yield "select, by cross-validation", partial(select, y, criterion="cv")
    for name, dependence in (("time order", "time"), ("clusters", np.arange(n) // 5), ("kinship", "kinship")):
        yield f"select, {name}", partial(select, y, dependence=dependence)
    rare = csc_array(X * (rng.random(X.shape) < 0.02))
    yield "select, sparse, skewed noise", partial(sg.select, rare, rng.lognormal(size=n))
    write_plink(folder / f"{n}", [calls := draw_calls(rng, n, p)])
    yield "select, PLINK", partial(sg.select, sg.read_plink(folder / f"{n}"), calls[7] + rng.standard_normal(n))
    np.save(folder / f"{n}.npy", X)
    yield "select, on disk", partial(sg.select, sg.on_disk(folder / f"{n}.npy", memory_limit=2 * X.nbytes), y)
    yield "graph of the first n/2 columns", partial(sg.select_graph, X[:, : n // 2])
    for method in SCREENERS:
        yield f"screen, {method}, 20 columns", partial(sg.screen, X, y, method, 20)
    for evidence in (sg.associations, sg.stability, sg.split_inference, sg.cross_validate, sg.diagnostics.diagnose):
        yield evidence.__name__, partial(evidence, X, y)
    yield "select, curves and interactions", partial(select, y + X[:, 0] ** 2, smooth=True, interactions=True)
    yield "posterior", partial(sg.posterior, X, y)
    yield "posterior, binomial", partial(sg.posterior, X, y > 0)
    yield "effect", partial(sg.effect, X, y, treatment=0)
    yield "select_each, 20 traits", partial(sg.select_each, X, X[:, :20] + rng.standard_normal((n, 20)))
    yield "predict", partial(select(y).predict, X)
    yield "select, then predict averaged", lambda: select(y).predict(X, averaged=True)
    yield "select, save and load", lambda: (select(y).save(folder / "m.json"), sg.load(folder / "m.json"))


def commands(n, p, folder):
    data = sg.simulate(n, p, 4, seed=1)
    table, model, target = folder / f"{n}.csv", folder / f"{n}.json", ["--target", "y"]
    pl.DataFrame(data.X.round(4)).with_columns(y=data.y).write_csv(table)
    np.save(folder / "X.npy", data.X)
    np.save(folder / "y.npy", data.y)
    for name, arguments in {
        "select, .npy": ["select", folder / "X.npy", "--target", folder / "y.npy"],
        "select, CSV": ["select", table, *target, "--save", model],
        "select, CSV, with the report": ["select", table, *target, "--report", folder / "r.html"],
        "screen, CSV": ["screen", table, *target],
        "predict, CSV": ["predict", model, table],
        "diagnose, CSV": ["diagnose", table, *target],
    }.items():
        yield f"command: {name}", partial(python, "-m", "sparsegic", *arguments)


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def timings(make, patterns):
    columns = []
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            chosen = (
                (k, task) for k, task in make(*size, Path(folder)) if not patterns or any(w in k for w in patterns)
            )
            columns.append({name: (task(), best_time(task, 3, 0.5))[1] for name, task in chosen})
    print_header("feature", *("{:,} × {:,}".format(*size) for size in SIZES))
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


def interfaces():
    import pandas as pd

    print_header("interface", *("{:,} × {:,}: added ms".format(*size) for size in SIZES), "added share, large")
    added = {}
    for size in SIZES:
        data = sg.simulate(*size, 4, seed=1)
        frames = {"pandas": pd.DataFrame(data.X).add_prefix("x"), "polars": pl.DataFrame(data.X)}
        calls = {"`GICRegressor`": (partial(sg.GICRegressor().fit, data.X), data.X, lambda: None)}
        for name, frame in frames.items():
            calls[f"{name} frame"] = partial(sg.select, frame), frame.to_numpy(), frame.to_numpy
            calls[f"`GICRegressor`, {name} frame"] = partial(sg.GICRegressor().fit, frame), *calls[f"{name} frame"][1:]
        for name, (call, array, convert) in calls.items():
            tasks = partial(call, data.y), partial(sg.select, array, data.y), convert
            whole, plain, conversion = np.min([[best_time(task, 1) for task in tasks] for _ in range(12)], axis=0)
            added.setdefault(name, []).append((whole - plain - conversion, plain))
    for name, results in added.items():
        print_row(name, *(f"{1e3 * extra:.1f}" for extra, _ in results), f"{results[-1][0] / results[-1][1]:.0%}")
    numpy = best_time(partial(python, "-c", "import numpy"), 9)
    for name, arguments in (
        ("import sparsegic", ["-c", "import sparsegic"]),
        ("--help", ["-m", "sparsegic", "--help"]),
    ):
        print(f"\n`{name}` takes {best_time(partial(python, *arguments), 9) / numpy:.2f} times `import numpy`.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["python", "commands", "interfaces"])
    parser.add_argument("patterns", nargs="*", help="time only the features whose names hold one of these")
    args = parser.parse_args()
    if args.part == "interfaces":
        interfaces()
    else:
        timings(tasks if args.part == "python" else commands, args.patterns)


if __name__ == "__main__":
    main()
