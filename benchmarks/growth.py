"""How the time of `select` and `path` grows with the job, beside adelie's default path."""

import argparse
import warnings
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy.special import expit

import sparsegic as sg
from benchmarks.peers import Adelie, best_time, print_header, print_row


def _columns(n, p, effects, width=1):
    """The generator, X, and predictors of variance one."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return rng, X, X[:, :effects] @ rng.choice([-1, 1], (effects, width)) / np.sqrt(effects)


def classes(count):
    rng, X, eta = _columns(1000, 2000, 10, count)
    return X, (2 * eta + rng.gumbel(size=eta.shape)).argmax(axis=1), "multinomial"


def responses(count):
    rng, X, eta = _columns(500, 2000, 10, count)
    return X, eta + rng.standard_normal(eta.shape), "gaussian"


def levels(count):
    rng, X, eta = _columns(5000, 50, 5)
    level = rng.integers(count, size=len(X))
    y = eta[:, 0] + rng.standard_normal(count)[level] + rng.standard_normal(len(X))
    return np.c_[X, np.eye(count)[level, 1:]], y, "gaussian", np.minimum(np.arange(49 + count), 50)


def logistic_effects(count):
    rng, X, eta = _columns(4000, 2000, count)
    return X, (rng.random(len(X)) < expit(4 * eta[:, 0])).astype(float), "binomial"


def effects(count):
    rng, X, eta = _columns(2000, 5000, count)
    return X, 3 * eta[:, 0] + rng.standard_normal(len(X)), "gaussian"


def survival(n):
    rng, X, eta = _columns(n, 2000, 10)
    return X, np.c_[rng.exponential(np.exp(-1.5 * eta[:, 0])), rng.random(n) < 0.7], "cox"


def tied_huber(n, family="huber"):
    rng, X, eta = _columns(n, 500, 5)
    return X, np.maximum(np.round(eta[:, 0] + 0.5 * rng.standard_normal(n)), 0), family


def tied_quantile(n):
    return tied_huber(n, "quantile")


JOBS = {
    classes: (5, 20, 50),
    responses: (10, 100),
    levels: (100, 1000),
    logistic_effects: (10, 100),
    effects: (20, 200),
    survival: (500, 2000),
    tied_huber: (500, 2000),
    tied_quantile: (500, 2000),
}
_TOO_SLOW_FOR_ADELIE = {(classes, 50)}


def case_of(job, size):
    X, y, family, *groups = job(size)
    return SimpleNamespace(X=X, y=y, family=family, groups=groups[0] if groups else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=[job.__name__ for job in JOBS])
    chosen = parser.parse_args().jobs
    warnings.simplefilter("ignore")
    print_header("job", "size", "`select`, seconds", "`path`, seconds", "`select` ÷ adelie", "`path` ÷ adelie")
    with Adelie() as adelie:
        for job, size in ((job, size) for job, sizes in JOBS.items() if job.__name__ in chosen for size in sizes):
            case = case_of(job, size)
            tasks = (
                partial(task, case.X, case.y, family=case.family, groups=case.groups) for task in (sg.select, sg.path)
            )
            seconds = np.array([best_time(task, 3, 3) for task in tasks])
            has_peer = case.family not in ("huber", "quantile") and (job, size) not in _TOO_SLOW_FOR_ADELIE
            ratios = seconds / adelie.run("time", case) if has_peer else ["", ""]
            print_row(job.__name__.replace("_", " "), size, *seconds, *ratios)


if __name__ == "__main__":
    main()
