"""A selection as text and as plain values."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from html import escape
from typing import Any

import numpy as np

from sparsegic.data.vectors import plain_labels
from sparsegic.results.fitted import Fitted
from sparsegic.results.records import Unit
from sparsegic.results.text import html_table, magnitude, number, plural, printable, table

_SHOWN_SUBSTITUTES = 3


def summarize(fit: Fitted) -> str:
    rate = "" if fit.error_rate is None else f" at error rate {fit.error_rate:.2g}"
    lines = [
        f"Selected {headline(fit)} from {plural(fit.n, 'row')} ({fit.family}).",
        f"Criterion: {fit.rule.name}{rate}, value {fit.criterion:.6g}.",
    ]
    lines += map(printable, about_family(fit))
    for header, rows, align in tables(fit):
        lines += ["", *table(header, rows, align)]
    for note in fit.notes:
        lines += ["", textwrap.fill(printable(note), 100)]
    return "\n".join(lines)


def about_family(fit: Fitted) -> list[str]:
    """What a reader needs to interpret the coefficients."""
    if fit.family == "binomial" and fit.classes is not None:
        return ["Coefficients are log odds of {1} against {0}.".format(*plain_labels(fit.classes))]
    if fit.family == "multinomial":
        return ["Each class has a coefficient. The difference between two is their log odds."]
    if fit.family == "cox":
        return ["Coefficients are log hazard ratios. Predictions are hazard ratios against the average row."]
    described = ", ".join(f"{name} {number(value)}" for name, value in fit.parameters.items())
    return [f"The family has {described}."] if described else []


def as_html(fit: Fitted) -> str:
    parts = [f"<p>Selected {escape(headline(fit))} from {plural(fit.n, 'row')} ({escape(fit.family)}).</p>"]
    parts += [html_table(*contents) for contents in tables(fit)]
    return "".join([*parts, *(f"<p>{escape(note)}</p>" for note in fit.notes)])


def headline(fit: Fitted) -> str:
    if (ranks := fit.pricing.dims.ranks) is not None:
        return "rank {} of a {} × {} matrix".format(fit.rank, *ranks.shape)
    count = f"{fit.model.size} of {plural(fit.n_candidates, _noun(fit))}".replace("entrys", "entries")
    if fit.pricing.dims.noise_gains:
        return plural(fit.model.size, _noun(fit))
    return count + (f" at rank {fit.rank}" if fit.structure == "low-rank-rows" else "")


def tables(fit: Fitted) -> Iterator[tuple[list[str], list[list[str]], str]]:
    """Each table's header, rows and alignment."""
    if fit.structures:
        rows = [
            [name, f"{value:.6g}", "chosen" if name == fit.structure else ""] for name, value in fit.structures.items()
        ]
        yield ["structure", "criterion", ""], rows, "<><"
    if by_rank := fit.criterion_by_rank:
        values = dict(enumerate([] if fit.singular_values is None else fit.singular_values.tolist(), 1))
        rows = [[str(rank), f"{value:.6g}", number(values.get(rank))] for rank, value in by_rank.items()]
        yield ["rank", "criterion", "singular value"], rows, ">>>"
    if rows := _rows(fit):
        several = len(fit.model.coef) > 1 and (fit.structure != "sparse" or fit.classes is not None)
        size = "size of coefficients" if several or fit.structure == "rows" else "coefficient"
        noun = "term" if fit.structure == "low-rank" else _noun(fit)
        yield [noun, "column", size, "rise if dropped", "price factor", "substitutes (rise if swapped)"], rows, "<<>>><"
    if fit.family == "multinomial" and (classes := fit.schema.response.headings):
        terms = fit.coefficients | {"(intercept)": fit.intercept}
        yield ["term", *classes], [[name, *map(number, coef)] for name, coef in terms.items()], "<" + ">" * len(classes)
    if fit.schema.features.markers is not None and fit.markers:
        header = [name.replace("_", " ") for name in fit.markers[0]]
        yield header, [list(map(str, marker.values())) for marker in fit.markers], "<<><<"
    if fit.near_misses:
        misses = fit.near_misses[: 3 if fit.units else None]
        rows = [[miss.name, number(miss.gain, 3), number(miss.price, 3)] for miss in misses]
        yield ["near miss" if fit.units else "closest candidate", "gain", "price"], rows, "<>>"


