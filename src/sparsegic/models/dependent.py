"""Selection with dependent rows: the correlation and the model are estimated in turn."""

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
from sparsegic.errors import InputError, unknown
from sparsegic.models.settings import Settings
from sparsegic.models.structures import select_structure
from sparsegic.results.records import Candidate
from sparsegic.results.selection import Selection
from sparsegic.structures.norms import Norm

_NAMES = ("auto", "none", "time", "kinship")
_MAX_ROUNDS = 5
_NEAREST = 3
_STILL_SERIAL = 1.5  # a z statistic, lenient because raised prices cost little
_SETTLED = 1.0  # a new correlation that gains less likelihood than this changes nothing


class _Corrected(NamedTuple):
    fit: Selection
    correlation: Correlation
    residuals: Floats


def select_dependent(prepared: Prepared, settings: Settings, structure: str | Norm, dependence: Any) -> Selection:
    if not _is(dependence, "auto"):
        if (form := named_form(prepared, dependence)) is None:
            return select_structure(prepared, settings, structure)
        if not _correctable(prepared, settings, structure):
            raise InputError("for this family, dependent rows are corrected only for tables, by the default criterion")
        return _described(_alternate(prepared, settings, structure, form, prepared.problem.null.pearson), form, False)
    if not _testable(prepared) or not _correctable(prepared, settings, structure):
        return select_structure(prepared, settings, structure)
    kinship = _suspected_kinship(prepared)  # first, so that too many rows are refused at once
    plain = select_structure(prepared, settings, structure)
    null, residuals = prepared.problem.null.pearson, plain.residuals
    residuals = _residuals(prepared, plain) if residuals is None else residuals
    form = kinship or _suspected_order(prepared, plain.model.support, null, residuals)
    if form is None or plain.deviance <= prepared.problem.floor:
        return plain
    # Chance units absorb the dependence, so the estimate starts from the empty model wherever that shows it.
    hidden = isinstance(form, Serial) and serial_statistic(null) < FIRES
    corrected = _alternate(prepared, settings, structure, form, residuals if hidden else null)
    return _described(corrected, form, True) if _is_better(prepared, corrected, plain, residuals, form) else plain


def whiten_for_screening(prepared: Prepared, dependence: Any, linear: bool) -> tuple[Prepared, list[str]]:
    """Whiten by the correlation of the residuals that a selection leaves. Only some screeners act on whitened rows."""
    if _is(dependence, "auto"):
        if not linear or not _testable(prepared):
            return prepared, []
        form = _suspected_kinship(prepared) or _suspected_order(
            prepared, prepared.problem.kept, prepared.problem.null.pearson
        )
    else:
        form = named_form(prepared, dependence)
    if form is None:
        return prepared, []
    if not linear:
        raise InputError("ranks and your own matrix A refer to the rows as they are, so they cannot take a dependence")
    gaussian = prepared.problem.loss.family.quadratic
    structure, settings = "rows" if len(prepared.problem.loss.y) > 1 else "sparse", Settings(Calibrated())
    corrected = _alternate(prepared, settings, structure, form, prepared.problem.null.pearson)
    if _is(dependence, "auto"):
        plain = select_structure(prepared, settings, structure)
        if not _is_better(prepared, corrected, plain, _residuals(prepared, plain), form):
            return prepared, []
    note = _note(corrected.correlation, _is(dependence, "auto"), True)
    return prepared.whitened(corrected.correlation), [
        note + ("" if gaussian else " Scores are for the working residuals.")
    ]


def _is(dependence: Any, name: str) -> bool:
    return isinstance(dependence, str) and dependence == name


def _testable(prepared: Prepared) -> bool:
    problem = prepared.problem
    merged = (problem.loss.frequency != 1).any()
    return len(problem.groups) > 0 and not merged and problem.null.deviance > problem.floor


def _correctable(prepared: Prepared, settings: Settings, structure: str | Norm) -> bool:
    """Least squares is whitened. Other losses need price multipliers, which only the default criterion has."""
    by_columns = len(prepared.schema.features.shape) == 1 and not isinstance(structure, Norm)
    return prepared.problem.loss.family.quadratic or (by_columns and isinstance(settings.rule, Calibrated))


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


