"""Block coordinate descent for a group-penalized quadratic, given its Gram matrix."""

import numpy as np

from sparsegic._arrays import Floats, Ints, run_norms
from sparsegic._jit import kernel
from sparsegic._linalg import solve_gram, submatrix

_PATIENCE = 8  # rounds of sweeps before a direct solve
_SWEEPS = 6  # between extrapolations


def descend(
    gram: Floats, score: Floats, coef: Floats, starts: Ints, penalties: Floats, slack: Floats, rounds: int = 2000
) -> None:
    """Minimize ½ b'Gb − c'b + Σ penalty·‖b_unit‖, updating `coef` (b) and `score` (c − Gb) in place.

    Stops when no unit's optimality condition is off by more than its `slack`. A group's update is
    exact where its own Gram block is diagonal, as the pool makes it. Anderson extrapolation speeds up slow stretches.
    """
    history = np.empty((_SWEEPS, 2, *coef.shape))
    for number in range(1, rounds + 1):
        if _sweep(gram, score, coef, starts, penalties, slack, history):
            return
        if number % _PATIENCE == 0 and len(coef) == 1:
            _solve_active_set(gram, score, coef, starts, penalties)
            continue
        moves = (history[1:, 0] - history[:-1, 0]).reshape(_SWEEPS - 1, -1)
        products = moves @ moves.T
        products.flat[::_SWEEPS] *= 1 + 1e-9
        mix = solve_gram(products, np.ones((1, _SWEEPS - 1)))[0]
        if mix.sum() > 0:
            # The score is affine in the coefficients, so it extrapolates with them.
            trial = (mix / mix.sum() @ history[1:].reshape(_SWEEPS - 1, -1)).reshape(history.shape[1:])
            if _change(coef, score, trial[0], trial[1], starts, penalties) < 0:
                coef[:], score[:] = trial


def _solve_active_set(gram: Floats, score: Floats, coef: Floats, starts: Ints, penalties: Floats) -> None:
    """For ill-conditioned problems: Newton steps on the non-zero units, each as far as the first zero that it meets."""
    sizes = np.diff(starts)
    unit = np.arange(len(sizes)).repeat(sizes)
    for _ in range(_PATIENCE):
        norms = run_norms(coef, starts)[unit]
        active = np.flatnonzero(norms)
        old, own = coef[0, active], unit[active]
        direction, bend = old / norms[active], penalties[own] / norms[active]
        block = submatrix(gram, active)
        block += (own == own[:, None]) * bend * (np.eye(len(old)) - np.outer(direction, direction))
        block.flat[:: len(active) + 1] *= 1 + 1e-9
        step = solve_gram(block, score[:, active] - penalties[own] * direction)[0]
        crossings = np.divide(-old, step, np.full(len(old), np.inf), where=(old * step < 0) & (sizes[own] == 1))
        for length in crossings.min(initial=1.0) * 0.5 ** np.arange(10):
            trial = coef.copy()
            trial[0, active] = np.where(crossings == length, 0.0, old + length * step)
            trial_score = score - (trial - coef) @ gram
            if _change(coef, score, trial, trial_score, starts, penalties) < 0:
                break
        else:
            return
        coef[:], score[:] = trial, trial_score
        if length == 1:
            return


@kernel
def _change(coef: Floats, score: Floats, new_coef: Floats, new_score: Floats, starts: Ints, penalties: Floats) -> float:
    """The objective's change between two points."""
    change = 0.0
    for unit in range(len(penalties)):
        old, new = 0.0, 0.0
        for r in range(len(coef)):
            for j in range(starts[unit], starts[unit + 1]):
                change -= 0.5 * (new_coef[r, j] - coef[r, j]) * (score[r, j] + new_score[r, j])
                old += coef[r, j] ** 2
                new += new_coef[r, j] ** 2
        change += penalties[unit] * (np.sqrt(new) - np.sqrt(old))
    return change


@kernel
def _sweep(
    gram: Floats, score: Floats, coef: Floats, starts: Ints, penalties: Floats, slack: Floats, history: Floats
) -> bool:
    """Sweep over the units once for each entry of `history`, or until converged."""
    n_responses, width = coef.shape
    bounds, targets, squares = np.empty(width), np.empty((n_responses, width)), np.empty(width)
    for sweep in range(len(history)):
        converged = True
        for unit in range(len(penalties)):
            first, last, penalty = starts[unit], starts[unit + 1], penalties[unit]
            total = 0.0
            for j in range(first, last):
                bound = 1e-300  # diagonal dominance makes this an upper bound on the block's curvature
                for k in range(first, last):
                    if gram[k, k] > 0 and gram[j, j] > 0:
                        bound += abs(gram[j, k]) * (1.0 if k == j else np.sqrt(gram[j, j] / gram[k, k]))
                bounds[j], squares[j] = bound, 0.0
                for r in range(n_responses):
                    targets[r, j] = score[r, j] + bound * coef[r, j]
                    squares[j] += targets[r, j] ** 2
                total += squares[j]
            # The solution is target·t / (bound·t + penalty), where t is its own norm.
            norm = 0.0
            if total > penalty**2 and last - first == 1:
                norm = (np.sqrt(total) - penalty) / bounds[first]
            elif total > penalty**2:
                for _ in range(50):
                    value, slope = 0.0, 0.0
                    for j in range(first, last):
                        inverse = 1 / (bounds[j] * norm + penalty)
                        value += squares[j] * inverse**2
                        slope += squares[j] * inverse**3 * bounds[j]
                    norm += value * (np.sqrt(value) - 1) / slope
                    if value < 1 + 1e-9:
                        break
            moved = 0.0
            for j in range(first, last):
                for r in range(n_responses):
                    step = targets[r, j] * norm / (bounds[j] * norm + penalty) - coef[r, j]
                    if step != 0.0:
                        coef[r, j] += step
                        moved += (step * bounds[j]) ** 2
                        for k in range(width):
                            score[r, k] -= step * gram[j, k]
            converged = converged and moved <= slack[unit] ** 2
        if converged:
            return True
        for r in range(n_responses):
            for j in range(width):
                history[sweep, 0, r, j], history[sweep, 1, r, j] = coef[r, j], score[r, j]
    return False
