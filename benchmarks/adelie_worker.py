"""Answers the requests of `peers.Adelie`, one JSON object a line."""

import json
import sys

import adelie
import numpy as np
from peers import best_time


def time_path(X, glm, starts, lambdas=None):
    """Seconds for the default path, or for the given λ, with the better thread count."""
    options = {} if lambdas is None else {"lmda_path": np.array(lambdas), "early_exit": False}

    def fit(threads):
        matrix = adelie.matrix.dense(X, n_threads=threads)
        return adelie.grpnet(matrix, glm, groups=starts, n_threads=threads, progress_bar=False, **options)

    return min(best_time(lambda threads=threads: fit(threads)) for threads in (1, 2))


def cross_validate(X, glm, starts):
    """The columns in the lasso at the λ of least 5-fold error."""
    folds = adelie.cv_grpnet(X, glm, groups=starts, seed=0, min_ratio=0.05, lmda_path_size=40, progress_bar=False)
    return folds.fit(X, glm, groups=starts, progress_bar=False).betas[-1].indices.tolist()


for line in sys.stdin:
    request = json.loads(line)
    with np.load(request["file"]) as case:
        glm = getattr(adelie.glm, request["family"])(case["y"].astype(case["X"].dtype))
        task = {"time": time_path, "select": cross_validate}[request["task"]]
        print(json.dumps(task(case["X"], glm, case["starts"], **request["options"])), flush=True)
