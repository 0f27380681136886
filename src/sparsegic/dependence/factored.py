"""Kinship estimated from markers. Where rows are too many to decompose it, Lanczos steps fit and Cholesky whitens."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._linalg import add_outer_products, orthonormalizer
from sparsegic._threads import parallel_map, split
from sparsegic.dependence.correlation import Correlation
from sparsegic.dependence.related import Kinship, Shared, SharedCorrelation, Spectrum, require_kinship_fits
from sparsegic.design import Standardized

MAX_ESTIMATED_ROWS = 36_000
MAX_DECOMPOSED_ROWS = 3000
_MIN_MARKERS, _KINSHIP_WORK = 30_000, 1e12
_BAND_ROWS = 512
_STEPS = 16
_PROBES = 16
_MAX_SHARE = 0.99  # keeps the factorization within single precision


class FactoredKinship(Shared):
    """K at mean diagonal one. Its lower triangle is held in single precision, as bands of rows."""

    name = "kinship"

    def __init__(self, triangle: list[Array], source: str) -> None:
        self.n, self.source, self.triangle = triangle[-1].shape[1], source, triangle
        self.bands = split(self.n, _BAND_ROWS)
        scale = np.concatenate([part[:, rows].diagonal() for rows, part in self._parts()]).mean()
        for part in self.triangle:
            part /= scale
        self._latest: _Factor | None = None

    def times(self, block: Floats) -> Floats:
        single, product = block.astype(np.float32), np.zeros(block.shape)
        for rows, part in self._parts():
            product[:, rows] += single[:, : rows.stop] @ part.T
            product[:, : rows.start] += single[:, rows] @ part[:, : rows.start]
        return product

    def band(self, rows: slice) -> Array:
        return self.triangle[self.bands.index(rows)]

    def spectrum(self, block: Floats) -> Spectrum:
        """Within the Krylov space of the block, which is all that its quadratic forms depend on."""
        basis, images, new = block[:0], block[:0], block
        for _ in range(_STEPS):
            for _ in range(2):
                new = new - new @ basis.T @ basis
                new = orthonormalizer(new @ new.T) @ new
            basis, new = np.vstack([basis, new]), self.times(new)
            images = np.vstack([images, new])
        values, vectors = np.linalg.eigh(images @ basis.T)
        return Spectrum(np.maximum(values, 0), block @ basis.T @ vectors, 0 * block)

    def log_det(self, share: float) -> float:
        """Estimated from random probes. Its error moves the share by about a quarter of its standard error."""
        values, inside, _ = self._probes
        return float(np.mean(inside**2, axis=0) @ np.log(share * values + 1 - share))

    def mixture(self, share: float) -> Correlation:
        if self._latest is None or self._latest.share != min(share, _MAX_SHARE):
            self._latest = _Factor(self, min(share, _MAX_SHARE))
        return self._latest

    @cached_property
    def _probes(self) -> Spectrum:
        return self.spectrum(np.random.default_rng(0).choice(np.array([-1.0, 1.0]), (_PROBES, self.n)))

    def _parts(self) -> list[tuple[slice, Array]]:
        return list(zip(self.bands, self.triangle, strict=True))


class _Factor(SharedCorrelation):
    """C = LLᵀ. The bands hold L, with each diagonal block inverted."""

    def __init__(self, form: FactoredKinship, share: float) -> None:
        super().__init__(form, share)
        self._times, self.log_det, self.cost = form.times, 0.0, form.n**2 / 2
        self._bands = [(rows, part * np.float32(share)) for rows, part in zip(form.bands, form.triangle, strict=True)]
        for k, (rows, part) in enumerate(self._bands):
            left = part[:, : rows.start]
            root = np.linalg.cholesky(part[:, rows] - left @ left.T + (1 - share) * np.eye(len(part)))
            self.log_det += 2 * float(np.log(root.diagonal()).sum())
            part[:, rows] = solve_triangular(root, np.eye(len(part)), lower=True)
            self._eliminate(k)

    def whiten(self, block: Floats) -> Floats:
        white = np.array(block)

        def substitute(own: Floats) -> None:
            for rows, part in self._bands:
                own[:, rows] = (own[:, rows] - own[:, : rows.start] @ part[:, : rows.start].T) @ part[:, rows].T

        parallel_map(substitute, [white[some] for some in split(len(white), 96)])
        return white

    def whiten_adjoint(self, block: Floats) -> Floats:
        white = np.array(block)
        for rows, part in reversed(self._bands):
            white[:, rows] = white[:, rows] @ part[:, rows]
            white[:, : rows.start] -= white[:, rows] @ part[:, : rows.start]
        return white

    def variance(self, block: Floats) -> Floats:
        return np.einsum("ij,ij->i", block, self.share * self._times(block) + (1 - self.share) * block)

    def _eliminate(self, k: int) -> None:
        rows, pivot = self._bands[k]

        def update(band: tuple[slice, Array]) -> None:
            part = band[1]
            part[:, rows] = (part[:, rows] - part[:, : rows.start] @ pivot[:, : rows.start].T) @ pivot[:, rows].T

        parallel_map(update, self._bands[k + 1 :])


def require_estimable(n_rows: int) -> None:
    require_kinship_fits(n_rows, MAX_ESTIMATED_ROWS, 6)


def estimate_kinship(columns: Standardized, markers: Ints, origin: str) -> Shared:
    """XXᵀ on standardized columns. Of very many, an evenly spaced sample shows the relatives as well."""
    n = columns.n_rows
    count = min(len(markers), max(_MIN_MARKERS, int(_KINSHIP_WORK / n**2)))
    source = f"kinship estimated from {'' if count == len(markers) else f'{count:,} evenly spaced columns of '}{origin}"
    markers = markers[np.arange(count) * len(markers) // count]
    if n <= MAX_DECOMPOSED_ROWS:
        return Kinship(columns.row_gram(markers), source)
    return FactoredKinship(gram_triangle((columns.gather(markers[piece]) for piece in split(count, 1024)), n), source)


def kinship_from_bands(band: Callable[[slice], Array], n: int, source: str) -> Shared:
    require_kinship_fits(n, MAX_ESTIMATED_ROWS, 10)
    if n <= MAX_DECOMPOSED_ROWS:
        return Kinship(band(slice(0, n)), source)
    return FactoredKinship([band(rows).astype(np.float32) for rows in split(n, _BAND_ROWS)], source)


def gram_triangle(blocks: Iterable[Floats], n: int) -> list[Array]:
    """The bands of XXᵀ. `blocks` hold the columns of X as their rows."""
    bands = [np.zeros((rows.stop - rows.start, rows.stop), np.float32) for rows in split(n, _BAND_ROWS)]
    add_outer_products(bands, blocks)
    return bands
