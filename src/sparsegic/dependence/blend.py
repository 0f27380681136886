"""Several random effects at once, such as relatives and their cages: K is a weighted mean of their matrices."""

import numpy as np

from sparsegic._arrays import Array, Floats
from sparsegic.dependence.correlation import Correlation, Form
from sparsegic.dependence.factored import kinship_from_bands
from sparsegic.dependence.related import Shared

_PROBES = 32
_SETTLED = 0.1  # a smaller change of a weight is not worth another decomposition


class Blend(Form):
    def __init__(self, parts: list[Shared]) -> None:
        self.name = "+".join(dict.fromkeys(part.name for part in parts))
        self._parts, self.weights = parts, np.eye(len(parts))[0]
        self._form = parts[0]

    def fit(self, residuals: Floats) -> Correlation:
        correlation = self._form.fit(residuals)
        weights = self._estimate_weights(correlation, residuals)
        if self._form is self._parts[0] or np.abs(weights - self.weights).max() > _SETTLED:
            self.weights = weights
            source = " and ".join(f"{part.source} ({w:.0%})" for part, w in zip(self._parts, weights, strict=True))
            self._form = kinship_from_bands(self._band, correlation.n, source)
            correlation = self._form.fit(residuals)
        return correlation

    def _band(self, rows: slice) -> Array:
        return np.sum([weight * part.band(rows) for part, weight in zip(self._parts, self.weights, strict=True)], 0)

    def _estimate_weights(self, start: Correlation, residuals: Floats) -> Floats:
        """One scoring step of restricted likelihood (MINQUE), with its traces taken from random probes."""
        ones = start.whiten(np.ones((1, start.n)))

        def project(block: Floats) -> Floats:
            white = start.whiten(block)
            return start.whiten_adjoint(white - white @ ones.T / np.sum(ones**2) * ones)

        def products(block: Floats) -> list[Floats]:
            return [block, *(part.times(block) for part in self._parts)]

        probes = np.random.default_rng(0).choice(np.array([-1.0, 1.0]), (_PROBES, start.n))
        scores = project(residuals / (residuals.std(axis=1, keepdims=True) + 1e-300))
        traces = np.tensordot(products(project(probes)), list(map(project, products(probes))), ([1, 2], [1, 2]))
        observed = [np.vdot(scores, product) for product in products(scores)]
        variances = np.maximum(np.linalg.lstsq(traces + traces.T, observed)[0][1:], 0)
        return variances / variances.sum() if variances.any() else np.full(len(variances), 1 / len(variances))
