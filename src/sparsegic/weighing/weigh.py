"""From a settled selection to the posterior."""

from dataclasses import replace

import numpy as np

from sparsegic._arrays import Ints
from sparsegic.data.prepare import Prepared
from sparsegic.engine.correction import Rows
from sparsegic.engine.structures import settle_selection
from sparsegic.errors import InputError
from sparsegic.models.columns import Columns
from sparsegic.models.options import Options
from sparsegic.results.posterior import Posterior
from sparsegic.results.records import Weights
from sparsegic.results.selection import Selection
from sparsegic.search.rivals import closest_slots
from sparsegic.weighing.mean import MeanFit
from sparsegic.weighing.outside import units_within
from sparsegic.weighing.probabilities import weigh_units

_FIRST_COLUMNS = 100


def is_weighable(prepared: Prepared) -> bool:
    return len(prepared.schema.features.shape) == 1 and len(prepared.problem.loss.y) == 1


def weigh_models(prepared: Prepared, options: Options, seed: int) -> Posterior:
    if not is_weighable(prepared):
        raise InputError("the posterior is for the variables or groups of a table, and one response")
    selection, rows = settle_selection(prepared, options)
    prepared, groups = rows.given, rows.given.problem.groups
    if (start := _starting_units(rows)) is None:
        return Posterior(replace(selection, averaging=selection.model), Weights(groups, np.zeros(len(groups)), [], []))
    assert isinstance(rows.model, Columns)
    board, n_unseen = rows.model.steps.board, selection.n_candidates - groups.n_lines
    weights = weigh_units(board.pool, board.best, rows.prepared.allowances, n_unseen, seed, options.report)
    del rows, board  # and with them a pool
    selection, share = _with_mean(prepared, selection, start, options, seed)
    return Posterior(selection, replace(weights, background_share=share))


def averaged_selection(prepared: Prepared, options: Options, seed: int) -> Selection:
    """The `selection` of `weigh_models`, without the work for the probabilities."""
    selection, rows = settle_selection(prepared, options)
    if (start := _starting_units(rows)) is None:
        return replace(selection, averaging=selection.model)
    prepared = rows.given
    del rows
    return _with_mean(prepared, selection, start, options, seed)[0]


def _starting_units(rows: Rows) -> tuple[Ints, Ints] | None:
    """The selected units and those that came closest, unless there was nothing to search."""
    assert isinstance(rows.model, Columns)
    steps, pool = rows.model.steps, rows.model.steps.board.pool
    if len(pool) == 0 or steps.is_trivial:
        return None
    count = units_within(pool.problem, _FIRST_COLUMNS) + len(steps.units)
    return steps.units, pool.units[closest_slots(steps.board, count)]


def _with_mean(
    prepared: Prepared, selection: Selection, start: tuple[Ints, Ints], options: Options, seed: int
) -> tuple[Selection, float]:
    """On the rows as they are: what relatives or neighbours share is no evidence for a unit, but it does predict."""
    problem, (selected, closest) = prepared.problem, start
    if not problem.groups.n_lines:  # only kept columns have terms, so nothing could make up a background
        return replace(selection, averaging=selection.model), 0.0
    problem = problem.with_loss(problem.loss.with_family(selection.schema.response.family))
    n_unseen = selection.n_candidates - problem.groups.n_lines
    coef, baseline, share = MeanFit(problem, closest, n_unseen, seed, options.report).run(selected)
    return replace(selection, averaging=selection.model.as_average(*coef, baseline), passes=prepared.passes), share
