"""Rows in an order. They are whitened if the data bear out what that assumes, and otherwise only priced."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.criteria import Calibrated, Pricing
from sparsegic.dependence import Serial
from sparsegic.dependence.assumptions import leaves_effect, objection_to
from sparsegic.dependence.correlation import Held
from sparsegic.dependence.detection import (
    FIRES,
    REGULAR,
    has_own_order,
    inflation_within_runs,
    irregularity,
    looks_serial,
    serial_statistic,
    spread_columns,
)
from sparsegic.engine.correction import Correction, Rows, correct
from sparsegic.engine.loop import settle
from sparsegic.results.records import Candidate
from sparsegic.solvers import Problem

_NEW_START = 4.0  # the likelihood that another estimate of the correlation must gain to be followed up
_CLEAR_WIN = 10.0
_PREDICTS = "the plain model predicts held-out blocks of rows much better"
_FEW_RUNS = 5
_BLOCKS = 5
_BARS = {REGULAR: 0.0, 0.65: 0.2, np.inf: 0.9}
"""By irregularity (steady noise, heavy tails, mere jumps): the share of the whitened model's error to be beaten."""


def correct_order(plain: Rows, named: bool) -> Rows:
    problem = plain.prepared.problem
    if not named:
        # Real effects run in families too, so after another correction only what the model leaves counts.
        tested = [plain.residuals] if plain.applied else [plain.null_residuals, plain.residuals]
        if max(map(serial_statistic, tested)) < FIRES:
            return plain
        exact = plain.winner.deviance <= problem.floor
        if exact or not looks_serial(problem, _selected(plain.winner), *tested):
            return plain
    if _comes_in_runs(problem):
        return _priced_by_own_order(plain, named)
    whitened = _whitened(plain)
    if plain.applied and not named and whitened.model.winner().numbers == plain.winner.numbers:
        return plain  # relatives or clusters that are listed together often leave a trace of order
    if (objection := _objection(plain, whitened)) is None:
        return whitened.rows(not named)
    columns = _selected(plain.winner)
    harmless = serial_statistic(plain.residuals) < FIRES or (len(columns) and not has_own_order(problem, columns))
    if harmless and not named:
        return plain
    # Each unit that is priced out adds to the correlation, which can empty a model. One that predicts is spared that.
    form = Held(Serial(), plain.residuals) if objection == _PREDICTS else Serial()
    return correct(plain, form, plain.residuals, False, plain.model.pool_units()).rows(not named, objection)


def _comes_in_runs(problem: Problem) -> bool:
    """Whether classes are stored in a few runs each, which are too few to show how persistent the response is."""
    y = problem.loss.y[0]
    n_classes = len(np.unique(y))
    in_runs = int(np.count_nonzero(np.diff(y))) < _FEW_RUNS * n_classes
    return problem.loss.family.has_classes and n_classes <= problem.loss.width + 1 and in_runs


def _priced_by_own_order(plain: Rows, named: bool) -> Rows:
    """The runs are taken as given, so that only the columns' order within them can make chance look like an effect."""
    problem, columns = plain.prepared.problem, _selected(plain.winner)
    if not named and not has_own_order(problem, columns):
        return plain
    blocks = spread_columns(problem), problem.columns.gather(columns)
    factor = max(inflation_within_runs(problem, block) for block in blocks if len(block))
    prepared = plain.prepared.inflated(factor)
    note = (
        f"The classes are stored in runs, within which neighbouring rows are alike. All gains were divided by "
        f"{factor:.1f} for that. Setting dependence to 'none' turns this off."
    )
    model = settle(plain.make(prepared, plain.model.pool_units()), plain.options.report)
    return replace(plain, prepared=prepared, model=model, names=(*plain.names, Serial.name), notes=(*plain.notes, note))


def _whitened(plain: Rows) -> Correction:
    # Chance units absorb the dependence, so the estimate starts from the empty model wherever that shows it.
    hidden = serial_statistic(plain.null_residuals) < FIRES
    first = correct(plain, Serial(), plain.residuals if hidden else plain.null_residuals)
    # Effects that are still missing pass for noise of another form, and can then stay hidden.
    residuals = plain.residuals_of(first.model.ahead())
    if first.correlation.misfit(residuals) - Serial().fit(residuals).misfit(residuals) < _NEW_START:
        return first
    return min(first, correct(plain, Serial(), residuals, seeds=first.model.pool_units()), key=Correction.value)


def _objection(plain: Rows, whitened: Correction) -> str | None:
    # Chance units can imitate a weak correlation, so a plain model with other units must win clearly.
    if plain.value() + _CLEAR_WIN * (plain.winner.numbers != whitened.model.winner().numbers) <= whitened.value():
        return "the plain model fits them better"
    errors, correlation, problem = whitened.residuals, whitened.correlation, plain.prepared.problem
    own = np.vstack([_directions(plain, whitened.model.winner()), plain.white(problem.fixed[1:] * problem.null.root)])
    if objection := objection_to(own, errors, correlation):
        return objection
    pricing, model = Pricing(Calibrated(), plain.model.pricing.dims), plain.winner
    price = pricing.price(1, 0, 0) if pricing.dims.ranks is None else pricing.rank_penalty(model.size)
    if model.size and leaves_effect(_directions(plain, model), errors, price):
        return "it loses an effect that is clear in the rows as they are"
    # Unrelated series can predict each other for long stretches. So the steadier the whitened noise is, the more
    # clearly the plain model must win.
    unsteadiness = irregularity(correlation, errors)
    bar = next(bar for most, bar in _BARS.items() if unsteadiness < most)
    if problem.loss.family.quadratic and _predicts_blocks(plain, bar * np.sum(errors**2, axis=1)):
        return _PREDICTS
    return None


def _predicts_blocks(plain: Rows, allowed: Floats) -> bool:
    """Whether plain selections predict blocks of rows that they have not seen, within an allowed squared error."""

    def share(residuals: Floats) -> float:
        return float(np.mean(np.sum(residuals**2, axis=1) / allowed))

    rows, spent = np.arange(plain.residuals.shape[1]), 0.0
    if not allowed.all() or share(plain.residuals) > 1:
        return False
    for block in np.array_split(rows, _BLOCKS):
        model = settle(plain.make(plain.prepared.on_rows(np.delete(rows, block)), None))
        if (spent := spent + share(plain.residuals_of(model.winner())[:, block])) > 1:
            return False
    return True


def _selected(model: Candidate) -> Ints:
    return model.columns[: model.n_selected]


def _directions(plain: Rows, model: Candidate) -> Floats:
    """A model's columns, weighted as its residuals are. A low rank has none, and its fitted values stand in."""
    problem = plain.prepared.problem
    if model.factors is not None:
        return (plain.null_residuals - plain.residuals_of(model))[: model.size]
    return plain.white(problem.adjusted(problem.columns.gather(_selected(model))) * problem.null.root)
