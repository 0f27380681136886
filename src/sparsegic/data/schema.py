"""What a model remembers of its data, so that it can name things and read new rows."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints
from sparsegic.data.features import Encoded, Features
from sparsegic.data.labels import aligned, labels_of
from sparsegic.data.response import Response
from sparsegic.data.tables import as_table
from sparsegic.errors import InputError
from sparsegic.losses import Likelihood
from sparsegic.terms.derived import Term, Terms


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of X are numbered first, then those of the terms, and then the covariates."""

    features: Features
    response: Response
    covariates: Features | None
    kept: Ints
    grouped: bool
    uses_offset: bool
    terms: Terms = field(default_factory=Terms)

    def with_family(self, family: Likelihood) -> Schema:
        return replace(self, response=replace(self.response, family=family))

    @property
    def count(self) -> int:
        """The columns before the covariates."""
        return self.features.count + self.terms.count

    def is_derived(self, columns: Ints) -> Bools:
        return (columns >= self.features.count) & (columns < self.count)

    def term_of(self, column: int) -> Term | None:
        position = column - self.features.count
        within = 0 <= position < self.terms.count
        return self.terms.members[int(self.terms.owners(np.array(position)))] if within else None

    def inputs(self, columns: Ints) -> Ints:
        """The columns of X that these are, or are computed from. Each comes once, and covariates are left out."""
        needed = self.terms.inputs(columns[self.is_derived(columns)] - self.features.count)
        every = np.r_[columns[columns < self.features.count], needed]
        return every[np.sort(np.unique(every, return_index=True)[1])]

    def names_of(self, columns: Ints, levels: bool = False) -> list[str]:
        """As `Features.names_of`. With `levels`, a term's columns have names of their own too."""
        if (own := columns < self.features.count).all():
            return self.features.names_of(columns, levels)
        names, derived = np.empty(len(columns), object), self.is_derived(columns)
        names[own] = self.features.names_of(columns[own], levels)
        names[derived] = self.terms.names(columns[derived] - self.features.count, self.features.names_of, levels)
        if self.covariates is not None:
            names[columns >= self.count] = self.covariates.names_of(columns[columns >= self.count] - self.count, levels)
        return names.tolist()

    def baselines_of(self, columns: Ints) -> dict[str, str]:
        """For each text column among these, the level that the others are compared with."""
        found: dict[str, str] = {}
        for features, own in ((self.features, columns), (self.covariates, columns - self.count)):
            if features is not None:
                text = [j for j in own.tolist() if j in features.encoding.indicators]
                levels = [features.encoding.baselines[features.encoding.source(j)] for j in text]
                found |= dict(zip(features.names_of(np.array(text, np.int64)), levels, strict=True))
        return found

    def combine(self, X: Any, covariates: Any, columns: Ints, coef: Floats) -> Floats:
        """`coef` times these columns of new data, among which the covariates come last."""
        if (covariates is None) != (self.covariates is None):
            raise InputError(f"the model was fitted {'without' if self.covariates is None else 'with'} covariates")
        own = columns < self.features.count
        eta = self.features.combine(X, columns[own], coef[:, own])
        if (derived := self.is_derived(columns)).any():
            read = partial(self.features.read, X, warn=False)  # the parents' lines have told of any gaps
            eta = eta + self.terms.combine(columns[derived] - self.features.count, coef[:, derived], read)
        if self.covariates is None:
            return eta
        if not isinstance(covariates, Encoded):
            covariates = as_table(aligned(covariates, labels_of(X), "covariates"))
        extra = self.covariates.combine(covariates, np.arange(self.covariates.count), coef[:, columns >= self.count])
        if extra.shape[1] != eta.shape[1]:
            raise InputError(f"X has {eta.shape[1]} rows but covariates has {extra.shape[1]}")
        return eta + extra
