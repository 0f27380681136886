"""The noise law: how strong a unit's evidence is, on the scale of its gain, whatever the family or the structure.

A unit's score is the sum over the rows of its direction times the residuals. Each row is first divided by its fitted
scale. If the unit is irrelevant, any pairing of the two is then as likely as the observed one.
"""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.dependence import Allowance
from sparsegic.dependence.assumptions import leftover_inflation, own_inflation
from sparsegic.noise.pairing import pairing_information
from sparsegic.noise.scales import copies_of, fitted_scales
from sparsegic.noise.scores import Scores, log_left, reweighted, whitened
from sparsegic.noise.spread import Spread
from sparsegic.solvers import Problem


class NoiseLaw:
    def __init__(self, problem: Problem, allowances: tuple[Allowance, ...] = ()) -> None:
        self.copies, self._n = copies_of(problem), problem.sample.draws
        self._known_scale = problem.sample.scale == "known"
        self._spread, self.allowances = Spread(problem), allowances

    def gains(self, misfits: Floats) -> Floats:
        """What least squares on the Pearson residuals would gain."""
        return -self._n * misfits

    def cautious_evidence(self, directions: Floats, residuals: Floats, factors: Floats | float = 1.0) -> Floats:
        """A lower bound for independent rows of any scales: the squared score over the sum of its squared terms.

        `factors` enlarge the rows' terms in that sum.
        """
        terms = directions * residuals
        return terms.sum(axis=1) ** 2 / (terms**2 @ (factors**2 / self.copies) + 1e-300)

    def evidence(self, scores: Scores, needed: Floats, left: Floats | None = None) -> Floats:
        """Twice the exponent of the chance of each score under noise, or any lower bound that is as much as needed.

        For units that have been fitted, `left` has the Pearson residuals that they leave.
        """
        inflations = np.ones(len(needed))
        for correlation, whitens in self.allowances:
            if whitens:
                scores = whitened(scores, correlation)
                if correlation.is_series:  # its estimate is too weak once a chance unit has absorbed part of it
                    inflations *= leftover_inflation(scores.directions, scores.residuals)
            else:
                inflations *= own_inflation(correlation, scores.directions, scores.residuals)
        evidence, needed = self.cautious_evidence(scores.directions, scores.residuals), needed * inflations
        if len(doubtful := np.flatnonzero(evidence < needed)):
            evidence[doubtful] = self._paired(scores.take(doubtful), needed[doubtful], left)
        return evidence / inflations

    def _paired(self, scores: Scores, needed: Floats, left: Floats | None) -> Floats:
        per_copy, shares = 1 / np.sqrt(self.copies), self.copies / self._n
        if self._known_scale:
            left_side, right_side = _raw_sides(scores, per_copy)
        else:
            # Rows count for less where they are noisy. The model is then fitted again, with those weights.
            left_side, right_side = reweighted(scores, self._scales(scores, left))
        # The leading direction stands for all of a group's, in proportion to its gain.
        leading = -log_left(scores.correlations)
        worth = 2 * self.gains(scores.misfits) / (leading + 1e-300) + 1e-300
        sides = left_side * per_copy, right_side * per_copy * _unfitted_share(scores.leverages / self.copies)
        return worth * pairing_information(*sides, shares, needed / worth)

    def _scales(self, scores: Scores, left: Floats | None) -> Floats:
        """Each row's scale, as its curvature, its spread in X and the unit's own size there predict it."""
        copies = self.copies
        residuals = scores.residuals / np.sqrt(copies)
        scales = self._by_curvature(residuals, scores)
        scales *= self._by_spread(residuals / scales, scores)
        # Only the residuals that a unit leaves can tell its effect from noise that grows with it.
        if left is not None:
            scales *= self._by_own_size(np.linalg.norm(left, axis=0) / np.sqrt(copies) / scales, scores)
        return scales

    def _by_curvature(self, residuals: Floats, scores: Scores) -> Floats:
        return fitted_scales(residuals, scores.root**2 / self.copies, self.copies, expected=True)

    def _by_spread(self, residuals: Floats, scores: Scores) -> Floats:
        return fitted_scales(residuals, self._spread.beside(scores.directions / scores.root), self.copies)

    def _by_own_size(self, residuals: Floats, scores: Scores) -> Floats:
        return fitted_scales(residuals, 1 + self._n * scores.directions**2 / self.copies, self.copies)


def _unfitted_share(leverages: Floats) -> Floats:
    """A row that the unit can fit on its own cannot show how noisy it is, and so is no evidence."""
    return 1 - leverages**2


def _raw_sides(scores: Scores, per_copy: Floats) -> tuple[Floats, Floats]:
    """The residuals of classes and events are most alike as they are, not as Pearson's."""
    scales = 1 / (scores.root * per_copy)
    return scores.directions * scales, scores.residuals / scales
