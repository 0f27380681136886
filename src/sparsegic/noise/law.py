"""The noise law: how strong a unit's evidence is, on the scale of its gain, whatever the family or the structure.

A unit's score is the sum over the rows of its direction times the residuals. Each row is first divided by its fitted
scale. If the unit is irrelevant, any pairing of the two is then as likely as the observed one.
"""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.dependence import Correlation
from sparsegic.noise.pairing import pairing_information
from sparsegic.noise.scales import copies_of, fitted_scales
from sparsegic.noise.scores import Scores, reweighted, unit_length
from sparsegic.noise.spread import Spread
from sparsegic.solvers import Problem


class NoiseLaw:
    def __init__(self, problem: Problem, correlation: Correlation | None = None) -> None:
        """`correlation` is that of the rows, if they were not whitened for it."""
        self.copies, self._n = copies_of(problem), problem.sample.draws
        self._known_scale = problem.sample.scale == "known"
        self._spread, self._correlation = Spread(problem), correlation

    def gains(self, scores: Scores) -> Floats:
        """What least squares on the Pearson residuals would gain."""
        return -self._n * scores.misfits

    def cautious_evidence(self, directions: Floats, residuals: Floats, factors: Floats | float = 1.0) -> Floats:
        """A lower bound that holds whatever the rows' scales: the squared score over the sum of its squared terms.

        `factors` enlarge the rows' terms in that sum.
        """
        terms = directions * residuals
        return terms.sum(axis=1) ** 2 / (terms**2 @ (factors**2 / self.copies) + 1e-300) / self.inflations(directions)

    def evidence(self, scores: Scores, needed: Floats, left: Floats | None = None) -> Floats:
        """Twice the exponent of the chance of each score under noise, or any lower bound that is as much as needed.

        For units that have been fitted, `left` has the Pearson residuals that they leave.
        """
        evidence = self.cautious_evidence(scores.directions, scores.residuals)
        if len(doubtful := np.flatnonzero(evidence < needed)):
            evidence[doubtful] = self._paired(scores.take(doubtful), needed[doubtful], left)
        return evidence

    def _paired(self, scores: Scores, needed: Floats, left: Floats | None) -> Floats:
        per_copy, shares = 1 / np.sqrt(self.copies), self.copies / self._n
        if self._known_scale:
            left_side, right_side, scales = _raw_sides(scores, per_copy)
        else:
            # Rows count for less where they are noisy. The model is then fitted again, with those weights.
            scales = self._scales(scores, left)
            left_side, right_side = reweighted(scores, scales)
        directions = left_side / scales
        # The leading direction stands for all of a group's, in proportion to its gain.
        leading = -np.log(np.maximum(1 - scores.correlations**2, 1e-300))
        worth = 2 * self.gains(scores) / (leading + 1e-300) / self.inflations(directions) + 1e-300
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

    def inflations(self, directions: Floats) -> Floats:
        """Each score's variance with correlated rows, over that with independent ones."""
        if self._correlation is None:
            return np.ones(len(directions))
        return np.maximum(self._correlation.variance(unit_length(directions)), 1.0)


def _unfitted_share(leverages: Floats) -> Floats:
    """A row that the unit can fit on its own cannot show how noisy it is, and so is no evidence."""
    return 1 - leverages**2


def _raw_sides(scores: Scores, per_copy: Floats) -> tuple[Floats, Floats, Floats]:
    """The residuals of classes and events are most alike as they are, not as Pearson's. Returns their scales too."""
    scales = 1 / (scores.root * per_copy)
    return scores.directions * scales, scores.residuals / scales, scales
