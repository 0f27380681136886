"""Block coordinate descent for a group-penalized quadratic, given its Gram matrix or the rows behind it.

Both minimize ½ d'Hd − score·d + Σ penalty·‖b_unit‖ + ½ ridge·‖b‖² over b = coef + d, updating `coef` in place.
They stop when no unit's optimality condition is off by more than its `slack`. With `knees`, a row a unit, the
penalty is concave: its slope falls in a straight line from the first knee to zero at the second.
"""

import numpy as np

from sparsegic._arrays import Array, Floats, Ints, aligned, run_norms
from sparsegic._jit import inner_kernel, kernel
from sparsegic._linalg import cholesky, solve_gram, submatrix

_PATIENCE = 48  # sweeps before a direct solve
_DIRECT_STEPS = 8
_ROW_SWEEPS = 200
_WINDOW = 10  # sweeps that an extrapolation draws on
_NO_WEIGHTS = np.zeros(0)
NO_KNEES = np.zeros((0, 2))


def descend(
    gram: Floats,
    score: Floats,
    coef: Floats,
    starts: Ints,
    penalties: Floats,
    slack: Floats,
    sweeps: int = 12_000,
    knees: Floats = NO_KNEES,
) -> None:
    """H is `gram`, with any ridge in it. `score` is updated too."""
    rows = np.arange(len(gram))
    for done in range(0, sweeps, _PATIENCE):
        if done and len(coef) == 1 and len(knees) == 0:
            _solve_active_set(gram, score, coef, starts, penalties)
        image, limit = np.zeros_like(score), min(sweeps - done, _PATIENCE)
        converged = _iterate(
            gram, rows, _NO_WEIGHTS, image, score, coef, starts, penalties, knees, 0.0, slack, limit, None
        )
        score -= image
        if converged:
            return


def descend_by_rows(
    block: Array,
    rows: Ints,
    weights: Floats,
    score: Floats,
    coef: Floats,
    starts: Ints,
    penalties: Floats,
    ridge: float,
    slack: Floats,
    knees: Floats,
    chances: Floats | None = None,
) -> bool:
    """H holds the weighted products of these rows of a single-precision block. Return whether that converged.

    Only the change d passes through single precision, so repeated calls reach any accuracy. With `chances`, a row a
    class, each data row's weight is multiplied by the covariance of its class indicators.
    """
    scale = weights.max()
    n_images = len(coef) + (chances is not None)
    image, relative = (space := aligned(2 * n_images, block.shape[1], block.dtype))[:n_images], space[n_images:]
    space[:], relative[0, : len(weights)] = 0, weights / scale
    if chances is not None:
        relative[1:, : len(weights)] = chances
    unit = np.abs(score).max() / scale + 1e-300  # keeps the change within single precision's range
    scaled, factor = coef / unit, 1 / (scale * unit)
    terms = score * factor, scaled, starts, penalties * factor, knees / unit, ridge / scale, slack * factor
    converged = _iterate(
        block, rows, relative[0], image, *terms, _ROW_SWEEPS, None if chances is None else relative[1:]
    )
    coef[:] = scaled * unit
    return converged


def _solve_active_set(gram: Floats, score: Floats, coef: Floats, starts: Ints, penalties: Floats) -> None:
    """For ill-conditioned problems: Newton steps on the non-zero units, each as far as the first zero that it meets."""
    sizes = np.diff(starts)
    unit = np.arange(len(sizes)).repeat(sizes)
    for _ in range(_DIRECT_STEPS):
        norms = (unit_norms := run_norms(coef, starts))[unit]
        active = np.flatnonzero(norms)
        old, own = coef[0, active], unit[active]
        direction, bend = old / norms[active], penalties[own] / norms[active]
        block = submatrix(gram, active)
        if len(sizes) < len(gram):
            block += (own == own[:, None]) * bend * (np.eye(len(old)) - np.outer(direction, direction))
        block.flat[:: len(active) + 1] *= 1 + 1e-9
        step = solve_gram(block, score[:, active] - penalties[own] * direction)[0]
        crossings = np.divide(-old, step, np.full(len(old), np.inf), where=(old * step < 0) & (sizes[own] == 1))
        for length in crossings.min(initial=1.0) * 0.5 ** np.arange(10):
            trial = coef.copy()
            trial[0, active] = np.where(crossings == length, 0.0, old + length * step)
            trial_score = score - (trial - coef) @ gram
            if penalties @ (run_norms(trial, starts) - unit_norms) < np.vdot(trial - coef, score + trial_score) / 2:
                break
        else:
            return
        coef[:], score[:] = trial, trial_score
        if length == 1:
            return