def _alternate(
    prepared: Prepared, settings: Settings, structure: str | Norm, form: Form, residuals: Floats
) -> _Corrected:
    first = _settle(prepared, settings, structure, form, residuals)
    if not isinstance(form, Serial) or not prepared.problem.loss.family.quadratic:
        return first
    # Missed effects look like noise, and then stay missed. A start that includes the nearest misses can escape that.
    larger = max((c for c in first.fit.candidates if c.size <= first.fit.model.size + _NEAREST), key=lambda c: c.size)
    second = _settle(prepared, settings, structure, form, _residuals(prepared, replace(first.fit, model=larger)))
    return min(first, second, key=_joint_value)


def _settle(prepared: Prepared, settings: Settings, structure: str | Norm, form: Form, residuals: Floats) -> _Corrected:
    correlation = form.fit(residuals)
    for remaining in reversed(range(_MAX_ROUNDS)):
        settings.report(f"rows: {correlation.description}")
        if prepared.problem.loss.family.quadratic:
            fit = select_structure(prepared.whitened(correlation), settings, structure)
        else:
            fit = select_structure(prepared, replace(settings, correlation=correlation), structure)
        residuals = _residuals(prepared, fit)
        better = form.fit(residuals)
        if not remaining or correlation.misfit(residuals) - better.misfit(residuals) < _SETTLED:
            break
        correlation = better
    return _Corrected(fit, correlation, residuals)


def _is_better(prepared: Prepared, corrected: _Corrected, plain: Selection, residuals: Floats, form: Form) -> bool:
    """Whether the corrected model beats the plain one on their joint likelihood, prices included."""
    if not prepared.problem.loss.family.quadratic:
        # There is no joint likelihood. A table sorted by a true predictor is judged by the model that has it.
        by_predictor = any(map(in_order, prepared.problem.columns.gather(plain.support)))
        left = residuals if by_predictor else corrected.residuals
        if isinstance(form, Serial):
            return serial_statistic(left) > (FIRES if by_predictor else _STILL_SERIAL)
        return form.fit(left).misfit(left) < _independent_misfit(left)
    return _joint_value(corrected) < _independent_misfit(residuals) + _penalty(plain)


def _joint_value(corrected: _Corrected) -> float:
    return corrected.correlation.misfit(corrected.residuals) + _penalty(corrected.fit)


def _independent_misfit(residuals: Floats) -> float:
    return float(residuals.shape[1] * np.log(residuals.var(axis=1) + 1e-300).sum())


def _penalty(fit: Selection) -> float:
    """At the default prices, since a lenient criterion's chance units would otherwise hide the dependence."""
    pricing = fit.pricing if isinstance(fit.rule, Calibrated) else fit.pricing.with_criterion(Calibrated())
    value = pricing.value(fit.deviance, fit.model.numbers, [unit.size for unit in fit.units], fit.model.rank)
    return value - pricing.misfit(fit.deviance)


def linear_predictor(prepared: Prepared, model: Candidate) -> Floats:
    """On the rows in use, as their loss takes it."""
    problem = prepared.problem
    own = model.columns < problem.columns.n_columns
    eta = model.coef[:, own] @ problem.columns.design.read(model.columns[own]) + model.intercept[:, None]
    if problem.covariates is not None:
        eta += model.coef[:, ~own] @ problem.covariates.design.read(np.arange(problem.covariates.n_columns))
    if model.factors is not None:
        eta += problem.columns.design.combine(
            np.arange(problem.columns.n_columns), model.factors.dense().reshape(1, -1)
        )
    return problem.loss.from_user(eta)


def _residuals(prepared: Prepared, fit: Selection) -> Floats:
    """Pearson residuals on the rows as they are."""
    loss = prepared.problem.loss.with_family(fit.schema.response.family)
    return loss.at(linear_predictor(prepared, fit.model)).pearson


def _described(corrected: _Corrected, form: Form, detected: bool) -> Selection:
    fit = corrected.fit
    note = _note(corrected.correlation, detected, fit.schema.response.family.quadratic)
    return replace(fit, dependence=form.name, findings=[*fit.findings, note])


def _note(correlation: Correlation, detected: bool, whitened: bool) -> str:
    action = "The data were whitened for" if whitened else "Prices were raised for"
    done = f"{action} {correlation.description}."
    return f"The rows are not independent. {done} Setting dependence to 'none' turns this off." if detected else done
