"""The peers, behind the calls that the benchmarks make."""

import json
import math
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

ADELIE_PYTHON = Path(".venv-adelie/bin/python")


def best_time(task, repeats=5, budget=4.0):
    """The least of up to `repeats` timings, stopping once `budget` seconds are spent."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return min(times)


def abess_select(case, wide=False, **options):
    """The columns that abess selects. `wide` tries up to min(n / log n, 40) variables, or a quarter as many groups."""
    from abess import linear

    n = len(case.y)
    if wide:
        options["support_size"] = range(int(min(n / math.log(n), 40) / (1 if case.groups is None else 4)) + 1)
    kind = {
        "binomial": linear.LogisticRegression,
        "poisson": linear.PoissonRegression,
        "negative-binomial": linear.PoissonRegression,
        "gamma": linear.GammaRegression,
        "multinomial": linear.MultinomialRegression,
        "cox": linear.CoxPHSurvivalAnalysis,
    }.get(case.family, linear.LinearRegression)
    coef = kind(group=case.groups, **options).fit(case.X, case.y).coef_
    return np.flatnonzero(coef.reshape(len(coef), -1).any(axis=1))


def skglm_select(case):
    """The columns on skglm's MCP path with the least EBIC, for the losses that it has."""
    from skglm import datafits, penalties, solvers

    X, y, (n, p) = np.asfortranarray(case.X), np.asfortranarray(case.y, float), case.X.shape
    robust = case.family in ("huber", "quantile")
    if robust:
        loss = datafits.Huber(
            1.345 * np.median(abs(y - np.median(y))) / 0.6745 * (1 if case.family == "huber" else 0.5)
        )
    else:
        loss = {"cox": datafits.Cox(use_efron=True), "gamma": datafits.Gamma()}.get(case.family, datafits.Poisson())
    intercept = case.family != "cox"
    kind = solvers.AndersonCD if robust else partial(solvers.ProxNewton, max_iter=8, max_pn_iter=25)  # or it can stall
    solver = kind(fit_intercept=intercept, tol=1e-4)
    loss.initialize(X, y)
    coef, eta, best = np.zeros(p + intercept), np.zeros(n), (np.inf, np.zeros(0, int))
    solve = partial(solver.solve, X, y, loss)
    coef = solve(penalties.L1(1e9), coef, eta)[0]
    gradient = np.clip(y - eta, -loss.delta, loss.delta) / n if robust else loss.raw_grad(y, eta)
    for lam in abs(gradient @ X).max() * np.geomspace(1, 0.03, 40):
        coef = solve(penalties.MCPenalty(lam, 3.0 if robust else 8.0), coef, eta)[0]
        if len(support := np.flatnonzero(coef[:p])) > n / math.log(n):
            break
        misfit = loss.value(y, coef[:p], eta)
        misfit = math.log(misfit) if robust else 2 * misfit
        ebic = n * misfit + len(support) * math.log(n) + 2 * math.log(math.comb(p, len(support)))
        best = min(best, (ebic, support), key=lambda pair: pair[0])
    return best[1]


class Adelie:
    """adelie needs an older NumPy, so it runs in a process and an environment of its own."""

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        command = [ADELIE_PYTHON, Path(__file__).with_name("adelie_worker.py")]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_):
        self._process.communicate()
        self._folder.cleanup()

    def run(self, task, case, **options):
        file = Path(self._folder.name) / "case.npz"
        starts = np.arange(case.X.shape[1]) if case.groups is None else np.unique(case.groups, return_index=True)[1]
        np.savez(file, X=np.asfortranarray(case.X), y=case.y, starts=starts)
        return self._ask(task=task, file=str(file), family=case.family, options=options)

    def path(self, case, lambdas):
        """Seconds, and a row a λ of the intercept and the coefficients."""
        file = Path(self._folder.name) / "fits.npy"
        return self.run("time", case, lambdas=lambdas.tolist(), fits=str(file)), np.load(file)

    def time_to_size(self, matrix, y, size):
        """Seconds for the path on a .bed or sparse .npz file, stopped at `size` columns. Conversion is not timed."""
        np.savez(file := Path(self._folder.name) / "case.npz", y=y)
        options = {"matrix": str(matrix), "size": size}
        return self._ask(task="stopped", file=str(file), family="gaussian", options=options)

    def _ask(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


class R:
    """glmnet and susie, with their defaults, in one process of the Rscript on the path."""

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        command = ["Rscript", Path(__file__).with_name("r_worker.R")]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_):
        self._process.communicate()
        self._folder.cleanup()

    def lasso(self, X, y, family):
        """Seconds, intercepts and coefficients (a row a class), at the least error in ten folds."""
        seconds, answer = self._ask("lasso", X, y, family)
        fits = (np.r_[0, answer] if family == "cox" else answer).reshape(-1, X.shape[1] + 1)
        return seconds, fits[:, 0], fits[:, 1:]

    def path_seconds(self, X, y, family):
        """For glmnet's default path."""
        return self._ask("path", X, y, family)[0]

    def susie(self, X, y, effects=10):
        """Seconds, inclusion probabilities and 95% credible sets."""
        seconds, answer = self._ask("susie", X, y, effects)
        inclusion, *sets = answer.reshape(-1, X.shape[1])
        return seconds, inclusion, [np.flatnonzero(members) for members in sets]

    def _ask(self, task, X, y, setting):
        folder = Path(self._folder.name)
        for name, values in (("X", X), ("y", y)):
            np.asarray(values, float).T.tofile(folder / name)
        print(task, folder, len(X), setting, sep="\t", file=self._process.stdin, flush=True)
        if self._process.stdout.readline() != "done\n":
            raise RuntimeError(f"R failed at {task}")
        answer = np.fromfile(folder / "answer")
        return answer[0], answer[1:]


def print_row(*cells):
    """One row of a Markdown table."""
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
