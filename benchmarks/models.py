"""Recovery, false selections and speed for the further families, overlapping groups and graphs, beside the peers."""

import argparse
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import sparsegic as sg
from benchmarks.peers import abess_select, best_time, print_header, print_row, skglm_select
from benchmarks.problems import RECOVERY, Case, own_case, suite

FAMILIES = {
    "cox": {"n": 300, "signal": 1.3},
    "multinomial": {"n": 300, "signal": 1.5},
    "negative-binomial": {"n": 250, "signal": 0.9},
    "gamma": {"n": 200, "signal": 0.8},
    "huber": {"n": 200, "signal": 1.6},
    "quantile": {"n": 200, "signal": 1.7},
}
CELLS = {"independent": {"correlation": 0}, "correlated": {"design": "blocks", "correlation": 0.7}}


def pathways(seed, s=3, correlation=0.0):
    """300 groups of 5 to 15 among 1,500 columns, each column in two groups on average. Errors count groups."""
    rng = np.random.default_rng(seed)
    X = sg.simulate(300, 1500, 0, design="blocks", correlation=correlation, seed=seed).X
    groups = [np.sort(rng.choice(1500, rng.integers(5, 16), replace=False)) for _ in range(300)]
    groups += [[j] for j in np.setdiff1d(np.arange(1500), np.concatenate(groups))]
    true = rng.choice(300, s, replace=False).tolist()
    if s:  # the second true group shares columns with the first
        true[1] = next(k for k in range(300) if k not in true and np.isin(groups[k], groups[true[0]]).any())
    eta = sum(X[:, groups[k]] @ rng.choice([-0.6, 0.6], len(groups[k])) / np.sqrt(len(groups[k])) for k in true)
    return X, eta + rng.standard_normal(300), groups, {str(k) for k in true}


def pathway_errors(seed, peers, **settings):
    X, y, groups, true = pathways(seed, **settings)
    found = [{unit.name for unit in sg.select(X, y, groups=groups).units}]
    labels = np.arange(len(groups)).repeat(list(map(len, groups)))
    for wide in (False, True) if peers else ():  # abess is given a copy of a column for each of its groups
        chosen = abess_select(Case(X[:, np.concatenate(groups)], y, "gaussian", labels, None), wide)
        found.append(set(map(str, labels[chosen])))
    return [len(names ^ true) for names in found]


def graph_data(seed, n=400, p=100, kind="chain"):
    """Rows from a precision matrix, and its edges."""
    rng, upper = np.random.default_rng(seed), np.zeros((p, p))
    if kind == "chain":
        upper[np.arange(p - 1), np.arange(1, p)] = -0.45
    elif kind == "random":
        upper = np.triu(rng.random((p, p)) < 2 / p, 1) * rng.choice([-0.35, 0.35], (p, p))
    precision = upper + upper.T
    precision += np.eye(p) * max(1, 0.1 - np.linalg.eigvalsh(precision)[0])
    return rng.standard_normal((n, p)) @ np.linalg.cholesky(np.linalg.inv(precision)).T, upper != 0


def graphical_lasso(X, jobs=None):
    from sklearn.covariance import GraphicalLassoCV

    return GraphicalLassoCV(n_jobs=jobs).fit(X / X.std(axis=0)).precision_ != 0


def graph_errors(seed, peers, **settings):
    X, true = graph_data(seed, **settings)
    found = [sg.select_graph(X).adjacency, *([graphical_lasso(X)] if peers else [])]
    return [np.count_nonzero(np.triu(edges, 1) != true) for edges in found]


def family_errors(seed, peers, **settings):
    case = own_case(settings, seed)
    methods = [lambda case: sg.select(case.X, case.y, family=case.family).support]
    if peers:
        methods += [abess_select, partial(abess_select, wide=True)] + [skglm_select] * (case.family != "multinomial")
    return [sum(case.errors(method(case))) for method in methods]


def cells():
    """For each model, a null cell and two signal cells, as functions of a seed and of whether to run the peers."""
    table = {}
    for family, size in FAMILIES.items():
        errors = partial(family_errors, family=family, p=2000, **size)
        table[family] = {"null": partial(errors, s=0)} | {name: partial(errors, **own) for name, own in CELLS.items()}
    table["overlapping groups"] = {
        "null": partial(pathway_errors, s=0),
        "independent": pathway_errors,
        "correlated": partial(pathway_errors, correlation=0.7),
    }
    table["graph"] = {kind: partial(graph_errors, kind=kind) for kind in ("null", "random", "chain")}
    return table


def nulls(models, args):
    print_header("nothing is relevant", "runs that select anything")
    rates = []
    for name, own in models.items():
        rates.append(np.mean([own["null"](seed, False)[0] > 0 for seed in range(args.runs)]))
        print_row(name, f"{rates[-1]:.1%}")
    print_row("**pooled**", f"**{np.mean(rates):.1%}**")


def signals(models, args):
    print_header("model", "cell", "sparsegic", "÷ best peer", "peers: abess, abess wide, skglm; or `GraphicalLassoCV`")
    for name, own in models.items():
        for cell, errors in list(own.items())[1:]:
            ours, *theirs = np.mean([errors(seed, not args.no_peers) for seed in range(args.seeds)], axis=0)
            ratio = f"{ours / min(theirs):.2f}" if theirs and min(theirs) else ""
            print_row(name, cell, f"{ours:.2f}", ratio, ", ".join(f"{mean:.2f}" for mean in theirs))


def heavy_tails(_, args):
    make = suite(RECOVERY, args.problems)["heavy-tails"] if args.problems else partial(own_case, {"family": "huber"})
    print_header("heavy tails", "errors, seeds 0–29", "seeds 0–199")
    for family in ("gaussian", "huber"):
        cases = (replace(make(seed), family=family) for seed in range(200))
        errors = [sum(case.errors(sg.select(case.X, case.y, family=family).support)) for case in cases]
        print_row(family, float(np.mean(errors[:30])), float(np.mean(errors)))


def speed(*_):
    print_header("task", "seconds", "peer", "times faster")
    for family in ("multinomial", "cox"):
        case = own_case({"n": 500, "p": 20_000, "s": 8, "family": family}, 0)
        ours = best_time(partial(sg.select, case.X, case.y, family=family))
        settings = [{"path_type": search, "thread": threads} for search in ("gs", "seq") for threads in (1, 2)]
        theirs = min(best_time(partial(abess_select, case, **options), 1) for options in settings)
        print_row(f"{family}, 500 × 20,000; abess", ours, theirs, theirs / ours)
    X, _ = graph_data(0, 1000, 500, "random")
    ours, theirs = best_time(partial(sg.select_graph, X), 2), best_time(partial(graphical_lasso, X, 2), 1)
    print_row("graph, 1,000 × 500; `GraphicalLassoCV`", ours, theirs, theirs / ours)


def main():
    parts = {"nulls": nulls, "signals": signals, "heavy-tails": heavy_tails, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--only", nargs="*", help="the models to run")
    parser.add_argument("--problems", type=Path, help="a folder with scenarios.py, for its heavy-tails cell")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn of slow convergence
    for name in args.parts or parts:
        parts[name]({model: own for model, own in cells().items() if not args.only or model in args.only}, args)
        print()


if __name__ == "__main__":
    main()
