"""A regression problem: candidate columns, their units, a loss and the unpenalized columns."""

from functools import cached_property

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._linalg import COLLINEAR, orthonormalizer
from sparsegic.design import Standardized
from sparsegic.losses import Local, Loss
from sparsegic.solvers.newton import newton
from sparsegic.structures import Groups


class Problem:
    """Everything a solver needs. Inner products are weighted by the loss's row weights, which sum to n."""

    def __init__(self, columns: Standardized, groups: Groups, loss: Loss, kept: Ints) -> None:
        self.columns, self.groups, self.loss, self.kept = columns, groups, loss, kept
        self.n = loss.n
        block = columns.gather(kept)
        self._kept_transform = orthonormalizer(self.weigh(block) @ block.T / self.n) if len(kept) else block[:, :0]
        self.fixed = np.vstack([np.ones(columns.n_rows), self._kept_transform @ block])
        """Orthogonal rows of mean square one that span the intercept (first) and the kept columns."""

    def weigh(self, block: Floats) -> Floats:
        return block * self.loss.weights if self.loss.weighted else block

    def loadings(self, block: Floats) -> Floats:
        """The coefficients of each row's regression on the fixed rows."""
        return block @ self.weigh(self.fixed).T / self.n

    @cached_property
    def null_coef(self) -> Floats:
        """The coefficients of the fixed rows in the model with no unit."""
        loss = self.loss
        if loss.family.quadratic:
            target = loss.y - loss.offset
            coef = self.loadings(target)
            return coef + self.loadings(target - coef @ self.fixed)
        start = np.zeros((1, len(self.fixed)))
        start[0, 0] = loss.family.start(loss.average(loss.y)) - loss.average(loss.offset)
        return newton(loss, self.fixed, start, np.zeros(len(self.fixed))).coef

    @cached_property
    def null(self) -> Local:
        """The loss at the model with no unit."""
        return self.loss.at(self.null_coef @ self.fixed)

    @cached_property
    def floor(self) -> float:
        """The deviance below which a fit is exact: what is left is rounding error, not signal."""
        if not self.loss.family.quadratic:
            return 1e-7  # what Newton's method leaves where the minimum lies at infinity
        raw = self.n * self.loss.average(self.loss.y**2 + self.loss.offset**2)
        epsilon = self.columns.design.epsilon
        relative = min(epsilon**1.5, COLLINEAR) * self.null.deviance
        return max(relative, (8 * np.finfo(np.float64).eps) ** 2 * raw, 1e-300)

    def to_user_scale(self, columns: Ints, coef: Floats, fixed_coef: Floats) -> tuple[Ints, Floats, Floats]:
        """From coefficients of standardized and fixed columns to (columns, coefficients, intercepts) for raw X.

        The kept columns come last.
        """
        columns = np.concatenate([columns, self.kept])
        coef = np.hstack([coef, fixed_coef[:, 1:] @ self._kept_transform]) * self.columns.factor[columns]
        return columns, coef, fixed_coef[:, 0] - coef @ self.columns.mean[columns]
