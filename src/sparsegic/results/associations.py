"""The result of `associations`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtri

from sparsegic._arrays import Floats, Ints
from sparsegic.data.features import Features
from sparsegic.results import column_plots
from sparsegic.results.evidence import Contents, Tabular
from sparsegic.results.text import number

_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Associations(Tabular):
    """Each column on its own, adjusted for the kept ones. Arrays follow `names`, strongest first."""

    features: Features
    columns: Ints
    correlations: Floats
    log_p_values: Floats
    """Natural logarithms, which stay exact where the p-values underflow."""
    effects: Floats
    """The change of the linear predictor for one unit of the column. NaN for several classes."""
    standard_errors: Floats
    counts: Floats
    """The observations that each test used."""
    frequencies: Floats | None
    """For genotypes, those of the counted alleles."""

    @cached_property
    def names(self) -> list[str]:
        return self.features.names_of(self.columns, levels=True)

    @cached_property
    def p_values(self) -> Floats:
        return np.exp(self.log_p_values)

    @cached_property
    def q_values(self) -> Floats:
        """Benjamini–Hochberg false discovery rates."""
        count = len(self.columns)
        return np.minimum.accumulate((self.p_values * count / np.arange(1, count + 1))[::-1])[::-1]

    @property
    def inflation(self) -> float:
        """Genomic control's λ: the median χ² statistic over that of noise."""
        return float(chdtri(1, np.median(self.p_values)) / chdtri(1, 0.5)) if len(self.columns) else 1.0

    @property
    def heights(self) -> Floats:
        """−log10 p for each column of X, with NaN for those that were not tested."""
        heights = np.full(self.features.count, np.nan)
        heights[self.columns] = -self.log_p_values / math.log(10)
        return heights

    def caption(self) -> str:
        return (
            f"{np.count_nonzero(self.q_values < 0.05):,} of {len(self.columns):,} columns are associated with the "
            "response on their own, at a false discovery rate of 5%. Many may only be correlated with what matters."
        )

    def contents(self) -> Contents:
        parts = {"effect": self.effects, "standard error": self.standard_errors} if self._has_effects else {}
        parts |= {"correlation": self.correlations, "p": self.p_values, "q": self.q_values}
        rows = zip(self.features.names_of(self.columns[:_SHOWN], levels=True), *parts.values(), strict=False)
        cells = [[name, *(number(value, 3) if value == value else "" for value in values)] for name, *values in rows]
        return ["column", *parts], cells, "<" + ">" * len(parts)

    def to_dict(self) -> dict[str, Any]:
        parts = {"correlation": self.correlations, "p": self.p_values, "q": self.q_values}
        parts |= {"effect": self.effects, "standard error": self.standard_errors} if self._has_effects else {}
        parts |= {"n": np.rint(self.counts).astype(np.int64)}
        parts |= {} if self.frequencies is None else {"frequency": self.frequencies}
        plain = {name: np.where(np.isnan(part), None, part).tolist() for name, part in parts.items()}  # type: ignore[call-overload]
        return {"column": self.names} | plain

    def plot(self, positions: Any = None, chromosomes: Any = None) -> Any:
        """A Manhattan plot: by column, along the markers' own map, or along the one that is given."""
        genome = column_plots.GenomeMap.of(self.features, positions, chromosomes)
        return column_plots.manhattan(self.heights, self.features, genome, self.columns[:0])

    def plot_quantiles(self) -> Any:
        """A QQ plot of the p-values, with λ."""
        return column_plots.quantiles(self.heights[self.columns], self.inflation)

    @property
    def _has_effects(self) -> bool:
        return not np.isnan(self.effects).all()