@kernel
def _iterate(
    matrix: Array,
    rows: Ints,
    weights: Array,
    image: Array,
    score: Floats,
    coef: Floats,
    starts: Ints,
    penalties: Floats,
    knees: Floats,
    ridge: float,
    slack: Floats,
    sweeps: int,
    chances: Array | None,
) -> bool:
    """Sweep, with Anderson's extrapolation. `image` is Hd for a Gram matrix, and otherwise the change of the fit.

    For classes, its last row is the mean of the others under the chances.
    """
    bounds = _curvature_bounds(matrix, rows, weights, starts, chances)
    point, picture = coef.reshape(-1), image.reshape(-1)
    points, moves = np.zeros((_WINDOW, len(point))), np.zeros((_WINDOW, len(point)))
    pictures, products = np.zeros((_WINDOW, len(picture)), image.dtype), np.zeros((_WINDOW, _WINDOW))
    held, targets = 0, np.empty(coef.shape)
    for _ in range(sweeps):
        newest = held % _WINDOW
        for j in range(len(point)):
            moves[newest, j] = point[j]
        if _sweep(
            matrix, rows, weights, bounds, image, score, coef, starts, penalties, knees, ridge, slack, targets, chances
        ):
            return True
        for j in range(len(point)):
            points[newest, j], moves[newest, j] = point[j], point[j] - moves[newest, j]
        for i in range(len(picture)):
            pictures[newest, i] = picture[i]
        held += 1
        count = min(held, _WINDOW)
        for k in range(count):
            product = 0.0
            for j in range(len(point)):
                product += moves[newest, j] * moves[k, j]
            products[newest, k] = products[k, newest] = product
        if count > 1:
            mix = _least_mixture(products, count)
            _blend(point, points, mix, newest)
            _blend(picture, pictures, mix, newest)
            rise = _smooth_change(weights, score.reshape(-1), points[newest], pictures[newest], point, picture, chances)
            if (
                not rise + _penalty_change(points[newest].reshape(coef.shape), coef, starts, penalties, knees, ridge)
                <= 0
            ):
                _blend(point, points, mix[:0], newest)
                _blend(picture, pictures, mix[:0], newest)
                held = 0 if count > 3 else held
    return False


@kernel
def _least_mixture(products: Floats, count: int) -> Floats:
    """The weights that sum to one and make the moves with these products cancel best."""
    factor, floors, mix, total = products.copy(), np.empty(count), np.ones(count), 0.0
    for k in range(count):
        floors[k] = 1e-10 * products[k, k]
    cholesky(factor, count, floors)
    for k in range(count):
        for j in range(k):
            mix[k] -= factor[k, j] * mix[j]
        mix[k] *= factor[k, k]
    for k in range(count - 1, -1, -1):
        for j in range(k + 1, count):
            mix[k] -= factor[j, k] * mix[j]
        mix[k] *= factor[k, k]
        total += mix[k]
    for k in range(count):
        mix[k] /= total
    return mix


@inner_kernel
def _blend(target: Array, history: Array, mix: Floats, newest: int) -> None:
    for j in range(len(target)):
        target[j] = history[newest, j]
    for k in range(len(mix)):
        share = target.dtype.type(mix[k])
        for j in range(len(target)):
            target[j] += share * (history[k, j] - history[newest, j])


@inner_kernel
def _smooth_change(
    weights: Array, score: Floats, old: Floats, old_image: Array, new: Floats, new_image: Array, chances: Array | None
) -> float:
    """The change of the quadratic, less what single precision cannot resolve."""
    change = 0.0
    for j in range(len(new)):
        change -= score[j] * (new[j] - old[j])
    for j in range(0 if len(weights) else len(new)):
        change += (new[j] - old[j]) * (new_image[j] + old_image[j]) / 2
    n, last = len(weights), len(new_image) - len(weights)
    if chances is None:
        for first in range(0, len(new_image) if n else 0, max(n, 1)):
            news, olds = new_image[first:], old_image[first:]
            for i in range(n):
                change += weights[i] * (np.float64(news[i]) ** 2 - (1 + 6e-7) * np.float64(olds[i]) ** 2) / 2
    else:
        for r in range(len(chances)):
            news, olds, new_means, old_means = (
                new_image[r * n :],
                old_image[r * n :],
                new_image[last:],
                old_image[last:],
            )
            for i in range(n):
                after, before = np.float64(news[i] - new_means[i]), np.float64(olds[i] - old_means[i])
                change += weights[i] * chances[r, i] * (after**2 - (1 + 6e-7) * before**2) / 2
    return change