def _noun(fit: Fitted) -> str:
    if fit.structure == "sparse" and (fit.schema.response.names or len(fit.schema.features.shape) == 2):
        return "entry"
    if fit.structure == "rows" and len(fit.model.coef) == 1:
        return "matrix row"
    if fit.pricing.dims.noise_gains:
        return "component"
    return "group" if fit.schema.grouped else "variable"


def _rows(fit: Fitted) -> list[list[str]]:
    model, rows = fit.model, []
    coef = dict(zip(model.columns.tolist(), model.coef.T, strict=True))
    itemized = _noun(fit) in ("group", "variable")
    for unit in sorted(fit.units if fit.structure != "low-rank" else [], key=lambda unit: -(unit.rise or 0)):
        multiplier = f"{unit.multiplier:.2f}" if unit.multiplier >= 1.05 else ""
        evidence = [number(unit.rise, 3 if (unit.rise or 0) < 999 else 6), multiplier, _substitutes(unit)]
        values = [coef[j] if unit.response is None else coef[j][unit.response] for j in unit.columns.tolist()]
        if itemized and fit.schema.names_of(unit.columns, levels=True) != [unit.name]:
            parts = [
                [name, magnitude(value)]
                for name, value in zip(fit.schema.names_of(unit.columns, levels=True), values, strict=True)
            ]
        else:
            parts = [["", magnitude(values)]]
        rows += [[unit.name, *parts[0], *evidence], *(["", *part, "", "", ""] for part in parts[1:])]
    fixed = model.columns[model.n_selected :]
    for j, name in zip(fixed.tolist(), fit.schema.names_of(fixed, levels=True), strict=True):
        rows.append([f"{name} (kept)", "", magnitude(coef[j]), "", "", ""])
    return rows + (
        [["(intercept)", "", number(fit.intercept), "", "", ""]] if len(model.coef) == 1 and fit.family != "cox" else []
    )


def _substitutes(unit: Unit) -> str:
    shown = [
        f"{other.name} ({'equivalent' if other.equivalent else number(other.rise, 2)})"
        for other in unit.substitutes[:_SHOWN_SUBSTITUTES]
    ]
    hidden = len(unit.substitutes) - len(shown)
    return ", ".join(shown) + (f" and {hidden} more" if hidden else "")


def as_dict(fit: Fitted) -> dict[str, Any]:
    units = [asdict(unit) | {"columns": fit.schema.names_of(unit.columns, levels=True)} for unit in fit.units]
    return finite(
        {
            "selected": list(dict.fromkeys(fit.schema.names_of(fit.model.support))),
            "groups": [unit.name for unit in fit.units] if fit.schema.grouped else None,
            "markers": fit.schema.features.describe(fit.model.support),
            "kept": list(dict.fromkeys(fit.schema.names_of(fit.model.columns[fit.model.n_selected :]))),
            "family": fit.family,
            "classes": None if fit.classes is None else plain_labels(fit.classes),
            "coefficients": fit.coefficients,
            "intercept": np.asarray(fit.intercept).tolist(),
            "responses": fit.schema.response.names,
            "structure": fit.structure,
            "structures": fit.structures,
            "dependence": fit.dependence,
            "rank": fit.rank,
            "factors": None if fit.factors is None else {k: v.tolist() for k, v in fit.factors._asdict().items()},
            "criterion_by_rank": fit.criterion_by_rank,
            "criterion": fit.criterion,
            "criterion_name": fit.rule.name,
            "error_rate": fit.error_rate,
            "deviance": fit.deviance,
            "parameters": fit.parameters,
            "dispersion": fit.dispersion,
            "n": fit.n,
            "n_candidates": fit.n_candidates,
            "passes": fit.passes,
            "units": units,
            "near_misses": [asdict(miss) for miss in fit.near_misses],
            "converged": fit.converged,
            "notes": fit.notes,
        }
    )


def finite(value: Any) -> Any:
    """JSON has no infinity, so an infinite price becomes null."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
