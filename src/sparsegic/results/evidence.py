"""The results of the functions that weigh a selection."""

import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from sparsegic._arrays import Array, Floats
from sparsegic.results import fit_plots, plots
from sparsegic.results.text import html_table, number, printable, table

_SHOWN = 20
Contents = tuple[list[str], list[list[str]], str]


class Tabular(ABC):
    """A result that prints as a caption and a table, in a terminal and in a notebook."""

    @abstractmethod
    def caption(self) -> str: ...

    @abstractmethod
    def contents(self) -> Contents: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def summary(self) -> str:
        header, rows, align = self.contents()
        return "\n".join(
            [textwrap.fill(printable(self.caption()), 100), *(["", *table(header, rows, align)] if rows else [])]
        )

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.caption())}</p>{html_table(*self.contents())}"


@dataclass(frozen=True, repr=False)
class Stability(Tabular):
    frequencies: dict[str, float]
    """The share of subsamples that selected each unit, most often first."""
    with_substitutes: dict[str, float]
    """For the units selected on all rows: the share that selected it or one of its substitutes."""
    subsamples: int
    fraction: float

    def caption(self) -> str:
        return f"How often each was selected in {self.subsamples} subsamples of {self.fraction:.0%} of the rows."

    def contents(self) -> Contents:
        shown = [name for i, name in enumerate(self.frequencies) if i < _SHOWN // 2 or name in self.with_substitutes]
        either = {name: f"{share:.0%}" for name, share in self.with_substitutes.items()}
        return (
            ["unit", "selected", "it or a substitute"],
            [[k, f"{self.frequencies[k]:.0%}", either.get(k, "")] for k in shown],
            "<>>",
        )

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def plot(self) -> Any:
        return plots.stability(self.frequencies, self.with_substitutes)


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Inference(Tabular):
    p_values: dict[str, float]
    """By unit, adjusted for selection and for all candidates at once. Those not listed are 1."""
    intervals: dict[str, Interval]
    """By column, each at `level`. Columns that most splits did not select have none."""
    level: float
    splits: int

    def caption(self) -> str:
        return (
            f"P-values and {self.level:.0%} intervals from {self.splits} splits, each selecting on one "
            "half of the rows and "
            "testing on the other. The p-values allow for selection and for the number of candidates, and are cautious."
        )

    def contents(self) -> Contents:
        rows = []
        for name, p_value in self.p_values.items():
            own = self.intervals.get(name)
            rows.append([name, number(p_value, 2), *(map(number, own) if own else [""] * 3)])
        return ["unit", "p", "estimate", "from", "to"], rows, "<>>>>"

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"intervals": {name: interval._asdict() for name, interval in self.intervals.items()}}


class Score(NamedTuple):
    value: float
    standard_error: float


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Tabular):
    scores: dict[str, float]
    observed: Floats
    predicted: Floats
    """Each used row's mean, from the selection that did not see it."""
    sizes: list[int]
    models: dict[str, dict[str, Score]]
    """Each measure of the "selected" model, the "averaged" one, and the "baseline" of the kept columns alone."""
    no_better: list[str]
    """The models that do not beat the baseline by two standard errors, in the last of the measures."""
    classes: Array | None = None

    @property
    def notes(self) -> list[str]:
        verdict = "is no better than the baseline, beyond what chance allows"
        return [f"The {name} model {verdict}." for name in self.no_better]

    def caption(self) -> str:
        return " ".join(
            [
                f"Held-out scores ± standard errors in {len(self.sizes)} folds, with the selection redone in each "
                f"({min(self.sizes)} to {max(self.sizes)} selected). The baseline has only the intercept and any kept "
                "columns.",
                *self.notes,
            ]
        )

    def contents(self) -> Contents:
        rows = [
            [
                measure,
                *(
                    f"{number(own[measure].value, 3)} ± {number(own[measure].standard_error, 2)}"
                    for own in self.models.values()
                ),
            ]
            for measure in self.scores
        ]
        return ["measure", *self.models], rows, "<>>>"

    def to_dict(self) -> dict[str, Any]:
        models = {name: {key: score._asdict() for key, score in own.items()} for name, own in self.models.items()}
        return {"scores": self.scores, "sizes": self.sizes, "models": models, "notes": self.notes}

    def plot(self) -> Any:
        return fit_plots.fitted(self.observed, self.predicted, "held-out", self.classes)
