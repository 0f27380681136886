"""The result of `select`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any, Literal

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._factored import Factors, svd
from sparsegic.criteria import CV, Calibrated, Criterion, CriterionLike, Pricing, as_criterion
from sparsegic.data.features import read_features
from sparsegic.data.response import as_probabilities
from sparsegic.data.schema import Schema
from sparsegic.data.vectors import as_numbers, row_vector
from sparsegic.design.matrices import Sampling
from sparsegic.errors import InputError, unknown
from sparsegic.losses.families import parameters_of
from sparsegic.results.averaging import average_candidates
from sparsegic.results.notes import notes_on
from sparsegic.results.records import Candidate, NearMiss, Unit
from sparsegic.results.summary import as_dict, as_html, summarize


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The chosen model, the evidence for it, and the candidates it beat. Print it for a table."""

    model: Candidate
    candidates: list[Candidate]
    """The best model found of each size, smallest first."""
    near_misses: list[NearMiss]
    schema: Schema
    pricing: Pricing
    structure: str
    search: str
    findings: list[str] = field(default_factory=list)
    """What was noticed about the data."""
    structures: dict[str, float] = field(default_factory=dict)
    """With structure="auto": each structure's best criterion, on one scale."""
    dependence: str = "none"
    """The dependence between rows that was corrected for: "none", "time", "clusters" or "kinship"."""
    passes: float | None = None
    """How many times the size of X was read. Low-rank fits and the folds of criterion='cv' are not counted."""
    averager: Callable[[], Candidate] | None = None
    residuals: Floats | None = None
    """Handed from a search to the tests for dependence, where that saves reading X. Users' results do not keep them."""

    @property
    def family(self) -> str:
        return self.schema.response.family.name

    @property
    def classes(self) -> Array | None:
        """The class labels. Binomial coefficients are log odds of the second; multinomial ones have a column each."""
        return self.schema.response.classes

    @property
    def support(self) -> Ints:
        """Sorted indices of the selected columns, without the kept ones."""
        if self.model.factors is not None and self.model.rank:
            return np.arange(self.schema.features.count)
        return self.model.support[self.model.support < self.schema.features.width]

    @property
    def names(self) -> list[str]:
        return self.schema.names_of(self.support)

    @property
    def markers(self) -> list[dict[str, Any]]:
        """For genotypes: each selected marker's id, chromosome, position and alleles."""
        return self.schema.features.describe(self.support)

    @property
    def units(self) -> list[Unit]:
        return self.model.units

    @cached_property
    def coef(self) -> Floats:
        """The coefficients on the scale of X, with the shape (p,), (p, q) or (p1, p2).

        Text columns add indicators past the p columns; `coefficients` has them by name.
        """
        model, features = self.model, self.schema.features
        if model.factors is not None:
            return model.factors.dense()
        coef, own = np.zeros((features.count, len(model.coef))), model.columns < features.count
        coef[model.columns[own]] = model.coef[:, own].T
        return coef if coef.shape[1] > 1 else coef.reshape(features.shape)

    @property
    def coefficients(self) -> dict[str, Any]:
        """The model's coefficients by name, with `column=level` for a text column."""
        coef = self.model.coef.T if len(self.model.coef) > 1 else self.model.coef[0]
        return dict(zip(self.schema.names_of(self.model.columns, levels=True), coef.tolist(), strict=True))

    @property
    def covariate_coef(self) -> Floats:
        coef = self.model.coef[:, self.model.columns >= self.schema.features.count].T
        return coef if coef.shape[1] > 1 else coef[:, 0]

    @property
    def intercept(self) -> Any:
        """A float, or one for each response."""
        return self.model.intercept if len(self.model.intercept) > 1 else float(self.model.intercept[0])

    @cached_property
    def factors(self) -> Factors | None:
        """The thin singular value decomposition of a coefficient matrix, without the rows of kept columns."""
        if self.model.factors is not None or (
            self.schema.response.names is None and len(self.schema.features.shape) == 1
        ):
            return self.model.factors
        selected = self.coef.copy()
        selected[self.schema.kept] = 0.0
        return svd(selected, count=self.model.rank)

    @property
    def singular_values(self) -> Floats | None:
        return None if self.factors is None else self.factors.singular_values

    @property
    def rank(self) -> int | None:
        """The rank of a coefficient matrix; None for a vector."""
        if self.model.rank is not None or self.factors is None:
            return self.model.rank
        return len(self.factors.singular_values)

    @property
    def criterion_by_rank(self) -> dict[int, float]:
        """The least criterion at each rank that was fitted, for the low-rank structures."""
        ranked = sorted(self.candidates, key=lambda candidate: -candidate.criterion)
        return dict(sorted({c.rank: c.criterion for c in ranked if c.rank is not None}.items()))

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
    def parameters(self) -> dict[str, float]:
        """The family's own, such as a dispersion or a scale, as given or as estimated on this model."""
        return parameters_of(self.schema.response.family)

    @property
    def dispersion(self) -> float:
        """The family's own if it has one, or else what the misfit was divided by."""
        return self.parameters.get("dispersion", self.rule.deviance_scale())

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
        return notes_on(self.model, self.near_misses, self.pricing) + self.findings

    def predict(
        self,
        X: Any,
        *,
        covariates: Any = None,
        offset: Any = None,
        kind: Literal["response", "mean", "link"] = "response",
        averaged: bool = False,
    ) -> Array:
        """Predict class labels or means, or with `kind` always the mean (a probability) or the linear predictor.

        A data frame's columns are matched by name, and only those in the model are needed. With `averaged`,
        many models are averaged by their criterion, which usually predicts better and needs more columns.
        """
        if kind not in ("response", "mean", "link"):
            raise unknown("kind", kind, ("response", "mean", "link"))
        if self.schema.uses_offset and offset is None:
            raise InputError("the model was fitted with an offset; pass the new rows' offset, or offset=0")
        model, features = self.averaged_model if averaged else self.model, self.schema.features
        block = self.schema.read(X, covariates, model.columns)
        eta = model.coef @ block + model.intercept[:, None]
        if model.factors is not None and features.sampled:
            eta += Sampling(X.rows, X.columns, X.shape).forward(model.factors.factored())
        elif model.factors is not None:
            flat = model.factors.dense().reshape(1, -1)
            eta += as_numbers(read_features(X).design.combine(np.arange(flat.size), flat)[0], "X")
        eta += row_vector(offset, "offset", block.shape[1], 0.0)
        if kind == "link":
            return eta[0] if len(eta) == 1 else eta.T
        return self.schema.response.decode(eta, labels=kind == "response")

    @cached_property
    def averaged_model(self) -> Candidate:
        """The average of models with weights exp(−criterion/4), computed on first use."""
        if isinstance(self.rule, CV):  # held-out errors are on no likelihood scale
            return self.model
        if self.averager is not None:
            return self.averager()
        return average_candidates(self.model, self.candidates, self.pricing.report_scale)

    def __getstate__(self) -> dict[str, Any]:
        """The averager holds gathered columns of X, which must not travel with a pickled model."""
        return vars(self) | {"averaged_model": self.averaged_model, "averager": None}

    def predict_proba(self, X: Any, *, covariates: Any = None, offset: Any = None, averaged: bool = False) -> Floats:
        """Class probabilities, a column for each of `classes`."""
        if self.classes is None:
            raise InputError(f"a {self.family} model has no classes; use predict")
        return as_probabilities(self.predict(X, covariates=covariates, offset=offset, kind="mean", averaged=averaged))

    def rescore(self, criterion: CriterionLike = "default", *, error_rate: float | None = None) -> "Selection":
        """Choose among the same candidates by another criterion, with no refit and no new search.

        The default criterion reuses this result's multipliers and dispersion.
        """
        if isinstance(rule := as_criterion(criterion, error_rate), CV):
            raise InputError("cross-validation needs the data; pass criterion='cv' to select")
        if isinstance(rule, Calibrated) and rule.multipliers is None and isinstance(self.rule, Calibrated):
            rule = replace(self.rule, error_rate=rule.error_rate)
        if rule.paper_scale != self.rule.paper_scale and self.schema.response.names is not None:
            raise InputError(
                "with several responses, the paper's criterion and the others fit differently; select anew"
            )
        pricing = self.pricing.with_criterion(rule)
        candidates = [_rescored(candidate, pricing) for candidate in self.candidates]
        best = min(candidates, key=lambda candidate: candidate.criterion)
        return replace(
            self,
            model=best,
            candidates=candidates,
            near_misses=[],
            pricing=pricing,
            search="rescored",
            structures={},
            averager=None,
        )

    def summary(self) -> str:
        return summarize(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, ready for JSON."""
        return as_dict(self)

    def plot(self) -> Any:
        """The criterion against the model's size, and the singular values of a matrix, as a matplotlib figure."""
        from sparsegic.report import plots

        return plots.selection(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole result as JSON, atomically. `sparsegic.load` reads it."""
        from sparsegic.results.storage import save

        save(self, path)

    def _repr_html_(self) -> str:
        return as_html(self)

    def __repr__(self) -> str:
        return self.summary()


def _rescored(candidate: Candidate, pricing: Pricing) -> Candidate:
    value = pricing.value(
        candidate.deviance, candidate.numbers, [unit.size for unit in candidate.units], candidate.rank
    )
    units = [
        replace(unit, multiplier=pricing.criterion.multiplier(number), rise=None, substitutes=[])
        for unit, number in zip(candidate.units, candidate.numbers, strict=True)
    ]
    return replace(candidate, units=units, criterion=value * pricing.report_scale)
