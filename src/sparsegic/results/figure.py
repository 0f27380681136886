"""What all figures share. Names are never parsed as mathematics."""

from typing import Any

from sparsegic.errors import require
from sparsegic.results.text import printable

BLUE, ORANGE, GREY = "#1f5f99", "#c8551b", "#98a2ad"
COLOURS = (ORANGE, "#2a9d5c", "#7b4fb3", "#d9a400", "#d6336c", "#12a4b8")
LABELLED = 6


def new_figure(panels: int = 1, height: float = 3.2, width: float = 4.6, per_row: int = 8) -> tuple[Any, Any]:
    rows, columns = -(-panels // per_row), min(panels, per_row)
    figure = require("matplotlib.figure", "report").Figure((width * columns, height * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, k + 1) for k in range(panels)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def label_of(name: str) -> str:
    text = printable(name)
    return (text if len(text) <= 24 else f"{text[:23]}…").replace("$", r"\$")
