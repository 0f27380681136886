"""Models whose units come in a fixed order, so that there is one candidate of each size: ranks, or a norm's parts."""

from abc import abstractmethod
from itertools import pairwise

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.criteria import Calibrated, Pricing
from sparsegic.data.prepare import Prepared
from sparsegic.models.base import Model
from sparsegic.models.calibration import Alternation, first_prices, multiplier
from sparsegic.noise.law import NoiseLaw
from sparsegic.noise.scales import dispersion
from sparsegic.noise.scores import scores_against
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection
from sparsegic.solvers import Problem


class Nested(Model):
    """The noise law judges each step to the next size as one column: the change of the linear predictor."""

    def __init__(self, prepared: Prepared, problem: Problem, pricing: Pricing, structure: str, search: str) -> None:
        self.prepared, self.problem, self._pricing = prepared, problem, first_prices(pricing, problem)
        self.structure, self.search_name, self.limits = structure, search, []
        self.findings: list[str] = []
        self._law = NoiseLaw(problem)
        self._alternation = Alternation() if pricing.criterion.is_open else None

    @property
    def pricing(self) -> Pricing:
        return self._pricing

    @abstractmethod
    def deviances(self) -> dict[int, float]:
        """Those of the candidates, by ascending size."""

    @abstractmethod
    def unit_sizes(self, size: int) -> list[int]:
        """What a candidate's units are priced by."""

    @abstractmethod
    def predictor(self, size: int) -> Floats: ...

    @abstractmethod
    def candidate(self, size: int) -> Candidate: ...

    def value(self, size: int) -> float:
        return self.pricing.value(self.deviances()[size], range(size), self.unit_sizes(size))

    def best(self) -> int:
        return min(self.deviances(), key=self.value)

    def reprice(self) -> bool:
        best, before, problem = self.best(), self.pricing.criterion, self.problem
        if self._alternation is None or not self._alternation.is_new(best):
            return False
        assert isinstance(before, Calibrated)
        deviance, multipliers = self.deviances()[best], dict(before.multipliers or {})
        scale = dispersion(problem, problem.loss.at(self.predictor(best)), deviance)
        plain = self.pricing.with_noise({}, self._alternation.allowed(before.dispersion, scale))
        if deviance > problem.floor:
            multipliers |= self._multipliers(best, plain)
        self._pricing = plain.with_noise(multipliers, plain.criterion.deviance_scale())
        return self.best() != best

    def progress(self) -> str:
        return f"{self.structure}: {self.best()} selected"

    def winner(self) -> Candidate:
        return self.candidate(self.best())

    def residuals(self) -> Floats:
        return self.problem.loss.at(self.predictor(self.best())).pearson

    def result(self) -> Selection:
        candidates = {size: self.candidate(size) for size in self.deviances()}
        return Selection(
            model=candidates[self.best()],
            candidates=list(candidates.values()),
            near_misses=[],
            schema=self.prepared.schema,
            pricing=self.pricing,
            structure=self.structure,
            search=self.search_name,
            findings=self.findings,
            limits=self.limits,
        )

    def _multipliers(self, best: int, plain: Pricing) -> dict[int, float]:
        problem, deviances, factors = self.problem, self.deviances(), dict[int, float]()
        etas = {size: self.predictor(size) for size in deviances if size <= best}
        model = problem.fixed
        for smaller, size in pairwise(etas):
            change = np.linalg.svd(etas[size] - etas[smaller], full_matrices=False)[2][:1]
            scores = scores_against(problem.loss.at(etas[smaller]), model, change, np.arange(2))
            model = np.vstack([model, change])
            price = np.diff([plain.penalty(range(k), self.unit_sizes(k)) for k in (smaller, size)])
            gain = plain.misfit(deviances[smaller]) - plain.misfit(deviances[size])
            (evidence,) = self._law.evidence(scores, price, problem.loss.at(etas[size]).pearson)
            if (factor := multiplier(gain, evidence, price[0])) > 1:
                factors |= dict.fromkeys(range(smaller, size), float(factor))
        return factors
