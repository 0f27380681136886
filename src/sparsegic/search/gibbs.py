"""The sampler's kernels. A model is a row of slots, each empty or holding a unit, and one slot is redrawn at a time.

A swap between near duplicates is then a single step. Coefficients are integrated out: a unit's prior variance is a
ridge on its pivot in the sweep operator, which gives every other unit's Bayes factor.
"""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._jit import kernel
from sparsegic._linalg import cholesky
from sparsegic.search.sweep import RSS, SWEPT, Swept, pivot_on
from sparsegic.search.term_prior import NO_TERMS, TermPrior, count_kinds, price_needs
from sparsegic.terms.hierarchy import LINE

LEVEL, CENTRE, RATE = range(3)
EMPTY = -1
_REFRESH = 8  # sweeps, after which the table is built anew, so that rounding errors do not pile up
_ROWS_KEPT = 2  # for each column that a model has room for
_LEAST_EXPONENT = -60.0


class Target(NamedTuple):
    """A least-squares problem at each level of the background."""

    gram: Floats
    """Without a background."""
    coordinates: Floats
    """For each column, its products with the background's eigenvectors."""
    absorbed: Floats
    """For each level, the share of each eigenvector that the background takes. The next three are by level too."""
    scores: Floats
    rss: Floats
    log_weights: Floats
    """Each level's prior, less half the log determinant of its noise."""
    starts: Ints
    doubts: Floats
    """For each unit, what is taken from its log Bayes factor."""
    df: float
    """The degrees of freedom of the noise variance, or zero if that is known."""
    variance: float
    """Where it is known."""
    terms: TermPrior = NO_TERMS


class Prior(NamedTuple):
    """A unit's prior variance has a grade. Grades scatter around a centre, and units enter at a rate."""

    ridges: Floats
    """For each grade, the noise variance over the prior variance."""
    log_grades: Floats
    """A row for each centre."""
    log_joint: Floats
    """Of a centre and a rate, with the pool empty and the units outside it summed over."""
    log_odds: Floats
    """For each rate."""


class Chain(NamedTuple):
    slots: Ints
    grades: Ints
    choices: Ints
    """The level, the centre and the rate."""


class _Rows(NamedTuple):
    """Rows of the levels' Gram matrices that a chain has needed lately. To hold them all would take far more memory."""

    values: Floats
    keys: Ints
    """The level and the column of each."""
    last_use: Ints


class Record(NamedTuple):
    """What a chain leaves. Sums are over its sweeps."""

    inclusion: Floats
    """The sum of each unit's conditional probabilities."""
    coef: Floats
    """For each level, the sum of the coefficients' conditional means."""
    models: Ints
    choices: Ints
    variances: Floats
    draws: Floats
    """The coefficients of the last few sweeps. Sweep i is in row i modulo their number."""


