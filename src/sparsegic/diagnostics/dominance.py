"""Restricted diagonal dominance (RDD) of a screening matrix Φ = AX, computed exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic._jit import kernel
from sparsegic._memory import format_bytes
from sparsegic._threads import own_threads, parallel_map
from sparsegic.data.options import whole_number
from sparsegic.data.vectors import as_numbers
from sparsegic.errors import InputError

MAX_COLUMNS = 10_000
_DEPTH = 256  # of each row's sorted entries


@dataclass(frozen=True)
class Dominance:
    """The margin, and where it is attained: Φᵢᵢ + e Φₖᵢ − ρ Σ |Φᵢⱼ + e Φₖⱼ| over j in `others`."""

    margin: float
    true: int
    """i, the true variable that is hardest to keep ahead."""
    rival: int
    """k, the irrelevant one that comes closest."""
    sign: int
    others: Ints
    crowding: float
    """The sum over `others`."""


def rdd_margin(Phi: Any, s: int, rho: float) -> float:
    """Positive exactly when, without noise, the screener ranks every true variable first and with the right sign.

    That is for all coefficients with at most s non-zeros, whose sizes differ by a factor of at most ρ.
    """
    return rdd(Phi, s, rho).margin


def rdd(Phi: Any, s: int, rho: float) -> Dominance:
    """The margin with the pair and the set that attain it."""
    return Rows(Phi).dominance(s, rho)


def largest_sparsity(Phi: Any, rho: float = 1.0) -> int:
    """The largest s with a positive margin, or 0."""
    return Rows(Phi).largest_sparsity(rho)


def largest_ratio(Phi: Any, s: int) -> float | None:
    """The ρ below which the margin is positive, or None if it is not even at ρ = 1."""
    return Rows(Phi).largest_ratio(s)


def check_signal(s: int, rho: float) -> int:
    if not 1 <= rho < np.inf:
        raise InputError(f"rho is the ratio of the largest coefficient to the smallest, at least 1, not {rho}")
    return whole_number(s, "s", 1)


def at_pair(own: Floats, rival: Floats, i: int, k: int, s: int, rho: float) -> Dominance:
    """The lesser of the two signs' margins, given rows i and k of Φ."""
    results = []
    for sign in (1, -1):
        sizes = np.abs(own + sign * rival)
        sizes[[i, k]] = -np.inf
        others = np.sort(largest(sizes, s - 1))
        crowding = float(sizes[others].sum())
        results.append(Dominance(float(own[i] + sign * rival[i]) - rho * crowding, i, k, sign, others, crowding))
    return min(results, key=lambda result: result.margin)


class Rows:
    """Φ with each row's largest off-diagonal entries sorted, which bound most pairs away from the minimum."""

    def __init__(self, Phi: Any) -> None:
        shape = np.shape(Phi)
        if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2:
            raise InputError(f"Phi must be a square matrix of at least two rows, not of shape {shape}")
        if shape[0] > MAX_COLUMNS:
            raise InputError(
                f"the exact margin of {shape[0]:,} columns would need about "
                f"{format_bytes(24 * shape[0] ** 2)}, and it is limited to {MAX_COLUMNS:,} columns; use "
                "`certify` for bounds"
            )
        self.Phi = np.ascontiguousarray(as_numbers(np.asarray(Phi), "Phi"))
        sizes, depth = -np.abs(self.Phi), min(_DEPTH, shape[0] - 1)
        np.fill_diagonal(sizes, np.inf)
        order = np.argpartition(sizes, depth - 1, axis=1)[:, :depth]
        self.order = np.take_along_axis(order, np.take_along_axis(sizes, order, 1).argsort(axis=1), 1)
        self.sizes = -np.take_along_axis(sizes, self.order, 1)

    @own_threads()
    def dominance(self, s: int, rho: float) -> Dominance:
        p = len(self.Phi)
        count = min(check_signal(s, rho) - 1, p - 2)
        totals = self.sizes[:, :count].sum(axis=1) + max(count - self.sizes.shape[1], 0) * self.sizes[:, -1]
        # The most crowded rows go first, so that a good bound is known early.
        ranked = np.argsort(self.Phi.diagonal() - self.sizes[:, 0] - rho * totals)
        found = [(np.inf, 0, 1)]

        def search(positions: range) -> None:
            bound = min(found)[0]
            found.append(
                _search(
                    self.Phi,
                    self.order,
                    self.sizes,
                    totals,
                    ranked,
                    positions.start,
                    positions.stop,
                    count,
                    float(rho),
                    bound,
                )
            )

        search(range(2))
        parallel_map(search, [range(first, min(first + 32, p)) for first in range(2, p, 32)])
        _, i, k = min(found)
        return at_pair(self.Phi[i], self.Phi[k], i, k, s, rho)

    def largest_sparsity(self, rho: float) -> int:
        low, high = 0, len(self.Phi)  # the margin falls with s, and no variable is irrelevant at s = p
        while high - low > 1:
            middle = min(2 * low + 1, (low + high) // 2)
            low, high = (middle, high) if self.dominance(middle, rho).margin > 0 else (low, middle)
        return low

    def largest_ratio(self, s: int) -> float | None:
        worst, rho = self.dominance(s, 1.0), 1.0
        if worst.margin <= 0:
            return None
        if worst.crowding == 0 and self.dominance(s, 1e12).crowding == 0:
            return np.inf
        # Newton's method on a concave, piecewise linear function ends in a few steps.
        while abs(worst.margin) > 1e-12 * rho * worst.crowding:
            rho = rho + worst.margin / worst.crowding if worst.crowding else 2 * rho
            worst = self.dominance(s, rho)
        return rho


@kernel
def _search(
    Phi: Floats,
    order: Ints,
    sizes: Floats,
    totals: Floats,
    ranked: Ints,
    first: int,
    last: int,
    count: int,
    rho: float,
    best: float,
) -> tuple[float, int, int]:
    """The least margin below `best` among pairs whose earlier row is at one of these positions of `ranked`."""
    result, top = (np.inf, 0, 1), np.empty(max(count, 1))
    for position in range(first, last):
        i = ranked[position]
        own = Phi[i]
        for k in ranked[position + 1 :]:
            other = Phi[k]
            lead = min(own[i] - abs(other[i]), other[k] - abs(own[k]))
            bound, depth = totals[i] + totals[k], 16
            while lead - rho * bound < best and depth <= order.shape[1]:
                # No entry outside the two rows' leading ones exceeds `level`.
                level, excess = sizes[i, depth - 1] + sizes[k, depth - 1], 0.0
                for j in range(depth):
                    a, b = order[i, j], order[k, j]
                    excess += max(sizes[i, j] + abs(other[a]) - level, 0.0) * (a != k)
                    excess += max(sizes[k, j] + abs(own[b]) - level, 0.0) * (b != i)
                bound, depth = count * level + excess, 2 * depth
            if lead - rho * bound >= best:
                continue
            for sign in (1.0, -1.0):
                for j in range(len(top)):
                    top[j] = 0.0
                least = 0.0 if count else np.inf
                for j in range(len(own)):
                    size = abs(own[j] + sign * other[j])
                    if size > least and j != i and j != k:
                        place = 0
                        while place + 1 < count and top[place + 1] < size:
                            top[place] = top[place + 1]
                            place += 1
                        top[place] = size
                        least = top[0]
                crowding = 0.0
                for size in top:
                    crowding += size
                for a, b in ((i, k), (k, i)):
                    margin = Phi[a, a] + sign * Phi[b, a] - rho * crowding
                    if margin < best:
                        best, result = margin, (margin, a, b)
    return result
