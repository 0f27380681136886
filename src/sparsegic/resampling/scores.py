"""Measures of how well means predict a response."""

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic._jit import kernel
from sparsegic.data.response import as_probabilities
from sparsegic.losses import Loss

_FOLD_ROWS = 5


def observed_like(loss: Loss, predicted: Floats) -> Floats:
    """The response with a row a data row: numbers, indicators of the classes, or times beside events."""
    if loss.family.is_censored:
        return np.vstack([loss.data[3:], loss.data[:2]]).T
    return loss.data.T.reshape(predicted.shape)


def scores_of(loss: Loss, predicted: Floats, has_classes: bool, taken: Bools, folds: Ints) -> dict[str, float]:
    """On the `taken` rows."""
    observed, weights = observed_like(loss, predicted)[taken], loss.weights[taken]
    predicted, shares = predicted[taken], weights / weights.sum()
    if loss.family.is_censored:
        return {"concordance": concordance(loss.data[:, taken], predicted, weights)}
    error, spread = (float(np.mean(shares @ (observed - guess) ** 2)) for guess in (predicted, shares @ observed))
    scores = {"R²": 1 - error / spread if spread else 0.0, "mean squared error": error}
    if has_classes:
        observed, predicted = as_probabilities(observed), as_probabilities(predicted)
        likelihoods = np.maximum(np.sum(observed * predicted, axis=1), 1e-15)
        correct = observed.argmax(axis=1) == predicted.argmax(axis=1)
        # Each fold's model has its own intercept, so rows are compared within folds, unless those are too small.
        within = folds[taken] * (len(folds) >= _FOLD_ROWS * (folds.max() + 1))
        areas = [
            concordance(np.array([1 - own, own, within]), chances, weights)
            for own, chances in zip(observed.T, predicted.T, strict=True)
        ]
        scores |= {"accuracy": float(shares @ correct), "AUC": float(np.mean(areas))}
        scores |= {"log loss": float(-shares @ np.log(likelihoods))}
    return scores | loss.family.own_scores(observed, predicted, shares)


def main_measure(measures: list[str]) -> tuple[str, int]:
    """The one that suits the family best, which is the last, and its sign if more is better."""
    return measures[-1], 1 if measures[-1] == "concordance" else -1


def concordance(data: Floats, risks: Floats, weights: Floats) -> float:
    """Harrell's C, within strata: of the pairs whose order of events is known, the share that the risks get right."""
    right, pairs, starts = 0.0, 0.0, data[3] if len(data) > 3 else np.full(len(risks), -np.inf)
    for stratum in np.unique(data[2]):
        rows = np.flatnonzero(data[2] == stratum)
        rows = rows[np.lexsort((data[1, rows], -data[0, rows]))]  # a censored row outlives an event at the same time
        time, event, start = data[0, rows], data[1, rows], starts[rows]
        runs = np.flatnonzero(np.r_[True, (np.diff(time) != 0) | (np.diff(event) != 0), True])
        entrants = np.argsort(-start)
        entries = np.r_[0, (-start[entrants]).searchsorted(-time[runs[:-1]], "right")]
        ranks = np.unique(risks[rows], return_inverse=True)[1]
        own = _count_pairs(ranks, event * weights[rows], weights[rows], runs, entrants, entries)
        right, pairs = right + own[0], pairs + own[1]
    return right / pairs if pairs else 0.5


@kernel
def _count_pairs(
    ranks: Ints, events: Floats, weights: Floats, runs: Ints, entrants: Ints, entries: Ints
) -> tuple[float, float]:
    """A Fenwick tree holds the weight, by rank, of the rows that are at risk at a run's time and live longer."""
    tree, right, pairs, later = np.zeros(len(ranks) + 1), 0.0, 0.0, 0.0
    for run in range(len(runs) - 1):
        for i in entrants[entries[run] : entries[run + 1]]:
            later += _add_weight(tree, ranks[i], -weights[i])
        for i in range(runs[run], runs[run + 1]):
            pairs += events[i] * later
            for node in (ranks[i], ranks[i] + 1):  # so that equal risks count for a half
                while node > 0:
                    right += events[i] * tree[node] / 2
                    node -= node & -node
        for i in range(runs[run], runs[run + 1]):
            later += _add_weight(tree, ranks[i], weights[i])
    return right, pairs


@kernel
def _add_weight(tree: Floats, rank: int, weight: float) -> float:
    node = rank + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node
    return weight