@kernel
def run_chain(target: Target, prior: Prior, chain: Chain, uniforms: Floats, chi2: Floats, record: Record) -> None:
    """One sweep over the slots for each row of `uniforms`, which has four numbers a slot and three more."""
    slots, grades, choices = chain
    starts, (_, q, width) = target.starts, target.scores.shape
    n_units, widest = len(starts) - 1, 1
    offsets = np.zeros(n_units + 1, np.int64)
    for unit in range(n_units):
        widest = max(widest, starts[unit + 1] - starts[unit])
        offsets[unit + 1] = offsets[unit] + (starts[unit + 1] - starts[unit]) ** 2
    depth = q + min(len(slots) * widest, width)
    s = Swept(
        starts,
        offsets,
        q,
        np.empty((depth, width)),
        np.empty(offsets[-1]),
        np.empty(width, np.int64),
        np.empty(depth, np.int64),
        np.zeros(n_units, np.bool_),
        np.zeros(3, np.int64),
        np.zeros(3),
        np.empty(width),
    )
    count = _ROWS_KEPT * depth if target.absorbed.size else 1
    rows = _Rows(np.empty((count, width)), np.full(count, -1), np.zeros(count, np.int64))
    weights, small, doubts = np.empty(n_units), np.empty((widest + 1, widest)), target.doubts.copy()
    for sweep in range(len(uniforms)):
        random, before = uniforms[sweep], choices[LEVEL]
        _redraw_choices(target, prior, chain, random[-3:])
        level = choices[LEVEL]
        if sweep % _REFRESH == 0 or level != before:
            _load(s, target, rows, prior, chain)
        variance = max(s.totals[RSS], 1e-300) / chi2[sweep] if target.df else target.variance
        filled = 0
        for unit in slots:
            filled += unit != EMPTY
        for slot in range(len(slots)):
            unit, own = slots[slot], random[4 * slot : 4 * slot + 4]
            if unit == EMPTY:
                grades[slot] = _draw_from_logs(prior.log_grades[choices[CENTRE]], own[0])
            else:
                _toggle(s, target, rows, level, unit, prior.ridges[grades[slot]])
                filled -= 1
            log_empty = np.log(len(slots) - filled) - prior.log_odds[choices[RATE]]
            if len(target.terms.kinds):
                price_needs(target.terms, slots, slot, prior.log_odds[choices[RATE]], target.doubts, doubts)
            total = _weigh(s, doubts, prior.ridges[grades[slot]], variance, log_empty, small, weights)
            for other in range(n_units):
                record.inclusion[other] += weights[other] / total
            slots[slot] = unit = _draw(weights, own[1] * total)
            if unit != EMPTY:
                log_grades = prior.log_grades[choices[CENTRE]]
                grades[slot] = _regrade(s, unit, grades[slot], prior.ridges, log_grades, variance, small, own[2:])
                _toggle(s, target, rows, level, unit, prior.ridges[grades[slot]])
                filled += 1
        _write(s, chain, sweep, variance, record)


@kernel
def _write(s: Swept, chain: Chain, sweep: int, variance: float, record: Record) -> None:
    draw, level = record.draws[sweep % len(record.draws)], chain.choices[LEVEL]
    for r in range(s.n_responses):
        for j in range(draw.shape[1]):
            draw[r, j] = s.table[r, j] if s.place[j] >= 0 else 0.0
            record.coef[level, r, j] += draw[r, j]
    for slot in range(len(chain.slots)):
        record.models[sweep, slot] = chain.slots[slot]
    for k in range(3):
        record.choices[sweep, k] = chain.choices[k]
    record.variances[sweep] = variance


@kernel
def _load(s: Swept, target: Target, rows: _Rows, prior: Prior, chain: Chain) -> None:
    level = chain.choices[LEVEL]
    for j in range(len(s.place)):
        s.place[j] = -1
        for r in range(s.n_responses):
            s.table[r, j] = target.scores[level, r, j]
    for unit in range(len(s.member)):
        first, size = s.starts[unit], s.starts[unit + 1] - s.starts[unit]
        s.member[unit] = False
        for a in range(size):
            for b in range(a + 1):
                s.blocks[s.offsets[unit] + a * size + b] = _product(target, level, first + a, first + b)
    s.counts[SWEPT], s.totals[RSS] = 0, target.rss[level]
    for slot in range(len(chain.slots)):
        if chain.slots[slot] != EMPTY:
            _toggle(s, target, rows, level, chain.slots[slot], prior.ridges[chain.grades[slot]])


@kernel
def _toggle(s: Swept, target: Target, rows: _Rows, level: int, unit: int, ridge: float) -> None:
    size = s.starts[unit + 1] - s.starts[unit]
    s.member[unit] = not s.member[unit]
    for column in range(s.starts[unit], s.starts[unit + 1]):
        changed = s.member[unit] and target.absorbed.size and target.absorbed[level, -1] > 0
        products = _row(target, rows, level, column) if changed else target.gram[column]
        pivot_on(s, products, column, -np.inf, column_ridge(ridge, size))


