"""The result of `select_each`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sparsegic.results.evidence import Contents, Tabular
from sparsegic.results.posterior import Posterior
from sparsegic.results.selection import Selection
from sparsegic.results.text import plural

_SHOWN_TRAITS, _SHOWN_UNITS = 50, 6


@dataclass(frozen=True, eq=False, repr=False)
class Selections(Tabular, Mapping[Any, Selection]):
    """Each trait's selection, by its name or by its column's number. Print it for a table."""

    by_trait: dict[Any, Selection]
    fdr: float | None
    error_rate: float | None
    """That of every selection, where a false discovery rate has set it."""
    posteriors: dict[Any, Posterior]
    """By trait, if they were asked for."""

    def __getitem__(self, trait: Any) -> Selection:
        if trait not in self.by_trait and isinstance(trait, Integral) and -len(self) <= int(trait) < len(self):
            trait = list(self.by_trait)[int(trait)]
        return self.by_trait[trait]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.by_trait)

    def __len__(self) -> int:
        return len(self.by_trait)

    @property
    def discoveries(self) -> list[Any]:
        """The traits for which anything was selected."""
        return [trait for trait, fit in self.items() if fit.units]

    @property
    def notes(self) -> list[str]:
        """What was noticed about the data for every trait alike. Each selection has its own notes too."""
        counts = Counter(note for fit in self.values() for note in set(fit.findings))
        return [note for note in self[0].findings if counts[note] == len(self)]

    def caption(self) -> str:
        found = f"Something was selected for {len(self.discoveries):,} of {plural(len(self), 'trait')}"
        if self.fdr is not None:
            found += (
                f", at a false discovery rate of {100 * self.fdr:g}% (an error rate of {self.error_rate:.2g} each)."
            )
        elif rate := sum(fit.error_rate or 0 for fit in self.values()):
            found += f". Noise alone would do that for up to {rate:.2g} of them."
        hidden = f"The table shows the strongest {_SHOWN_TRAITS}." * (len(self.discoveries) > _SHOWN_TRAITS)
        return " ".join([found.rstrip(".") + ".", *filter(None, [hidden]), *self.notes])

    def contents(self) -> Contents:
        shown = list(self)
        if len(shown) > _SHOWN_TRAITS:
            shown = sorted(self.discoveries, key=lambda trait: -max(unit.rise or 0 for unit in self[trait].units))
        rows = []
        for trait in shown[:_SHOWN_TRAITS]:
            fit, names = self[trait], [unit.name for unit in self[trait].units]
            more = f" and {len(names) - _SHOWN_UNITS} more" * (len(names) > _SHOWN_UNITS)
            rows.append([str(trait), f"{fit.n:,.0f}", fit.dependence, ", ".join(names[:_SHOWN_UNITS]) + more])
        return ["trait", "rows", "corrected for", "selected"], rows, "<><<"

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, ready for JSON."""
        traits = {str(trait): fit.to_dict() for trait, fit in self.items()}
        for trait, post in self.posteriors.items():
            traits[str(trait)]["posterior"] = {key: v for key, v in post.to_dict().items() if key != "inclusion"}
        discoveries = list(map(str, self.discoveries))
        return {"discoveries": discoveries, "fdr": self.fdr, "error_rate": self.error_rate, "traits": traits}
