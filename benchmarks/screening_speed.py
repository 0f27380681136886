"""Screeners and the RDD margin, beside the usual ways to compute them."""

import numpy as np
import scipy.linalg
from sklearn.feature_selection import r_regression

import sparsegic as sg
from benchmarks.oracles import direct_margin
from benchmarks.peers import best_time, print_header, print_row
from benchmarks.speed import peak_megabytes


def plain_holp(X, y):
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    return Z.T @ scipy.linalg.solve(Z @ Z.T + 1, y - y.mean(), assume_a="pos")  # the ones fill the constant's direction


def compare(name, ours, theirs, repeats=1):
    ours()
    seconds, other = best_time(ours), repeats * best_time(theirs, budget=2)
    print_row(name, seconds, other, other / seconds, round(peak_megabytes(ours)))


def screeners(n, p):
    data = sg.simulate(n, p, 10)
    X, y = data.X, data.y
    compare(f"HOLP, {n:,} × {p:,}; NumPy and SciPy", lambda: sg.screen(X, y), lambda: plain_holp(X, y))
    compare(f"SIS, {n:,} × {p:,}; `r_regression`", lambda: sg.screen(X, y, "sis"), lambda: r_regression(X, y))
    compare(
        f"forward, 40 steps, {n:,} × {p:,}; 40 × `y @ X`", lambda: sg.screen(X, y, "forward", 40), lambda: y @ X, 40
    )


def main():
    print_header("task; baseline", "seconds", "baseline", "times faster", "extra MB")
    screeners(500, 100_000)
    screeners(2000, 100_000)
    Z = sg.simulate(400, 2000, 0, correlation=0).X
    Phi = np.linalg.pinv(Z) @ Z
    name = "exact RDD margin, p = 2,000, s = 10; direct, from 20 rows"
    compare(name, lambda: sg.diagnostics.rdd_margin(Phi, 10, 1), lambda: direct_margin(Phi, 10, 1, range(20)), 100)


if __name__ == "__main__":
    main()
