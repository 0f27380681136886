"""Selection with dependent rows. Random effects come first, since relatives are often listed together."""

from dataclasses import replace
from typing import Any, NamedTuple

from sparsegic.data.prepare import Prepared
from sparsegic.data.sources import Sources, read_sources
from sparsegic.dependence.detection import looks_serial
from sparsegic.engine.correction import Maker, Rows
from sparsegic.engine.loop import settle
from sparsegic.engine.ordered import correct_order
from sparsegic.engine.related import Relations
from sparsegic.errors import InputError
from sparsegic.models.base import Model
from sparsegic.models.columns import Columns
from sparsegic.models.options import Options


class ScreeningRows(NamedTuple):
    prepared: Prepared
    notes: list[str]
    unwhitened_order: bool = False
    """Whether the rows are serially correlated in a way that whitening does not suit."""


def settle_rows(prepared: Prepared, options: Options, make: Maker, plain: Model | None = None) -> tuple[Rows, int]:
    """Also returns the size of the model that a correction replaced, or 0. The `plain` model may be settled already."""
    sources = _sources(options.dependence, prepared)
    return _settled(prepared, options, make, sources, Relations(prepared, sources), plain)


def whiten_for_screening(prepared: Prepared, dependence: Any, linear: bool) -> ScreeningRows:
    """Whiten as a selection would. Only some screeners act on whitened rows."""
    sources, problem = _sources(dependence, prepared), prepared.problem
    if not linear:
        if sources.named:
            raise InputError(
                "ranks and your own matrix A refer to the rows as they are, so they cannot take a dependence"
            )
        return ScreeningRows(prepared, [])
    relations, options = Relations(prepared, sources), Options()
    ordered = sources.time or (sources.checks and looks_serial(problem, problem.kept, problem.null.pearson))
    if not relations.exist and not ordered:
        return ScreeningRows(prepared, [])
    rows, _ = _settled(prepared, options, lambda own, seeds: Columns(own, options, "sparse", seeds), sources, relations)
    notes, whitening = list(rows.notes), [correlation for correlation, whitens in rows.applied if whitens]
    if whitening and not problem.loss.family.quadratic:
        notes.append("Scores are for the whitened working residuals.")
    for correlation in whitening:
        prepared = prepared.whitened(correlation)
    return ScreeningRows(prepared, notes, len(whitening) < len(rows.names))


def _settled(
    prepared: Prepared,
    options: Options,
    make: Maker,
    sources: Sources,
    relations: Relations,
    model: Model | None = None,
) -> tuple[Rows, int]:
    plain = Rows(prepared, prepared, model or settle(make(prepared, None), options.report), options, make)
    rows = relations.correct(plain)
    if sources.time or sources.checks:
        rows = correct_order(rows, sources.time)
    return rows, plain.winner.size if rows.names else 0


def _sources(dependence: Any, prepared: Prepared) -> Sources:
    sources, problem = read_sources(dependence, prepared), prepared.problem
    testable = len(problem.groups) > 0 and not problem.loss.is_merged and problem.null.deviance > problem.floor
    return sources if testable else replace(sources, checks=False)
