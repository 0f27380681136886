"""The peers, behind the calls that the benchmarks make."""

import json
import math
import subprocess
import tempfile
import time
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
        "gaussian": linear.LinearRegression,
        "binomial": linear.LogisticRegression,
        "poisson": linear.PoissonRegression,
    }
    return np.flatnonzero(kind[case.family](group=case.groups, **options).fit(case.X, case.y).coef_)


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

    def time_to_size(self, matrix, y, size):
        """Seconds for the path on a .bed or sparse .npz file, stopped at `size` columns. Conversion is not timed."""
        np.savez(file := Path(self._folder.name) / "case.npz", y=y)
        options = {"matrix": str(matrix), "size": size}
        return self._ask(task="stopped", file=str(file), family="gaussian", options=options)

    def _ask(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def print_row(*cells):
    """One row of a Markdown table."""
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
