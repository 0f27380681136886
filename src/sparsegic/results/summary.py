"""A selection as text and as plain values."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from html import escape
from typing import Any

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.data.vectors import plain_labels
from sparsegic.results.fitted import Fitted
from sparsegic.results.records import Unit
from sparsegic.results.text import html_table, magnitude, number, plural, printable, table
from sparsegic.terms.derived import Curve, Pair

RATIOS = {"binomial": "odds ratio", "cox": "hazard ratio"}
"""What the exponential of a coefficient is called."""
_SHOWN_SUBSTITUTES = 3


def summarize(fit: Fitted) -> str:
    rate = "" if fit.error_rate is None else f" at error rate {fit.error_rate:.2g}"
    lines = [
        f"Selected {headline(fit)} from {plural(fit.n, 'row')} ({fit.family}).",
        f"Criterion: {fit.rule.name}{rate}, value {fit.criterion:.6g}.",
    ]
    lines += (textwrap.fill(printable(line), 100) for line in [*about_family(fit), *about_terms(fit)])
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


def count_terms(fit: Fitted) -> tuple[int, int]:
    """The model's curves and its interactions."""
    kinds = [type(fit.schema.term_of(unit.columns[0])) for unit in fit.units if len(unit.columns)]
    return kinds.count(Curve), kinds.count(Pair)


def about_terms(fit: Fitted) -> list[str]:
    sentences = (
        "A curve is what a column adds to its straight line; the table has its standard deviation.",
        "An interaction multiplies two centred columns, so each one's own coefficient holds at the other's mean.",
    )
    return [sentence for sentence, count in zip(sentences, count_terms(fit), strict=True) if count]


def as_html(fit: Fitted) -> str:
    parts = [f"<p>Selected {escape(headline(fit))} from {plural(fit.n, 'row')} ({escape(fit.family)}).</p>"]
    parts += [html_table(*contents) for contents in tables(fit)]
    return "".join([*parts, *(f"<p>{escape(note)}</p>" for note in fit.notes)])


def headline(fit: Fitted) -> str:
    if (ranks := fit.pricing.dims.ranks) is not None:
        return "rank {} of a {} × {} matrix".format(fit.rank, *ranks.shape)
    terms = dict(zip(("curve", "interaction"), count_terms(fit), strict=True))
    count = f"{fit.model.size - sum(terms.values())} of {plural(fit.n_candidates, _noun(fit))}".replace(
        "entrys", "entries"
    )
    if fit.pricing.dims.noise_gains:
        return plural(fit.model.size, _noun(fit))
    if any(terms.values()):
        return f"{count}, with {' and '.join(plural(own, noun) for noun, own in terms.items() if own)},"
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
        noun = "term" if fit.structure == "low-rank" or any(count_terms(fit)) else _noun(fit)
        evidence = ["rise if dropped", "price factor", "substitutes (rise if swapped)"]
        yield [noun, "column", size, RATIOS.get(fit.family, ""), *evidence], rows, "<<>>>><"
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
    for unit in sorted(fit.units if fit.structure != "low-rank" else [], key=lambda unit: -(unit.rise or 0)):
        multiplier = f"{unit.multiplier:.2f}" if unit.multiplier >= 1.05 else ""
        evidence = [number(unit.rise, 3 if (unit.rise or 0) < 999 else 6), multiplier, _substitutes(unit)]
        values = [coef[j] if unit.response is None else coef[j][unit.response] for j in unit.columns.tolist()]
        if isinstance(fit.schema.term_of(unit.columns[0]) if len(values) else None, Curve):
            parts = [["curve", number(float(np.linalg.norm(values))), ""]]
        elif _noun(fit) in ("group", "variable"):
            parts = [
                ["" if name == unit.name else name, *cells] for name, *cells in _itemized(fit, unit.columns, values)
            ]
        else:
            parts = [["", magnitude(values), ""]]
        rows += [[unit.name, *parts[0], *evidence], *(["", *part, "", "", ""] for part in parts[1:])]
    fixed = model.columns[model.n_selected :]
    for name, *cells in _itemized(fit, fixed, [coef[j] for j in fixed.tolist()]):
        rows.append([f"{name} (kept)", "", *cells, "", "", ""])
    if len(model.coef) == 1 and fit.family != "cox":
        rows.append(["(intercept)", "", number(fit.intercept), "", "", "", ""])
    return rows


def _itemized(fit: Fitted, columns: Ints, values: list[Floats]) -> Iterator[list[str]]:
    """Each column's name, coefficient and ratio. A text column's levels come after its baseline."""
    schema, baselines, has_ratio = fit.schema, fit.schema.baselines_of(columns), fit.family in RATIOS
    for source, name, value in zip(schema.names_of(columns), schema.names_of(columns, True), values, strict=True):
        if source in baselines:
            yield [f"{source}={baselines.pop(source)}", "baseline", "1" * has_ratio]
        yield [name, magnitude(value), number(ratio_of(value.item())) if has_ratio else ""]


def ratio_of(coefficient: float) -> float:
    return math.exp(coefficient) if coefficient < 700 else math.inf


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
            "markers": fit.markers,
            "kept": list(dict.fromkeys(fit.schema.names_of(fit.model.columns[fit.model.n_selected :]))),
            "family": fit.family,
            "classes": None if fit.classes is None else plain_labels(fit.classes),
            "coefficients": fit.coefficients,
            "ratios": {name: ratio_of(value) for name, value in fit.coefficients.items()}
            if fit.family in RATIOS
            else None,
            "baselines": fit.schema.baselines_of(fit.model.columns),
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
