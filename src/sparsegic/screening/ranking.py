"""What a screener is asked for, and what it answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, largest
from sparsegic.criteria import Pricing
from sparsegic.solvers import Problem


class Ranking(NamedTuple):
    scores: Floats
    """Signed, with a row a response and a column a candidate column."""
    units: Ints
    """Those that passed, best first."""


@dataclass(frozen=True)
class Request:
    problem: Problem
    pricing: Pricing
    size: int
    """The most units to keep."""
    threshold: float = -np.inf
    """What a unit's strength must exceed."""
    ridge: float | None = None

    def strengths(self, scores: Floats) -> Floats:
        """Each unit's root mean square score."""
        groups = self.problem.groups
        if groups.single and len(scores) == 1:
            return np.abs(scores[0])
        return groups.norms(scores) / np.sqrt(groups.sizes * len(scores))

    def rank(self, scores: Floats, comparable: bool = False) -> Ranking:
        """Unless the responses' scores are `comparable` already, each is taken relative to its response's size."""
        balanced = scores
        if len(self.problem.loss.y) > 1 and not comparable:
            scale = np.linalg.norm(self.problem.null.residual, axis=1, keepdims=True)
            balanced = scores * np.divide(scale.mean(), scale, np.ones_like(scale), where=scale > 0)
        strengths = self.strengths(balanced)
        best = largest(strengths, self.size)
        return Ranking(scores, best[strengths[best] > self.threshold])
