"""One pass over X that finds the curves and interactions worth a place in the pool. No product is ever formed.

Gains are rough, since a term is adjusted only for its parents. A row's variance is the mean of what the model says and
of its squared residual, so that a few far rows do not fill the list.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints, largest, positions_in, starts_of
from sparsegic._jit import kernel
from sparsegic._linalg import cholesky
from sparsegic.design.base import GATHER_VALUES, whole_runs
from sparsegic.losses import Local
from sparsegic.solvers import Problem
from sparsegic.terms.hierarchy import NONE
from sparsegic.terms.splines import knots_of, spline_basis

WIDEST_TERM = 50
"""The most columns that an interaction of text columns may have."""
_REDUNDANT = 1e-9


class Variables(NamedTuple):
    """Runs of columns, and what each may be part of."""

    columns: Ints
    starts: Ints
    smooth: Bools
    paired: Bools
    partners: Bools
    entry_prices: Floats
    """What each would add to the price of a term. That is zero for the model's own, which are the parents."""


class _Scan(NamedTuple):
    variables: Variables
    residual: Floats
    """Scaled so that its product with a column of variance one is a z-score."""
    shares: Floats
    """Each row's share of the residual's variance."""
    frequency: Floats
    parents: Ints
    parent_block: Floats
    prices: Floats
    """By size, for curves and for interactions."""
    most: int


def scan_terms(
    problem: Problem, local: Local, variables: Variables, prices: Floats, count: int
) -> list[tuple[int, int]]:
    """The most promising terms, best first: two rising numbers of variables for a pair, or NONE and one for a curve."""
    squares = np.mean(local.residual**2, axis=0) / problem.loss.frequency
    variances = squares + local.curvature * squares.sum() / local.curvature.sum()
    shares, residual = variances / variances.sum(), local.residual / np.sqrt(squares.sum())
    parents = np.flatnonzero((variables.entry_prices == 0) & variables.partners)
    if not len(parents) and not variables.smooth.any():
        return []
    block = _standardized(problem.columns.gather(variables.columns[positions_in(variables.starts, parents)]), shares)
    scan = _Scan(variables, residual, shares, problem.loss.frequency, parents, block, prices, 2 * count)
    pieces = whole_runs(variables.starts, max(GATHER_VALUES // max(len(shares), 4 * len(block)), 16))
    merits, *pairs = problem.columns.fold(
        partial(_best_of, scan), partial(_merge, scan.most), variables.columns, pieces
    )
    listed = np.sort(np.array(pairs, np.int64).T[largest(merits, scan.most)], axis=1)
    return list(dict.fromkeys(map(tuple, listed.tolist())))[:count]


def _merge(count: int, parts: list[Floats]) -> Floats:
    joined = np.hstack(parts)
    return joined[:, largest(joined[0], count)]


def _best_of(scan: _Scan, block: Floats, piece: slice) -> Floats:
    """Three rows: merits, and the two variables of each term."""
    variables = scan.variables
    own = np.arange(*variables.starts.searchsorted([piece.start, piece.stop]))
    firsts, sizes = variables.starts[own] - piece.start, np.diff(variables.starts[own[0] : own[-1] + 2])
    gains, widths = np.zeros((1 + len(scan.parents), len(own))), np.zeros((1 + len(scan.parents), len(own)), np.int64)
    block = _standardized(block, scan.shares)
    scores = scan.residual @ block.T
    if (smooth := variables.smooth[own]).any():
        curved = block if len(block) == smooth.sum() else block[firsts[smooth]]
        knots = np.ascontiguousarray(knots_of(curved, scan.frequency))
        gains[0, smooth], widths[0, smooth] = _curve_gains(curved, knots, scan.residual, scan.shares)
    if len(scan.parents):
        parent_sizes = variables.starts[scan.parents + 1] - variables.starts[scan.parents]
        by_parent = np.add.reduceat(_product_gains(scan, block, scores), starts_of(parent_sizes)[:-1])
        gains[1:] = np.add.reduceat(by_parent, firsts, axis=1)
        allowed = np.where(variables.paired[scan.parents, None], variables.partners[own], variables.paired[own])
        allowed &= (scan.parents[:, None] != own) & (gains[1:] > 0)
        widths[1:] = np.outer(parent_sizes, sizes) * allowed
    widths[widths > WIDEST_TERM] = 0
    prices = np.vstack([scan.prices[0, widths[:1]], scan.prices[1, widths[1:]]]) + variables.entry_prices[own]
    # Square roots of χ² variables have one spread, whatever the terms' sizes.
    merits = (np.sqrt(gains + np.add.reduceat(np.sum(scores**2, axis=0), firsts)) - np.sqrt(prices)).ravel()
    rows, places = np.divmod(best := largest(merits, scan.most), len(own))
    return np.array([merits[best], np.r_[NONE, scan.parents][rows], own[places]])


def _standardized(block: Floats, shares: Floats) -> Floats:
    block -= (block @ shares)[:, None]
    block /= np.sqrt(np.einsum("ij,ij,j->i", block, block, shares) + 1e-300)[:, None]
    return block


def _product_gains(scan: _Scan, block: Floats, scores: Floats) -> Floats:
    """For a parent column a and a column b, what ab gains beside 1, a and b. The residual is orthogonal to a."""
    parents = scan.parent_block
    powers = np.vstack([parents, parents**2]) * scan.shares
    (ab, aab), (abb, aabb) = (np.split(powers @ own.T, 2) for own in (block, block**2))
    distinct = np.maximum(1 - ab**2, _REDUNDANT)
    on_b = (abb - ab * aab) / distinct
    variances = aabb - ab**2 - aab**2 - on_b**2 * distinct
    squares = sum(
        (parents * own @ block.T - on_b * score) ** 2 for own, score in zip(scan.residual, scores, strict=True)
    )
    return squares / np.where(variances > 1e3 * _REDUNDANT * aabb, variances, np.inf)


@kernel
def _curve_gains(block: Floats, knots: Floats, residual: Floats, shares: Floats) -> tuple[Floats, Ints]:
    """What each column's curve gains beside its line, and how many columns the curve has."""
    most, n = knots.shape[1], block.shape[1]
    gains, widths = np.zeros(len(block)), np.zeros(len(block), np.int64)
    basis, gram, distinct, solved = np.empty((most, n)), np.empty((most, most)), np.empty(most), np.empty(most)
    for j in range(len(block)):
        size = 0
        for knot in knots[j]:
            if size == 0 or knot > distinct[size - 1] + _REDUNDANT:
                distinct[size], size = knot, size + 1
        if size < 3:
            continue
        spline_basis(block[j], distinct[:size], basis)
        for a in range(size):
            for b in range(a + 1):
                total = 0.0
                for i in range(n):
                    total += shares[i] * basis[a, i] * basis[b, i]
                gram[a, b] = total
            solved[a] = _REDUNDANT * gram[a, a]
        widths[j] = max(cholesky(gram, size, solved) - 2, 0)
        for r in range(len(residual)):
            for a in range(size):
                total = 0.0
                for i in range(n):
                    total += residual[r, i] * basis[a, i]
                for b in range(a):
                    total -= gram[a, b] * solved[b]
                solved[a] = total * gram[a, a]
                gains[j] += solved[a] ** 2 * (a > 1)
    return gains, widths
