"""Results as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from sparsegic.data.features import Features
from sparsegic.io.side_tables import Annotations
from sparsegic.results.posterior import Posterior
from sparsegic.results.selection import Selection
from sparsegic.results.summary import RATIOS, ratio_of


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_inert(cell) for cell in row] for row in (header, *rows))
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")):
        return cell
    return cell if cell[1:].replace(".", "", 1).isdigit() and cell[0] == "-" else f"'{cell}"


def annotated(
    header: list[str], rows: list[list[Any]], annotations: Annotations | None, features: Features | None = None
) -> tuple[list[str], list[list[Any]]]:
    """With the annotations of each row's first cell appended, after its place and alleles if it is a marker."""
    if features is not None and features.markers is not None:
        header = header + [name.replace("_", " ") for name in vars(features.markers)]
        known, blank = features.positions, [""] * len(vars(features.markers))  # a term has no one place
        rows = [
            [*row, *(features.markers.describe(known[row[0]]).values() if row[0] in known else blank)] for row in rows
        ]
    if annotations is None:
        return header, rows
    return header + annotations.header, [row + annotations.of(row[0]) for row in rows]


def selected_table(fit: Selection, post: Posterior | None = None) -> tuple[list[str], list[list[Any]]]:
    """A row for each selected column."""
    model, responses = fit.model, fit.schema.response.headings
    units = {column: unit for unit in fit.units for column in unit.columns.tolist()}
    columns, coef = model.columns[: model.n_selected], model.coef.T
    if model.factors is not None:
        columns, coef = fit.support, fit.coef.reshape(-1, 1) if fit.support.size else coef
    rows = []
    ratio, baselines = [RATIOS[fit.family]] if fit.family in RATIOS else [], fit.schema.baselines_of(columns)
    names = fit.schema.names_of(columns), fit.schema.names_of(columns, levels=True)
    for column, source, name, values in zip(columns.tolist(), *names, coef.tolist(), strict=False):
        unit = units.get(column)
        evidence = [unit.name, unit.rise, "; ".join(other.name for other in unit.substitutes)] if unit else [""] * 3
        chance = [] if post is None else [post.probability_of(column)]
        further = [ratio_of(values[0])] * len(ratio) + [baselines.get(source, "")] * bool(baselines)
        rows.append([name, *values, *evidence, *chance, *further])
    header = ["column", *(responses or ["coefficient"]), "unit", "rise if dropped", "substitutes"]
    return header + ["probability"] * (post is not None) + ratio + ["baseline level"] * bool(baselines), rows
