"""Selection with dependent rows: the correlation and the model are estimated in turn."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria import Calibrated
from sparsegic.data.prepare import Prepared
from sparsegic.data.vectors import as_numbers, row_labels
from sparsegic.dependence import Clusters, Correlation, Form, Kinship, Serial
from sparsegic.dependence.detection import FIRES, in_order, looks_related, looks_serial, serial_statistic
from sparsegic.dependence.factored import estimate_kinship
from sparsegic.engine.loop import settle
from sparsegic.errors import InputError, unknown
from sparsegic.models.base import Model, Steps, residuals_of
from sparsegic.models.columns import Columns
from sparsegic.models.options import Options
from sparsegic.terms.norms import Norm

_NAMES = ("auto", "none", "time", "kinship")
_MAX_ESTIMATES = 8
_STILL_SERIAL = 1.5  # a z statistic, lenient because raised prices cost little
_SETTLED = 1.0  # a new correlation that gains less likelihood than this changes nothing

Maker = Callable[[Prepared, Correlation | None, Ints | None], Model]


class Rows(NamedTuple):
    """How the rows were treated, and the model that was settled on them."""

    model: Model
    prepared: Prepared
    """Whitened, if the rows were."""
    unwhitened: Correlation | None
    """The correlation that the noise law allows for, where the rows were not whitened for it."""
    name: str
    notes: list[str]
    limits: list[str]


class _Dependent(Steps):
    """A model whose noise includes the rows' correlation."""

    def __init__(self, original: Prepared, make: Maker, form: Form, residuals: Floats, seeds: Ints | None) -> None:
        self.original, self._make, self.form, self.limits = original, make, form, []
        self.whitens, self._estimates = original.problem.loss.family.quadratic, 0
        self.residuals = residuals
        self._restart(form.fit(residuals), seeds)

    def search(self) -> None:
        self.model.search()

    def reprice(self) -> bool:
        return self.model.reprice()

    def widen(self) -> bool:
        if self.model.widen():
            return True
        self.residuals = residuals_of(self.original, self.model.winner()) if self.whitens else self.model.residuals()
        better = self.form.fit(self.residuals)
        if self.correlation.misfit(self.residuals) - better.misfit(self.residuals) < _SETTLED:
            return False
        if self._estimates == _MAX_ESTIMATES:
            self.limits.append(f"The rows' correlation was still changing after {_MAX_ESTIMATES} estimates.")
            return False
        self._restart(better, self.model.pool_units())
        return True

    def progress(self) -> str:
        return f"{self.model.progress()}; rows: {self.correlation.description}"

    def rows(self, detected: bool) -> Rows:
        note = _note(self.correlation, detected, self.whitens)
        unwhitened = None if self.whitens else self.correlation
        return Rows(self.model, self._prepared, unwhitened, self.form.name, [note], self.limits)

    def _restart(self, correlation: Correlation, seeds: Ints | None) -> None:
        self.correlation, self._estimates = correlation, self._estimates + 1
        self._prepared = self.original.whitened(correlation) if self.whitens else self.original
        self.model = self._make(self._prepared, None if self.whitens else correlation, seeds)


def settle_rows(prepared: Prepared, options: Options, make: Maker) -> Rows:
    corrected = _corrected(prepared, options, make)
    if isinstance(corrected, _Dependent):
        return corrected.rows(_is(options.dependence, "auto"))
    return Rows(corrected, prepared, None, "none", [], [])


def _corrected(prepared: Prepared, options: Options, make: Maker) -> Model | _Dependent:
    null, report = prepared.problem.null.pearson, options.report
    if not _is(options.dependence, "auto"):
        if (form := named_form(prepared, options.dependence)) is None:
            return settle(make(prepared, None, None), report)
        if not _correctable(prepared, options):
            raise InputError("for this family, dependent rows are corrected only for tables, by the default criterion")
        return settle(_Dependent(prepared, make, form, null, None), report)
    if not _testable(prepared) or not _correctable(prepared, options):
        return settle(make(prepared, None, None), report)
    kinship = _suspected_kinship(prepared)  # first, so that too many rows are refused at once
    plain = settle(make(prepared, None, None), report)
    residuals = plain.residuals()
    if kinship is None and max(serial_statistic(null), serial_statistic(residuals)) < FIRES:
        return plain
    form = kinship or _suspected_order(prepared, plain.winner().support, null, residuals)
    if form is None or plain.winner().deviance <= prepared.problem.floor:
        return plain
    # Chance units absorb the dependence, so the estimate starts from the empty model wherever that shows it.
    hidden = isinstance(form, Serial) and serial_statistic(null) < FIRES
    corrected = settle(_Dependent(prepared, make, form, residuals if hidden else null, None), report)
    return corrected if _is_better(prepared, corrected, plain, residuals) else plain


