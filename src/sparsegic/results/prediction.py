"""From coefficients and new rows to predictions. Selections, posteriors and paths all use these."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._factored import Factors
from sparsegic.data.features import read_features
from sparsegic.data.labels import aligned, labels_of
from sparsegic.data.schema import Schema
from sparsegic.data.vectors import as_array, as_numbers, row_vector
from sparsegic.design.matrices import Sampling
from sparsegic.errors import InputError, option, unknown, worded
from sparsegic.results.records import Candidate

Kind = Literal["response", "mean", "link"]


class NewRows:
    """The rows to predict, with what the model needs beside X."""

    def __init__(self, schema: Schema, X: Any, covariates: Any, offset: Any) -> None:
        if schema.uses_offset and offset is None:
            advice = worded(python="pass the new rows' offset, or offset=0", command="name its column with --offset")
            raise InputError(f"the model was fitted with an offset; {advice}")
        self._schema, self._X, self._covariates, self._offset = schema, X, covariates, offset

    def predictors(self, columns: Ints, coef: Floats, intercept: Floats, factors: Sequence[Factors] = ()) -> Floats:
        """A linear predictor for each row of `coef`. Each may have a matrix of low rank besides."""
        X, features = self._X, self._schema.features
        eta = self._schema.combine(X, self._covariates, columns, coef) + intercept[:, None]
        if factors and features.sampled:
            eta += np.vstack([Sampling(X.rows, X.columns, X.shape).forward(own.factored()) for own in factors])
        elif factors:
            flat = np.array([own.dense().ravel() for own in factors])
            eta += as_numbers(read_features(X).design.combine(np.arange(features.count), flat).T, "X").T
        return eta + row_vector(self._aligned(self._offset, "offset"), "offset", eta.shape[1], 0.0)

    def predictors_of(self, model: Candidate) -> Floats:
        return self.predictors(model.columns, model.coef, model.intercept, [model.factors] if model.factors else [])

    def decode(self, eta: Floats, kind: Kind) -> Array:
        if kind not in get_args(Kind):
            raise unknown("kind", kind, get_args(Kind))
        if kind == "link":
            return eta[0] if len(eta) == 1 else eta.T
        return self._schema.response.decode(eta, labels=kind == "response")

    def survival(self, model: Candidate, times: Any, strata: Any) -> Floats:
        response = self._schema.response
        if not response.family.is_censored:
            raise InputError(f"a {response.family.name} model has no survival curves; they need the cox family")
        if model.baseline is None:
            raise InputError(
                "this model has no baseline hazard. It was saved by version 0.2.0, or is the average of a selection; "
                "select anew, or compute the posterior"
            )
        if (times := as_numbers(np.atleast_1d(as_array(times)), option("times"))).ndim > 1:
            raise InputError(f"times must be a number or a list of numbers, not of the shape {times.shape}")
        risks = response.family.mean(self.predictors_of(model)[0])
        hazards = model.baseline.at(response.strata_of(self._aligned(strata, "strata"), len(risks)), times)
        return np.exp(-risks[:, None] * hazards)

    def _aligned(self, values: Any, name: str) -> Any:
        return aligned(values, labels_of(self._X, self._covariates), name)
