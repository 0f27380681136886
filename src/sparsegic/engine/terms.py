"""A selection with curves and interactions. Passes list the promising terms, and the usual search runs with those."""

from dataclasses import replace

import numpy as np

from sparsegic.data.expansion import Expansion
from sparsegic.data.prepare import Prepared
from sparsegic.engine.loop import settle
from sparsegic.models.columns import Columns
from sparsegic.models.options import Options
from sparsegic.search.term_scan import WIDEST_TERM, Variables, scan_terms
from sparsegic.terms.derived import Term, Terms
from sparsegic.terms.hierarchy import CURVE, NONE, PAIR

_MAX_SCANS = 12
_PROGRESS = 1e-3  # of the criterion
_FIRST_COLUMNS, _LATER_COLUMNS = 240, 80  # of the terms that a scan adds
_NEW_VALUES, _LEAST_COLUMNS = 600_000, 16


def settle_terms(prepared: Prepared, options: Options) -> Columns:
    """The model for independent rows. Its data have all the terms that were listed on the way."""
    expansion = Expansion(prepared, options.smooth, options.interactions)
    model = settle(Columns(expansion.with_terms(Terms()), options, "sparse"), options.report)
    listed: dict[tuple[int, int], Term] = {}
    for _ in range(_MAX_SCANS):
        if not (new := _promising(expansion, model, set(listed))):
            return model
        units, seeds, rule, before = model.steps.units, model.pool_units(), model.pricing.criterion, _value(model)
        # Prices that the noise law raises on the way can leave a later model the worse one.
        fallback = model if listed else None
        del model  # and with it a pool
        listed |= zip(new, expansion.make_terms(new), strict=True)
        extended = expansion.with_terms(Terms(list(listed.values())))
        model = Columns(extended, replace(options, screen=None), "sparse", seeds)
        model.steps.resume(units, rule)
        fall = before - _value(settle(model, options.report))
        if fall < _PROGRESS or set(model.steps.units) == set(units):
            return model if fallback is None or fall > -_PROGRESS else fallback
    model.limits.append(f"Curves and interactions were still entering after {_MAX_SCANS} scans.")
    return model


def _value(model: Columns) -> float:
    return model.steps.board.value(model.steps.board.best)


def _promising(expansion: Expansion, model: Columns, known: set[tuple[int, int]]) -> list[tuple[int, int]]:
    board, units, problem = model.steps.board, model.steps.units, expansion.prepared.problem
    if board.best.deviance <= board.pool.problem.floor or not len(expansion.columns):
        return []
    pricing, sizes, n_lines = board.pricing, np.diff(expansion.starts), int(np.sum(units < len(problem.groups)))
    outside = (expansion.lines != NONE) & ~np.isin(expansion.lines, units)
    entry_prices = np.zeros(len(sizes))
    if outside.any():
        entry_prices[outside] = pricing.prices(problem.groups.sizes[expansion.lines[outside]]) + 1e-9
    prices = np.full((2, WIDEST_TERM + 1), np.inf)
    for size in range(1, min(max(sizes.max() ** 2, 3), WIDEST_TERM) + 1):
        prices[:, size] = [pricing.term_price(kind, size, n_lines + 1, 0) for kind in (CURVE, PAIR)]
    variables = Variables(
        expansion.columns, expansion.starts, expansion.smooth, expansion.paired, expansion.partners, entry_prices
    )
    room = min(_LATER_COLUMNS if known else _FIRST_COLUMNS, max(_NEW_VALUES // problem.columns.n_rows, _LEAST_COLUMNS))
    found = scan_terms(problem, board.best.local(board.pool), variables, prices, room + len(known))
    new = [pair for pair in found if pair not in known]
    widths = [3 if first == NONE else sizes[first] * sizes[second] for first, second in new]
    return new[: np.searchsorted(np.cumsum(widths), room) + 1]
