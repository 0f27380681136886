"""The result of `posterior`."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic.errors import InputError, option
from sparsegic.results import column_plots
from sparsegic.results.evidence import Contents, Tabular
from sparsegic.results.prediction import Kind, NewRows
from sparsegic.results.records import Weights
from sparsegic.results.selection import Selection
from sparsegic.results.text import plural, printable

FDR, COVERAGE = 0.1, 0.95
_LEAST_SHOWN, _LIKELY = 5, 0.25
_SHOWN_MEMBERS = 6


@dataclass(frozen=True, eq=False)
class CredibleSet:
    """Correlated variables or groups, of which at least one has a real effect with the probability `coverage`."""

    columns: Ints
    """Indices into X, likeliest first."""
    names: list[str]
    """Of the variables or groups, in the same order."""
    coverage: float


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Tabular):
    """How probable each variable is, and the mean of all models' predictions. Print it for a table."""

    selection: Selection
    """What `select` returns for the same data. Its averaged model is the posterior mean."""
    weights: Weights

    @cached_property
    def inclusion(self) -> Floats:
        """For each column of X, the probability that it has a real effect. A kept column has 1."""
        groups, schema = self.weights.groups, self.selection.schema
        shared = np.bincount(groups.columns, self.weights.probabilities.repeat(groups.sizes), schema.features.count)
        shared[schema.kept] = 1
        return np.minimum(shared[: schema.features.width], 1.0)

    @property
    def terms(self) -> dict[str, float]:
        """The probabilities of the curves and interactions that were weighed, by name, likeliest first."""
        groups = self.weights.groups
        units = self.ranking[self.selection.schema.is_derived(groups.columns[groups.starts[self.ranking]])]
        return dict(zip(self.names_of(units), self.weights.probabilities[units].tolist(), strict=True))

    def probability_of(self, column: int) -> float:
        """For any column of a model, an indicator or a term's too."""
        if (schema := self.selection.schema).term_of(column) is None:
            return float(self.inclusion[schema.features.encoding.source(column)])
        return self.terms.get(schema.names_of(np.array([column]))[0], 0.0)

    @property
    def converged(self) -> bool:
        """Whether the sampler's chains agree."""
        return not self.weights.limits

    @property
    def background_share(self) -> float:
        """Of the variance that the real effects leave, the share that many tiny ones explain."""
        return self.weights.background_share

    @property
    def classes(self) -> Array | None:
        return self.selection.classes

    @property
    def notes(self) -> list[str]:
        return [*self.weights.limits, *self.selection.findings]

    def credible_sets(self, coverage: float = COVERAGE) -> list[CredibleSet]:
        """For each signal that is sure enough, the fewest units that hold a real effect with this probability."""
        require_share(coverage, "coverage")
        sets = []
        for signal in (signal for signal in self.weights.signals if signal.coverages[-1] >= coverage):
            units = signal.units[: (count := int(np.argmax(signal.coverages >= coverage)) + 1)]
            sets.append(CredibleSet(self._columns_of(units), self.names_of(units), float(signal.coverages[count - 1])))
        return sets

    def discoveries(self, fdr: float = FDR) -> Ints:
        """Sorted indices of the most columns among whose units the expected share of false ones is at most `fdr`."""
        return np.sort(self._columns_of(self.discovered_units(fdr)))

    def discovered_units(self, fdr: float = FDR) -> Ints:
        require_share(fdr, "fdr")
        rates = np.cumsum(1 - self.weights.probabilities[self.ranking]) / np.arange(1, len(self.ranking) + 1)
        return self.ranking[: np.count_nonzero(rates <= fdr)]

    def names_of(self, units: Ints) -> list[str]:
        if self.weights.groups.labels is not None:
            return [str(label) for label in self.weights.groups.labels[units]]
        return self.selection.schema.names_of(self.weights.groups.columns[self.weights.groups.starts[units]])

    def predict(
        self,
        X: Any,
        *,
        covariates: Any = None,
        offset: Any = None,
        kind: Kind = "response",
    ) -> Array:
        """As `Selection.predict`, by the posterior mean. That needs every candidate column."""
        return self.selection.predict(X, covariates=covariates, offset=offset, kind=kind, averaged=True)

    def predict_proba(self, X: Any, *, covariates: Any = None, offset: Any = None) -> Floats:
        """Class probabilities, a column for each of `classes`."""
        return self.selection.predict_proba(X, covariates=covariates, offset=offset, averaged=True)

    def predict_survival(
        self, X: Any, times: Any, *, strata: Any = None, covariates: Any = None, offset: Any = None
    ) -> Floats:
        """As `Selection.predict_survival`, by the posterior mean."""
        fit = self.selection
        return NewRows(fit.schema, X, covariates, offset).survival(fit.averaged_model, times, strata)

    def plot(self, positions: Any = None, chromosomes: Any = None) -> Any:
        """Each column's probability, with the credible sets in colour: by column, or along a map."""
        schema, shown = self.selection.schema, self.inclusion.copy()
        shown[schema.kept[schema.kept < len(shown)]] = np.nan
        sets = [(own.names[0], own.columns) for own in self.credible_sets()]
        return column_plots.inclusion(shown, sets, column_plots.GenomeMap.of(schema.features, positions, chromosomes))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole result as JSON, atomically. `sparsegic.load` reads it."""
        from sparsegic.results.saving import save_selection  # which loads msgspec

        save_selection(self.selection, path, self.weights)

    def at(self, fdr: float) -> Findings:
        """The tables at another false discovery rate."""
        return Findings(self, fdr)

    def caption(self) -> str:
        return self.at(FDR).caption()

    def contents(self) -> Contents:
        return self.at(FDR).contents()

    def to_dict(self) -> dict[str, Any]:
        return self.at(FDR).to_dict() | {"notes": self.notes}

    def summary(self) -> str:
        notes = (textwrap.fill(printable(note), 100) for note in self.selection.findings)
        return "\n\n".join([self.at(FDR).summary(), *notes])

    def _repr_html_(self) -> str:
        return self.at(FDR)._repr_html_() + "".join(f"<p>{escape(note)}</p>" for note in self.selection.findings)

    @cached_property
    def ranking(self) -> Ints:
        """The units, likeliest first."""
        return np.argsort(-self.weights.probabilities, kind="stable")

    def _columns_of(self, units: Ints) -> Ints:
        """Each once, without a text column's further indicators. A term stands for its parents."""
        columns = self.selection.schema.inputs(self.weights.groups.columns_of(units))
        return columns[columns < self.selection.schema.features.width]


