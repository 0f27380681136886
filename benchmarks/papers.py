"""Both papers' claims, by simulation. Prints the tables of docs/papers.md and redraws its figures."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from sklearn.model_selection import KFold

import sparsegic as sg
from benchmarks.matrix_problems import planted, trace_problem
from benchmarks.oracles import strongly_consistent
from benchmarks.peers import print_header, print_row


def table(title, xs, curves, axes, x_label, y_label):
    """Print curves as a table, and draw them."""
    print(f"\n{title}\n")
    print_header(x_label, *xs)
    for (name, values), marker in zip(curves.items(), "osv^DPX*", strict=False):
        print_row(name, *map(float, values))
        axes.plot(xs, values, marker=marker, label=name, alpha=0.8)
    axes.set(title=title, xlabel=x_label, ylabel=y_label, xscale="log")
    axes.minorticks_off()
    axes.set_xticks(xs, map(str, xs))
    axes.legend(fontsize=8)


def dominance(rng):
    outcomes = []
    for _ in range(500):
        Phi, s, rho = (
            np.eye(6) + rng.uniform(0.02, 0.2) * rng.standard_normal((6, 6)),
            rng.integers(1, 4),
            rng.uniform(1, 3),
        )
        outcomes.append((sg.diagnostics.rdd_margin(Phi, s, rho) > 0, strongly_consistent(Phi, s, rho)))
    dominant, consistent = np.array(outcomes).T
    print(
        f"RDD and brute force agree on {np.sum(dominant == consistent)} of 500 matrices; "
        f"{consistent.sum()} are consistent."
    )


def holp_where_sis_fails(rng, runs, axes):
    sizes, curves = [50, 100, 200, 400, 800], {}
    for n in sizes:
        outcomes = {}
        for tails in ("normal", "t(3)") * runs:
            X = sg.simulate(n, 1000, 0, design="factors", correlation=0.8, seed=rng.integers(10**6)).X
            X /= np.sqrt(rng.chisquare(3, (n, 1)) / 3) if tails != "normal" else 1
            y = X[:, :5].sum(axis=1) + 0.3 * rng.standard_normal(n)
            for method in ("holp", "sis"):
                found = set(sg.screen(X, y, method, 5).support) == set(range(5))
                outcomes.setdefault(f"{method.upper()}, {tails} rows", []).append(found)
            holds = sg.diagnostics.check_support(X, range(5), method="sis").irrepresentable < 1
            outcomes.setdefault("irrepresentable condition holds", []).append(holds)
        for name, values in outcomes.items():
            curves.setdefault(name, []).append(np.mean(values))
    table("The true five rank first, p = 1,000", sizes, curves, axes, "n", "share of runs")


def holp_entries(rng, axes):
    sizes, curves = [25, 50, 100, 200, 400], {}
    for design, correlation in [("chain", 0.0), ("equicorrelated", 0.5), ("chain", 0.5)]:
        for n in sizes:
            X = sg.simulate(n, 2000, 0, design=design, correlation=correlation, seed=rng.integers(10**6)).X
            Phi = np.linalg.pinv(X) @ X
            name = f"{design} {correlation}" if correlation else "independent"
            curves.setdefault(f"least diagonal ÷ (n/p), {name}", []).append(Phi.diagonal().min() * 2000 / n)
            off = Phi[np.triu_indices(2000, 1)]
            curves.setdefault(f"largest off-diagonal ÷ (√n/p), {name}", []).append(
                np.abs(off).max() * 2000 / np.sqrt(n)
            )
    table("HOLP's entries, p = 2,000", sizes, curves, axes, "n", "ratio")
    axes.set_ylim(0, None)


def rows_for_screening(rng, runs, axes):
    def enough(n, p, s, rho, noise, method):
        hits = 0
        for _ in range(runs):
            X = rng.standard_normal((n, p), np.float32)
            y = X[:, :s] @ np.r_[1, np.full(s - 1, rho)] + noise * rng.standard_normal(n)
            hits += set(sg.screen(X, y, method, s).support) == set(range(s))
        return hits >= 0.8 * runs

    settings = [(500, 2, 1, 0.5), (2000, 2, 1, 2), (1000, 5, 1, 0.5), (2000, 3, 2, 1), (1000, 4, 2, 3)]
    bounds, curves = [round((rho * s + noise) ** 2 * np.log(p)) for p, s, rho, noise in settings], {}
    for method in ("sis", "holp"):
        grids = [np.geomspace(bound / 4, 8 * bound, 16).astype(int) for bound in bounds]
        needed = [
            next(n for n in grid if enough(n, *setting, method)) for grid, setting in zip(grids, settings, strict=True)
        ]
        curves[method.upper()] = needed
    table(
        "Rows for strong consistency in 80% of runs",
        bounds,
        curves | {"the bound's order": bounds},
        axes,
        "(ρs + σ/τ)² log p",
        "n",
    )


def cross_validated(X, y, **options):
    """The coefficients at the λ of least five-fold error."""
    path, errors = sg.path(X, y, n_lambdas=20, min_ratio=0.02, tolerance=1e-3, **options), 0
    for train, test in KFold(5).split(y):
        fold = sg.path(X[train], y[train], lambdas=path.lambdas, tolerance=1e-3, **options)
        errors += np.sum(
            (fold.coefs @ X[test].reshape(len(test), -1).T + fold.intercepts[:, None] - y[test]) ** 2, axis=1
        )
    return path.coef(np.argmin(errors))


def group_consistency(rng, runs, axes):
    sizes, curves = [50, 100, 200, 800, 3200], {}
    searches = {
        "default, path": {"search": "path"},
        "default, exhaustive": {"search": "exhaustive"},
        "paper's GIC, path": {"search": "path", "criterion": lambda n, G, m: (m + np.log(G)) * np.log(n) / (2 * n)},
        "AIC": {"criterion": "aic"},
        "BIC": {"criterion": "bic"},
    }
    for n in sizes:
        outcomes = []
        for _ in range(runs):
            data = sg.simulate(n, 20, 3, signal=0.8, group_sizes=(2,), seed=rng.integers(10**6))
            wide = np.c_[data.X, rng.standard_normal((n, 980))], np.arange(1000) // 2
            supports = [
                sg.select(data.X, data.y, groups=data.groups, **options).support for options in searches.values()
            ]
            supports.append(np.flatnonzero(cross_validated(data.X, data.y, groups=data.groups)))
            supports += [
                sg.select(wide[0], data.y, groups=wide[1], search="path", criterion=c).support
                for c in ("default", "bic")
            ]
            outcomes.append([np.array_equal(support, data.support) for support in supports])
        names = [*searches, "cross-validation", "default, path, 500 groups", "BIC, path, 500 groups"]
        for name, share in zip(names, np.mean(outcomes, axis=0), strict=True):
            curves.setdefault(name, []).append(share)
    table("Exactly the 3 true groups of 10", sizes, curves, axes, "n", "share of runs")


def rank_consistency(rng, runs, axes):
    sizes, curves = [100, 200, 400, 800, 3200], {}
    searches = {
        "default, path": {"search": "path"},
        "default, best of each rank": {},
        "paper's GIC, path": {"search": "path", "criterion": lambda n, p1, p2: (p1 + p2) * np.log(n) / (4 * n)},
        "AIC": {"criterion": "aic"},
        "BIC": {"criterion": "bic"},
    }
    for n in sizes:
        ranks = []
        for _ in range(runs):
            X, y = trace_problem(rng, n, 0.5 * planted(rng, (10, 10), "low-rank", 2))
            ranks.append([sg.select(X, y, structure="low-rank", **options).rank for options in searches.values()])
            ranks[-1].append(np.linalg.matrix_rank(cross_validated(X, y), 1e-8))
        for name, share in zip([*searches, "cross-validation"], np.mean(np.equal(ranks, 2), axis=0), strict=True):
            curves.setdefault(name, []).append(share)
    table("Exactly rank 2 of 10 × 10", sizes, curves, axes, "n", "share of runs")


def group_price(rng, runs, axes):
    sizes, labels, curves = [100, 200, 300, 450, 700], np.arange(2000) // 10, {}
    for n in sizes:
        outcomes = []
        for _ in range(runs):
            X = stats.zscore(rng.standard_normal((n, 2000)))
            y = 0.13 * X[:, :10].sum(axis=1) + rng.standard_normal(n)
            per_variable = {"groups": labels, "criterion": "ricc"}
            outcomes.append(
                [(sg.select(X, y, **options).support < 10).any() for options in ({"groups": labels}, {}, per_variable)]
            )
        for name, share in zip(
            ["group price", "single variables", "group at 10 variables' price"], np.mean(outcomes, axis=0), strict=True
        ):
            curves.setdefault(name, []).append(share)
    table("A group of 10 weak effects is detected", sizes, curves, axes, "n", "share of runs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--figures", type=Path, default=Path("docs/figures"))
    args, rng = parser.parse_args(), np.random.default_rng(0)
    figures = {name: Figure((13, 4), layout="constrained") for name in ("screening", "criterion")}
    (first, second, third), criterion_axes = (figure.subplots(1, 3) for figure in figures.values())
    dominance(rng)
    holp_where_sis_fails(rng, args.runs, first)
    rows_for_screening(rng, args.runs // 2, second)
    holp_entries(rng, third)
    for claim, axes in zip((group_consistency, rank_consistency, group_price), criterion_axes, strict=True):
        claim(rng, args.runs, axes)
    for name, figure in figures.items():
        figure.savefig(args.figures / f"{name}.png", dpi=90)


if __name__ == "__main__":
    main()
