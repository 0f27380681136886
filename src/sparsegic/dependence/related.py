"""Rows that share random effects: C = share·K + (1 − share)·I, for clusters or a kinship matrix K."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Array, Floats
from sparsegic._foreign import index_of, square_values
from sparsegic._linalg import eigh, inner_products
from sparsegic._memory import format_bytes
from sparsegic.dependence.correlation import Correlation, Form, likeliest_share
from sparsegic.design.device import to_host
from sparsegic.errors import InputError, option, worded

MAX_GIVEN_ROWS = 12_000


class Spectrum(NamedTuple):
    """A block, split along eigenvectors of K."""

    values: Floats
    inside: Floats
    """The block's coordinates along them."""
    rest: Floats
    """What is left of the block, on which K is zero."""


class Shared(Form):
    n: int
    source: str

    @abstractmethod
    def times(self, block: Floats) -> Floats:
        """Multiply by K."""

    @abstractmethod
    def band(self, rows: slice) -> Array:
        """These rows of K, up to the last of their diagonal entries."""

    @abstractmethod
    def spectrum(self, block: Floats) -> Spectrum: ...

    @abstractmethod
    def log_det(self, share: float) -> float: ...

    @abstractmethod
    def mixture(self, share: float) -> Correlation: ...

    def fit(self, residuals: Floats) -> Correlation:
        centred = residuals - residuals.mean(axis=1, keepdims=True)
        values, inside, rest = self.spectrum(np.vstack([np.ones(self.n), centred]))
        rest_squares, rest_products = np.sum(rest**2, axis=1), rest @ rest[0]

        def misfit(share: float) -> float:
            """Restricted likelihood, which does not count the mean's direction."""
            variances = share * values + 1 - share
            squares = inside**2 @ (1 / variances) + rest_squares / (1 - share)
            products = inside @ (inside[0] / variances) + rest_products / (1 - share)
            rss = np.maximum(squares[1:] - products[1:] ** 2 / squares[0], 1e-300)
            return float(np.sum((self.n - 1) * np.log(rss) + self.log_det(share) + np.log(squares[0])))

        return self.mixture(likeliest_share(misfit))


class SharedCorrelation(Correlation):
    def __init__(self, form: Shared, share: float) -> None:
        self.n, self.share = form.n, share
        self.description = f"{form.source}, with {share:.0%} of the residual variance"


class _Decomposed(Shared):
    """K is known by some of its eigenvalues, and is zero in all other directions."""

    values: Floats
    cost = 0.0

    @abstractmethod
    def coordinates(self, block: Floats) -> Floats:
        """Along K's eigenvectors."""

    @abstractmethod
    def expand(self, coordinates: Floats) -> Floats: ...

    def times(self, block: Floats) -> Floats:
        return self.expand(self.coordinates(block) * self.values)

    def spectrum(self, block: Floats) -> Spectrum:
        return Spectrum(self.values, inside := self.coordinates(block), block - self.expand(inside))

    def mixture(self, share: float) -> Correlation:
        return _Mixture(self, share)

    def log_det(self, share: float) -> float:
        return float(np.log(share * self.values + 1 - share).sum() + (self.n - len(self.values)) * np.log1p(-share))


class _Mixture(SharedCorrelation):
    def __init__(self, form: _Decomposed, share: float) -> None:
        super().__init__(form, share)
        self.form, self.log_det, self.cost = form, form.log_det(share), form.cost

    def whiten(self, block: Floats) -> Floats:
        """The symmetric root, which keeps each row as close to itself as whitening can."""
        outside = (1 - self.share) ** -0.5
        change = (self.share * self.form.values + 1 - self.share) ** -0.5 - outside
        return outside * block + self.form.expand(self.form.coordinates(block) * change)

    def variance(self, block: Floats) -> Floats:
        return self.share * self.form.coordinates(block) ** 2 @ self.form.values + (1 - self.share) * np.sum(
            block**2, axis=1
        )


class Clusters(_Decomposed):
    name = "clusters"

    def __init__(self, labels: Array, source: str | None = None) -> None:
        _, self.codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            raise InputError("all rows are in one cluster; at least two are needed")
        self.values, self.n, self.source = sizes.astype(float), len(labels), source or f"{len(sizes):,} clusters"
        self._order, self._starts = np.argsort(self.codes), sizes.cumsum() - sizes

    def band(self, rows: slice) -> Array:
        return self.codes[rows, None] == self.codes[: rows.stop]

    def coordinates(self, block: Floats) -> Floats:
        return np.add.reduceat(block.take(self._order, axis=1), self._starts, axis=1) / np.sqrt(self.values)

    def expand(self, coordinates: Floats) -> Floats:
        return (coordinates / np.sqrt(self.values)).take(self.codes, axis=1)


class Kinship(_Decomposed):
    """A covariance or kinship matrix, decomposed once. Pass it as `dependence` to reuse that for many responses."""

    name = "kinship"

    def __init__(self, matrix: Floats, source: str = "the given covariance") -> None:
        self.labels, matrix = index_of(matrix), square_values(to_host(matrix)).astype(np.float64, copy=False)
        if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
            raise InputError(f"a covariance or kinship matrix must be square, not of shape {matrix.shape}")
        require_kinship_fits(len(matrix), MAX_GIVEN_ROWS, 32)
        scale = matrix.diagonal().mean()
        if not scale > 0 or not np.allclose(matrix, matrix.T, atol=1e-4 * abs(scale)):
            raise InputError("a covariance or kinship matrix must be symmetric, with a positive diagonal")
        values, vectors = eigh(matrix / scale)
        if values[0] < -0.05 * values[-1]:  # estimated kinships are often slightly indefinite
            raise InputError(
                f"a covariance or kinship matrix cannot have the negative eigenvalue {values[0] * scale:.3g}"
            )
        self.values, self.n, self.source = values[values > 1e-10], len(matrix), source
        self._vectors = np.ascontiguousarray(vectors[:, values > 1e-10])
        self.cost = 2.0 * self._vectors.size

    def matrix(self) -> Floats:
        return self.band(slice(0, self.n))

    def band(self, rows: slice) -> Array:
        return self._vectors[rows] * self.values @ self._vectors[: rows.stop].T

    def coordinates(self, block: Floats) -> Floats:
        return inner_products(block, self._vectors.T)

    def expand(self, coordinates: Floats) -> Floats:
        return inner_products(coordinates, self._vectors)


def require_kinship_fits(n_rows: int, limit: int, bytes_per_pair: int) -> None:
    if n_rows > limit:
        families = worded(python="dependence=[families, 'none']", command="--clusters FAMILY --dependence none")
        raise InputError(
            f"correcting {n_rows:,} rows for relatedness would need about {format_bytes(bytes_per_pair * n_rows**2)}, "
            f"and the limit is {limit:,} rows; name the families, as in {families}, or pass "
            f"{option('dependence', 'none')} if the rows are unrelated"
        )
