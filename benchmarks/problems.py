"""The problems that the benchmarks run. Some tests borrow them."""

import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

import sparsegic as sg
from sparsegic.simulation import DESIGNS


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    family: str
    groups: np.ndarray | None
    errors: Callable[[np.ndarray], tuple[int, int]]


RECOVERY = {
    "noise": {"s": 0},
    "chain": {"s": 6, "signal": 1.5},
    "chain-0.9": {"s": 4, "correlation": 0.9},
    "many": {"n": 300, "s": 25, "signal": 3.5},
    "blocks": {"design": "blocks", "correlation": 0.8},
    "equicorrelated": {"design": "equicorrelated", "correlation": 0.7, "signal": 2.5},
    "factors": {"design": "factors", "correlation": 0.8, "s": 8, "signal": 4},
    "few-rows": {"n": 70, "s": 3, "signal": 2.5},
    "tall": {"n": 3000, "p": 300, "s": 20, "signal": 0.6},
    "logistic": {"n": 500, "family": "binomial", "design": "blocks", "signal": 2.5},
    "poisson": {"n": 300, "family": "poisson", "design": "factors", "signal": 0.7},
    "groups": {"n": 300, "s": 4, "design": "blocks", "signal": 1.5, "group_sizes": (2, 4, 9)},
    "groups-logistic": {"n": 600, "s": 3, "family": "binomial", "group_sizes": (3,)},
}
SPEED = {
    "small": {"n": 120, "p": 800, "s": 3},
    "wide": {"n": 400, "p": 30_000, "s": 10, "design": "blocks"},
    "factors": {"n": 600, "p": 40_000, "s": 12, "design": "factors", "signal": 3},
    "tall": {"n": 30_000, "p": 700, "s": 25, "signal": 0.7},
    "logistic": {"n": 1500, "p": 15_000, "s": 8, "family": "binomial"},
    "poisson": {"n": 700, "p": 25_000, "s": 6, "family": "poisson", "signal": 0.8},
    "groups": {"n": 700, "p": 30_000, "s": 5, "group_sizes": (3, 8)},
}


def suite(own: dict, folder: Path | None, workloads: bool = False) -> dict[str, Callable[[int], Case]]:
    """Makers of problems by name: our own, or those of a folder with `scenarios.py` and `workloads.py`."""
    if folder is None:
        return {name: partial(own_case, settings) for name, settings in own.items()}
    scenarios = import_file(folder / "scenarios.py")
    grid = import_file(folder / "workloads.py").WORKLOADS if workloads else scenarios.GRID

    def make(name, seed):
        problem = scenarios.make(name, seed, grid)
        return Case(problem.X, problem.y, problem.family, problem.groups, partial(scenarios.errors, problem))

    return {name: partial(make, name) for name in grid}


def add_problem_options(parser):
    parser.add_argument("cells", nargs="*")
    parser.add_argument("--problems", type=Path, help="a folder with scenarios.py and workloads.py")
    parser.add_argument("--random", type=int, metavar="SEED", help="draw a dozen problems in place of the usual ones")


def speed_problems(args):
    makers = suite(SPEED, args.problems, workloads=True) if args.random is None else _random_problems(args.random)
    return ((name, make(0)) for name, make in makers.items() if not args.cells or name in args.cells)


def _random_problems(seed):
    """From 4 to 60 million values, in any shape from tall to very wide."""
    rng, makers = np.random.default_rng(seed), {}

    def make(settings, dtype, order, seed):
        case = own_case(settings, seed)
        return replace(case, X=np.asarray(case.X, dtype, order))

    while len(makers) < 12:
        n, values = int(np.exp(rng.uniform(np.log(150), np.log(20_000)))), np.exp(rng.uniform(np.log(4e6), np.log(6e7)))
        family = rng.choice(["gaussian", "gaussian", "binomial", "poisson"]).item()
        settings = {
            "n": n,
            "p": int(values / n),
            "s": int(rng.integers(2, min(n // 40, 30) + 2)),
            "family": family,
            "design": rng.choice(DESIGNS).item(),
            "correlation": rng.choice([0, 0.3, 0.6, 0.85]).item(),
            "signal": rng.uniform(0.5, 1) if family == "poisson" else rng.uniform(1, 3),
            "group_sizes": (int(rng.integers(2, 7)),) if rng.random() < 0.25 else None,
        }
        dtype, order = rng.choice(["float64", "float64", "float32"]).item(), rng.choice(["C", "F"]).item()
        name = "{n:,} × {p:,}, {family}, {design} {correlation}, s = {s}".format(**settings)
        name += f", groups of {settings['group_sizes'][0]}" if settings["group_sizes"] else ""
        makers[f"{name}, {dtype} {order}"] = partial(make, settings, dtype, order)
    return makers


def own_case(settings, seed):
    problem = sg.simulate(**settings, seed=seed)
    return Case(problem.X, problem.y, problem.family, problem.groups, problem.errors)


def import_file(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    sys.modules[path.stem] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def small_random_problem(seed, most_columns=14):
    """Few, strongly correlated columns with effects near the price, where a greedy search goes wrong."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(30, 150), rng.integers(4, most_columns + 1)
    family = rng.choice(["gaussian", "gaussian", "binomial", "poisson"])
    data = sg.simulate(
        n,
        p,
        rng.integers(0, p // 2 + 2),
        family=family,
        design=rng.choice(["chain", "equicorrelated", "factors"]),
        correlation=rng.choice([0, 0.5, 0.8, 0.95]),
        signal=rng.uniform(0.3, 1.2 if family == "poisson" else 3),
        seed=seed,
    )
    return data.X, data.y, {"family": family, "groups": rng.integers(p, size=p) if rng.random() < 0.3 else None}
