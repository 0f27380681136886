"""The working pool: the units that have been gathered from the design into a dense block."""

from copy import copy

import numpy as np

from sparsegic._arrays import Array, Floats, GrowingRows, Ints, positions_in, runs_by_size, starts_of
from sparsegic._jit import kernel
from sparsegic._linalg import COLLINEAR, solve_gram, submatrix
from sparsegic._memory import require_room
from sparsegic.losses import Local
from sparsegic.solvers.problem import Problem
from sparsegic.solvers.scaling import PoolScale
from sparsegic.terms.hierarchy import NONE


class Pool:
    """Gathered units, a row a direction. A unit's place in the pool is its *slot*.

    Rows are standardized and adjusted for the fixed columns. A group is rotated to orthogonal directions, which
    keeps its norm, and directions without variance are left out, so a slot's size is the unit's rank.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.seen = np.zeros(len(problem.groups), bool)
        """Whether each unit has been offered. Those that the fixed columns explain got no slot."""
        self.units = np.zeros(0, np.int64)
        self.sizes = np.zeros(0, np.int64)
        self.starts = starts_of(self.sizes)
        self._exact = GrowingRows(n := problem.columns.n_rows, np.float64)
        self._rough = GrowingRows(n + -n % 64, np.float32)  # whole vectors, so that no loop has a remainder
        self.block = self._exact.rows
        self._loadings = np.zeros((0, len(problem.fixed)))
        self._axes, self._axis_starts = np.zeros(0), starts_of(self.sizes)
        self._gram = np.zeros((0, 0))
        self.parents = np.zeros((0, 2), np.int64)
        """For each slot, those of the two lines that it needs, or NONE. It is empty unless some are terms."""
        self.null_score = np.zeros((problem.loss.width, 0))
        """Each row's product with the empty model's residual."""

    def __len__(self) -> int:
        return len(self.units)

    def add(self, units: Ints) -> int:
        """Gather the units that are new, and return how many slots they filled."""
        hierarchy = self.problem.groups.hierarchy
        units = units if hierarchy is None else hierarchy.with_parents(units)
        units = np.unique(units[~self.seen[units]])
        if len(units) == 0:
            return 0
        self.seen[units] = True
        problem = self.problem
        columns = problem.groups.columns_of(units)
        starts = starts_of(problem.groups.sizes[units])
        width = len(self.block) + len(columns)
        require_room(
            width * (problem.columns.n_rows + width), f"fitting {width:,} columns at once", "use fewer rows or columns"
        )
        block = problem.columns.gather(columns)
        loadings = problem.loadings(block)
        _combine_rows(problem.fixed, np.arange(len(problem.fixed)), -loadings, block)
        variance = (problem.columns.deviation[columns] * problem.columns.factor[columns]) ** 2
        floors = COLLINEAR * problem.n * np.minimum.reduceat(variance, starts[:-1]).repeat(np.diff(starts))
        axes, lengths = self._rotate_groups(block, loadings, starts), np.diff(starts).repeat(np.diff(starts))
        useful = np.einsum("ij,ij->i", problem.weigh(block), block) > floors
        ranks = np.add.reduceat(useful.astype(np.int64), starts[:-1])
        if not useful.all():
            block, loadings, axes, lengths = (
                block[useful],
                loadings[useful],
                axes[useful.repeat(lengths)],
                lengths[useful],
            )
        self._axes = np.concatenate([self._axes, axes])
        self._axis_starts = np.concatenate([self._axis_starts, self._axis_starts[-1] + lengths.cumsum()])
        self.units = np.concatenate([self.units, units[ranks > 0]])
        self.sizes = np.concatenate([self.sizes, ranks[ranks > 0]])
        self.starts = starts_of(self.sizes)
        if hierarchy is not None and len(hierarchy.kinds):
            self.parents = hierarchy.parents_among(self.units)
        self.null_score = np.hstack([self.null_score, problem.null.residual @ block.T])
        self.block = self._exact.append(block)
        self._loadings = np.vstack([self._loadings, loadings])
        return int(np.count_nonzero(ranks))

    def _rotate_groups(self, block: Floats, loadings: Floats, starts: Ints) -> Floats:
        """Rotate each group in place to its principal axes, and return the rows' axes one after another."""
        offsets = starts_of(np.diff(starts) ** 2)
        packed = np.ones(offsets[-1])
        root = np.sqrt(self.problem.loss.weights)
        for runs, positions in runs_by_size(starts):
            alike = positions.size == len(block)  # so that a view will do
            members = block.reshape(*positions.shape, -1) if alike else block[positions]
            rooted = members * root if self.problem.loss.weighted else members
            if positions.shape[1] <= block.shape[1]:
                axes = np.linalg.eigh(rooted @ rooted.mT)[1].mT
            else:
                axes = np.linalg.svd(rooted, full_matrices=False)[0].mT
            leading = positions[:, : axes.shape[1]]
            block[leading], loadings[leading] = axes @ members, axes @ loadings[positions]
            block[positions[:, axes.shape[1] :]] = 0.0
            packed[offsets[runs, None] + np.arange(axes[0].size)] = axes.reshape(len(runs), -1)
        return packed

    def explaining(self, slot: int) -> Pool:
        """The same rows and Gram matrix, with one of the rows as the response."""
        twin, response = copy(self), self.block[slot : slot + 1]
        twin.problem = self.problem.with_loss(self.problem.loss.with_response(response))
        twin.null_score = self.gram[slot : slot + 1]
        return twin

    def with_parents(self, slots: Ints) -> tuple[int, ...]:
        """These slots and those that they need, in order."""
        parents = self.parents[slots].ravel().tolist() if len(self.parents) else []
        return tuple(sorted({*slots.tolist(), *parents} - {NONE}))

    def rows_of(self, slots: Ints) -> Ints:
        return slots if len(self.block) == len(self.units) else positions_in(self.starts, slots)

    @property
    def gram(self) -> Floats:
        """The weighted Gram matrix of all rows, extended as the pool grows."""
        known = len(self._gram)
        if known < len(self.block):
            gram = np.empty((len(self.block),) * 2)
            gram[:known, :known] = self._gram
            new = self.problem.weigh(self.block[known:])
            others = self.block if known or self.problem.loss.weighted else new
            gram[known:] = self.problem.columns.design.inner_products(new, others)
            gram[:known, known:] = gram[known:, :known].T
            self._gram = gram
        return self._gram

    def hessian(self, local: Local, rows: Ints | None = None) -> tuple[Floats, Floats, Floats]:
        """Half the deviance's Hessian in some or all rows, with the fixed coefficients profiled out.

        Also returns each row's regression on the fixed rows, which is what they give way by, and their own Hessian.
        """
        fixed = self.problem.fixed
        if self.problem.loss.family.quadratic:
            gram = self.gram if rows is None else submatrix(self.gram, rows)
            return gram, np.zeros((len(gram), len(fixed))), self.problem.n * np.eye(len(fixed))
        whole = local.hessian(block := np.concatenate([fixed, self.block if rows is None else self.block[rows]]))
        first = len(fixed) * len(whole) // len(block)
        give = solve_gram(whole[:first, :first], whole[first:, :first])
        return whole[first:, first:] - give @ whole[:first, first:], give, whole[:first, :first]

    def paid_sizes(self, slots: Ints) -> Ints:
        """What each of a model's units is priced by. A column in several groups is paid for by the smallest."""
        sizes, groups = self.sizes[slots], self.problem.groups
        if groups.overlap:
            paid: set[int] = set()
            for k in np.lexsort((self.units[slots], sizes)).tolist():
                before = len(paid)
                paid.update(groups.columns_of(self.units[slots[k : k + 1]]).tolist())
                sizes[k] = min(max(len(paid) - before, 1), sizes[k])
        return sizes

    def predictor(self, rows: Ints, coef: Floats, fixed_coef: Floats) -> Floats:
        """The linear predictor, without the offset."""
        return _combine_rows(self.block, rows, np.ascontiguousarray(coef), fixed_coef @ self.problem.fixed)

    def scores_at(self, coef: Floats) -> Floats:
        """For least squares, each row's products with the residuals of these coefficients, most of which are zero."""
        if len(coef) > 1:
            used = coef.any(axis=0)
            return self.null_score - coef[:, used] @ self.gram[used]
        return _combine_rows(self.gram, np.arange(len(self.block)), -coef, self.null_score.copy())

    def products(self, rows: Ints, vectors: Floats) -> Floats:
        return _row_products(self.block, rows, vectors)

    @property
    def rough(self) -> Array:
        """The fixed rows and then the block, in single precision, which halves what a sweep must read."""
        if len(self._rough.rows) < len(self.problem.fixed):
            self._rough.append(self.problem.fixed)
        known = len(self._rough.rows) - len(self.problem.fixed)
        if known < len(self.block):
            self._rough.append(self.block[known:])
        return self._rough.rows

    def rough_products(self, vectors: Floats) -> Floats:
        """Every row's products with the vectors, to about five digits."""
        scale = np.abs(vectors).max() + 1e-300
        return np.multiply(
            (vectors / scale).astype(np.float32) @ self.rough[len(self.problem.fixed) :, : vectors.shape[1]].T,
            scale,
            dtype=float,
        )

    def model_rows(self, rows: Ints) -> Floats:
        """The fixed rows and then these, as a new block."""
        return np.concatenate([self.problem.fixed, self.block[rows]])

    @property
    def scale(self) -> PoolScale:
        return PoolScale(self.problem.scale, self.units, self.starts, self._loadings, self._axes, self._axis_starts)


@kernel
def _combine_rows(block: Floats, rows: Ints, coef: Floats, total: Floats) -> Floats:
    """`total += coef @ block[rows]`, with no copy of the rows."""
    for r in range(len(coef)):
        for j in range(len(rows)):
            weight, row = coef[r, j], rows[j]
            if weight != 0:
                for i in range(block.shape[1]):
                    total[r, i] += weight * block[row, i]
    return total


@kernel
def _row_products(block: Floats, rows: Ints, vectors: Floats) -> Floats:
    products = np.empty((len(vectors), len(rows)))
    for j in range(len(rows)):
        for r in range(len(vectors)):
            row, product = rows[j], 0.0
            for i in range(block.shape[1]):
                product += vectors[r, i] * block[row, i]
            products[r, j] = product
    return products
