"""Kernels that move among models of a quadratic loss with the sweep operator.

Only the rows of the swept matrix that belong to the responses and to the model are stored, with each unit's diagonal
block. Adding or dropping a column then costs (model size) × (pool size), and so does scoring every single move.
"""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic._jit import inner_kernel, lean_kernel
from sparsegic._linalg import COLLINEAR, cholesky

SWEPT, UNITS, COLUMNS = range(3)
RSS, COST, FLOOR = range(3)
ALL = 0
_IMPROVEMENT = 1e-6
_DISTINCT = 1e-6  # the share of its variance that a column must keep beside its partner


class State(NamedTuple):
    """A model's value is scale·RSS or scale·log RSS, plus (its units' costs − rebates) × growth[its columns]."""

    gram: Floats
    starts: Ints
    offsets: Ints
    costs: Floats
    growth: Floats
    rebate: float
    """For each of the model's columns that the others explain."""
    scale: float
    logarithmic: bool
    n_responses: int
    table: Floats
    """The responses' rows (scores, or coefficients where swept), then a row a swept column."""
    blocks: Floats
    place: Ints
    """Each column's row in the table, or −1."""
    swept: Ints
    """The column in each row of the table."""
    member: Bools
    counts: Ints
    totals: Floats
    best_values: Floats
    """The best value seen for each number of units, which is capped by this array's length."""
    best_members: Bools
    pivot: Floats
    small: Floats


class Swept(NamedTuple):
    """The part of a `State` that a pivot needs. The sampler has only this."""

    starts: Ints
    offsets: Ints
    n_responses: int
    table: Floats
    blocks: Floats
    place: Ints
    swept: Ints
    member: Bools
    counts: Ints
    totals: Floats
    pivot: Floats


@inner_kernel
def pivot_on(s: State | Swept, products: Floats, column: int, tolerance: float, ridge: float) -> None:
    """Sweep a column in, unless it is collinear with the model, or out. While it is in, its diagonal has the ridge.

    `products` is its row of the Gram matrix, which only its entry needs.
    """
    table, pivot, place, swept, blocks = s.table, s.pivot, s.place, s.swept, s.blocks
    width, last = len(pivot), s.n_responses + s.counts[SWEPT]
    entering = place[column] < 0
    source = products if entering else table[place[column]]
    for j in range(width):
        pivot[j] = source[j]
    if entering:
        for row in range(s.n_responses, last):
            factor = source[swept[row]]
            for j in range(width):
                pivot[j] -= factor * table[row, j]
        for row in range(s.n_responses, last):
            pivot[swept[row]] = table[row, column]
        pivot[column] += ridge
        if not pivot[column] > tolerance * source[column]:
            return
    else:
        last -= 1
        hole = place[column]
        for j in range(width):
            table[hole, j] = table[last, j]
        swept[hole] = swept[last]
        place[swept[hole]] = hole
        place[column] = -1
    inverse = 1 / pivot[column]
    sign = 1.0 if entering else -1.0
    for row in range(last):
        factor = table[row, column] * inverse
        if row < s.n_responses:
            s.totals[RSS] -= factor * table[row, column]
        for j in range(width):
            table[row, j] -= factor * pivot[j]
        table[row, column] = sign * factor
    if len(blocks) == width:
        for j in range(width):
            blocks[j] -= inverse * pivot[j] ** 2
        blocks[column] = -inverse if entering else -inverse - ridge
    else:
        for unit in range(len(s.member)):
            first, offset = s.starts[unit], s.offsets[unit]
            size = s.starts[unit + 1] - first
            for a in range(size):
                factor, at = inverse * pivot[first + a], np.uint64(offset + a * size)
                for b in range(a + 1):
                    blocks[at + np.uint64(b)] -= factor * pivot[np.uint64(first + b)]
            if first <= column < first + size:
                a = column - first
                for b in range(size):
                    value = (
                        (-inverse if entering else -inverse - ridge) if a == b else sign * inverse * pivot[first + b]
                    )
                    blocks[offset + max(a, b) * size + min(a, b)] = value
    if entering:
        for j in range(width):
            table[last, j] = inverse * pivot[j]
        table[last, column] = -inverse
        place[column], swept[last] = last, column
    s.counts[SWEPT] += 1 if entering else -1


