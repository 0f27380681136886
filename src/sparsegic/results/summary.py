"""A selection as text and as plain values."""

import math
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from sparsegic.results.records import Unit
from sparsegic.results.text import number, plural, printable, table

if TYPE_CHECKING:
    from sparsegic.results.selection import Selection

_SHOWN_SUBSTITUTES = 3


def summarize(fit: "Selection") -> str:
    noun = "group" if fit.grouped else "variable"
    rate = "" if fit.error_rate is None else f" at error rate {fit.error_rate:.2g}"
    lines = [
        f"Selected {fit.model.size} of {plural(fit.n_candidates, noun)} from {plural(fit.n, 'row')} ({fit.family}).",
        f"Criterion: {fit.rule.name}{rate}, value {fit.criterion:.6g}.",
    ]
    if fit.classes is not None:
        first, second = (printable(label) for label in fit.classes.tolist())
        lines.append(f"Coefficients are log odds of {second} against {first}.")
    header = [noun, "column", "coefficient", "rise if dropped", "price ×", "substitutes (rise if swapped)"]
    lines += ["", *table(header, _rows(fit), "<<>>><")]
    if fit.near_misses:
        misses = fit.near_misses[: 3 if fit.units else None]
        rows = [[miss.name, number(miss.gain, 3), number(miss.price, 3)] for miss in misses]
        lines += ["", *table(["near miss" if fit.units else "closest candidate", "gain", "price"], rows, "<>>")]
    for note in fit.notes:
        lines += ["", textwrap.fill(printable(note), 100)]
    return "\n".join(lines)


def _rows(fit: "Selection") -> list[list[str]]:
    rows = []
    for unit in sorted(fit.units, key=lambda unit: -(unit.rise or 0)):
        multiplier = f"{unit.multiplier:.2f}" if unit.multiplier >= 1.05 else ""
        evidence = [number(unit.rise, 3 if (unit.rise or 0) < 999 else 6), multiplier, _substitutes(unit)]
        for i, (column, name) in enumerate(zip(unit.columns, fit.features.names_of(unit.columns), strict=True)):
            first = [unit.name, *evidence] if i == 0 else [""] * 4
            rows.append([first[0], name if fit.grouped else "", number(fit.coef[column]), *first[1:]])
    for column, name in zip(fit.kept, fit.features.names_of(fit.kept), strict=True):
        rows.append([f"{name} (kept)", "", number(fit.coef[column]), "", "", ""])
    return [*rows, ["(intercept)", "", number(fit.intercept), "", "", ""]]


def _substitutes(unit: Unit) -> str:
    shown = [
        f"{other.name} ({'equivalent' if other.equivalent else number(other.rise, 2)})"
        for other in unit.substitutes[:_SHOWN_SUBSTITUTES]
    ]
    hidden = len(unit.substitutes) - len(shown)
    return ", ".join(shown) + (f" and {hidden} more" if hidden else "")


def as_dict(fit: "Selection") -> dict[str, Any]:
    columns = fit.model.columns
    units = [asdict(unit) | {"columns": fit.features.names_of(unit.columns)} for unit in fit.units]
    return _finite(
        {
            "selected": fit.names,
            "groups": [unit.name for unit in fit.units] if fit.grouped else None,
            "kept": fit.features.names_of(fit.kept),
            "family": fit.family,
            "classes": None if fit.classes is None else fit.classes.tolist(),
            "coefficients": dict(zip(fit.features.names_of(columns), fit.coef[columns].tolist(), strict=True)),
            "intercept": fit.intercept,
            "criterion": fit.criterion,
            "criterion_name": fit.rule.name,
            "error_rate": fit.error_rate,
            "deviance": fit.deviance,
            "dispersion": fit.dispersion,
            "n": fit.n,
            "n_candidates": fit.n_candidates,
            "units": units,
            "near_misses": [asdict(miss) for miss in fit.near_misses],
            "notes": fit.notes,
        }
    )


def _finite(value: Any) -> Any:
    """JSON has no infinity, so an infinite price becomes null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