@inner_kernel
def _penalty_change(old: Floats, new: Floats, starts: Ints, penalties: Floats, knees: Floats, ridge: float) -> float:
    change = 0.0
    for unit in range(len(penalties)):
        before, after = 0.0, 0.0
        for r in range(len(new)):
            for j in range(starts[unit], starts[unit + 1]):
                before, after = before + old[r, j] ** 2, after + new[r, j] ** 2
        if before != after and penalties[unit] > 0:
            change += ridge * (after - before) / 2
            before, after = np.sqrt(before), np.sqrt(after)
            if len(knees):
                first, last = knees[unit, 0], knees[unit, 1]
                before, after = min(before, last), min(after, last)
                after -= (max(after - first, 0.0) ** 2 - max(before - first, 0.0) ** 2) / (2 * (last - first))
            change += penalties[unit] * (after - before)
    return change


@kernel
def _curvature_bounds(matrix: Array, rows: Ints, weights: Array, starts: Ints, chances: Array | None) -> Floats:
    """Diagonal dominance bounds a Gram matrix's blocks. The pool makes a group's rows orthogonal, or nearly so."""
    bounds = np.full(len(rows), 1e-300)
    for unit in range(len(starts) - 1):
        for j in range(starts[unit], starts[unit + 1]):
            row, square = matrix[rows[j]], weights.dtype.type(0)
            if chances is None:
                for i in range(len(weights)):
                    square += weights[i] * row[i] * row[i]
            else:
                for r in range(len(chances)):  # the covariance is at most 2 diag(p(1 − p))
                    own = weights.dtype.type(0)
                    for i in range(len(weights)):
                        own += weights[i] * row[i] * row[i] * (chances[r, i] - chances[r, i] * chances[r, i])
                    square = max(square, own + own)
            bounds[j] += square
            for k in range(starts[unit], starts[unit + 1] if len(weights) == 0 else 0):
                if matrix[k, k] > 0 and row[j] > 0:
                    bounds[j] += abs(row[k]) * (1.0 if k == j else np.sqrt(row[j] / matrix[k, k]))
    return bounds


@inner_kernel
def _sweep(
    matrix: Array,
    rows: Ints,
    weights: Array,
    bounds: Floats,
    image: Array,
    score: Floats,
    coef: Floats,
    starts: Ints,
    penalties: Floats,
    knees: Floats,
    ridge: float,
    slack: Floats,
    targets: Floats,
    chances: Array | None,
) -> bool:
    """Update each unit once, and return whether all were within their slack."""
    converged, number = True, matrix.dtype.type
    for unit in range(len(penalties)):
        first, last, penalty = starts[unit], starts[unit + 1], penalties[unit]
        shrink, total, square = ridge if penalty > 0 else 0.0, 0.0, 0.0
        for j in range(first, last):
            for r in range(len(coef)):
                spent, row = number(0) if len(weights) else image[r, j], rows[j]
                if chances is None:
                    for i in range(len(weights)):
                        spent += matrix[row, i] * weights[i] * image[r, i]
                else:
                    for i in range(len(weights)):
                        spent += matrix[row, i] * weights[i] * chances[r, i] * (image[r, i] - image[-1, i])
                targets[r, j] = score[r, j] - spent + bounds[j] * coef[r, j]
                total, square = total + targets[r, j] ** 2, square + coef[r, j] ** 2
        if len(knees):  # its tangent lies above the penalty, so the step still descends
            penalty *= min(max((knees[unit, 1] - np.sqrt(square)) / (knees[unit, 1] - knees[unit, 0]), 1e-12), 1.0)
        # The solution is target·t / (bound·t + penalty), where t is its own norm.
        norm = 0.0
        if total > penalty**2 and last - first == 1:
            norm = (np.sqrt(total) - penalty) / (bounds[first] + shrink)
        elif total > penalty**2:
            for _ in range(50):
                value, slope = 0.0, 0.0
                for j in range(first, last):
                    inverse = 1 / ((bounds[j] + shrink) * norm + penalty)
                    for r in range(len(coef)):
                        value += (targets[r, j] * inverse) ** 2
                        slope += (targets[r, j] * inverse) ** 2 * inverse * (bounds[j] + shrink)
                norm += value * (np.sqrt(value) - 1) / slope
                if value < 1 + 1e-7:
                    break
        moved = 0.0
        for j in range(first, last):
            for r in range(len(coef)):
                new = targets[r, j] * norm / ((bounds[j] + shrink) * norm + penalty) if norm > 0 else 0.0
                step = new - coef[r, j]
                if step != 0.0:
                    coef[r, j], moved, row, length = new, moved + (step * bounds[j]) ** 2, rows[j], number(step)
                    for i in range(image.shape[1]):
                        image[r, i] += length * matrix[row, i]
                    if chances is not None:
                        for i in range(image.shape[1]):
                            image[-1, i] += length * matrix[row, i] * chances[r, i]
        converged = converged and moved <= slack[unit] ** 2
    return converged
