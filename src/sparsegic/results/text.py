"""Numbers and tables as text."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

DEPENDENCE_WORDS = {"time": "serial correlation", "clusters": "clustering", "kinship": "relatedness"}


def printable(text: object) -> str:
    """Text with control characters spelled out, so that a name cannot move the cursor or break a line."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text))


def number(value: float | None, digits: int = 4) -> str:
    return "" if value is None else f"{value:.{digits}g}"


def magnitude(values: Any) -> str:
    """One coefficient, or the Euclidean norm of several."""
    values = np.ravel(values)
    return "" if values.size == 0 else number(float(values[0] if values.size == 1 else np.linalg.norm(values)))


def plural(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Lines of a table. `align` has a `<` or `>` for each column; columns that are empty throughout are left out."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    shown = [j for j in range(len(header)) if any(row[j] for row in cells[1:])]
    widths = {j: max(len(row[j]) for row in cells) for j in shown}
    return ["  " + "  ".join(f"{row[j]:{align[j]}{widths[j]}}" for j in shown).rstrip() for row in cells]


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> str:
    """The same table as HTML."""
    shown = [j for j in range(len(header)) if any(row[j] for row in rows)]

    def line(cells: Sequence[str], tag: str) -> str:
        sides = {"<": "left", ">": "right"}
        return "".join(
            f'<{tag} style="text-align:{sides[align[j]]}">{escape(printable(cells[j]))}</{tag}>' for j in shown
        )

    body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in rows)
    return f"<table><thead><tr>{line(header, 'th')}</tr></thead><tbody>{body}</tbody></table>"