@dataclass(frozen=True, repr=False)
class Findings(Tabular):
    """A posterior's table, at one false discovery rate."""

    posterior: Posterior
    fdr: float

    def caption(self) -> str:
        post = self.posterior
        found, noun = (
            post.names_of(post.discovered_units(self.fdr)),
            "group" if post.selection.schema.grouped else "variable",
        )
        n_terms = len(post.terms.keys() & set(found))
        besides = f", and {plural(n_terms, 'term')} made of them," if n_terms else ""
        return " ".join(
            [
                f"Discovered {len(found) - n_terms} of {plural(post.selection.n_candidates, noun)}{besides} at a false "
                f"discovery rate of {100 * self.fdr:g}%. The table has the probability that each has a real effect. "
                f"At least one member of a credible set has one, with a probability of {COVERAGE:.0%} or more.",
                *post.weights.limits,
            ]
        )

    def contents(self) -> Contents:
        post, found = self.posterior, set(self.posterior.discovered_units(self.fdr).tolist())
        sure = [signal for signal in post.weights.signals if signal.coverages[-1] >= COVERAGE]
        sets = dict(zip((int(signal.units[0]) for signal in sure), post.credible_sets(), strict=True))
        ranking = post.ranking
        shown = {
            *ranking[:_LEAST_SHOWN].tolist(),
            *np.flatnonzero(post.weights.probabilities > _LIKELY).tolist(),
            *found,
            *sets,
        }
        units = ranking[np.isin(ranking, list(shown))]
        rows = [
            [name, f"{post.weights.probabilities[unit]:.3f}", "yes" if unit in found else "", _members(sets.get(unit))]
            for unit, name in zip(units.tolist(), post.names_of(units), strict=True)
        ]
        return (
            ["group" if post.selection.schema.grouped else "variable", "probability", "discovered", "credible set"],
            rows,
            "<><<",
        )

    def to_dict(self) -> dict[str, Any]:
        post = self.posterior
        return {
            "fdr": self.fdr,
            "discoveries": post.names_of(post.discovered_units(self.fdr)),
            "credible_sets": [{"names": own.names, "coverage": own.coverage} for own in post.credible_sets()],
            "inclusion": dict(
                zip(post.names_of(post.ranking), post.weights.probabilities[post.ranking].tolist(), strict=True)
            ),
            "background_share": post.background_share,
            "converged": post.converged,
        }


def _members(credible: CredibleSet | None) -> str:
    if credible is None:
        return ""
    hidden = len(credible.names) - _SHOWN_MEMBERS
    return ", ".join(credible.names[:_SHOWN_MEMBERS]) + (f" and {hidden} more" if hidden > 0 else "")


def require_share(value: Any, name: str) -> None:
    if not isinstance(value, float | np.floating) or not 0 < value < 1:
        raise InputError(f"{option(name)} must lie strictly between 0 and 1, not {value!r}")
