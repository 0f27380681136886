"""The directions in which units act, given a model."""

from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Floats, Ints, starts_of
from sparsegic._linalg import inner_products, orthonormalizer, unit_directions
from sparsegic.solvers.pool import Pool
from sparsegic.solvers.refit import Fit


class Geometry(NamedTuple):
    """All vectors have length one (or zero) and are scaled by the square roots of the rows' weights."""

    basis: Floats
    """Orthonormal rows that span the fixed columns and the model."""
    members: Floats
    """For each unit of the model, its fitted direction adjusted for the others, in coordinates of the basis."""
    effects: Floats
    """The fit's component along each of those, a column a response."""
    outsiders: Floats
    """For each outside slot, its direction adjusted for the model."""


def geometry(pool: Pool, fit: Fit, outsiders: Ints, root: Floats, residual: Floats) -> Geometry:
    """`root` holds the square roots of the weights. `residual` is scaled likewise, and orients outside groups."""
    n_fixed = len(pool.problem.fixed)
    block = pool.model_rows(fit.rows)
    block *= root
    gram = inner_products(block, block)
    transform = orthonormalizer(gram)
    basis = transform @ block
    del block
    fitted = fit.whitened(fit.coef) @ gram[n_fixed:] @ transform.T
    # A column of the transform is orthogonal to all other columns of the model.
    members = unit_directions(transform.T[n_fixed:], starts_of(pool.sizes[fit.slots]), fitted)
    others = pool.block[pool.rows_of(outsiders)]
    others *= root
    others -= inner_products(others, basis) @ basis
    others[np.einsum("ij,ij->i", others, others) < 1e-10 * gram[0, 0]] = 0.0
    return Geometry(
        basis, members, members @ fitted.T, unit_directions(others, starts_of(pool.sizes[outsiders]), residual)
    )