@lean_kernel
def toggle(s: State, unit: int) -> float:
    """Add or drop a unit. Return the new value, and keep the model if it is the best of its size."""
    member, starts, counts = s.member, s.starts, s.counts
    sign = -1 if member[unit] else 1
    member[unit] = sign > 0
    counts[UNITS] += sign
    counts[COLUMNS] += sign * (starts[unit + 1] - starts[unit])
    s.totals[COST] += sign * s.costs[unit]
    for column in range(starts[unit], starts[unit + 1]):
        if s.place[column] >= 0 or (sign > 0 and _is_new(s, unit, column)):
            pivot_on(s, s.gram[column], column, COLLINEAR, 0.0)
    if sign < 0 and counts[SWEPT] < counts[COLUMNS]:  # columns that were collinear may no longer be
        for other in range(len(member)):
            for column in range(starts[other], starts[other + 1]):
                if member[other] and s.place[column] < 0 and _is_new(s, other, column):
                    pivot_on(s, s.gram[column], column, COLLINEAR, 0.0)
    value = current_value(s)
    if value < s.best_values[counts[UNITS]] - _IMPROVEMENT:
        s.best_values[counts[UNITS]] = value
        for other in range(len(member)):
            s.best_members[counts[UNITS], other] = member[other]
    return value


@inner_kernel
def _is_new(s: State, unit: int, column: int) -> bool:
    """Whether the model leaves some of a column's variance. Nested factors have many columns for which it does not."""
    at = s.offsets[unit] + (column - s.starts[unit]) * (s.starts[unit + 1] - s.starts[unit] + 1)
    return s.blocks[at] > COLLINEAR * s.gram[column, column]


@lean_kernel
def current_value(s: State) -> float:
    cost = s.totals[COST] - s.rebate * (s.counts[COLUMNS] - s.counts[SWEPT])
    return misfit(s.totals[RSS], s.totals[FLOOR], s.scale, s.logarithmic) + cost * s.growth[s.counts[COLUMNS]]


@inner_kernel
def misfit(rss: float, floor: float, scale: float, logarithmic: bool) -> float:
    return scale * (np.log(max(rss, floor)) if logarithmic else rss)


@lean_kernel
def score_moves(s: State, values: Floats, side: int) -> int:
    """The value after toggling each unit; infinite where the cap or the unit's cost forbids it.

    With a `side` of 1 for additions or −1 for drops, only the best of those is sure to be valued. Return it, or −1.
    """
    table, blocks, small, member, starts, growth = s.table, s.blocks, s.small, s.member, s.starts, s.growth
    costs, offsets, gram, place, (n_swept, n_units, n_columns) = s.costs, s.offsets, s.gram, s.place, s.counts
    full, floors, (rss, paid, floor) = n_units + 1 >= len(s.best_values), small[-1], s.totals
    best, least, best_gain, best_cost = -1, np.inf, -np.inf, np.inf
    for unit in range(len(member)):
        sign = -1 if member[unit] else 1
        if sign == -side:
            continue
        first = starts[unit]
        size = starts[unit + 1] - first
        columns = n_columns + sign * size
        values[unit] = np.inf
        if sign > 0 and (full or columns >= len(growth) or costs[unit] == np.inf):
            continue
        change, rank = 0.0, size
        if size == 1:
            curvature = sign * blocks[offsets[unit]]
            if curvature > (COLLINEAR * gram[first, first] if sign > 0 else 0.0):
                for r in range(s.n_responses):
                    change += table[r, first] ** 2 / curvature
        else:
            for a in range(size):
                floors[a] = COLLINEAR * gram[first + a, first + a] if sign > 0 else 0.0
                if sign < 0 and place[first + a] < 0:
                    floors[a] = np.inf
                for b in range(a + 1):
                    small[a, b] = sign * blocks[offsets[unit] + a * size + b]
            rank = cholesky(small, size, floors)
            for r in range(s.n_responses):
                for a in range(size):
                    solved = table[r, first + a]
                    for b in range(a):
                        solved -= small[a, b] * floors[b]
                    floors[a] = solved * small[a, a]
                    change += floors[a] ** 2
        cost = (paid + sign * costs[unit] - s.rebate * (columns - n_swept - sign * rank)) * growth[columns]
        if side == ALL or sign * change > best_gain or cost < best_cost:  # which spares most of the logarithms
            values[unit] = misfit(rss - sign * change, floor, s.scale, s.logarithmic) + cost
            if values[unit] < least:
                best, least, best_gain, best_cost = unit, values[unit], sign * change, cost
    return best


