"""The result of `screen`."""

import textwrap
from dataclasses import dataclass
from typing import Any

from sparsegic._arrays import Floats, Ints
from sparsegic.data.features import Features
from sparsegic.results import column_plots
from sparsegic.results.text import magnitude, plural, table

_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Screening:
    """The columns that passed a screen."""

    method: str
    scores: Floats
    """Signed, one for each column of X, or a row each for several responses. Zero if constant or kept."""
    support: Ints
    """The columns that passed, best first. Groups pass whole."""
    groups: list[str] | None
    """The labels of the groups that passed, best first."""
    features: Features
    notes: list[str]
    passes: float
    """How many times the size of X was read."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.features.names_of(self.support)))

    def summary(self, limit: int | None = _SHOWN) -> str:
        shown = self.support[:limit]
        rows = [
            [name, magnitude(self.scores[j])]
            for name, j in zip(self.features.names_of(shown, levels=True), shown, strict=True)
        ]
        within = "" if self.groups is None else f" in {plural(len(self.groups), 'group')}"
        lines = [f"{self.method} kept {len(self.support):,} of {plural(self.features.count, 'column')}{within}.", ""]
        lines += table(["column", "score"], rows, "<>")
        if len(shown) < len(self.support):
            lines.append(f"  and {len(self.support) - len(shown):,} more")
        return "\n".join([*lines, *(f"\n{textwrap.fill(note, 100)}" for note in self.notes)])

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, ready for JSON."""
        scores = dict(
            zip(self.features.names_of(self.support, levels=True), self.scores[self.support].tolist(), strict=True)
        )
        return {
            "selected": self.names,
            "scores": scores,
            "groups": self.groups,
            "method": self.method,
            "markers": self.features.describe(self.support),
            "passes": self.passes,
            "notes": self.notes,
        }

    def plot(self, positions: Any = None, chromosomes: Any = None) -> Any:
        """The scores by column, or along a map with a position and perhaps a chromosome for each column."""
        genome = column_plots.GenomeMap.of(self.features, positions, chromosomes)
        return column_plots.scores(self.scores, self.features, self.method, self.support, "kept", genome)

    def __repr__(self) -> str:
        return self.summary()
