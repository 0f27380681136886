"""The result of `select`."""

from dataclasses import replace
from os import PathLike
from typing import Any

from sparsegic.criteria import CV, Calibrated, CriterionLike, Pricing, as_criterion
from sparsegic.errors import InputError
from sparsegic.results import plots
from sparsegic.results.fitted import Fitted
from sparsegic.results.records import Candidate
from sparsegic.results.summary import as_dict, as_html, summarize


class Selection(Fitted):
    """The chosen model, the evidence for it, and the candidates it beat. Print it for a table."""

    def rescore(self, criterion: CriterionLike = "default", *, error_rate: float | None = None) -> Selection:
        """Choose among the same candidates by another criterion, with no refit and no new search.

        The default criterion reuses this result's multipliers, dispersion and error rate.
        """
        if isinstance(rule := as_criterion(criterion, error_rate), CV):
            raise InputError("cross-validation needs the data; pass criterion='cv' to select")
        if isinstance(rule, Calibrated) and rule.is_open and isinstance(self.rule, Calibrated):
            rule = as_criterion(self.rule, rule.error_rate)
        if rule.paper_scale != self.rule.paper_scale and self.schema.response.names is not None:
            raise InputError(
                "with several responses, the paper's criterion and the others fit differently; select anew"
            )
        pricing = replace(self.pricing, criterion=rule.for_structure(self.structure, 1))
        candidates = [_rescored(candidate, pricing) for candidate in self.candidates]
        best = min(candidates, key=lambda candidate: candidate.criterion)
        return replace(
            self,
            uncorrected_size=0,
            model=best,
            candidates=candidates,
            near_misses=[],
            pricing=pricing,
            search="rescored",
            structures={},
            averaging=None,
        )

    def summary(self) -> str:
        return summarize(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, ready for JSON."""
        return as_dict(self)

    def plot(self) -> Any:
        """The criterion against the model's size, and the singular values of a matrix, as a matplotlib figure."""
        return plots.selection(self)

    def plot_curves(self) -> Any:
        """A panel for each selected curve, with its straight line, as a matplotlib figure."""
        return plots.curves(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole result as JSON, atomically. `sparsegic.load` reads it."""
        from sparsegic.results.saving import save_selection  # which loads msgspec

        save_selection(self, path)

    def _repr_html_(self) -> str:
        return as_html(self)

    def __repr__(self) -> str:
        return self.summary()


def _rescored(candidate: Candidate, pricing: Pricing) -> Candidate:
    value = pricing.value(*candidate.scored())
    units = [
        replace(unit, multiplier=pricing.criterion.multiplier(number), rise=None, substitutes=[])
        for unit, number in zip(candidate.units, candidate.numbers, strict=True)
    ]
    return replace(candidate, units=units, criterion=value * pricing.report_scale)