@lean_kernel
def add_in_order(s: State, units: Ints) -> None:
    """Add each of the units that the cap and its cost allow."""
    for unit in units:
        fits = s.counts[COLUMNS] + s.starts[unit + 1] - s.starts[unit] < len(s.growth)
        if fits and s.counts[UNITS] + 1 < len(s.best_values) and s.costs[unit] < np.inf:
            toggle(s, unit)


@lean_kernel
def greedy(s: State, values: Floats, adding: bool, steps: int, margin: float) -> None:
    """Add or drop the best unit, until the value is `margin` above the least on the way."""
    least = np.inf
    for _ in range(steps):
        unit = score_moves(s, values, 1 if adding else -1)
        if unit < 0:
            return
        value = toggle(s, unit)
        least = min(least, value)
        if value > least + margin:
            return


@lean_kernel
def try_pairs(s: State, values: Floats, units: Ints, swapping: bool) -> None:
    """Toggle each unit in turn, then add the best unit. Undo both, unless `swapping` and the swap improves."""
    for unit in units:
        before = current_value(s)
        toggle(s, unit)
        other = score_moves(s, values, 1 if s.member[unit] or swapping else -1)
        if swapping and other not in (-1, unit) and values[other] < before - _IMPROVEMENT:
            toggle(s, other)
            continue
        if not swapping and other >= 0 and values[other] < s.best_values[s.counts[UNITS] + 1] - _IMPROVEMENT:
            toggle(s, other)
            toggle(s, other)
        toggle(s, unit)


@lean_kernel
def pair_gains(s: State, gains: Floats, zeros: Floats) -> None:
    """For units of one column: the most that the RSS falls if each enters together with a later one.

    `zeros` has three rows to work in.
    """
    table, blocks, row, width = s.table, s.blocks, s.pivot, len(s.pivot)
    inverses, alone, together = zeros[0], zeros[1], zeros[2]
    for j in range(width):
        if not s.member[j] and s.costs[j] < np.inf and blocks[j] > _DISTINCT * s.gram[j, j]:
            inverses[j] = 1 / blocks[j]
            for r in range(s.n_responses):
                alone[j] += table[r, j] ** 2 * inverses[j]
    for i in range(width):
        gains[i] = -np.inf
        if inverses[i] == 0:
            continue
        later, own, source = row[i + 1 :], together[i + 1 :], s.gram[i, i + 1 :]
        for j in range(len(later)):
            later[j], own[j] = source[j], 0.0
        for k in range(s.n_responses, s.n_responses + s.counts[SWEPT]):
            factor, swept = s.gram[i, s.swept[k]], table[k, i + 1 :]
            for j in range(len(later)):
                later[j] -= factor * swept[j]
        for r in range(s.n_responses):
            factor, scores = table[r, i] * inverses[i], table[r, i + 1 :]
            for j in range(len(later)):
                own[j] += (scores[j] - factor * later[j]) ** 2
        others = inverses[i + 1 :]
        for j in range(len(later)):
            own[j] *= others[j] / max(1 - later[j] ** 2 * inverses[i] * others[j], _DISTINCT)
        for j in range(len(later)):
            gains[i] = max(gains[i], alone[i] + own[j])
