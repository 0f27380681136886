"""`path` beside adelie, glmnet, celer and skglm, on the same standardized X and the same 50 values of λ."""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import sparsegic as sg
from benchmarks.peers import Adelie, best_time, print_header, print_row
from benchmarks.problems import add_problem_options, speed_problems


def objectives(case, lambdas, fits):
    """`fits` has a row a λ: the intercept, then the coefficients."""
    used = np.flatnonzero(fits[:, 1:].any(axis=0))
    eta = fits[:, :1] + fits[:, 1 + used] @ case.X[:, used].T.astype(float)
    losses = {
        "gaussian": lambda: (case.y - eta) ** 2 / 2,
        "binomial": lambda: np.logaddexp(0, eta) - case.y * eta,
        "poisson": lambda: np.exp(eta) - case.y * eta,
    }
    labels = np.arange(case.X.shape[1]) if case.groups is None else case.groups
    norms = [np.sqrt(np.bincount(labels) * np.bincount(labels, coef**2)).sum() for coef in fits[:, 1:]]
    return losses[case.family]().mean(axis=1) + lambdas * norms


def timed(solve):
    fits = solve()
    return best_time(solve, 5, 1.0), fits


def glmnet(case, lambdas):
    if case.groups is not None or not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("X", case.X.T), ("y", case.y), ("lambdas", lambdas)):
            np.ascontiguousarray(values, float).tofile(Path(folder) / name)
        subprocess.run(["Rscript", Path(__file__).with_name("glmnet_worker.R"), folder, case.family], check=True)
        written = np.fromfile(Path(folder) / "fit")
    return written[0], written[1:].reshape(-1, case.X.shape[1] + 1)


def celer(case, lambdas):
    """It fits an intercept only for least squares, by centring."""
    from celer import celer_path

    if case.family != "gaussian":
        return None
    X, y, options = np.asfortranarray(case.X), (case.y - case.y.mean()).astype(case.X.dtype), {}
    if case.groups is not None:
        sizes = np.bincount(case.groups)
        options = {"groups": sizes.tolist(), "weights": np.sqrt(sizes).astype(X.dtype)}
    seconds, path = timed(partial(celer_path, X, y, "grouplasso" if options else "lasso", alphas=lambdas, **options))
    return seconds, np.column_stack([np.full(len(lambdas), case.y.mean()), path[1].T])


def skglm(case, lambdas):
    from skglm import datafits, penalties, solvers

    if case.groups is not None:  # its group solvers take many times as long as celer's
        return None
    X, y = np.asfortranarray(case.X, float), 2 * case.y - 1 if case.family == "binomial" else case.y
    loss = {"gaussian": datafits.Quadratic, "binomial": datafits.Logistic, "poisson": datafits.Poisson}[case.family]()
    solver = (solvers.AndersonCD if case.family == "gaussian" else solvers.ProxNewton)(fit_intercept=True)

    def solve():
        coef, eta, fits = np.zeros(X.shape[1] + 1), np.zeros(len(y)), []
        for lam in lambdas:
            coef = solver.solve(X, y, loss, penalties.L1(lam), coef, eta)[0]
            fits.append(np.roll(coef, 1))
        return np.array(fits)

    return timed(solve)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_problem_options(parser)
    parser.add_argument("--peers", nargs="*", default=["adelie", "glmnet", "celer", "skglm"])
    parser.add_argument("--tolerance", type=float, default=1e-6, help="ours; the peers keep their defaults")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header("problem", "seconds", *args.peers, "÷ fastest", "objective above the fastest's, at most")
    for name, case in speed_problems(args):
        case = replace(case, X=((case.X - case.X.mean(axis=0)) / case.X.std(axis=0)).astype(case.X.dtype))
        solve = partial(sg.path, case.X, case.y, family=case.family, groups=case.groups, tolerance=args.tolerance)
        lambdas = solve(n_lambdas=1).lambdas * np.geomspace(1, 0.05, 50)
        seconds, path = timed(partial(solve, lambdas=lambdas))
        ours = objectives(case, lambdas, np.column_stack([path.intercepts, path.coefs.toarray()]))
        with Adelie() as adelie:
            peers = {"adelie": adelie.path, "glmnet": glmnet, "celer": celer, "skglm": skglm}
            results = [peers[peer](case, lambdas) for peer in args.peers]
        fastest, fits = min((r for r in results if r and len(r[1]) == len(lambdas)), key=lambda result: result[0])
        excess = float(np.max(ours - objectives(case, lambdas, fits)))
        print_row(
            name, seconds, *(result[0] if result else "" for result in results), seconds / fastest, f"{excess:.0e}"
        )


if __name__ == "__main__":
    main()
