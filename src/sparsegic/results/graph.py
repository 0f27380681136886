"""The result of `select_graph`."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.results import plots
from sparsegic.results.evidence import Contents, Tabular
from sparsegic.results.text import number, plural

_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Tabular):
    """Two columns share an edge if they are still related given all the others."""

    names: list[str]
    edges: Ints
    """A row an edge, with the lower of its two columns first."""
    precision: Floats
    """The inverse covariance of greatest likelihood among those that are zero off the edges, on the scale of X."""
    rises: Floats
    """About how much the criterion would rise without each edge."""
    criterion: float
    n: float
    error_rate: float
    notes: list[str]

    @property
    def partial_correlations(self) -> Floats:
        """One for each edge."""
        first, second = self.edges.T
        return -self.precision[first, second] / np.sqrt(self.precision.diagonal()[self.edges].prod(axis=1))

    @property
    def adjacency(self) -> Any:
        """A symmetric boolean matrix."""
        return (self.precision != 0) & ~np.eye(len(self.names), dtype=bool)

    def rows(self) -> list[list[Any]]:
        """Each edge's names, partial correlation and rise, the strongest first."""
        columns = self.edges.tolist(), self.partial_correlations.tolist(), self.rises.tolist()
        rows = [[self.names[i], self.names[j], *values] for (i, j), *values in zip(*columns, strict=True)]
        return sorted(rows, key=lambda row: -row[-1])

    def caption(self) -> str:
        shown = f" The strongest {_SHOWN} are shown." if len(self.edges) > _SHOWN else ""
        counts = (
            f"{plural(len(self.edges), 'edge')} among {plural(len(self.names), 'column')} from {plural(self.n, 'row')}"
        )
        return " ".join([f"Selected {counts}, at error rate {self.error_rate:.2g}.{shown}", *self.notes])

    def contents(self) -> Contents:
        rows = [[first, second, number(size, 3), number(rise, 3)] for first, second, size, rise in self.rows()[:_SHOWN]]
        return ["from", "to", "partial correlation", "rise if dropped"], rows, "<<>>"

    def to_dict(self) -> dict[str, Any]:
        edges = [dict(zip(("from", "to", "partial_correlation", "rise"), row, strict=True)) for row in self.rows()]
        plain = {name: getattr(self, name) for name in ("criterion", "n", "error_rate", "notes")}
        return {"selected": [row[:2] for row in self.rows()], "edges": edges, **plain}

    def plot(self) -> Any:
        """The columns that have edges, laid out by springs, as a matplotlib figure."""
        return plots.graph(self.names, self.edges, self.partial_correlations)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the graph as JSON, atomically. `sparsegic.load` reads it."""
        from sparsegic.results import model_file  # which loads msgspec

        entries = model_file.Precision(self.precision.diagonal().tolist(), self.precision[tuple(self.edges.T)].tolist())
        graph = model_file.Graph(
            names=self.names,
            edges=self.edges.tolist(),
            precision=entries,
            rises=self.rises.tolist(),
            criterion=self.criterion,
            n=self.n,
            error_rate=self.error_rate,
            notes=self.notes,
        )
        model_file.write(model_file.GraphResult(graph), path)
