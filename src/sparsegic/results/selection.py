"""The result of `select`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic.criteria import Calibrated, Criterion, CriterionLike, Pricing, as_criterion
from sparsegic.data.features import Features
from sparsegic.data.response import Response
from sparsegic.data.vectors import row_vector
from sparsegic.errors import InputError, unknown
from sparsegic.results.notes import notes_on
from sparsegic.results.records import Candidate, NearMiss, Unit
from sparsegic.results.summary import as_dict, summarize


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The chosen model, the evidence for it, and the candidates it beat. Print it for a table."""

    model: Candidate
    candidates: list[Candidate]
    """The best model found of each size, smallest first."""
    near_misses: list[NearMiss]
    features: Features
    response: Response
    kept: Ints
    grouped: bool
    pricing: Pricing
    search: str
    uses_offset: bool
    findings: list[str]
    """What was noticed about the data."""

    @property
    def family(self) -> str:
        return self.response.family.name

    @property
    def classes(self) -> Array | None:
        """The class labels. Coefficients are log odds of the second."""
        return self.response.classes

    @property
    def support(self) -> Ints:
        """Sorted indices of the selected columns, without the kept ones."""
        return self.model.support

    @property
    def names(self) -> list[str]:
        return self.features.names_of(self.support)

    @property
    def units(self) -> list[Unit]:
        return self.model.units

    @cached_property
    def coef(self) -> Floats:
        """A coefficient for every column of X, on its own scale."""
        coef = np.zeros(self.features.count)
        coef[self.model.columns] = self.model.coef[0]
        return coef

    @property
    def intercept(self) -> float:
        return float(self.model.intercept[0])

    @property
    def rank(self) -> int | None:
        """None, since the coefficients are not a matrix."""
        return None

    @property
    def criterion(self) -> float:
        return self.model.criterion

    @property
    def deviance(self) -> float:
        return self.model.deviance

    @property
    def separated(self) -> bool:
        return self.model.separated

    @property
    def rule(self) -> Criterion:
        """The criterion with all that was fitted to the data. Pass it to `select` to search at the same prices."""
        return self.pricing.criterion

    @property
    def dispersion(self) -> float:
        return self.rule.deviance_scale()

    @property
    def error_rate(self) -> float | None:
        return self.rule.alpha(self.pricing.dims) if isinstance(self.rule, Calibrated) else None

    @property
    def n(self) -> float:
        return self.pricing.dims.n

    @property
    def n_candidates(self) -> int:
        return self.pricing.dims.n_units

    @property
    def notes(self) -> list[str]:
        """What a reader must know to interpret the result."""
        return notes_on(self.model, self.candidates, self.near_misses, self.pricing) + self.findings

    def predict(self, X: Any, *, offset: Any = None, kind: Literal["response", "mean", "link"] = "response") -> Array:
        """Predict class labels or means, or with `kind` always the mean (a probability) or the linear predictor.

        A data frame's columns are matched by name, and only those in the model are needed.
        """
        if kind not in ("response", "mean", "link"):
            raise unknown("kind", kind, ("response", "mean", "link"))
        if self.uses_offset and offset is None:
            raise InputError("the model was fitted with an offset; pass the new rows' offset, or offset=0")
        block = self.features.read(X, self.model.columns)
        eta = self.model.coef @ block + self.model.intercept[:, None]
        eta += row_vector(offset, "offset", block.shape[1], 0.0)
        return eta[0] if kind == "link" else self.response.decode(eta, labels=kind == "response")

    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """Class probabilities, a column for each of `classes`."""
        if self.classes is None:
            raise InputError(f"a {self.family} model has no classes; use predict")
        second = self.predict(X, offset=offset, kind="mean")
        return np.column_stack([1 - second, second])

    def rescore(self, criterion: CriterionLike = "default", *, error_rate: float | None = None) -> "Selection":
        """Choose among the same candidates by another criterion, with no refit and no new search.

        The default criterion reuses this result's multipliers and dispersion.
        """
        rule = as_criterion(criterion, error_rate)
        if isinstance(rule, Calibrated) and rule.multipliers is None and isinstance(self.rule, Calibrated):
            rule = replace(self.rule, error_rate=rule.error_rate)
        pricing = self.pricing.with_criterion(rule)
        candidates = [_rescored(candidate, pricing) for candidate in self.candidates]
        best = min(candidates, key=lambda candidate: candidate.criterion)
        return replace(self, model=best, candidates=candidates, near_misses=[], pricing=pricing, search="rescored")

    def summary(self) -> str:
        return summarize(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, ready for JSON."""
        return as_dict(self)

    def __repr__(self) -> str:
        return self.summary()


def _rescored(candidate: Candidate, pricing: Pricing) -> Candidate:
    value = pricing.value(candidate.deviance, candidate.numbers, [unit.size for unit in candidate.units])
    units = [
        Unit(unit.name, unit.columns, unit.size, pricing.criterion.multiplier(number))
        for unit, number in zip(candidate.units, candidate.numbers, strict=True)
    ]
    return replace(candidate, units=units, criterion=value * pricing.report_scale)
