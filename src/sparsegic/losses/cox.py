"""Cox's partial likelihood, with Efron's rule for ties, strata, and rows that enter late."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Array, Bools, Floats, Ints, starts_of
from sparsegic._jit import kernel
from sparsegic._linalg import inner_products, weighted_gram
from sparsegic.losses.families import Likelihood, bounded_exp
from sparsegic.losses.loss import Baseline, Local, Loss
from sparsegic.losses.sample import Sample

_LOG_RISK_RANGE = 300.0
"""Log risks further below the largest are raised to this, so that the squares of their sums stay finite."""
_TIED_PAIRS = 0.01  # the share of the pairs of events, up to which ties hardly change the Hessian
_CANCELLING = 1e7


@dataclass(frozen=True)
class Cox(Likelihood):
    """Proportional hazards. Predictions are hazard ratios against the average row."""

    name = "cox"
    link = "log"
    is_censored = True

    def mean(self, eta: Floats) -> Floats:
        return bounded_exp(eta)


class _RiskSets(NamedTuple):
    """Rows by stratum and falling time, so that each risk set follows from the one before. A tie shares one time."""

    order: Ints
    ties: Ints
    """Where each tie begins in `order`."""
    entrants: Ints
    """Rows that entered late, by the first tie that comes too early for them."""
    entries: Ints
    """Where each tie begins in `entrants`."""
    fresh: Bools
    """Whether a tie's risk set has no row of the one before."""
    event: Bools
    counts: Ints
    """Each tie's events."""


def _risk_sets(data: Floats, strata: Ints, frequency: Floats) -> _RiskSets:
    time, event = data[:2]
    order = np.lexsort((-time, strata))
    new_stratum = np.r_[True, np.diff(strata[order]) != 0]
    firsts = np.flatnonzero(new_stratum | np.r_[True, np.diff(time[order]) != 0])
    ties, fresh = np.append(firsts, len(order)), new_stratum[firsts]
    entrants, entries = order[:0], np.zeros(len(ties), np.int64)
    if len(data) > 3:
        # Complex numbers sort by their real parts first.
        too_early = (strata - 1j * time)[order[firsts]].searchsorted(strata - 1j * data[3])
        entrants = too_early.argsort(kind="stable")
        entries = too_early[entrants].searchsorted(np.arange(len(ties)))
        fresh = entries[1:] == firsts
    counts = np.add.reduceat((event * frequency)[order], firsts).astype(np.int64)
    return _RiskSets(order, ties, entrants, entries, fresh, event > 0, counts)


class CoxLoss(Loss):
    """`data` has three rows: times, events and strata. A fourth has the times after which rows came to be at risk.

    The partial likelihood ignores an intercept. A square of the mean predictor is added, which holds that at zero.
    """

    def __init__(self, family: Likelihood, data: Floats, precision: Floats, frequency: Floats, offset: Floats) -> None:
        super().__init__(family, data, precision, frequency, offset)
        self.y, self.width = data[:1], 1
        self.strata = np.unique(data[2], return_inverse=True)[1]
        self._sets = sets = _risk_sets(data, self.strata, frequency)
        self._event_weights = data[1] * self.weights
        self._masses = np.add.reduceat(self._event_weights[sets.order], sets.ties[:-1])
        few_ties = sets.counts @ sets.counts < _TIED_PAIRS * sets.counts.sum() ** 2
        self._decouples = few_ties and not len(sets.entrants)
        # At best, each event's rivals are only the events tied with it.
        tie = np.arange(len(sets.counts)).repeat(sets.counts)
        left = 1 - (np.arange(len(tie)) - starts_of(sets.counts)[tie]) / sets.counts[tie]
        self._least = float(self._masses[tie] / sets.counts[tie] @ np.log(self._masses[tie] * left))

    def at(self, eta: Floats) -> Local:
        mean, total = float(eta[0] @ self.weights) / self.n, self._log_risks(eta)
        risks = self.weights * np.exp(total)
        logs, expected, _, mixes = _expected_events(self._sets, risks, self._masses)
        deviance = 2 * (logs - float(self._event_weights @ total) - self._least) + self.n * mean**2
        residual = self._event_weights - expected - mean * self.weights
        hessian = partial(self._hessian, risks, expected, mixes)
        decoupled = partial(_innovations, self._sets, risks, expected, self.weights) if self._decouples else None
        return Local(deviance, residual[None], expected, hessian, decoupled=decoupled)

    def baseline(self, eta: Floats) -> Baseline:
        """Breslow's estimate, with Efron's rule for ties."""
        sets = self._sets
        hazards = _expected_events(sets, self.weights * np.exp(self._log_risks(eta)), self._masses)[2]
        hazards *= bounded_exp(-(eta + self.offset).max(axis=1))
        time, _, strata = self.data[:3, sets.order[sets.ties[:-1]]]
        rising = np.lexsort((time, strata))
        rising = rising[sets.counts[rising] > 0]
        parts = np.split(hazards[rising], np.flatnonzero(np.diff(strata[rising])) + 1)
        return Baseline(strata[rising].astype(np.int64), time[rising], np.concatenate([own.cumsum() for own in parts]))

    def sample(self, null: Local, n_columns: int) -> Sample:
        sample, events = super().sample(null, n_columns), float(self.outcomes @ self.frequency)
        return replace(sample, capacity=min(sample.capacity, events + 2), n_events=events)

    def is_saturated(self, eta: Floats) -> bool:
        """Times that are ordered perfectly drive the risks to the end of their range."""
        return float(np.ptp(eta)) > 0.8 * _LOG_RISK_RANGE

    @property
    def outcomes(self) -> Floats:
        return self.data[1]

    def _log_risks(self, eta: Floats) -> Floats:
        total = eta[0] + self.offset
        return np.maximum(total - total.max(), -_LOG_RISK_RANGE)

    def _own_deviance(self, eta: Floats) -> float:
        """Without the term that holds the mean predictor at zero."""
        return self.at(eta - self.average(eta)).deviance

    def _hessian(self, risks: Floats, expected: Floats, mixes: Floats, block: Floats) -> Floats:
        means, pinned = _risk_means(self._sets, risks, mixes, block), block @ self.weights
        return weighted_gram(block, expected) - inner_products(means, means) + np.outer(pinned, pinned / self.n)


