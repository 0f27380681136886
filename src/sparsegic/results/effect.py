"""The result of `effect`."""

import textwrap
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from sparsegic.results.evidence import Contents, Tabular
from sparsegic.results.summary import finite, ratio_of
from sparsegic.results.text import number, plural, printable

_SHOWN_CONTROLS = 30


@dataclass(frozen=True, repr=False)
class Effect(Tabular):
    """One column's effect, given the controls that double selection chose. Print it for a table."""

    treatment: str
    """Its name, with the level if it is text."""
    estimate: float
    """What one more unit of the treatment adds to the mean of y, or for two classes to the log odds."""
    standard_error: float
    interval: tuple[float, float]
    p_value: float
    """Two-sided, for no effect."""
    level: float
    degrees_of_freedom: float
    """Of the t distribution behind the interval. They are few if a few rows or clusters carry the estimate."""
    family: str
    classes: list[Any] | None
    """The odds are those of the second."""
    n: float
    n_clusters: int | None
    controls: list[str]
    """All that were selected: for y, for the treatment or for both."""
    n_candidates: int
    notes: list[str]

    def caption(self) -> str:
        scale = "on the log odds " if self.family == "binomial" else ""
        scale += "of {1} against {0}, ".format(*self.classes) if self.classes else ""
        robust = "unequal variances" if self.n_clusters is None else plural(self.n_clusters, "cluster")
        return (
            f"The effect of {self.treatment} {scale}from {plural(self.n, 'row')}, given {len(self.controls)} of "
            f"{plural(self.n_candidates, 'possible control')}. The interval allows for {robust}."
        )

    def contents(self) -> Contents:
        rows = [["effect", *map(number, (self.estimate, *self.interval, self.standard_error)), number(self.p_value, 2)]]
        if self.family == "binomial":
            rows.append(["odds ratio", *(number(ratio_of(own)) for own in (self.estimate, *self.interval)), "", ""])
        return ["", "estimate", f"{100 * self.level:g}% from", "to", "standard error", "p-value"], rows, "<>>>>>"

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, ready for JSON."""
        return finite(asdict(self) | {"interval": list(self.interval)})

    def summary(self) -> str:
        return "\n\n".join([super().summary(), *(textwrap.fill(printable(text), 100) for text in self._remarks())])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(f"<p>{escape(text)}</p>" for text in self._remarks())

    def _remarks(self) -> list[str]:
        hidden = len(self.controls) - _SHOWN_CONTROLS
        listed = ", ".join(self.controls[:_SHOWN_CONTROLS]) + f" and {hidden} more" * (hidden > 0)
        caveat = (
            "This is a causal effect only if X has every confounder, and nothing that the treatment itself changes."
        )
        return [*([f"Controls: {listed}."] if listed else []), caveat, *self.notes]