@kernel
def _product(target: Target, level: int, a: int, b: int) -> float:
    """An entry of the level's Gram matrix."""
    coordinates, absorbed, taken = target.coordinates, target.absorbed, 0.0
    for k in range(coordinates.shape[1]):
        taken += absorbed[level, k] * coordinates[a, k] * coordinates[b, k]
    return target.gram[a, b] - taken


@kernel
def _row(target: Target, rows: _Rows, level: int, column: int) -> Floats:
    key, place, latest = level * len(target.gram) + column, 0, 0
    for k in range(len(rows.keys)):
        latest = max(latest, rows.last_use[k])
        if rows.keys[place] != key and (rows.keys[k] == key or rows.last_use[k] < rows.last_use[place]):
            place = k
    if rows.keys[place] != key:
        for j in range(len(target.gram)):
            rows.values[place, j] = _product(target, level, column, j)
    rows.keys[place], rows.last_use[place] = key, latest + 1
    return rows.values[place]


@kernel
def column_ridge(ridge: float, size: int) -> float:
    """A larger group is expected to have more effect in all, but less in each column."""
    return ridge * np.sqrt(size)


@kernel
def _log_factor(s: Swept, unit: int, ridge: float, variance: float, small: Floats) -> float:
    """The log Bayes factor of a unit that is not in the model."""
    first, size, solved = s.starts[unit], s.starts[unit + 1] - s.starts[unit], small[-1]
    ridge, gain, shrinkage = column_ridge(ridge, size), 0.0, 0.0
    for a in range(size):
        solved[a] = 0.0
        for b in range(a + 1):
            small[a, b] = s.blocks[s.offsets[unit] + a * size + b]
        small[a, a] = max(small[a, a], 0.0) + ridge
    cholesky(small, size, solved)
    product, root = 1.0, np.sqrt(ridge)
    for a in range(size):
        product *= small[a, a] * root
        if product < 1e-200:
            shrinkage, product = shrinkage + np.log(product), 1.0
    for r in range(s.n_responses):
        for a in range(size):
            value = s.table[r, first + a]
            for b in range(a):
                value -= small[a, b] * solved[b]
            solved[a] = value * small[a, a]
            gain += solved[a] ** 2
    return gain / (2 * variance) + s.n_responses * (shrinkage + np.log(product))


@kernel
def _single_factor(score: float, curvature: float, ridge: float, variance: float) -> tuple[float, float]:
    """The same for one column and no logarithm: an exponent, and a factor on its exponential."""
    inverse = 1 / (max(curvature, 0.0) + ridge)
    return score**2 * inverse / (2 * variance), np.sqrt(ridge * inverse)


@kernel
def _weigh(
    s: Swept, doubts: Floats, ridge: float, variance: float, log_empty: float, small: Floats, weights: Floats
) -> float:
    """Fill in each unit's weight for a slot. Return their sum with that of leaving the slot empty."""
    member, blocks, scores, shrinkage = s.member, s.blocks, s.table[0], s.pivot
    if len(blocks) == len(weights) and s.n_responses == 1:  # a loop that vectorizes
        for j in range(len(weights)):
            exponent, shrinkage[j] = _single_factor(scores[j], blocks[j], ridge, variance)
            weights[j] = exponent - doubts[j]
    else:
        starts, offsets = s.starts, s.offsets
        for j in range(len(weights)):
            if starts[j + 1] - starts[j] == s.n_responses == 1:
                weights[j], shrinkage[j] = _single_factor(scores[starts[j]], blocks[offsets[j]], ridge, variance)
            else:
                weights[j], shrinkage[j] = 0.0 if member[j] else _log_factor(s, j, ridge, variance, small), 1.0
            weights[j] -= doubts[j]
    top, total = log_empty, 0.0
    for j in range(len(weights)):
        if weights[j] > top and not member[j]:
            top = weights[j]
    for j in range(len(weights)):
        weights[j] = 0.0 if member[j] else _exp_below_zero(weights[j] - top) * shrinkage[j]
        total += weights[j]
    return total + np.exp(log_empty - top)


