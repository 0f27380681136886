"""`posterior` beside susieR, knockoffs and cv.glmnet. It needs an Rscript on the path that has glmnet and susieR."""

import argparse
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit

import sparsegic as sg
from benchmarks import posterior_cases as cases
from benchmarks.peers import R, best_time, print_header, print_row
from benchmarks.problems import import_file

_BINS = np.array([0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.001])


def module(folder, name):
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # its files import each other
    return sys.modules.get(name) or import_file(folder / f"{name}.py")


def panels(folder):
    real = module(folder, "real")
    lactase = sg.read_plink(folder.parent / "data" / "LCT.bed", maf=0)
    return {
        "locus": real.shared("locus").to_numpy(float),
        "LCT": lactase.values.read(np.arange(lactase.shape[1])).T.copy(),
        "sorlie": real.TABLES["sorlie"]()[0],
    }


def sets(r, folder, runs):
    """Planted effects on real columns. A bin of probabilities counts once it has a hundred columns."""
    print_header("columns", "method", "95% sets that cover", "effects in a set", "median size", "worst bin's error")
    for name, X in panels(folder).items():
        found = {"posterior": [], "susie": []}
        for y, truth in (cases.planted(X, seed) for seed in range(runs)):
            post = sg.posterior(X, y)
            found["posterior"].append((truth, post.inclusion, [own.columns for own in post.credible_sets()]))
            found["susie"].append((truth, *r.susie(X, y)[1:]))
        for method, results in found.items():
            covered = [np.isin(truth, own).any() for truth, _, listed in results for own in listed]
            held = [any(j in own for own in listed) for truth, _, listed in results for j in truth]
            chances = np.concatenate([inclusion for _, inclusion, _ in results])
            real = np.concatenate([np.isin(np.arange(X.shape[1]), truth) for truth, _, _ in results])
            bins = np.digitize(chances, _BINS)
            errors = [np.mean((real - chances)[bins == k]) for k in set(bins) if np.sum(bins == k) >= 100]
            size = np.median([len(own) for *_, listed in results for own in listed])
            print_row(name, method, np.mean(covered), np.mean(held), size, max(errors, key=abs))


def cells(r, folder, runs):
    """Errors of the columns with probability above a half, and the excess error of the mean on new rows."""
    scenarios, totals = module(folder, "scenarios"), []
    print_header("cell", "errors", "susie's", "excess error", "the lasso's", "ratio")
    for name, (_, _, n, *_) in scenarios.GRID.items():
        row = []
        for seed in range(runs):
            problem, eta = cases.with_new_rows(scenarios, name, seed)
            X, y, family = problem.X[:n], problem.y[:n], problem.family
            post = sg.posterior(X, y, family=family, groups=problem.groups)
            _, intercept, coef = r.lasso(X, y, family)
            mean = {"binomial": expit, "poisson": np.exp}.get(family, np.positive)
            guesses = post.predict(problem.X[n:], kind="link"), problem.X[n:] @ coef[0] + intercept
            errors = [sum(scenarios.errors(problem, np.flatnonzero(post.inclusion > 0.5))), np.nan]
            if family == "gaussian" and problem.groups is None:
                inclusion = r.susie(X, y, max(10, len(problem.truth) + 5))[1]
                errors[1] = sum(scenarios.errors(problem, np.flatnonzero(inclusion > 0.5)))
            row.append([*errors, *(cases.excess_loss(family, mean(eta[n:]), mean(guess)) for guess in guesses)])
        totals.append(np.mean(row, axis=0))
        print_row(name, *totals[-1], totals[-1][2] / totals[-1][3])
    errors, theirs, ours, lasso = np.transpose(totals)
    shared = ~np.isnan(theirs)
    print_row(
        "mean; errors where susie applies", errors[shared].mean(), theirs[shared].mean(), "", "", np.mean(ours / lasso)
    )


def discoveries(r, _, runs):
    print_header("problem", "response", "found", "false", "knockoffs found", "false")
    for name in cases.DISCOVERY:
        for response, family in cases.RESPONSES.items():
            row = []
            for X, y, truth, covariance in (cases.discovery_problem(name, response, seed) for seed in range(runs)):
                lists = (
                    sg.posterior(X, y, family=family).discoveries(),
                    cases.knockoff_discoveries(r, X, y, family, covariance),
                )
                row.append(
                    [[np.isin(truth, own).mean(), np.sum(~np.isin(own, truth)) / max(len(own), 1)] for own in lists]
                )
            print_row(name, response, *np.mean(row, axis=0).ravel())


def nulls(_, folder, runs):
    print_header("case with nothing to find", "runs with a discovery")
    for name, make in module(folder, "hard").CASES.items():
        if (truth := make(np.random.default_rng(0))[3]) is not None and len(truth) == 0:
            drawn = (make(np.random.default_rng(seed)) for seed in range(runs))
            print_row(
                name, np.mean([len(sg.posterior(X, y, **options).discoveries()) > 0 for X, y, options, _ in drawn])
            )


def tables(r, folder, _):
    print_header("table", "measure", "selected", "select, averaged", "posterior", "cv.glmnet")
    for name, read in module(folder, "real").TABLES.items():
        (X, y, family), predictors = read(), []
        for train, test in (folds := cases.folds(y, family)):
            post, (_, intercept, coef) = (
                sg.posterior(X[train], y[train], family=family),
                r.lasso(X[train], y[train], family),
            )
            predict = partial(sg.select(X[train], y[train], family=family).predict, X[test], kind="link")
            predictors.append(
                [predict(), predict(averaged=True), post.predict(X[test], kind="link"), X[test] @ coef.T + intercept]
            )
        scores = (
            cases.held_out_score(y, family, [test for _, test in folds], own) for own in zip(*predictors, strict=True)
        )
        print_row(name, {"gaussian": "R²", "cox": "concordance"}.get(family, "log loss"), *scores)


def speed(r, folder, _):
    print_header("problem", "posterior, s", "peer, s", "ratio", "select, MB", "posterior, MB", "two n × n, MB")

    def row(name, tasks, seconds):
        ours = np.mean([best_time(partial(task, sg.posterior), 3) for task in tasks])
        peaks = []
        for function in (sg.select, sg.posterior):
            tracemalloc.start()
            n = tasks[0](function)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        print_row(name, ours, seconds, ours / seconds, *peaks, 16e-6 * n**2)

    def task(X, y, **options):
        return lambda function: function(X, y, **options) and len(X)

    X = panels(folder)["locus"]
    responses = [cases.planted(X, seed)[0] for seed in range(20)]
    row("locus, beside susie", [task(X, y) for y in responses], np.mean([r.susie(X, y)[0] for y in responses]))
    for name in (workloads := module(folder, "workloads").WORKLOADS):
        problem = module(folder, "scenarios").make(name, 0, workloads)
        seconds = r.lasso(problem.X, problem.y, problem.family)[0]
        row(name, [task(problem.X, problem.y, family=problem.family, groups=problem.groups)], seconds)


PARTS = {sets: 400, cells: 6, discoveries: 16, nulls: 60, tables: 0, speed: 0}


def main():
    parts, parser = {part.__name__: part for part in PARTS}, argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "--problems", type=Path, required=True, help="the folder with real.py, hard.py and scenarios.py"
    )
    parser.add_argument("--runs", type=int)
    args = parser.parse_args()
    with R() as r:
        parts[args.part](r, args.problems.resolve(), args.runs or PARTS[parts[args.part]])


if __name__ == "__main__":
    main()
