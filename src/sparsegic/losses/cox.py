"""Cox's partial likelihood, with Efron's rule for ties, and strata."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints, starts_of
from sparsegic._jit import kernel
from sparsegic._linalg import inner_products, weighted_gram
from sparsegic.losses.families import Likelihood, bounded_exp
from sparsegic.losses.loss import Local, Loss
from sparsegic.losses.sample import Sample

_LOG_RISK_RANGE = 300.0
"""Log risks further below the largest are raised to this, so that the squares of their sums stay finite."""


@dataclass(frozen=True)
class Cox(Likelihood):
    """Proportional hazards. Predictions are hazard ratios against the average row."""

    name = "cox"
    link = "log"
    is_censored = True

    def mean(self, eta: Floats) -> Floats:
        return bounded_exp(eta)


class CoxLoss(Loss):
    """`data` has three rows: times, events and strata.

    The partial likelihood ignores an intercept. A square of the mean predictor is added, which holds that at zero.
    """

    def __init__(self, family: Likelihood, data: Floats, precision: Floats, frequency: Floats, offset: Floats) -> None:
        super().__init__(family, data, precision, frequency, offset)
        self.y, self.width = data[:1], 1
        time, event, stratum = data
        self.strata = np.unique(stratum, return_inverse=True)[1]
        self._order = order = np.lexsort((-time, stratum))  # so that each risk set extends the one before it
        new_stratum = np.r_[True, np.diff(stratum[order]) != 0]
        firsts = np.flatnonzero(new_stratum | np.r_[True, np.diff(time[order]) != 0])
        self._ties, self._fresh = np.append(firsts, len(order)), new_stratum[firsts]
        self._event, self._event_weights = event > 0, event * self.weights
        self._counts = np.add.reduceat((event * frequency)[order], firsts).astype(np.int64)
        self._masses = np.add.reduceat(self._event_weights[order], firsts)
        # At best, each event's rivals are only the events tied with it.
        tie = np.arange(len(firsts)).repeat(self._counts)
        left = 1 - (np.arange(len(tie)) - starts_of(self._counts)[tie]) / self._counts[tie]
        self._least = float(self._masses[tie] / self._counts[tie] @ np.log(self._masses[tie] * left))

    def at(self, eta: Floats) -> Local:
        mean, total = float(eta[0] @ self.weights) / self.n, eta[0] + self.offset
        total = np.maximum(total - total.max(), -_LOG_RISK_RANGE)
        risks, expected, mixes = self.weights * np.exp(total), np.empty(len(total)), np.zeros((len(self._fresh), 3))
        risk_sets = self._order, self._ties, self._fresh, self._event
        logs = _expected_events(*risk_sets, risks, self._counts, self._masses, expected, mixes)
        deviance = 2 * (logs - float(self._event_weights @ total) - self._least) + self.n * mean**2
        residual = self._event_weights - expected - mean * self.weights
        return Local(deviance, residual[None], expected, partial(self._hessian, risks, expected, mixes))

    def sample(self, null: Local, n_columns: int) -> Sample:
        sample, events = super().sample(null, n_columns), float(self._event @ self.frequency)
        return replace(sample, capacity=min(sample.capacity, events + 2), n_events=events)

    def is_saturated(self, eta: Floats) -> bool:
        """Times that are ordered perfectly drive the risks to the end of their range."""
        return float(np.ptp(eta)) > 0.8 * _LOG_RISK_RANGE

    @property
    def outcomes(self) -> Floats:
        return self.data[1]

    def _own_deviance(self, eta: Floats) -> float:
        """Without the term that holds the mean predictor at zero."""
        return self.at(eta - self.average(eta)).deviance

    def _hessian(self, risks: Floats, expected: Floats, mixes: Floats, block: Floats) -> Floats:
        means = np.empty((len(block), int(np.minimum(self._counts, 2).sum())))
        _risk_means(self._order, self._ties, self._fresh, self._event, risks, self._counts, mixes, block, means)
        pinned = block @ self.weights
        return weighted_gram(block, expected) - inner_products(means, means) + np.outer(pinned, pinned / self.n)


@kernel
def _expected_events(
    order: Ints,
    ties: Ints,
    fresh: Bools,
    event: Bools,
    risks: Floats,
    counts: Ints,
    masses: Floats,
    expected: Floats,
    mixes: Floats,
) -> float:
    """Return the weighted sum of the logs of Efron's denominators, and fill in each row's expected events.

    A tie's terms in the Hessian have rank two. `mixes` gets their Cholesky factor, for `_risk_means`.
    """
    hazards, reliefs = np.zeros(len(counts)), np.zeros(len(counts))
    logs, at_risk = 0.0, 0.0
    for tie in range(len(counts)):
        at_risk, failing = 0.0 if fresh[tie] else at_risk, 0.0
        for k in range(ties[tie], ties[tie + 1]):
            at_risk += risks[order[k]]
            failing += risks[order[k]] * event[order[k]]
        a, b, c = 0.0, 0.0, 0.0
        for gone in range(counts[tie]):
            share, weight = gone / counts[tie], masses[tie] / counts[tie]
            inverse = 1 / (at_risk - share * failing)
            logs -= weight * np.log(inverse)
            hazards[tie] += weight * inverse
            reliefs[tie] += weight * inverse * share
            term = weight * inverse**2
            a, b, c = a + term, b + term * share, c + term * share**2
        if counts[tie]:
            mixes[tie, 0], mixes[tie, 1], mixes[tie, 2] = np.sqrt(a), b / np.sqrt(a), np.sqrt(max(c - b / a * b, 0.0))
    cumulative = 0.0
    for tie in range(len(counts) - 1, -1, -1):
        cumulative += hazards[tie]
        for k in range(ties[tie], ties[tie + 1]):
            expected[order[k]] = risks[order[k]] * (cumulative - reliefs[tie] * event[order[k]])
        cumulative = 0.0 if fresh[tie] else cumulative
    return logs


@kernel
def _risk_means(
    order: Ints,
    ties: Ints,
    fresh: Bools,
    event: Bools,
    risks: Floats,
    counts: Ints,
    mixes: Floats,
    block: Floats,
    means: Floats,
) -> None:
    """Rows whose products are those of the columns' means over the risk sets."""
    for j in range(len(block)):
        at_risk, place = 0.0, 0
        for tie in range(len(counts)):
            at_risk, failing = 0.0 if fresh[tie] else at_risk, 0.0
            for k in range(ties[tie], ties[tie + 1]):
                value = risks[order[k]] * block[j, order[k]]
                at_risk += value
                failing += value * event[order[k]]
            if counts[tie] > 0:
                means[j, place] = mixes[tie, 0] * at_risk - mixes[tie, 1] * failing
            if counts[tie] > 1:
                means[j, place + 1] = mixes[tie, 2] * failing
            place += min(counts[tie], 2)
