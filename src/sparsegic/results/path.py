"""The result of `path`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsegic._arrays import Array, Bools, Floats
from sparsegic._factored import Factors
from sparsegic.data.schema import Schema
from sparsegic.errors import InputError
from sparsegic.results import plots
from sparsegic.results.prediction import Kind, NewRows


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Penalized fits, one for each λ."""

    lambdas: Floats
    coefs: Any
    """A SciPy CSR array with a row a λ, on the scale of X. Matrices are flattened row by row. None for completion."""
    intercepts: Floats
    gaps: Floats
    """Duality gaps: each bounds how far the objective is above its minimum. NaN for SCAD and MCP."""
    converged: Bools
    """False at each λ whose fit reached its limit of steps before its tolerance."""
    passes: float
    """How many times the size of X was read."""
    family: str
    parameters: dict[str, float]
    """The family's own. Those left open were estimated on the empty model."""
    shape: tuple[int, ...]
    covariate_coefs: Floats
    schema: Schema
    factors: list[Factors] | None = None
    """For the nuclear norm, each solution's thin singular value decomposition."""

    def coef(self, index: int) -> Floats:
        """The coefficients at one λ, in their own shape."""
        if self.coefs is None and self.factors is not None:
            return self.factors[index].dense()
        return self.coefs[[index]].toarray().reshape(self.shape)

    def predict(
        self, X: Any, index: int | None = None, *, covariates: Any = None, offset: Any = None, kind: Kind = "response"
    ) -> Array:
        """As `Selection.predict`, with a column for each λ, or at the λ with this `index` alone.

        Several responses or classes are on a third axis.
        """
        count, features = len(self.lambdas), self.schema.features
        if index is not None and not (isinstance(index, int | np.integer) and -count <= index < count):
            raise InputError(f"index must be the position of one of the {count} values of λ, not {index!r}")
        chosen = np.arange(count) if index is None else np.array([index % count])
        intercept = self.intercepts[chosen].ravel()
        q, columns = len(intercept) // len(chosen), np.zeros(0, np.int64)
        coef = self.covariate_coefs[chosen].reshape(len(chosen), self.covariate_coefs.shape[1], q)
        if self.coefs is not None:
            columns = np.unique(self.coefs[chosen].indices // q).astype(np.int64)
            own = self.coefs[chosen][:, (q * columns[:, None] + np.arange(q)).ravel()].toarray()
            coef = np.concatenate([own.reshape(len(chosen), len(columns), q), coef], axis=1)
        columns = np.r_[columns, features.count + np.arange(self.covariate_coefs.shape[1])]
        factors = [self.factors[k] for k in chosen] if self.factors and self.coefs is None else []
        rows = NewRows(self.schema, X, covariates, offset)
        eta = rows.predictors(columns, coef.mT.reshape(len(intercept), len(columns)), intercept, factors)
        predictions = [rows.decode(own, kind) for own in np.split(eta, len(chosen))]
        return np.stack(predictions, axis=1) if index is None else predictions[0]

    @property
    def ranks(self) -> list[int] | None:
        return None if self.factors is None else [len(factors.singular_values) for factors in self.factors]

    def plot(self, names: list[str] | None = None) -> Any:
        """The coefficients, or the singular values, against λ."""
        return plots.path(self.lambdas, self.coefs, self.factors, names)

    def __repr__(self) -> str:
        unfinished = "" if self.converged.all() else f", {(~self.converged).sum()} stopped at the limit of steps"
        return (
            f"Path({self.family}, {len(self.lambdas)} values of λ from {self.lambdas.max():.4g} to "
            f"{self.lambdas.min():.4g}, largest gap {self.gaps.max():.2g}{unfinished})"
        )
