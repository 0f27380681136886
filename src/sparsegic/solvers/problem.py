"""A regression problem: candidate columns, their units, a loss and the unpenalized columns."""

from copy import copy
from functools import cached_property

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._linalg import COLLINEAR, orthonormalizer, solve_gram
from sparsegic.design import Standardized
from sparsegic.losses import Local, Loss, Sample
from sparsegic.solvers.newton import newton
from sparsegic.solvers.scaling import ColumnScale
from sparsegic.terms import Groups

_RUNS = 16  # of neighbouring columns, which chunked storage reads far faster than scattered ones
_LEAST_RUN = 3
_FLAT = 1e-8  # of the largest curvature; Newton's method stops at about a hundredth of this


class Problem:
    """Everything a solver needs. Inner products are weighted by the loss's row weights, which sum to n.

    The fixed columns are the intercept, the `kept` columns of X, and all of `covariates`, which are numbered after
    the columns of X. With `joint`, several Gaussian responses have an unknown covariance. Where dependent rows
    inflate all gains by one factor, that is `inflation`.
    """

    def __init__(
        self,
        columns: Standardized,
        groups: Groups,
        loss: Loss,
        kept: Ints,
        covariates: Standardized | None = None,
        joint: bool = False,
        inflation: float = 1.0,
    ) -> None:
        self.columns, self.groups, self.loss, self.kept, self.covariates = columns, groups, loss, kept, covariates
        self.n, self.joint, self.inflation = loss.n, joint and len(loss.y) > 1, inflation
        sources = [(columns, kept)] + ([] if covariates is None else [(covariates, np.arange(covariates.n_columns))])
        block = np.vstack([source.gather(index) for source, index in sources])
        self.kept_block = block
        transform = orthonormalizer(self.weigh(block) @ block.T / self.n) if len(block) else block[:, :0]
        self.scale = ColumnScale(
            groups,
            columns.mean,
            columns.factor,
            fixed_columns=np.r_[kept, columns.n_columns + np.arange(len(block) - len(kept))],
            fixed_mean=np.concatenate([source.mean[index] for source, index in sources]),
            fixed_transform=transform * np.concatenate([source.factor[index] for source, index in sources]),
            outputs=loss.outputs,
        )
        self.fixed = np.vstack([np.ones(columns.n_rows), transform @ block])
        """Orthogonal rows of mean square one that span the fixed columns, the intercept first."""

    def with_response(self, y: Floats, joint: bool = False) -> Problem:
        """The same columns for other Gaussian responses, from which any offset has been taken."""
        loss = self.loss.with_response(y)
        return Problem(self.columns, self.groups, loss, self.kept, self.covariates, joint, self.inflation)

    def with_loss(self, loss: Loss) -> Problem:
        """The same columns and weights."""
        twin = copy(self)
        for name in ("null_coef", "null", "null_scatter", "floor", "sample", "fixed_separate"):
            vars(twin).pop(name, None)
        twin.loss = loss
        return twin

    def sampled_columns(self, count: float = 0, dtype: type = np.float64) -> Array:
        """About this many candidate columns from all over X, and at least a few dozen. They must not be changed."""
        columns, run = self.groups.distinct, max(int(count / _RUNS), _LEAST_RUN)
        if len(columns) > run * _RUNS:
            columns = columns[np.add.outer(np.arange(_RUNS) * len(columns) // _RUNS, np.arange(run)).ravel()]
        return self.columns.shared_block(columns, dtype)

    def weigh(self, block: Floats) -> Floats:
        return block * self.loss.weights if self.loss.weighted else block

    def loadings(self, block: Floats) -> Floats:
        """The coefficients of each row's regression on the fixed rows."""
        return block @ self.weigh(self.fixed).T / self.n

    def adjusted(self, block: Floats) -> Floats:
        """What the fixed rows leave of each row."""
        return block - self.loadings(block) @ self.fixed

    def fit_fixed(self, eta: Floats | float, start: Floats) -> Floats:
        """The best coefficients of the fixed rows, beside a given part of the predictor."""
        loss = self.loss
        if loss.family.quadratic:
            return start + self.loadings(loss.y - loss.offset - eta - start @ self.fixed)
        return newton(loss, self.fixed, start, np.zeros(len(self.fixed)), base=eta).coef

    def dual_point(self, local: Local) -> Floats:
        """The residual, made exactly orthogonal to the fixed rows."""
        if len(self.fixed) == 1:
            return (
                local.residual
                - local.residual.sum(axis=1, keepdims=True) / (local.curvature.sum() + 1e-300) * local.curvature
            )
        curved = self.fixed * local.curvature
        return local.residual - solve_gram(curved @ self.fixed.T, local.residual @ self.fixed.T) @ curved

    @cached_property
    def null_coef(self) -> Floats:
        """The coefficients of the fixed rows in the model with no unit."""
        loss, start = self.loss, np.zeros((self.loss.width, len(self.fixed)))
        if loss.family.quadratic:
            start = self.fit_fixed(0.0, start)  # a second step restores the digits that a large mean costs
        else:
            start[:, 0] = loss.start()
        return self.fit_fixed(0.0, start)

    @cached_property
    def null(self) -> Local:
        """The loss at the model with no unit."""
        return self.loss.at(self.null_coef @ self.fixed)

    @cached_property
    def fixed_separate(self) -> bool:
        """Whether the fixed columns alone fit some rows perfectly, which leaves no curvature in their direction."""
        if len(self.fixed) == 1 or not self.ridge:
            return False
        curvatures = np.linalg.eigvalsh(self.null.hessian(self.fixed))
        return bool(curvatures[0] < _FLAT * max(curvatures[-1], self.loss.unit))

    @cached_property
    def sample(self) -> Sample:
        return self.loss.sample(self.null, len(self.groups.columns))

    @property
    def ridge(self) -> float:
        """What a candidate's deviance gains for each squared standardized coefficient, which keeps its fit finite."""
        return self.loss.family.ridge * self.loss.unit

    @cached_property
    def null_scatter(self) -> Floats:
        """The sums of products of the empty model's residuals."""
        return self.null.residual / self.loss.weights @ self.null.residual.T

    def generalized_rss(self, scatter: Floats) -> tuple[float, Floats]:
        """q·det(scatter)^(1/q), which is the RSS for one response, and the whitener that makes it so for several."""
        scale = np.sqrt(self.null_scatter.diagonal())
        values, vectors = np.linalg.eigh(scatter / scale / scale[:, None])
        values = np.maximum(values, COLLINEAR)
        typical = float(np.exp(np.log(values).mean() + 2 * np.log(scale).mean()))
        return len(values) * typical, (vectors * np.sqrt(typical / values)).T / scale

    @cached_property
    def floor(self) -> float:
        """The deviance below which a fit is exact: what is left is rounding error, not signal."""
        if self.ridge:
            return 1e-7 * self.loss.unit  # what Newton's method leaves where the minimum lies at infinity
        if not self.loss.family.quadratic:
            return max(1e-10 * self.null.deviance, self.loss.family.rounding * self.n, 1e-90)
        raw = self.n * self.loss.average(self.loss.y**2 + self.loss.offset**2)
        relative = min(self.columns.design.epsilon**1.5, COLLINEAR) * self.null.deviance
        return max(relative, (8 * np.finfo(np.float64).eps) ** 2 * raw, 1e-300)