@kernel
def _risk_sums(sets: _RiskSets, values: Floats, at_risk: Floats, failing: Floats) -> None:
    """For each tie, the sums of the values over its risk set and over its events."""
    order, ties, entrants, entries, fresh, event, _ = sets
    total, removed = 0.0, 0.0
    for tie in range(len(fresh)):
        for k in range(entries[tie], entries[tie + 1]):
            total -= values[entrants[k]]
            removed += abs(values[entrants[k]])
        if fresh[tie]:
            total, removed = 0.0, 0.0
        elif removed > _CANCELLING * abs(total):  # most digits are lost, so the rows that remain are added anew
            remaining = values.copy()
            for k in range(entries[tie + 1]):
                remaining[entrants[k]] = 0.0
            total, removed = 0.0, 0.0
            for k in range(ties[tie]):
                total += remaining[order[k]]
        own = 0.0
        for k in range(ties[tie], ties[tie + 1]):
            total += values[order[k]]
            own += values[order[k]] * event[order[k]]
        at_risk[tie], failing[tie] = total, own


@kernel
def _expected_events(sets: _RiskSets, risks: Floats, masses: Floats) -> tuple[float, Floats, Floats, Floats]:
    """The weighted sum of the logs of Efron's denominators, each row's expected events, and each tie's hazard.

    A tie's terms in the Hessian have rank two. The last result is their Cholesky factor, for `_risk_means`.
    """
    order, ties, entrants, entries, fresh, event, counts = sets
    at_risk, failing, hazards, reliefs = np.zeros((4, len(counts)))
    _risk_sums(sets, risks, at_risk, failing)
    logs, expected, mixes = 0.0, np.zeros(len(risks)), np.zeros((len(counts), 3))
    for tie in range(len(counts)):
        a, b, c = 0.0, 0.0, 0.0
        for gone in range(counts[tie]):
            share, weight = gone / counts[tie], masses[tie] / counts[tie]
            inverse = 1 / (at_risk[tie] - share * failing[tie])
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
            row = order[k]
            expected[row] = risks[row] * max(cumulative - expected[row] - reliefs[tie] * event[row], 0.0)
        cumulative = 0.0 if fresh[tie] else cumulative
        for k in range(entries[tie], entries[tie + 1]):
            expected[entrants[k]] = cumulative  # until its own tie comes, the hazard that the row was spared
    return logs, expected, hazards, mixes


@kernel
def _risk_means(sets: _RiskSets, risks: Floats, mixes: Floats, block: Floats) -> Floats:
    """Rows whose products are those of the columns' means over the risk sets."""
    counts, width = sets.counts, 0
    for count in counts:
        width += min(count, 2)
    means, values = np.empty((len(block), width)), np.empty(len(risks))
    at_risk, failing = np.empty((2, len(counts)))
    for j in range(len(block)):
        for i in range(len(risks)):
            values[i] = risks[i] * block[j, i]
        _risk_sums(sets, values, at_risk, failing)
        place = 0
        for tie in range(len(counts)):
            if counts[tie] > 0:
                means[j, place] = mixes[tie, 0] * at_risk[tie] - mixes[tie, 1] * failing[tie]
            if counts[tie] > 1:
                means[j, place + 1] = mixes[tie, 2] * failing[tie]
            place += min(counts[tie], 2)
    return means


@kernel
def _innovations(sets: _RiskSets, risks: Floats, expected: Floats, weights: Floats, block: Array, rows: Ints) -> Array:
    """Each value less the mean of those that outlast it, scaled as in Welford's running variance.

    Without tied events, their products are the Hessian. The first has no innovation, and holds the mean's term.
    """
    order, n, total = sets.order, len(risks), 0.0
    shares, scales, innovations = np.empty(n), np.empty(n), np.zeros((len(rows), block.shape[1]), block.dtype)
    for tie in range(len(sets.fresh)):
        total = 0.0 if sets.fresh[tie] else total
        for k in range(sets.ties[tie], sets.ties[tie + 1]):
            total += risks[order[k]]
            shares[k] = risks[order[k]] / total
            scales[k] = np.sqrt(expected[order[k]] * (1 - shares[k]))
    for j in range(len(rows)):
        mean, pinned, count = 0.0, 0.0, 0.0
        for k in range(n):
            value = block[rows[j], order[k]]
            innovations[j, k] = scales[k] * (value - mean)
            mean = mean * (1 - shares[k]) + shares[k] * value
            pinned, count = pinned + weights[order[k]] * value, count + weights[order[k]]
        innovations[j, 0] = pinned / np.sqrt(count)
    return innovations
