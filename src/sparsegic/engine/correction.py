"""One correction for dependent rows: the correlation and the model are estimated in turn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import unit_length
from sparsegic.criteria import Calibrated
from sparsegic.data.prepare import Prepared
from sparsegic.dependence import Allowance, Correlation, Form
from sparsegic.dependence.assumptions import own_inflation
from sparsegic.dependence.detection import spread_columns
from sparsegic.engine.loop import settle
from sparsegic.models.base import Model, Steps, residuals_of
from sparsegic.models.options import Options
from sparsegic.results.records import Candidate
from sparsegic.terms.norms import Norm

_MAX_ESTIMATES = 8
_SETTLED = 1.0  # a new correlation that gains less likelihood than this changes nothing

Maker = Callable[[Prepared, Ints | None], Model]


@dataclass(frozen=True)
class Rows:
    """The rows as the corrections so far have left them, and the model that was settled on them."""

    given: Prepared
    """Before any correction."""
    prepared: Prepared
    model: Model
    options: Options
    make: Maker
    applied: tuple[Allowance, ...] = ()
    names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    relatives: Floats | None = None
    """As in `PoolAverage`."""

    @cached_property
    def winner(self) -> Candidate:
        return self.model.winner()

    @cached_property
    def residuals(self) -> Floats:
        return self.white(self.model.residuals())

    @cached_property
    def null_residuals(self) -> Floats:
        return self.white(self.prepared.problem.null.pearson)

    def white(self, block: Floats) -> Floats:
        """Pearson residuals or weighted columns, whitened for the corrections that left the data as they were."""
        for correlation, _ in () if self.prepared.problem.loss.family.quadratic else self.applied:
            block = correlation.whiten(block)
        return block

    def residuals_of(self, model: Candidate) -> Floats:
        return self.white(residuals_of(self.prepared, model))

    def allowing(self, allowance: Allowance) -> Prepared:
        """Least squares is whitened. Otherwise the noise law prices each unit, or else one factor scales all gains."""
        prepared, problem, options = self.prepared, self.prepared.problem, self.options
        if allowance.whitens and problem.loss.family.quadratic:
            return prepared.whitened(allowance.correlation)
        one_list = len(prepared.schema.features.shape) == 1 and len(problem.loss.y) == 1
        if one_list and isinstance(options.rule, Calibrated) and not isinstance(options.structure, Norm):
            return replace(prepared, allowances=(*prepared.allowances, allowance))
        columns, correlation = unit_length(spread_columns(problem)), allowance.correlation
        if allowance.whitens:
            factors = correlation.inflation(columns)
        else:
            factors = own_inflation(correlation, columns, unit_length(self.null_residuals[:1]))
        return prepared.inflated(float(np.quantile(factors, 0.75)) if len(factors) else 1.0)

    def value(self) -> float:
        """The model's joint value, as `Correction.value`, with no further correlation."""
        return _value(self, self.winner, self.model, self.residuals, independent_misfit(self.residuals))


class Correction(Steps):
    """A model whose noise includes one more correlation of the rows."""

    def __init__(self, before: Rows, form: Form, start: Floats, whitens: bool, seeds: Ints | None) -> None:
        """`start` are the residuals from which the correlation is first estimated."""
        self.before, self.form, self.whitens, self.limits = before, form, whitens, []
        self.residuals = start
        self._winners: list[list[int]] = []
        self._restart(form.fit(start), seeds)

    def search(self) -> None:
        self.model.search()

    def reprice(self) -> bool:
        return self.model.reprice()

    def widen(self) -> bool:
        if self.model.widen():
            return True
        if self._whitens_data:
            self.residuals = self.before.residuals_of(self.model.winner())
        else:
            self.residuals = self.before.white(self.model.residuals())
        better = self.form.fit(self.residuals)
        if self.correlation.misfit(self.residuals) - better.misfit(self.residuals) < _SETTLED:
            return False
        earlier, units = self._winners, self.model.winner().numbers
        if earlier.count(units) > 1:  # winners that stay, or take turns, have had two estimates each
            return False
        earlier.append(units)
        if len(earlier) == _MAX_ESTIMATES:
            self.limits.append(f"The rows' correlation was still changing after {_MAX_ESTIMATES} estimates.")
            return False
        self._restart(better, self.model.pool_units())
        return True

    def progress(self) -> str:
        return f"{self.model.progress()}; rows: {self.correlation.description}"

    def value(self) -> float:
        """The joint misfit of the model and the correlation, plus the model's prices."""
        return _value(
            self.before, self.model.winner(), self.model, self.residuals, self.correlation.misfit(self.residuals)
        )

    def rows(self, detected: bool, objection: str | None = None) -> Rows:
        before, action = self.before, "The data were whitened" if self._whitens_data else "Prices were raised"
        note = f"{action} for {self.correlation.description}."
        if objection is not None:
            note += f" Whitening does not suit these rows, since {objection}."
        if detected:
            note = f"The rows are not independent. {note} Setting dependence to 'none' turns this off."
        return replace(
            before,
            prepared=self._prepared,
            model=self.model,
            applied=(*before.applied, Allowance(self.correlation, self.whitens)),
            names=(*before.names, self.form.name),
            notes=(*before.notes, note),
            limits=(*before.limits, *self.limits),
        )

    @property
    def _whitens_data(self) -> bool:
        return self.whitens and self.before.prepared.problem.loss.family.quadratic

    def _restart(self, correlation: Correlation, seeds: Ints | None) -> None:
        self.correlation = correlation
        self._prepared = self.before.allowing(Allowance(correlation, self.whitens))
        self.model = self.before.make(self._prepared, seeds)


def correct(before: Rows, form: Form, start: Floats, whitens: bool = True, seeds: Ints | None = None) -> Correction:
    return settle(Correction(before, form, start, whitens, seeds), before.options.report)


def _value(rows: Rows, winner: Candidate, model: Model, residuals: Floats, misfit: float) -> float:
    """`misfit` is the Gaussian one of the residuals. For other losses, only what the correlation saves of it counts."""
    # At the default prices, since a lenient criterion's chance units would otherwise hide the dependence.
    pricing = model.pricing
    if not isinstance(pricing.criterion, Calibrated):
        pricing = replace(pricing, criterion=Calibrated())
    penalty = pricing.value(*winner.scored()) - pricing.misfit(winner.deviance)
    if rows.prepared.problem.loss.family.quadratic:
        return misfit + penalty
    common = replace(pricing, criterion=Calibrated(), dims=replace(pricing.dims, inflation=1.0))
    return common.misfit(winner.deviance) + misfit - independent_misfit(residuals) + penalty


def independent_misfit(residuals: Floats) -> float:
    return float(residuals.shape[1] * np.log(residuals.var(axis=1) + 1e-300).sum())
