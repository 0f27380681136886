"""The working pool: the units that have been gathered from the design into a dense block."""

from copy import copy

import numpy as np

from sparsegic._arrays import Floats, Ints, positions_in, runs_by_size, starts_of
from sparsegic._linalg import COLLINEAR, solve_gram, submatrix
from sparsegic._memory import require_room
from sparsegic.losses import Local
from sparsegic.solvers.problem import Problem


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
        self.block = np.zeros((0, problem.columns.n_rows))
        self._loadings = np.zeros((0, len(problem.fixed)))
        self._rotations: dict[int, Floats] = {}
        self._gram = np.zeros((0, 0))
        self.null_score = np.zeros((problem.loss.width, 0))
        """Each row's product with the empty model's residual."""

    def __len__(self) -> int:
        return len(self.units)

    def add(self, units: Ints) -> int:
        """Gather the units that are new, and return how many slots they filled."""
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
        for rows in range(0, len(block), 16):  # in pieces, to need no second block
            block[rows : rows + 16] -= loadings[rows : rows + 16] @ problem.fixed
        variance = (problem.columns.deviation[columns] * problem.columns.factor[columns]) ** 2
        floors = COLLINEAR * problem.n * np.minimum.reduceat(variance, starts[:-1]).repeat(np.diff(starts))
        rotations = self._rotate_groups(block, loadings, starts)
        useful = np.einsum("ij,ij->i", problem.weigh(block), block) > floors
        for run, rotation in rotations.items():
            self._rotations[int(units[run])] = rotation[useful[starts[run] : starts[run] + len(rotation)]]
        ranks = np.add.reduceat(useful.astype(np.int64), starts[:-1])
        if not useful.all():
            block, loadings = block[useful], loadings[useful]
        self.units = np.concatenate([self.units, units[ranks > 0]])
        self.sizes = np.concatenate([self.sizes, ranks[ranks > 0]])
        self.starts = starts_of(self.sizes)
        self.null_score = np.hstack([self.null_score, problem.null.residual @ block.T])
        self.block = np.vstack([self.block, block]) if len(self.block) else block
        self._loadings = np.vstack([self._loadings, loadings])
        return int(np.count_nonzero(ranks))

    def _rotate_groups(self, block: Floats, loadings: Floats, starts: Ints) -> dict[int, Floats]:
        """Rotate each group in place to its principal axes, and return the rotations by run."""
        rotations: dict[int, Floats] = {}
        root = np.sqrt(self.problem.loss.weights)
        for runs, positions in runs_by_size(starts):
            members = block[positions]
            rooted = members * root
            if positions.shape[1] <= block.shape[1]:
                axes = np.linalg.eigh(rooted @ rooted.mT)[1].mT
            else:
                axes = np.linalg.svd(rooted, full_matrices=False)[0].mT
                block[positions[:, axes.shape[1] :]] = 0.0
            leading = positions[:, : axes.shape[1]]
            block[leading], loadings[leading] = axes @ members, axes @ loadings[positions]
            rotations.update(zip(runs.tolist(), axes, strict=True))
        return rotations

    def explaining(self, slot: int) -> "Pool":
        """The same rows and Gram matrix, with one of the rows as the response."""
        twin, response = copy(self), self.block[slot : slot + 1]
        twin.problem = self.problem.with_loss(self.problem.loss.with_response(response))
        twin.null_score = self.gram[slot : slot + 1]
        return twin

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
        if 3 * len(rows) < len(self.block):
            return coef @ self.block[rows] + fixed_coef @ self.problem.fixed
        spread = np.zeros((len(coef), len(self.block)))
        spread[:, rows] = coef
        return spread @ self.block + fixed_coef @ self.problem.fixed

    def to_user_scale(self, slots: Ints, coef: Floats, fixed_coef: Floats) -> tuple[Ints, Floats, Floats]:
        """From coefficients of the slots' rows to (columns, coefficients, intercepts) for raw X."""
        fixed_coef = fixed_coef - coef @ self._loadings[self.rows_of(slots)]
        units = self.units[slots]
        if self._rotations and len(slots):
            parts = np.split(coef, self.sizes[slots].cumsum()[:-1], axis=1)
            rotations = map(self._rotations.get, units.tolist())
            coef = np.hstack([b if axes is None else b @ axes for b, axes in zip(parts, rotations, strict=True)])
        return self.problem.to_user_scale(self.problem.groups.columns_of(units), coef, fixed_coef)
