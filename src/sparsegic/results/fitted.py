"""A selection as plain data, with what follows from that: its coefficients, its notes and its predictions."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._factored import Factors, svd
from sparsegic.criteria import CV, Calibrated, Criterion, Pricing
from sparsegic.data.response import as_probabilities
from sparsegic.data.schema import Schema
from sparsegic.data.vectors import as_array, as_numbers
from sparsegic.errors import InputError
from sparsegic.results.averaging import PoolAverage, average_candidates, average_pool
from sparsegic.results.notes import notes_on
from sparsegic.results.prediction import Kind, NewRows
from sparsegic.results.records import Candidate, NearMiss, Unit
from sparsegic.terms.derived import Curve


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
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
    """The dependence between rows that was corrected for: "none", or "kinship", "clusters" and "time" joined by +."""
    uncorrected_size: int = 0
    """After a correction: how many units were selected with the rows taken as independent."""
    passes: float | None = None
    """How many times the size of X was read. Low-rank fits and the folds of criterion='cv' are not counted."""
    limits: list[str] = field(default_factory=list)
    """For each limit of steps that cut a solver or a search short, a sentence that says so."""
    averaging: PoolAverage | Candidate | None = None
    """The averaged model, or what it takes to compute it. Without either, the candidates are averaged."""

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

        Text columns add indicators past the p columns. Curves and interactions are not here. `coefficients` has all.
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
        coef = self.model.coef[:, self.model.columns >= self.schema.count].T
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
        return self.schema.response.family.own_parameters()

    @property
    def dispersion(self) -> float:
        """The family's own if it has one, or else the noise's variance over what the family assumes."""
        return self.parameters.get("dispersion", self.pricing.dispersion(self.deviance, self.model.n_selected))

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
    def converged(self) -> bool:
        """Whether every solver and search ended by its own test. If not, the notes say which did not."""
        return not self.limits

    @property
    def notes(self) -> list[str]:
        """What a reader must know to interpret the result."""
        return notes_on(self.model, self.near_misses, self.pricing, self.uncorrected_size) + self.limits + self.findings

    def curve(self, column: str | int, values: Any) -> Floats:
        """What a column adds to the linear predictor at these values, by its line and any curve, up to a constant.

        The columns that it interacts with are at their means. Several classes have a column each.
        """
        place, values = self.schema.features.index(column), as_numbers(np.ravel(as_array(values)), "values")
        if place in self.schema.features.encoding.baselines:
            raise InputError(f"{column!r} has levels, and so no curve")
        columns, coef = self.model.columns, self.model.coef
        effect = coef[:, columns == place].sum(axis=1, keepdims=True) * values
        for unit in self.units:
            if isinstance(term := self.schema.term_of(unit.columns[0]), Curve) and term.column == place:
                effect += coef[:, np.isin(columns, unit.columns)] @ term.evaluate(values[None])
        return effect[0] if len(effect) == 1 else effect.T

    def predict(
        self,
        X: Any,
        *,
        covariates: Any = None,
        offset: Any = None,
        kind: Kind = "response",
        averaged: bool = False,
    ) -> Array:
        """Predict class labels or means, or with `kind` always the mean (a probability) or the linear predictor.

        A data frame's columns are matched by name, and only those in the model are needed. With `averaged`,
        many models are averaged by their posterior weights, which usually predicts better and needs more columns.
        """
        rows = NewRows(self.schema, X, covariates, offset)
        return rows.decode(rows.predictors_of(self.averaged_model if averaged else self.model), kind)

    def predict_survival(
        self, X: Any, times: Any, *, strata: Any = None, covariates: Any = None, offset: Any = None
    ) -> Floats:
        """For a Cox model, the chance of no event up to each of the `times`: a row for each row of X.

        A row's values are taken to hold from time zero on. `strata` has a label for each row, or one for all.
        """
        return NewRows(self.schema, X, covariates, offset).survival(self.model, times, strata)

    @cached_property
    def averaged_model(self) -> Candidate:
        """The mean of many models by their posterior weights, computed on first use."""
        if isinstance(self.rule, CV):  # held-out errors are on no likelihood scale
            return self.model
        if isinstance(self.averaging, PoolAverage):
            return average_pool(self.averaging, self.model, self.pricing)
        return self.averaging or average_candidates(self.model, self.candidates, self.pricing.report_scale)

    def __getstate__(self) -> dict[str, Any]:
        """The products of the columns of X must not travel with a pickled model."""
        return vars(self) | {"averaging": self.averaged_model}

    def predict_proba(self, X: Any, *, covariates: Any = None, offset: Any = None, averaged: bool = False) -> Floats:
        """Class probabilities, a column for each of `classes`."""
        if self.classes is None:
            raise InputError(f"a {self.family} model has no classes; use predict")
        return as_probabilities(self.predict(X, covariates=covariates, offset=offset, kind="mean", averaged=averaged))
