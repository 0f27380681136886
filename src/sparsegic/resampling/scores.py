"""Measures of how well means predict a response."""

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._jit import kernel
from sparsegic.data.response import as_probabilities
from sparsegic.losses import Loss


def observed_like(loss: Loss, predicted: Floats) -> Floats:
    """The response with a row a data row: numbers, indicators of the classes, or times beside events."""
    return loss.data[:2].T if loss.family.is_censored else loss.data.T.reshape(predicted.shape)


def scores_of(loss: Loss, predicted: Floats, has_classes: bool) -> dict[str, float]:
    if loss.family.is_censored:
        return {"concordance": concordance(loss.data, predicted, loss.weights)}
    observed, shares = observed_like(loss, predicted), loss.weights / loss.n
    error, spread = (float(np.mean(shares @ (observed - guess) ** 2)) for guess in (predicted, shares @ observed))
    scores = {"R²": 1 - error / spread if spread else 0.0, "mean squared error": error}
    if has_classes:
        observed, predicted = as_probabilities(observed), as_probabilities(predicted)
        likelihoods = np.maximum(np.sum(observed * predicted, axis=1), 1e-15)
        correct = observed.argmax(axis=1) == predicted.argmax(axis=1)
        scores |= {"accuracy": float(shares @ correct), "log loss": float(-shares @ np.log(likelihoods))}
    return scores | loss.family.own_scores(observed, predicted, shares)


def concordance(data: Floats, risks: Floats, weights: Floats) -> float:
    """Harrell's C, within strata: of the pairs whose order of events is known, the share that the risks get right."""
    right, pairs = 0.0, 0.0
    for stratum in np.unique(data[2]):
        time, event, risk, weight = (values[data[2] == stratum] for values in (*data[:2], risks, weights))
        order = np.lexsort((event, -time))  # a censored row outlives an event at the same time
        runs = np.flatnonzero(np.r_[True, (np.diff(time[order]) != 0) | (np.diff(event[order]) != 0), True])
        own = _count_pairs(np.unique(risk, return_inverse=True)[1][order], (event * weight)[order], weight[order], runs)
        right, pairs = right + own[0], pairs + own[1]
    return right / pairs if pairs else 0.5


@kernel
def _count_pairs(ranks: Ints, events: Floats, weights: Floats, runs: Ints) -> tuple[float, float]:
    """A Fenwick tree holds the weight, by rank, of the rows that have lived longer."""
    tree, right, pairs, later = np.zeros(len(ranks) + 1), 0.0, 0.0, 0.0
    for run in range(len(runs) - 1):
        for i in range(runs[run], runs[run + 1]):
            pairs += events[i] * later
            for node in (ranks[i], ranks[i] + 1):  # so that equal risks count for a half
                while node > 0:
                    right += events[i] * tree[node] / 2
                    node -= node & -node
        for i in range(runs[run], runs[run + 1]):
            later, node = later + weights[i], ranks[i] + 1
            while node < len(tree):
                tree[node] += weights[i]
                node += node & -node
    return right, pairs