@kernel
def _exp_below_zero(x: float) -> float:
    """To six digits where it matters. The library's exponential would keep the loop around it from vectorizing."""
    y = max(x, _LEAST_EXPONENT) / 256
    value = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24))))
    for _ in range(8):
        value *= value
    return value


@kernel
def _regrade(
    s: Swept, unit: int, grade: int, ridges: Floats, log_grades: Floats, variance: float, small: Floats, random: Floats
) -> int:
    """A Metropolis step of up to two grades either way."""
    step = int(4 * random[0])
    other = grade + (step - 2 if step < 2 else step - 1)
    if not 0 <= other < len(ridges):
        return grade
    change = _log_factor(s, unit, ridges[other], variance, small) - _log_factor(s, unit, ridges[grade], variance, small)
    return other if np.log(random[1]) < change + log_grades[other] - log_grades[grade] else grade


@kernel
def _redraw_choices(target: Target, prior: Prior, chain: Chain, random: Floats) -> None:
    slots, grades, choices = chain
    if len(target.rss) > 1:
        choices[LEVEL] = _draw_from_logs(_log_evidence(target, prior, chain), random[LEVEL])
    by_centre, by_rate = np.empty(len(prior.log_joint)), np.empty(len(prior.log_odds))
    for centre in range(len(by_centre)):
        by_centre[centre], filled = prior.log_joint[centre, choices[RATE]], 0
        for slot in range(len(slots)):
            if slots[slot] != EMPTY:
                by_centre[centre], filled = by_centre[centre] + prior.log_grades[centre, grades[slot]], filled + 1
    choices[CENTRE] = _draw_from_logs(by_centre, random[CENTRE])
    if len(target.terms.kinds):
        filled = count_kinds(target.terms, slots, EMPTY)[1][LINE]
    for rate in range(len(by_rate)):
        by_rate[rate] = prior.log_joint[choices[CENTRE], rate] + filled * prior.log_odds[rate]
    choices[RATE] = _draw_from_logs(by_rate, random[RATE])


@kernel
def _log_evidence(target: Target, prior: Prior, chain: Chain) -> Floats:
    """Of the chain's model, at each level of the background."""
    starts, (levels, q, width) = target.starts, target.scores.shape
    columns, ridges, count = np.empty(width, np.int64), np.empty(width), 0
    for slot in range(len(chain.slots)):
        unit = chain.slots[slot]
        if unit != EMPTY:
            for column in range(starts[unit], starts[unit + 1]):
                columns[count] = column
                ridges[count] = column_ridge(prior.ridges[chain.grades[slot]], starts[unit + 1] - starts[unit])
                count += 1
    evidence, factor, solved = np.empty(levels), np.empty((count, count)), np.empty(count)
    for level in range(levels):
        for a in range(count):
            for b in range(a + 1):
                factor[a, b] = _product(target, level, columns[a], columns[b])
            factor[a, a], solved[a] = factor[a, a] + ridges[a], 0.0
        cholesky(factor, count, solved)
        rss, evidence[level] = target.rss[level], target.log_weights[level]
        for r in range(q):
            for a in range(count):
                value = target.scores[level, r, columns[a]]
                for b in range(a):
                    value -= factor[a, b] * solved[b]
                solved[a] = value * factor[a, a]
                rss -= solved[a] ** 2
                evidence[level] += np.log(factor[a, a])
        evidence[level] -= target.df / 2 * np.log(max(rss, 1e-300)) if target.df else rss / (2 * target.variance)
    return evidence


@kernel
def _draw(weights: Floats, point: float) -> int:
    """The first position at which the running sum passes the point, or EMPTY."""
    for j in range(len(weights)):
        point -= weights[j]
        if point < 0:
            return j
    return EMPTY


@kernel
def _draw_from_logs(logs: Floats, random: float) -> int:
    top, total, weights = -np.inf, 0.0, np.empty(len(logs))
    for value in logs:
        top = max(top, value)
    for j in range(len(logs)):
        weights[j] = _exp_below_zero(logs[j] - top)
        total += weights[j]
    return max(_draw(weights, random * total), 0)
