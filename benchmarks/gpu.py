"""Each job on a CuPy array and on a PyTorch tensor, beside the same machine's processor."""

from functools import partial

import cupy
import numpy as np
import torch
from scipy.special import expit

import sparsegic as sg
from benchmarks.peers import best_time, print_header, print_row

SHAPES = [(300, 20_000), (2_000, 200_000), (100_000, 2_000), (10_000, 200_000)]
SENDERS = {"CuPy": cupy.asarray, "PyTorch": lambda X: torch.from_numpy(X).cuda()}


def jobs(X, rng):
    """Each gives numbers that must not depend on where X is."""
    eta = X[:, :50:5].astype(float) @ np.full(10, 1.0)
    y, classes, fives = (
        eta + 2 * rng.standard_normal(len(X)),
        rng.random(len(X)) < expit(eta),
        np.arange(X.shape[1]) // 5,
    )
    listed = {
        "select": lambda X: sg.select(X, y).predict(X),
        "select, logistic": lambda X: sg.select(X, classes).coef,
        "select, groups": lambda X: sg.select(X, y, groups=fives).coef,
        "path": lambda X: sg.path(X, y, lambdas=np.geomspace(1, 0.15, 20)).predict(X),
        "posterior": lambda X: sg.posterior(X, y).discoveries(0.01),
        "screen, HOLP": lambda X: np.sort(sg.screen(X, y, method="holp").support[:10]),
    }
    return listed if len(X) <= 2000 else dict(list(listed.items())[:4])


def main():
    print_header("n × p", "job", "seconds on the processor", *(f"{name} ÷ that" for name in SENDERS), "same result")
    for shape in SHAPES:
        X = cupy.random.default_rng(0).standard_normal(shape, np.float32).get()
        sent = [send(X) for send in SENDERS.values()]
        for name, job in jobs(X, np.random.default_rng(0)).items():
            expected, *others = (np.asarray(job(own)) for own in (X, *sent))
            seconds, *on_device = (best_time(partial(job, own), 3, 2) for own in (X, *sent))
            same = all(own.shape == expected.shape and np.allclose(own, expected, 1e-4, 1e-6) for own in others)
            print_row("{:,} × {:,}".format(*shape), name, seconds, *np.divide(on_device, seconds), same)


if __name__ == "__main__":
    main()
