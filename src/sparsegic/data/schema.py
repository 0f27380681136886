"""What a model remembers of its data, so that it can name things and read new rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic.data.features import Encoded, Features
from sparsegic.data.labels import aligned, labels_of
from sparsegic.data.response import Response
from sparsegic.data.tables import as_table
from sparsegic.errors import InputError
from sparsegic.losses import Likelihood


@dataclass(frozen=True, eq=False)
class Schema:
    """Covariates are numbered after the columns of X."""

    features: Features
    response: Response
    covariates: Features | None
    kept: Ints
    grouped: bool
    uses_offset: bool

    def with_family(self, family: Likelihood) -> "Schema":
        return replace(self, response=replace(self.response, family=family))

    def names_of(self, columns: Ints, levels: bool = False) -> list[str]:
        """For columns among which the covariates come last."""
        own = columns < self.features.count
        extra = [] if self.covariates is None else self.covariates.names_of(columns[~own] - self.features.count, levels)
        return self.features.names_of(columns[own], levels) + extra

    def combine(self, X: Any, covariates: Any, columns: Ints, coef: Floats) -> Floats:
        """`coef` times these columns of new data, among which the covariates come last."""
        if (covariates is None) != (self.covariates is None):
            raise InputError(f"the model was fitted {'without' if self.covariates is None else 'with'} covariates")
        own = columns < self.features.count
        eta = self.features.combine(X, columns[own], coef[:, own])
        if self.covariates is None:
            return eta
        if not isinstance(covariates, Encoded):
            covariates = as_table(aligned(covariates, labels_of(X), "covariates"))
        extra = self.covariates.combine(covariates, np.arange(self.covariates.count), coef[:, ~own])
        if extra.shape[1] != eta.shape[1]:
            raise InputError(f"X has {eta.shape[1]} rows but covariates has {extra.shape[1]}")
        return eta + extra
