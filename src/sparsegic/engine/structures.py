"""A selection from start to end: each structure that competes is settled once, and the best is returned."""

import math
from dataclasses import replace
from functools import partial

from sparsegic._arrays import Ints
from sparsegic.data.prepare import Prepared
from sparsegic.engine.combinations import competitors
from sparsegic.engine.comparison import compare, count_parameters
from sparsegic.engine.correction import Rows
from sparsegic.engine.dependent import settle_rows
from sparsegic.engine.loop import settle
from sparsegic.engine.terms import settle_terms
from sparsegic.models.base import Model
from sparsegic.models.columns import Columns
from sparsegic.models.entries import OwnVariables
from sparsegic.models.norms import ByPath, LowRank
from sparsegic.models.options import Options
from sparsegic.models.responses import ReducedRank
from sparsegic.models.rows_and_rank import RowsAndRank
from sparsegic.results.averaging import PoolAverage
from sparsegic.results.selection import Selection
from sparsegic.terms.norms import Norm

_CLEAR_GAIN = 500.0  # over the empty model; a rival that falls far short of so much is not searched to the end


def select_prepared(prepared: Prepared, options: Options) -> Selection:
    return settle_selection(prepared, options)[0]


def settle_selection(prepared: Prepared, options: Options, plain: Model | None = None) -> tuple[Selection, Rows]:
    """The first structure settles the dependence between rows, and the others take that as known.

    `plain` is its model for independent rows, if that is settled already.
    """
    first, *rivals = names = competitors(prepared, options)
    own = {name: replace(options, rule=options.rule.for_structure(name, len(names))) for name in names}
    if options.has_terms:
        plain = settle_terms(prepared, own[first])
        prepared, own[first] = plain.prepared, replace(own[first], screen=None)
    rows, uncorrected_size = settle_rows(prepared, own[first], partial(make_model, own[first], first), plain)
    fits = {first: rows.model.result()}
    for name in rivals:
        fits[name] = _fit_rival(rows.prepared, own[name], name, fits)
    fit = compare(rows.prepared, fits) if rivals else fits[first]
    if isinstance(fit.averaging, PoolAverage):
        fit = replace(fit, averaging=replace(fit.averaging, relatives=rows.relatives))
    findings = [*fit.findings, *rows.notes, *prepared.notes]
    fit = replace(
        fit,
        dependence="+".join(rows.names) or "none",
        uncorrected_size=uncorrected_size,
        findings=findings,
        limits=[*fit.limits, *rows.limits],
        passes=prepared.passes,
    )
    return fit, rows


def make_model(options: Options, name: str, prepared: Prepared, seeds: Ints | None = None) -> Model:
    """`seeds` are units to start from."""
    if isinstance(options.structure, Norm):
        return ByPath(prepared, options, options.structure)
    if len(prepared.problem.loss.y) > 1 and name != "rows":
        return {"low-rank": ReducedRank, "sparse": OwnVariables, "low-rank-rows": RowsAndRank}[name](prepared, options)
    if name == "low-rank":
        return ByPath(prepared, options) if options.search == "path" else LowRank(prepared, options)
    return Columns(prepared.by_matrix_rows() if name == "rows" else prepared, options, name, seeds)


def _fit_rival(prepared: Prepared, options: Options, name: str, fits: dict[str, Selection]) -> Selection:
    if name == "low-rank-rows" and "rows" in fits:
        return settle(RowsAndRank(prepared, options, fits["rows"]), options.report).result()
    lead = _gain(fits["rows"]) if "rows" in fits and len(prepared.problem.loss.y) > 1 else 0.0
    if name == "sparse" and _CLEAR_GAIN < lead < math.inf:
        return settle(OwnVariables(prepared, options, least_gain=lead / 3), options.report).result()
    ranked = fits.get("low-rank")
    if ranked is not None and ranked.rank and ranked.model.factors is not None:
        # Imitating a low rank takes a great many rows or entries, so a rival first gets one search at a like price.
        # That is all it gets if it gains under a third as much.
        cap = ranked.rank + 2 if name == "rows" else count_parameters(ranked) // 8 + 2
        if options.max_size is None or cap < options.max_size:
            (trial := make_model(replace(options, max_size=cap), name, prepared)).search()
            if _gain(fit := trial.result()) < _gain(ranked) / 3:
                return fit
    return settle(make_model(options, name, prepared), options.report).result()


def _gain(fit: Selection) -> float:
    """Over the empty model."""
    return next((empty.criterion for empty in fit.candidates if not empty.units), math.inf) - fit.criterion
