"""Answers the requests of `peers.Adelie`, one JSON object a line."""

import json
import sys
from functools import partial
from pathlib import Path

import adelie
import numpy as np
from peers import best_time
from scipy import sparse


def time_path(X, glm, starts, lambdas=None, fits=None):
    """Seconds for the default path, or for the given λ, with the better thread count."""
    options = {} if lambdas is None else {"lmda_path": np.array(lambdas, X.dtype), "early_exit": False}

    def fit(threads):
        matrix = adelie.matrix.dense(X, n_threads=threads)
        return adelie.grpnet(matrix, glm, groups=starts, n_threads=threads, progress_bar=False, **options)

    if (
        X.dtype == np.float32
        and len((state := fit(2)).lmdas) < len(state.lmda_path)
        and max(state.devs, default=0) < 0.9
    ):
        # Its solver gave up in single precision.
        return time_path(X.astype(float), getattr(adelie.glm, glm.name)(glm.y.astype(float)), starts, lambdas, fits)
    if fits is not None:
        np.save(fits, np.column_stack([(state := fit(2)).intercepts, state.betas.toarray()]).astype(float))
    return min(best_time(lambda threads=threads: fit(threads), 5, 2) for threads in (1, 2))


def cross_validate(X, glm, starts):
    """The columns in the lasso at the λ of least 5-fold error."""
    folds = adelie.cv_grpnet(X, glm, groups=starts, seed=0, min_ratio=0.05, lmda_path_size=40, progress_bar=False)
    return folds.fit(X, glm, groups=starts, progress_bar=False).betas[-1].indices.tolist()


def time_folds(X, glm, starts):
    """Seconds for its own 5-fold cross-validation."""
    return best_time(partial(adelie.cv_grpnet, X, glm, groups=starts, seed=0, progress_bar=False), 3, 2)


def likelihood(family, y):
    if family == "cox":
        return adelie.glm.cox(np.zeros(len(y)), y[:, 0].copy(), y[:, 1].copy())
    if family == "multinomial":
        return adelie.glm.multinomial(np.eye(int(y.max()) + 1)[y.astype(int)])
    return getattr(adelie.glm, family if y.ndim == 1 else "multigaussian")(y)


def time_to_size(glm, matrix, size):
    stored = snp_file(matrix, len(glm.y)) if matrix.endswith(".bed") else sparse.csc_matrix(sparse.load_npz(matrix))
    wrap = adelie.matrix.snp_unphased if matrix.endswith(".bed") else adelie.matrix.sparse

    def fit(X, threads):
        adelie.grpnet(
            X, glm, n_threads=threads, progress_bar=False, exit_cond=lambda state: state.betas[-1].nnz >= size
        )

    return min(best_time(partial(fit, wrap(stored, n_threads=threads), threads)) for threads in (2, 1))


def snp_file(bed, n):
    stored = adelie.io.snp_unphased(converted := bed.removesuffix("bed") + "snpdat")
    if not Path(converted).exists():
        table = np.array([2, -9, 1, 0], np.int8)[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
        calls = table.view(np.int32)[:, 0][np.fromfile(bed, np.uint8, offset=3)].view(np.int8)
        stored.write(np.asfortranarray(calls.reshape(-1, n + -n % 4)[:, :n].T), n_threads=2)
    stored.read()
    return stored


for line in sys.stdin:
    request = json.loads(line)
    with np.load(request["file"]) as file:
        case = dict(file)
    glm = likelihood(request["family"], case.pop("y").astype(case["X"].dtype if "X" in case else float))
    task = {"time": time_path, "folds": time_folds, "select": cross_validate, "stopped": time_to_size}[request["task"]]
    print(json.dumps(task(glm=glm, **case, **request["options"])), flush=True)