def whiten_for_screening(prepared: Prepared, dependence: Any, linear: bool) -> tuple[Prepared, list[str]]:
    """Whiten by the correlation of the residuals that a selection leaves. Only some screeners act on whitened rows."""
    if _is(dependence, "auto"):
        null = prepared.problem.null.pearson
        if not linear or not _testable(prepared):
            return prepared, []
        if not looks_related(prepared.problem) and not _suspected_order(prepared, prepared.problem.kept, null):
            return prepared, []
    elif dependence is None or _is(dependence, "none"):
        return prepared, []
    if not linear:
        raise InputError("ranks and your own matrix A refer to the rows as they are, so they cannot take a dependence")
    options = Options(dependence=dependence)
    corrected = _corrected(prepared, options, lambda own, rows, seeds: Columns(own, options, "sparse", seeds, rows))
    if not isinstance(corrected, _Dependent):
        return prepared, []
    note = _note(corrected.correlation, _is(dependence, "auto"), True)
    return prepared.whitened(corrected.correlation), [
        note + ("" if corrected.whitens else " Scores are for the working residuals.")
    ]


def _is(dependence: Any, name: str) -> bool:
    return isinstance(dependence, str) and dependence == name


def _testable(prepared: Prepared) -> bool:
    problem = prepared.problem
    merged = (problem.loss.frequency != 1).any()
    return len(problem.groups) > 0 and not merged and problem.null.deviance > problem.floor


def _correctable(prepared: Prepared, options: Options) -> bool:
    """Least squares is whitened. Other losses need price multipliers, which only the default criterion has."""
    by_columns = len(prepared.schema.features.shape) == 1 and not isinstance(options.structure, Norm)
    return prepared.problem.loss.family.quadratic or (by_columns and isinstance(options.rule, Calibrated))


def named_form(prepared: Prepared, dependence: Any) -> Form | None:
    if dependence is None or _is(dependence, "none"):
        return None
    if isinstance(dependence, str) and dependence not in _NAMES:
        raise unknown("dependence", dependence, _NAMES)
    if prepared.schema.features.sampled or (prepared.problem.loss.frequency != 1).any():
        raise InputError("dependent rows cannot be combined with frequency, or with the entries of a matrix")
    if isinstance(dependence, str):
        return Serial() if dependence == "time" else _kinship_of(prepared)
    used = prepared.used
    if isinstance(dependence, Kinship) and dependence.n == len(used) and used.all():
        return dependence
    values = dependence.matrix() if isinstance(dependence, Kinship) else np.asarray(dependence)
    if values.ndim < 2 or values.shape[1] == 1:
        return Clusters(row_labels(values, "dependence", used))
    if values.shape != (len(used), len(used)):
        raise InputError(f"X has {len(used)} rows but the covariance or kinship matrix has the shape {values.shape}")
    return Kinship(as_numbers(values, "dependence")[np.ix_(used, used)])


def _kinship_of(prepared: Prepared) -> Form:
    return estimate_kinship(prepared.problem.columns, prepared.problem.groups.distinct)


def _suspected_kinship(prepared: Prepared) -> Form | None:
    """Relatives are often listed together, so this test comes before that of the order."""
    return _kinship_of(prepared) if looks_related(prepared.problem) else None


def _suspected_order(prepared: Prepared, selected: Ints, *residuals: Floats) -> Form | None:
    return Serial() if looks_serial(prepared.problem, selected, *residuals) else None


def _is_better(prepared: Prepared, corrected: _Dependent, plain: Model, residuals: Floats) -> bool:
    """Whether the corrected model beats the plain one on their joint likelihood, prices included."""
    form = corrected.form
    if not corrected.whitens:
        # There is no joint likelihood. A table sorted by a true predictor is judged by the model that has it.
        by_predictor = any(map(in_order, prepared.problem.columns.gather(plain.winner().support)))
        left = residuals if by_predictor else corrected.residuals
        if isinstance(form, Serial):
            return serial_statistic(left) > (FIRES if by_predictor else _STILL_SERIAL)
        return form.fit(left).misfit(left) < _independent_misfit(left)
    joint = corrected.correlation.misfit(corrected.residuals) + _penalty(corrected.model)
    return joint < _independent_misfit(residuals) + _penalty(plain)


def _independent_misfit(residuals: Floats) -> float:
    return float(residuals.shape[1] * np.log(residuals.var(axis=1) + 1e-300).sum())


def _penalty(model: Model) -> float:
    """At the default prices, since a lenient criterion's chance units would otherwise hide the dependence."""
    pricing, winner = model.pricing, model.winner()
    pricing = pricing if isinstance(pricing.criterion, Calibrated) else replace(pricing, criterion=Calibrated())
    value = pricing.value(winner.deviance, winner.numbers, [unit.size for unit in winner.units], winner.rank)
    return value - pricing.misfit(winner.deviance)


def _note(correlation: Correlation, detected: bool, whitened: bool) -> str:
    action = "The data were whitened for" if whitened else "Prices were raised for"
    done = f"{action} {correlation.description}."
    return f"The rows are not independent. {done} Setting dependence to 'none' turns this off." if detected else done
